package sandbox

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Stripe's resources, by their path under /v1.
const (
	intents         = "payment_intents"
	charges         = "charges"
	refunds         = "refunds"
	disputes        = "disputes"
	sessions        = "checkout/sessions"
	events          = "events"
	warnings        = "radar/early_fraud_warnings"
	subscriptions   = "subscriptions"
	invoices        = "invoices"
	invoicePayments = "invoice_payments"
	payouts         = "payouts"
	transactions    = "balance_transactions"
)

const eventRetention = 30 * 24 * time.Hour

// objectNames has the resources that the API serves.
var objectNames = map[string]string{
	intents: "payment_intent", charges: "charge", refunds: "refund", disputes: "dispute", sessions: "checkout.session",
	events: "event", warnings: "radar.early_fraud_warning", subscriptions: "subscription", invoices: "invoice",
	invoicePayments: "invoice_payment", payouts: "payout", transactions: "balance_transaction",
}

// filters are what each list takes, beside paging and times of creation.
var filters = map[string][]string{
	charges: {"payment_intent"}, refunds: {"payment_intent", "charge"}, disputes: {"payment_intent", "charge"},
	warnings: {"payment_intent", "charge"}, sessions: {"payment_intent", "subscription"}, subscriptions: {"status"},
	invoices: {"subscription", "status"}, invoicePayments: {"invoice", "status", "payment[type]", "payment[payment_intent]"},
	payouts: {"status"}, transactions: {"payout", "source"},
}

// expandable is the field of a resource that can be asked for in full.
var expandable = map[string]string{transactions: "source", invoicePayments: "invoice", invoices: "payments"}

// endpoint is how the events of one payment, subscription or payout are sent.
type endpoint struct {
	to      *account
	lane    int
	version string
	thin    bool
}

func newEndpoint(a *account, lane int, order Order) (endpoint, error) {
	e := endpoint{a, lane, cmp.Or(order.APIVersion, currentVersion), order.Thin}
	if !apiVersion.MatchString(e.version) {
		return e, fmt.Errorf("api_version %.40q is not a version such as 2022-11-15 or %s", e.version, basil)
	}
	return e, nil
}

type stripeEvent struct {
	ID         string `json:"id"`
	Object     string `json:"object"`
	APIVersion string `json:"api_version"`
	Created    int64  `json:"created"`
	Livemode   bool   `json:"livemode"`
	Type       string `json:"type"`
	Data       struct {
		Object   json.RawMessage            `json:"object"`
		Previous map[string]json.RawMessage `json:"previous_attributes,omitempty"`
	} `json:"data"`
}

type thinEvent struct {
	ID            string        `json:"id"`
	Object        string        `json:"object"`
	Created       string        `json:"created"`
	Livemode      bool          `json:"livemode"`
	Type          string        `json:"type"`
	RelatedObject relatedObject `json:"related_object"`
}

type relatedObject struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	URL  string `json:"url"`
}

func (t *turn) sendStripe(eventType, resource, id string) {
	t.announced = true
	t.announce(t.stripe.endpoint, eventType, resource, id, nil)
}

// announce records an event about an object as it now stands, and sends it or its thin form. Given the object as it
// stood before, the event holds the fields that differed.
func (m moment) announce(e endpoint, eventType, resource, id string, before json.RawMessage) {
	event := stripeEvent{
		ID: m.sandbox.newID("evt"), Object: "event", APIVersion: e.version, Created: m.at.Unix(), Livemode: !e.to.Test, Type: eventType,
	}
	event.Data.Object = e.to.catalog(resource).byID[id].render(e.version)
	if before != nil {
		current := members(event.Data.Object)
		event.Data.Previous = members(before)
		maps.DeleteFunc(event.Data.Previous, func(name string, was json.RawMessage) bool { return bytes.Equal(was, current[name]) })
	}
	body := encode(event)
	m.list(e.to, events, event.ID, func(string) json.RawMessage { return body })
	sent := body
	if e.thin {
		related := relatedObject{id, objectNames[resource], "/v1/" + resource + "/" + id}
		sent = encode(thinEvent{m.sandbox.newID("evt"), "v2.core.event", isoTime(m.at), event.Livemode, "v1." + eventType, related})
	}
	m.post(e.to, e.lane, sent)
}

