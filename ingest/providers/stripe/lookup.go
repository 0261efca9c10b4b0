package stripe

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/limits"
)

const apiVersion = "2026-03-25.dahlia"

// Types of Ref that name no kind of object.
const (
	// refPayoutContents is a payout with the transactions that it carried.
	refPayoutContents = "payout_contents"
	// refFailedInvoice is an invoice on which an attempt has failed, which the invoice itself does not show.
	refFailedInvoice = "failed_invoice"
	// ifOurs ends the type of an object that may be another account's.
	ifOurs = "_if_ours"
)

// lookUp fetches one object. Asked about any part of a payment, it answers about the whole, under the payment's id.
func lookUp(ctx context.Context, client provider.Client, ref input.Ref) ([]byte, error) {
	var unsure bool
	ref.Type, unsure = strings.CutSuffix(ref.Type, ifOurs)
	var cause paymentEvent
	ref.Type, cause = cutPaymentEvent(ref.Type)
	asked, err := find(ctx, client, ref)
	if unsure && remote.Answered(err, http.StatusNotFound) {
		return (&answer{Foreign: true}).encode()
	}
	if err != nil {
		return nil, err
	}
	a := answer{Failed: ref.Type == refFailedInvoice, Listed: ref.Type == refPayoutContents, Cause: cause}
	if a.Subject, err = owner(ctx, client, asked); err != nil {
		return nil, err
	}
	id := a.Subject.ID.Text()
	switch a.Subject.kind() {
	case kindIntent:
		err = a.gatherIntent(ctx, client)
	case kindCharge:
		if a.Subject.Captured == "true" { // until then it has neither
			err = a.gather(ctx, client, url.Values{"charge": {id}}, kindRefund, kindDispute)
		}
	case kindSubscription:
		err = a.gather(ctx, client, url.Values{"subscription": {id}, "status": {"paid"}}, kindInvoice)
		if err == nil {
			err = a.gather(ctx, client, url.Values{"subscription": {id}}, kindSession)
		}
		if err == nil && asked.kind() == kindSession {
			err = a.gatherFirstPayment(ctx, client, link(asked.Invoice).Text())
		}
	case kindInvoice:
		err = a.gatherPayments(ctx, client)
	case kindTransaction:
		err = a.completeTransaction(ctx, client)
	default:
	}
	if err != nil {
		return nil, err
	}
	if !a.has(asked) {
		a.add(asked.kind(), asked)
	}
	return a.encode()
}

// gatherFirstPayment adds what paid a sign-up's invoice, so that one lookup of its session is enough to ship its order.
func (a *answer) gatherFirstPayment(ctx context.Context, client provider.Client, invoice string) error {
	if invoice == "" {
		return nil
	}
	for paying, err := range objects(ctx, client, kindInvoicePayment, url.Values{"invoice": {invoice}, "status": {"paid"}}) {
		if err != nil {
			return err
		}
		if intent := link(paying.item.Payment.Member("payment_intent")).Text(); intent != "" {
			first := &answer{}
			if first.Subject, err = get(ctx, client, kindIntent, intent); err != nil {
				return err
			}
			a.First = first
			return first.gatherIntent(ctx, client)
		}
	}
	return nil
}

// gatherIntent asks nothing more about an intent that has not ended, since those are what is polled again and again.
// The exception is a delayed payment that failed, which ends its Checkout session and leaves the intent open.
func (a *answer) gatherIntent(ctx context.Context, client provider.Client) error {
	id, status := a.Subject.ID.Text(), a.Subject.Status.Word()
	filter := url.Values{"payment_intent": {id}}
	switch {
	case status == "succeeded", status == "canceled", a.Subject.AmountReceived.Given() && a.Subject.AmountReceived != "0":
	case delayed(a.Subject.LastPaymentError.Member("payment_method").Member("type").Word()):
		return a.gather(ctx, client, filter, kindSession)
	default:
		return nil
	}
	if err := a.gather(ctx, client, filter, kindCharge, kindSession); err != nil || status == "canceled" && len(a.Charges) == 0 {
		return err
	}
	// Only a customer has invoices.
	if err := a.gather(ctx, client, filter, kindRefund, kindDispute); err != nil || !a.Subject.Customer.Given() {
		return err
	}
	paying := url.Values{"payment[type]": {"payment_intent"}, "payment[payment_intent]": {id}, "expand[]": {"data.invoice"}}
	return a.gather(ctx, client, paying, kindInvoicePayment)
}

// delayed reports whether a payment method gives its outcome after the payer has left.
func delayed(method string) bool {
	vouchers := []string{"boleto", "konbini", "multibanco", "oxxo"}
	return strings.HasSuffix(method, "_debit") || strings.HasSuffix(method, "_bank_account") || method == "sofort" ||
		slices.Contains(vouchers, method)
}

