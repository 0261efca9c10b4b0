package paypal

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

// saleRef is the Ref type for a version 1 sale, which alone names the subscription that it pays.
const saleRef = "sale"

const (
	captures       = "/v2/payments/captures"
	authorizations = "/v2/payments/authorizations"
	orders         = "/v2/checkout/orders"
	sales          = "/v1/payments/sale"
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
		Lookup: lookup, List: history{settings}.list, EventID: payload.ID,
	}
}

// answer is the body of a lookup event. It holds one object, or a payment with its order, disputes and events.
type answer struct {
	Capture       payload.Value `json:"capture,omitempty"`
	Order         payload.Value `json:"order,omitempty"`
	Authorization payload.Value `json:"authorization,omitempty"`
	Subscription  payload.Value `json:"subscription,omitempty"`
	Withdrawal    payload.Value `json:"withdrawal,omitempty"`
	// Returns are the events of refunds and reversals, which have no list and which only an event's name tells apart.
	Returns  []payload.Value `json:"returns,omitempty"`
	Disputes []payload.Value `json:"disputes,omitempty"`
	// Completions are the events that alone say when a payment was completed. A webhook's word would not do, since it
	// may be forged.
	Completions []payload.Value `json:"completions,omitempty"`
}

func lookup(ctx context.Context, client provider.Client, ref input.Ref) ([]byte, error) {
	var a answer
	var err error
	switch domain.Kind(ref.Type) {
	case domain.Charge:
		err = a.findCharge(ctx, client, ref.ID)
	case saleRef:
		a.Capture, err = get(ctx, client, sales, ref.ID)
	case domain.Subscription:
		a.Subscription, err = get(ctx, client, subscriptions, ref.ID)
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
	}
	return json.Marshal(a)
}

func get(ctx context.Context, client provider.Client, collection, id string) (payload.Value, error) {
	body, err := remote.Get(ctx, client, collection, id)
	return payload.Of(body), err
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
	if a.Order, err = get(ctx, client, orders, orderID); remote.Answered(err, http.StatusNotFound) {
		return nil
	}
	return err
}

// neededOrder is the id of the order that completes the answer, if any. Only an order lists an authorization's captures.
func (a *answer) neededOrder() string {
	p := resource[payment](reader{Reader: &payload.Reader{}}, "", cmp.Or(a.Authorization, a.Capture))
	if a.Authorization == "" && !p.needsOrder() {
		return ""
	}
	return p.orderID()
}

// payments are the answer's captures. What is wrong with one is reported when the answer is read.
func (a *answer) payments() []payment {
	r := reader{Reader: &payload.Reader{}}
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
	status, id := p.status().Word(), p.ID.Text()
	if captureStatuses[status] != domain.Paid {
		return nil
	}
	returned := status != "completed"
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
		if err != nil && (returned || !remote.Answered(err, http.StatusForbidden, http.StatusNotFound)) {
			return err
		}
	}
	return eachDispute(ctx, client, url.Values{"disputed_transaction_id": {id}}, func(d payload.Value) error {
		a.Disputes = append(a.Disputes, d)
		return nil
	})
}

func isReturn(eventType string) bool {
	return strings.HasPrefix(eventType, "PAYMENT.REFUND.") ||
		strings.HasPrefix(eventType,
			"PAYMENT.") && (strings.HasSuffix(eventType, ".REFUNDED") || strings.HasSuffix(eventType, ".REVERSED"))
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

func readLookup(body []byte, settings input.Settings) (input.Reading, error) {
	var a answer
	fields, err := payload.Decode(body, &a)
	if err != nil {
		return input.Reading{}, err
	}
	r := reader{Reader: fields, settings: settings, completions: a.Completions}
	var parts []input.Reading
	switch {
	case a.Capture != "" && a.Order != "":
		parts = append(parts, r.captureWithOrder(a.Capture, a.Order))
	case a.Capture != "":
		parts = append(parts, r.capture(a.Capture))
	case a.Order != "":
		parts = append(parts, r.order(a.Order))
	case a.Authorization != "":
		parts = append(parts, r.authorization(a.Authorization))
	case a.Subscription != "":
		parts = append(parts, r.subscription(a.Subscription))
	case a.Withdrawal != "":
		parts = append(parts, r.withdrawal(a.Withdrawal))
	}
	for _, text := range a.Returns {
		e := resource[event](r, "returns", text)
		if name := e.Type.Text(); isReturn(name) && readerFor(name) != nil {
			parts = append(parts, readerFor(name)(r, e.Resource))
		}
	}
	for _, text := range a.Disputes {
		parts = append(parts, r.dispute(text))
	}
	if len(parts) == 0 {
		return input.Reading{}, errors.Join(r.Err(), errors.New("the answer holds no object"))
	}
	reading := together(parts)
	reading.Type = payload.LookupType
	return reading, r.Err()
}
