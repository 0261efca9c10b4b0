package google

import (
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// answer is the body of a lookup event: a purchase with its orders, or an order whose purchase Google has forgotten.
// Only the fields of these types are stored, so the buyer's name and address are not.
type answer struct {
	Token payload.Value `json:"purchaseToken,omitempty"`
	// At is when Google was asked. Reading has no clock, and needs it to tell which items have expired.
	At           time.Time     `json:"askedAt"`
	Subscription *subscription `json:"subscription,omitempty"`
	Product      *product      `json:"product,omitempty"`
	Orders       []order       `json:"orders,omitempty"`
	// JustPurchased says that Google's notification of the purchase caused the lookup.
	JustPurchased bool `json:"justPurchased,omitempty"`
	// Consumables are those of its products that the source lists as such.
	Consumables []string `json:"consumables,omitempty"`
}

func readLookup(body []byte, settings input.Settings) (input.Reading, error) {
	return payload.ReadAs(body, settings, (*answer).read)
}

func (a *answer) read(r *payload.Reader, settings input.Settings) (reading input.Reading) {
	switch {
	case a.Subscription != nil:
		reading = a.readSubscription(r)
	case a.Product != nil:
		reading = a.readProduct(r)
	case len(a.Orders) == 1:
		reading = a.Orders[0].read(r, a.Orders[0].links(a.Token))
	default:
		r.Fail("subscription, product or order", "missing")
	}
	if ignored, wrong := payload.WrongEnvironment(reading.Test, settings); wrong && !reading.Test {
		reading = ignored
	} else if missing := a.missingOrder(); missing != "" && !reading.Test {
		reading.Ask = input.Ref{Type: anyOrder, ID: missing}
	}
	reading.Type = payload.LookupType
	return reading
}

// orderIDs are the orders that the purchase names.
func (a *answer) orderIDs() (ids []string) {
	if a.Product != nil {
		ids = append(ids, a.Product.OrderID.Text())
	}
	if a.Subscription != nil {
		for _, item := range a.Subscription.Items {
			ids = append(ids, item.OrderID.Text())
		}
	}
	return ids
}

// missingOrder is one that could not be read with its purchase. Access does not wait for it.
func (a *answer) missingOrder() string {
	for _, id := range a.orderIDs() {
		if id != "" && a.order(id) == nil {
			return id
		}
	}
	return ""
}

func (a *answer) order(id string) *order {
	for i := range a.Orders {
		if a.Orders[i].ID.Text() == id {
			return &a.Orders[i]
		}
	}
	return nil
}

// acknowledgeWithin is when a review opens. Google refunds after three days, or sooner for a prepaid plan of under a week.
const acknowledgeWithin = time.Hour

// acknowledgement is the concern about a purchase that was paid at a time.
func acknowledgement(state payload.Value, paidAt time.Time) *input.Concern {
	if state.Word() != "acknowledgement_state_pending" {
		return &input.Concern{Reason: domain.ReviewUnacknowledged, Over: true}
	}
	return &input.Concern{Reason: domain.ReviewUnacknowledged, From: paidAt.Add(acknowledgeWithin)}
}

func optionalID(v payload.Value) string { return payload.Optional().OptionalID("", v) }