// members takes apart an object that the sandbox encoded.
func members(object json.RawMessage) (fields map[string]json.RawMessage) {
	if err := json.Unmarshal(object, &fields); err != nil {
		panic(err)
	}
	return fields
}

// show renders an item with the field, if any, in full.
func (i *item) show(version, expand string) json.RawMessage {
	if i.expansions[expand] == nil {
		return i.render(version)
	}
	fields := members(i.render(version))
	fields[expand] = i.expansions[expand](version)
	return encode(fields)
}

func readStripe(a *account, r *http.Request) (int, json.RawMessage) {
	if r.URL.Path == "/v1/balance" {
		return http.StatusOK, a.renderBalance()
	}
	resource, id := strings.TrimPrefix(r.URL.Path, "/v1/"), ""
	if _, isList := objectNames[resource]; !isList {
		id = r.PathValue("id")
		resource = strings.TrimSuffix(resource, "/"+id)
	}
	if _, served := objectNames[resource]; !served {
		return notFound()
	}
	version, query := cmp.Or(r.Header.Get("Stripe-Version"), currentVersion), r.URL.Query()
	expand := strings.TrimPrefix(query.Get("expand[]"), "data.")
	if expand == expandable[resource] {
		query.Del("expand[]")
	}
	if id := query.Get("payout"); id != "" && (a.payouts[id] == nil || a.payouts[id].manual) {
		return badRequest(fmt.Errorf("%.60q is not an automatic payout", id))
	}
	if resource == subscriptions && id == "" && !query.Has("status") {
		query.Set("status", notCanceled)
	}
	wanted, err := stripeFilter(resource, query)
	if err != nil {
		return badRequest(err)
	}
	if id != "" {
		if i := a.catalog(resource).byID[id]; i != nil && wanted(i) {
			return http.StatusOK, i.show(version, expand)
		}
		return notFound()
	}
	items, more, err := a.catalog(resource).page(query.Get("limit"), query.Get("starting_after"), wanted)
	if err != nil {
		return badRequest(err)
	}
	list := newStripeList()
	for _, i := range items {
		list.Data = append(list.Data, i.show(version, expand))
	}
	list.HasMore = more
	return http.StatusOK, encode(list)
}

// stripeFilter refuses a parameter that it does not know, as Stripe does, rather than answer another question.
func stripeFilter(resource string, query url.Values) (func(*item) bool, error) {
	first, last := int64(0), int64(math.MaxInt64)
	if resource == events {
		first = time.Now().Add(-eventRetention).Unix()
	}
	var asked [][2]string
	for name := range query {
		bound, notNumber := strconv.ParseInt(query.Get(name), 10, 63)
		switch {
		case name == "limit", name == "starting_after":
		case slices.Contains(filters[resource], name):
			asked = append(asked, [2]string{name, query.Get(name)})
		case name == "created[gte]" && notNumber == nil:
			first = max(first, bound)
		case name == "created[gt]" && notNumber == nil:
			first = max(first, bound+1)
		case name == "created[lte]" && notNumber == nil:
			last = min(last, bound)
		case name == "created[lt]" && notNumber == nil:
			last = min(last, bound-1)
		default:
			return nil, fmt.Errorf("the sandbox does not take %.40q=%.40q for %s", name, query.Get(name), resource)
		}
	}
	return func(i *item) bool {
		unmet := func(filter [2]string) bool { return !i.has(filter[0], filter[1]) }
		return i.created.Unix() >= first && i.created.Unix() <= last && !slices.ContainsFunc(asked, unmet)
	}, nil
}
