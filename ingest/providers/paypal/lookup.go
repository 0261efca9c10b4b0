package paypal

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

// The types of Ref that are PayPal's own.
const (
	// saleRef is a version 1 sale, which alone names the subscription that it pays.
	saleRef = "sale"
	// reversalRef is a version 1 reversal whose webhook names no sale.
	reversalRef = "reversal"
)

const (
	captures       = "/v2/payments/captures"
	authorizations = "/v2/payments/authorizations"
	orders         = "/v2/checkout/orders"
	sales          = "/v1/payments/sale"
	reversals      = "/v1/payments/refund"
	disputes       = "/v1/customer/disputes"
	subscriptions  = "/v1/billing/subscriptions"
	events         = "/v1/notifications/webhooks-events"
	transactions   = "/v1/reporting/transactions"
)

func api(settings input.Settings) *provider.API {
	address := "https://api-m.paypal.com"
	if settings.Test {
		address = "https://api-m.sandbox.paypal.com"
	}
	return &provider.API{
		URL: address, PerMinute: 120, Auth: provider.Auth{TokenPath: "/v1/oauth2/token"},
		Lookup: lookup, List: history{settings}.list, EventID: payload.ID, OtherEventIDs: true, Identify: identify,
		// A withdrawal is listed by when it began, and may complete or fail days later.
		ListsByCreation: true, ListDelay: searchDelay,
	}
}

// idForm fits what PayPal puts in a return address: an order's id as token, or a subscription's as subscription_id.
var idForm = regexp.MustCompile(`^(I-)?[A-Z0-9]{1,36}$`)

func identify(text string) (input.Ref, bool) {
	kind := domain.Charge
	if strings.HasPrefix(text, "I-") {
		kind = domain.Subscription
	}
	return input.Ref{Type: string(kind), ID: text}, idForm.MatchString(text)
}

// answer is the body of a lookup event. It holds one object, or a payment with its order, subscription, disputes and events.
type answer struct {
	Capture       payload.Value `json:"capture,omitempty"`
	Order         payload.Value `json:"order,omitempty"`
	Authorization payload.Value `json:"authorization,omitempty"`
	Subscription  payload.Value `json:"subscription,omitempty"`
	Withdrawal    payload.Value `json:"withdrawal,omitempty"`
	Reversal      payload.Value `json:"reversal,omitempty"`
	// Returns are the events of refunds and reversals. Those have no list, and only an event's name tells them apart.
	Returns  []payload.Value `json:"returns,omitempty"`
	Disputes []payload.Value `json:"disputes,omitempty"`
	// Completions are the events that alone say when a payment was completed. A webhook's word would not do, since it
	// may be forged.
	Completions []payload.Value `json:"completions,omitempty"`
	// OldRefunds are the ids of payments that were refunded so long ago that PayPal no longer lists the events.
	OldRefunds []string `json:"old_refunds,omitempty"`
}

func lookup(ctx context.Context, client provider.Client, ref input.Ref) ([]byte, error) {
	var a answer
	var err error
	switch domain.Kind(ref.Type) {
	case domain.Charge:
		err = a.findCharge(ctx, client, ref.ID)
	case saleRef:
		a.Capture, err = get(ctx, client, sales, ref.ID)
	case reversalRef:
		err = a.findReversal(ctx, client, ref.ID)
	case domain.Subscription:
		a.Subscription, err = getSubscription(ctx, client, ref.ID)
	default:
		err = remote.Unsupported(ref)
	}
	if err != nil {
		return nil, err
	}
	for _, p := range a.payments() {
		if err := a.addHistory(ctx, client, &p); err != nil {
			return nil, err
		}
		if id := p.subscriptionID(); id != "" && p.paid() {
			if a.Subscription, err = getSubscription(ctx, client, id); err != nil && !unavailable(err) {
				return nil, err
			}
		}
	}
	return json.Marshal(a)
}

func get(ctx context.Context, client provider.Client, collection, id string) (payload.Value, error) {
	body, err := remote.Get(ctx, client, collection, id)
	return payload.Of(body), err
}

func getSubscription(ctx context.Context, client provider.Client, id string) (payload.Value, error) {
	body, err := remote.GetWith(ctx, client, subscriptions, id, url.Values{"fields": {"plan"}})
	return payload.Of(body), err
}

