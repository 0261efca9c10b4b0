package stripe

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/remote"
)

const (
	apiVersion = "2026-03-25.dahlia"
	// maxParts bounds each list of one lookup, and with it the requests.
	maxParts = 2000
)

// Endpoint implements ingest.API.
func (Adapter) Endpoint() ingest.Endpoint {
	return ingest.Endpoint{URL: "https://api.stripe.com", PerMinute: 600, Headers: map[string]string{"Stripe-Version": apiVersion}}
}

// Lookup implements ingest.API. Asked about any part of a payment, it answers about the whole, under the payment's id.
func (Adapter) Lookup(ctx context.Context, client ingest.Client, ref domain.Ref) ([]byte, error) {
	subject, err := find(ctx, client, ref)
	if err != nil {
		return nil, err
	}
	if subject, err = owner(ctx, client, subject); err != nil {
		return nil, err
	}
	a := answer{Subject: subject}
	id := subject.ID.Text()
	switch subject.kind() {
	case kindIntent:
		filter := url.Values{"payment_intent": {id}}
		err = a.gather(ctx, client, filter, kindCharge, kindSession)
		if err == nil && (len(a.Charges) > 0 || subject.Status.Word() == "succeeded") {
			err = a.gather(ctx, client, filter, kindRefund, kindDispute)
		}
	case kindCharge:
		err = a.gather(ctx, client, url.Values{"charge": {id}}, kindRefund, kindDispute)
	case kindSubscription:
		err = a.gather(ctx, client, url.Values{"subscription": {id}, "status": {"paid"}}, kindInvoice)
	default:
	}
	if err != nil {
		return nil, err
	}
	return a.encode()
}

func find(ctx context.Context, client ingest.Client, ref domain.Ref) (object, error) {
	switch k := kind(ref.Type); {
	case ref.Type == refStripeCharge:
		return get(ctx, client, kindCharge, ref.ID)
	case ref.Type == string(domain.Charge):
		return findPayment(ctx, client, ref.ID)
	case k.followed():
		return get(ctx, client, k, ref.ID)
	}
	return object{}, remote.Unsupported(ref)
}

// findPayment tries each kind that a charge of ours can be named after, since ids are opaque.
func findPayment(ctx context.Context, client ingest.Client, id string) (object, error) {
	o, notFound := get(ctx, client, kindIntent, id)
	if !answered(notFound, http.StatusNotFound) {
		return o, notFound
	}
	o, err := get(ctx, client, kindCharge, id)
	if answered(err, http.StatusNotFound) {
		if o, err = get(ctx, client, kindSession, id); answered(err, http.StatusForbidden) {
			return o, notFound
		}
	}
	return o, err
}

// owner follows a part of a payment to its intent, or to its charge where it has none.
func owner(ctx context.Context, client ingest.Client, o object) (object, error) {
	intent, charge := link(o.PaymentIntent).Text(), link(o.Charge).Text()
	switch k := o.kind(); {
	case k != kindCharge && k != kindSession && k != kindRefund && k != kindDispute:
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

func get(ctx context.Context, client ingest.Client, k kind, id string) (o object, err error) {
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
func (a *answer) gather(ctx context.Context, client ingest.Client, filter url.Values, kinds ...kind) error {
	id := a.Subject.ID.Text()
	for _, k := range kinds {
		count := 0
		for o, err := range objects(ctx, client, k, filter) {
			if err != nil {
				return err
			}
			if count++; count > maxParts {
				return fmt.Errorf("%s: %.40q has more than %d", collections[k], id, maxParts)
			}
			if other := o.item.parentID(); other != "" && other != id && link(o.item.Charge).Text() != id && !a.hasCharge(other) {
				return fmt.Errorf("%s: asked about %.40q, but the list holds an item of %.40q", collections[k], id, other)
			}
			a.add(k, o.item)
		}
	}
	return nil
}

func (a *answer) hasCharge(id string) bool {
	return slices.ContainsFunc(a.Charges, func(c object) bool { return c.ID.Text() == id })
}

// parentID is the payment or subscription that an object belongs to, or "" if it stands alone.
func (o *object) parentID() string {
	if o.kind() == kindInvoice {
		return o.subscriptionID().Text()
	}
	return cmp.Or(link(o.PaymentIntent).Text(), link(o.Charge).Text())
}
