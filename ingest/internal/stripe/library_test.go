package stripe

import (
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	stripego "github.com/stripe/stripe-go/v85"
	"github.com/stripe/stripe-go/v85/webhook"
)

func TestSignaturesAgreeWithStripesLibrary(t *testing.T) {
	const secret = "whsec_test"
	scheme, body := Adapter{}.Scheme(), []byte(succeeded.String())
	signed := webhook.GenerateTestSignedPayload(&webhook.UnsignedPayload{Payload: body, Secret: secret})
	if err := scheme.Verify(http.Header{"Stripe-Signature": {signed.Header}}, body, []string{secret}, signed.Timestamp, time.Second); err != nil {
		t.Errorf("its signature: %v", err)
	}
	if err := webhook.ValidatePayloadIgnoringTolerance(body, scheme.Sign(body, secret, time.Now()), secret); err != nil {
		t.Errorf("our signature: %v", err)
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
	if got := (Adapter{}).Endpoint().Headers["Stripe-Version"]; got != stripego.APIVersion {
		t.Errorf("lookups use %s, and the library describes %s", got, stripego.APIVersion)
	}
	theirs := jsonNames(
		reflect.TypeFor[stripego.Event](), reflect.TypeFor[stripego.UnknownEventNotification](), reflect.TypeFor[stripego.PaymentIntent](),
		reflect.TypeFor[stripego.Charge](), reflect.TypeFor[stripego.Refund](), reflect.TypeFor[stripego.CheckoutSession](), reflect.TypeFor[stripego.Invoice]())
	for name := range jsonNames(reflect.TypeFor[event](), reflect.TypeFor[object]()) {
		if removedIn2022 := name == "charges"; !theirs[name] && !removedIn2022 {
			t.Errorf("the library has no field %q", name)
		}
	}
}
