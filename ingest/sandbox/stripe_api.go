package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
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
	intents  = "payment_intents"
	charges  = "charges"
	refunds  = "refunds"
	disputes = "disputes"
	sessions = "checkout/sessions"
	events   = "events"
)

const eventRetention = 30 * 24 * time.Hour

// objectNames has the resources that the API serves. Those with no name are never the subject of an event.
var objectNames = map[string]string{
	intents: "payment_intent", charges: "charge", refunds: "refund", disputes: "dispute", sessions: "checkout.session",
	events: "", "subscriptions": "", "payouts": "", "invoices": "",
}

type stripeEvent struct {
	ID         string `json:"id"`
	Object     string `json:"object"`
	APIVersion string `json:"api_version"`
	Created    int64  `json:"created"`
	Livemode   bool   `json:"livemode"`
	Type       string `json:"type"`
	Data       struct {
		Object json.RawMessage `json:"object"`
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

// sendStripe records an event about an object as it now stands, and sends it or its thin form.
func (t *turn) sendStripe(eventType, resource, id string) {
	event := stripeEvent{
		ID: t.sandbox.newID("evt"), Object: "event", APIVersion: t.stripe.version, Created: t.at.Unix(), Livemode: !t.account.Test, Type: eventType,
	}
	event.Data.Object = t.account.catalog(resource).byID[id].render(t.stripe.version)
	body := encode(event)
	t.register(events, event.ID, func(string) json.RawMessage { return body })
	if !t.stripe.thin {
		t.send(body)
		return
	}
	related := relatedObject{id, objectNames[resource], "/v1/" + resource + "/" + id}
	t.send(encode(thinEvent{t.sandbox.newID("evt"), "v2.core.event", isoTime(t.at), event.Livemode, "v1." + eventType, related}))
}

func readStripe(a *account, r *http.Request) (int, json.RawMessage) {
	resource, id := strings.TrimPrefix(r.URL.Path, "/v1/"), ""
	if _, isList := objectNames[resource]; !isList {
		id = r.PathValue("id")
		resource = strings.TrimSuffix(resource, "/"+id)
	}
	if _, served := objectNames[resource]; !served {
		return notFound()
	}
	version, query := cmp.Or(r.Header.Get("Stripe-Version"), currentVersion), r.URL.Query()
	wanted, err := stripeFilter(resource, query)
	if err != nil {
		return badRequest(err)
	}
	if id != "" {
		if i := a.catalog(resource).byID[id]; i != nil && wanted(i) {
			return http.StatusOK, i.render(version)
		}
		return notFound()
	}
	items, more, err := a.catalog(resource).page(query.Get("limit"), query.Get("starting_after"), wanted)
	if err != nil {
		return badRequest(err)
	}
	list := newStripeList()
	for _, i := range items {
		list.Data = append(list.Data, i.render(version))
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
	for name := range query {
		bound, notNumber := strconv.ParseInt(query.Get(name), 10, 63)
		switch {
		case name == "limit", name == "starting_after", resource == "subscriptions", resource == "invoices": // both lists are always empty
		case name == "payment_intent" && slices.Contains([]string{charges, refunds, disputes, sessions}, resource):
		case name == "charge" && (resource == refunds || resource == disputes):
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
	intent, charge := query.Get("payment_intent"), query.Get("charge")
	return func(i *item) bool {
		s := i.owner.stripe
		return (intent == "" || intent == s.intentID) && (charge == "" || charge == s.lastAttempt().id) &&
			i.created.Unix() >= first && i.created.Unix() <= last
	}, nil
}
