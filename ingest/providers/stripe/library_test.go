package stripe

import (
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	stripego "github.com/stripe/stripe-go/v85"
	"github.com/stripe/stripe-go/v85/webhook"

	"github.com/paystate/paystate/domain/input"
)

func TestSignaturesAgreeWithStripesLibrary(t *testing.T) {
	const secret = "whsec_test"
	scheme, body := Scheme(), []byte(succeeded.String())
	signed := webhook.GenerateTestSignedPayload(&webhook.UnsignedPayload{Payload: body, Secret: secret})
	if err := scheme.Verify(http.Header{"Stripe-Signature": {signed.Header}}, body, []string{secret}, signed.Timestamp, time.Second); err != nil {
		t.Errorf("its signature: %v", err)
	}
	if err := webhook.ValidatePayloadIgnoringTolerance(body, scheme.Sign(body, secret, time.Now()), secret); err != nil {
		t.Errorf("our signature: %v", err)
	}
}

func names[T ~string](values ...T) (texts []string) {
	for _, v := range values {
		texts = append(texts, string(v))
	}
	return texts
}

func TestEveryStatusInStripesLibraryIsRead(t *testing.T) {
	for k, statuses := range map[kind][]string{
		kindCharge: names(stripego.ChargeStatusFailed, stripego.ChargeStatusPending, stripego.ChargeStatusSucceeded),
		kindRefund: names(stripego.RefundStatusCanceled, stripego.RefundStatusFailed, stripego.RefundStatusPending,
			stripego.RefundStatusRequiresAction, stripego.RefundStatusSucceeded),
		kindDispute: names(stripego.DisputeStatusLost, stripego.DisputeStatusNeedsResponse, stripego.DisputeStatusPrevented,
			stripego.DisputeStatusUnderReview, stripego.DisputeStatusWarningClosed, stripego.DisputeStatusWarningNeedsResponse,
			stripego.DisputeStatusWarningUnderReview, stripego.DisputeStatusWon),
		kindSubscription: names(stripego.SubscriptionStatusActive, stripego.SubscriptionStatusCanceled, stripego.SubscriptionStatusIncomplete,
			stripego.SubscriptionStatusIncompleteExpired, stripego.SubscriptionStatusPastDue, stripego.SubscriptionStatusPaused,
			stripego.SubscriptionStatusTrialing, stripego.SubscriptionStatusUnpaid),
		kindPayout: names(stripego.PayoutStatusCanceled, stripego.PayoutStatusFailed, stripego.PayoutStatusInTransit,
			stripego.PayoutStatusPaid, stripego.PayoutStatusPending),
	} {
		for _, status := range statuses {
			body := hook(0, "any", part(k, "x", status, 100).With("captured", "true")).String()
			if r, err := readWebhook([]byte(body), input.Settings{}); err != nil || r.Check() != nil || len(r.Snapshots) != 1 {
				t.Errorf("a %s that is %s gave %+v and %v", k, status, r, err)
			}
		}
	}
}

func jsonNames(types ...reflect.Type) map[string]bool {
	names := map[string]bool{}
	for _, t := range types {
		for field := range t.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names[name] = true
		}
	}
	return names
}

func TestFieldsAgreeWithStripesLibrary(t *testing.T) {
	if got := api().Headers["Stripe-Version"]; got != stripego.APIVersion {
		t.Errorf("lookups use %s, and the library describes %s", got, stripego.APIVersion)
	}
	theirs := jsonNames(
		reflect.TypeFor[stripego.Event](), reflect.TypeFor[stripego.UnknownEventNotification](), reflect.TypeFor[stripego.PaymentIntent](),
		reflect.TypeFor[stripego.Charge](), reflect.TypeFor[stripego.Refund](), reflect.TypeFor[stripego.CheckoutSession](), reflect.TypeFor[stripego.Invoice](),
		reflect.TypeFor[stripego.Dispute](), reflect.TypeFor[stripego.Subscription](), reflect.TypeFor[stripego.SubscriptionItem](),
		reflect.TypeFor[stripego.InvoicePayment](), reflect.TypeFor[stripego.InvoiceParent](), reflect.TypeFor[stripego.Payout](),
		reflect.TypeFor[stripego.BalanceTransaction](), reflect.TypeFor[stripego.CreditNote](), reflect.TypeFor[stripego.ApplicationFee]())
	for name := range jsonNames(reflect.TypeFor[event](), reflect.TypeFor[object](), reflect.TypeFor[subscriptionItem]()) {
		if removed := name == "charges" || name == "tax"; !theirs[name] && !removed {
			t.Errorf("the library has no field %q", name)
		}
	}
}