// gatherPayments gives an invoice the list of its payments, which it does not come with.
func (a *answer) gatherPayments(ctx context.Context, client provider.Client) error {
	var list struct {
		Data []object `json:"data"`
	}
	for o, err := range objects(ctx, client, kindInvoicePayment, url.Values{"invoice": {a.Subject.ID.Text()}, "status": {"paid"}}) {
		if err != nil {
			return err
		}
		if len(list.Data) == limits.StripeParts {
			return fmt.Errorf("invoice %.40q has more than %d payments", a.Subject.ID.Text(), limits.StripeParts)
		}
		list.Data = append(list.Data, object{Status: o.item.Status, Payment: o.item.Payment})
	}
	text, err := json.Marshal(list)
	a.Subject.Payments = payload.Value(text)
	return err
}

func find(ctx context.Context, client provider.Client, ref input.Ref) (object, error) {
	switch k := kind(ref.Type); {
	case ref.Type == refStripeCharge:
		return get(ctx, client, kindCharge, ref.ID)
	case ref.Type == refPayoutContents:
		return get(ctx, client, kindPayout, ref.ID)
	case ref.Type == refFailedInvoice:
		return get(ctx, client, kindInvoice, ref.ID)
	case ref.Type == string(domain.Transaction):
		return get(ctx, client, kindTransaction, ref.ID)
	case ref.Type == string(domain.Charge):
		return findPayment(ctx, client, ref.ID)
	case collections[k] != "":
		return get(ctx, client, k, ref.ID)
	}
	return object{}, remote.Unsupported(ref)
}

// findPayment tries each kind that a charge of ours can be named after. Ids are opaque, so a prefix only sets the order.
func findPayment(ctx context.Context, client provider.Client, id string) (o object, err error) {
	kinds := []kind{kindIntent, kindCharge, kindSession}
	switch prefix, _, _ := strings.Cut(id, "_"); prefix {
	case "ch", "py":
		kinds = []kind{kindCharge, kindIntent, kindSession}
	case "cs":
		kinds = []kind{kindSession, kindIntent, kindCharge}
	case "in":
		kinds = []kind{kindInvoice}
	case "fee":
		kinds = []kind{kindFee}
	}
	var notFound error
	for _, k := range kinds {
		o, err = get(ctx, client, k, id)
		switch {
		case remote.Answered(err, http.StatusNotFound):
			notFound = err
		case k != kindSession || !remote.Answered(err, http.StatusForbidden): // a key need not read sessions
			return o, err
		}
	}
	return o, notFound
}

// owner follows a part of a payment to its intent, or to its charge where it has none, and a sign-up to its subscription.
func owner(ctx context.Context, client provider.Client, o object) (object, error) {
	intent, charge := link(o.PaymentIntent).Text(), link(o.Charge).Text()
	switch k := o.kind(); {
	case !slices.Contains([]kind{kindCharge, kindSession, kindRefund, kindDispute, kindFraudWarning}, k):
	case k == kindSession && o.Subscription.Given():
		return get(ctx, client, kindSubscription, link(o.Subscription).Text())
	case intent != "":
		return get(ctx, client, kindIntent, intent)
	case charge != "" && k != kindCharge:
		parent, err := get(ctx, client, kindCharge, charge)
		if err != nil {
			return o, err
		}
		return owner(ctx, client, parent)
	}
	return o, nil
}

func get(ctx context.Context, client provider.Client, k kind, id string) (o object, err error) {
	body, err := remote.Get(ctx, client, collections[k], id)
	if err != nil {
		return o, err
	}
	if err = json.Unmarshal(body, &o); err == nil && o.kind() != k {
		err = fmt.Errorf("%s: the answer about %.40q is a %.40q", collections[k], id, o.kind())
	}
	return o, err
}

// gather adds the subject's objects of each kind.
func (a *answer) gather(ctx context.Context, client provider.Client, filter url.Values, kinds ...kind) error {
	id := a.Subject.ID.Text()
	for _, k := range kinds {
		count := 0
		for o, err := range objects(ctx, client, k, filter) {
			if err != nil {
				return err
			}
			count++
			if count > limits.StripeParts {
				return fmt.Errorf("%s: %.40q has more than %d", collections[k], id, limits.StripeParts)
			}
			other := o.item.parentID()
			if other != "" && other != id && link(o.item.Charge).Text() != id && !holds(a.Charges, other) {
				return fmt.Errorf("%s: asked about %.40q, but the list holds an item of %.40q", collections[k], id, other)
			}
			a.add(k, o.item)
		}
	}
	return nil
}

// has reports whether an object is the subject or one of its parts.
func (a *answer) has(o object) bool {
	return holds(slices.Concat([]object{a.Subject}, a.Charges, a.Sessions, a.Refunds, a.Disputes), o.ID.Text())
}

func holds(objects []object, id string) bool {
	return slices.ContainsFunc(objects, func(o object) bool { return o.ID.Text() == id })
}

// parentID is the payment or subscription that an object belongs to, or "" if it stands alone.
func (o *object) parentID() string {
	switch k := o.kind(); {
	case k == kindInvoicePayment:
		return o.payerID().Text()
	case k == kindInvoice, k == kindSession && !o.takesPayment():
		return o.subscriptionID().Text()
	}
	return o.paymentID().Text()
}

// paymentID names the charge of ours that an object points to.
func (o *object) paymentID() payload.Value {
	if o.PaymentIntent.Given() {
		return link(o.PaymentIntent)
	}
	return link(o.Charge)
}
