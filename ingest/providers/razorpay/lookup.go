package razorpay

import (
	"context"
	"encoding/json"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

const (
	payments      = "/v1/payments"
	orders        = "/v1/orders"
	subscriptions = "/v1/subscriptions"
	settlements   = "/v1/settlements"
)

// paymentWithOrder is the Ref type for a new payment, whose refunds are not listed unless it shows some.
const paymentWithOrder = "payment"

var collections = map[string]string{
	string(domain.Charge): payments, paymentWithOrder: payments, string(domain.Subscription): subscriptions,
	string(domain.Payout): settlements,
}

var idForm = regexp.MustCompile(`^(pay|order|sub)_[0-9A-Za-z]{1,40}$`)

// identify takes the ids that Checkout hands to the browser.
func identify(text string) (input.Ref, bool) {
	kind := domain.Charge
	if strings.HasPrefix(text, "sub_") {
		kind = domain.Subscription
	}
	return input.Ref{Type: string(kind), ID: text}, idForm.MatchString(text)
}

// fetch gives the bare entity.
func fetch(ctx context.Context, client provider.Client, ref input.Ref) (body []byte, err error) {
	switch collection := collections[ref.Type]; {
	case collection == "":
		return nil, remote.Unsupported(ref)
	case collection == payments && strings.HasPrefix(ref.ID, "order_"):
		body, err = paymentOfOrder(ctx, client, ref.ID)
	default:
		body, err = remote.Get(ctx, client, collection, ref.ID)
	}
	if remote.Answered(err, http.StatusBadRequest) { // which is Razorpay's answer about an id that does not exist
		return nil, &ingest.StatusError{Status: http.StatusNotFound}
	}
	return body, err
}

func lookup(ctx context.Context, client provider.Client, ref input.Ref) ([]byte, error) {
	body, err := fetch(ctx, client, ref)
	if err != nil || collections[ref.Type] != payments {
		return body, err
	}
	return complete(ctx, client, body, ref.Type != paymentWithOrder)
}

// paymentOfOrder finds the attempt that paid an order. Until there is one, there is no such charge.
func paymentOfOrder(ctx context.Context, client provider.Client, id string) ([]byte, error) {
	attempts, err := page(ctx, client, remote.Join(orders, id)+"/payments", nil)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(attempts, func(p json.RawMessage) bool { return payload.Of(p).Member("captured") == "true" })
	if i < 0 {
		return nil, &ingest.StatusError{Status: http.StatusNotFound}
	}
	return attempts[i], nil
}

// complete attaches to a payment its order, invoice, subscription and refunds. A refund that failed may have left no
// trace on the payment, so alwaysListRefunds asks for them even if the payment shows none.
func complete(ctx context.Context, client provider.Client, body []byte, alwaysListRefunds bool) ([]byte, error) {
	var p payment
	if _, err := payload.Decode(body, &p); err != nil {
		return nil, err
	}
	attach := func(name, collection string, id payload.Value) (payload.Value, error) {
		if id.Text() == "" {
			return "", nil
		}
		part, err := remote.Get(ctx, client, collection, id.Text())
		if remote.Answered(err, http.StatusBadRequest, http.StatusNotFound) { // the payment is booked all the same
			return "", nil
		}
		body = remote.Attach(body, name, part)
		return payload.Of(part), err
	}
	if _, err := attach("_order", orders, p.OrderID); err != nil {
		return nil, err
	}
	invoice, err := attach("_invoice", "/v1/invoices", p.InvoiceID)
	if err != nil {
		return nil, err
	}
	if _, err := attach("_subscription", subscriptions, invoice.Member("subscription_id")); err != nil {
		return nil, err
	}
	if p.Captured != "true" || !alwaysListRefunds && p.AmountRefunded.Text() == "0" {
		return body, nil
	}
	var refunds []json.RawMessage
	err = walk(ctx, client, remote.Join(payments, p.ID.Text())+"/refunds", nil, pageSize, func(item []byte, _ time.Time) error {
		refunds = append(refunds, item)
		return nil
	})
	return remote.Attach(body, "_refunds", remote.Array(refunds)), err
}