// unavailable reports whether an object is gone, or this app may not read it. A payment is booked without such extras.
func unavailable(err error) bool {
	return remote.Answered(err, http.StatusForbidden, http.StatusNotFound)
}

func (a *answer) findReversal(ctx context.Context, client provider.Client, id string) (err error) {
	if a.Reversal, err = get(ctx, client, reversals, id); err != nil {
		return err
	}
	return a.findCharge(ctx, client, resource[refund](reader{}.optional(), "", a.Reversal).chargeID())
}

// findCharge tries each kind of object in turn, since an id does not tell its kind.
func (a *answer) findCharge(ctx context.Context, client provider.Client, id string) error {
	var err error
	for _, try := range []struct {
		collection string
		into       *payload.Value
	}{{captures, &a.Capture}, {orders, &a.Order}, {authorizations, &a.Authorization}, {sales, &a.Capture}} {
		*try.into, err = get(ctx, client, try.collection, id)
		if !remote.Answered(err, http.StatusNotFound) {
			break
		}
	}
	if err != nil {
		return err
	}
	orderID := a.neededOrder()
	if orderID == "" {
		return nil
	}
	if a.Order, err = get(ctx, client, orders, orderID); unavailable(err) {
		return nil
	}
	return err
}

// neededOrder is the id of the order that completes the answer, if any. Only the order has an authorization's captures,
// the whole amount and the tax.
func (a *answer) neededOrder() string {
	p := resource[payment](reader{}.optional(), "", cmp.Or(a.Authorization, a.Capture))
	if a.Authorization == "" && !p.paid() {
		return ""
	}
	return p.orderID()
}

// payments are the answer's captures. What is wrong with one is reported when the answer is read.
func (a *answer) payments() []payment {
	r := reader{}.optional()
	if a.Capture != "" {
		return []payment{*resource[payment](r, "", a.Capture)}
	}
	var all []payment
	for _, unit := range resource[order](r, "", a.Order).Units {
		all = append(all, unit.Payments.Captures...)
	}
	return all
}

func (a *answer) addHistory(ctx context.Context, client provider.Client, p *payment) error {
	if !p.paid() {
		return nil
	}
	id, returned, listed := p.ID.Text(), p.status().Word() != "completed", len(a.Returns)+len(a.Disputes)
	if returned || p.UpdateTime != p.CreateTime {
		err := walk(ctx, client, events, url.Values{"transaction_id": {id}, "page_size": {"100"}}, func(e payload.Value) error {
			switch name := e.Member("event_type").Text(); {
			case isReturn(name):
				a.Returns = append(a.Returns, e)
			case isCompletion(name):
				a.Completions = append(a.Completions, e)
			}
			return nil
		})
		// A payment can be booked without its time, but not without its refunds.
		if err != nil && (returned || !unavailable(err)) {
			return err
		}
	}
	err := eachDispute(ctx, client, url.Values{"disputed_transaction_id": {id}}, func(d payload.Value) error {
		a.Disputes = append(a.Disputes, d)
		return nil
	})
	// A recent change may be a reversal whose event is not listed yet.
	changed := optionalTime(p.UpdateTime)
	if returned && len(a.Returns)+len(a.Disputes) == listed && !changed.IsZero() && time.Since(changed) > retryPeriod {
		a.OldRefunds = append(a.OldRefunds, id)
	}
	return err
}

// eachDispute fetches each in full, since the list has no outcomes. An app that may not read disputes has none to give.
func eachDispute(ctx context.Context, client provider.Client, query url.Values, each func(payload.Value) error) error {
	query.Set("page_size", "50")
	err := walk(ctx, client, disputes, query, func(summary payload.Value) error {
		id := summary.Member("dispute_id").Text()
		path, err := remote.Path(disputes, id)
		if err != nil {
			return err
		}
		body, err := client.Get(ctx, path, nil)
		if err != nil {
			return err
		}
		whole := payload.Of(body)
		if got := whole.Member("dispute_id").Text(); got != id {
			return fmt.Errorf("asked about the dispute %.40q, but the answer is about %.40q", id, got)
		}
		return each(whole)
	})
	if remote.Answered(err, http.StatusForbidden) {
		return nil
	}
	return err
}
