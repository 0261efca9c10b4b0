package google

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// product is a one-off purchase.
type product struct {
	OrderID         payload.Value `json:"orderId,omitempty"`
	StateContext    payload.Value `json:"purchaseStateContext,omitempty"`
	CompletionTime  payload.Value `json:"purchaseCompletionTime,omitempty"`
	Acknowledgement payload.Value `json:"acknowledgementState,omitempty"`
	User            payload.Value `json:"obfuscatedExternalAccountId,omitempty"`
	Test            payload.Value `json:"testPurchaseContext,omitempty"`
	Lines           []struct {
		ProductID payload.Value `json:"productId,omitempty"`
		Offer     payload.Value `json:"productOfferDetails,omitempty"`
	} `json:"productLineItem,omitempty"`
}

var purchaseStates = map[string]domain.Status{"purchased": domain.Paid, "pending": domain.Pending, "cancelled": domain.Canceled}

// readProduct gives a charge with the id of Google's order. A purchase has none while it is pending, or if a promo code
// paid for it, and then goes by its token.
func (a *answer) readProduct(r *payload.Reader) input.Reading {
	p, token := a.Product, r.ID("purchaseToken", a.Token)
	state := payload.OneOf(r, "purchaseState", p.StateContext.Member("purchaseState"), purchaseStates)
	orderID := r.OptionalID("orderId", p.OrderID)
	s := input.Snapshot{CustomerRef: optionalID(p.User), CustomerID: token, OrderRef: orderID}
	reading := input.Reading{Kind: domain.Charge, ObjectID: cmp.Or(orderID, token), Snapshots: []input.Snapshot{s}}
	if o := a.order(orderID); o != nil {
		reading = o.settled(state == domain.Canceled).read(r, s)
	}
	charge := &reading.Snapshots[0]
	if charge.Status != domain.Paid { // CANCELLED is also the state of a purchase that was paid and refunded
		charge.Status = state
	}
	switch {
	case orderID != "":
		charge.Aliases = []string{token}
	case state == domain.Paid:
		charge.OrderRef, charge.Currency, charge.Amount = "google-"+ingest.Payload{Body: []byte(token)}.StoredID(), noCurrency, &domain.Amount{}
	default:
		reading.Provisional = true
	}
	if charge.Status == domain.Paid {
		charge.PaidAt = cmp.Or(payload.OptionalTime(p.CompletionTime), charge.PaidAt)
	}
	if state != domain.Pending {
		a.addProducts(r, charge, state == domain.Paid)
	}
	if charge.Status == domain.Canceled { // that may contradict an earlier payment, which must not keep the access
		reading.Snapshots = append(reading.Snapshots, input.Snapshot{Grants: charge.Grants, PaidUntil: charge.PaidUntil})
	}
	reading.Succeeded, reading.Test = a.JustPurchased && state == domain.Paid, p.Test.Given()
	return reading
}

// noCurrency is ISO 4217's code for a transaction that has none.
const noCurrency = "XXX"

// longAgo is the end of an access that is over. It is fixed, so that a repeated lookup is no news.
var longAgo = time.Unix(1, 0).UTC()

// addProducts says what to ship and what the user owns. As at Google, a purchase is owned until it is consumed or voided.
func (a *answer) addProducts(r *payload.Reader, s *input.Snapshot, stands bool) {
	var all []domain.Item
	consumed := false
	for _, line := range a.Product.Lines {
		bought := domain.Item{Price: r.ID("productId", line.ProductID), Quantity: max(payload.Optional().Count("", line.Offer.Member("quantity")), 1)}
		all = append(all, bought)
		usedUp := line.Offer.Member("consumptionState").Word() == "consumption_state_consumed"
		consumed = consumed || usedUp
		// Only a consumable can be bought several at a time. Google does not say when a rental ends.
		if stands && !usedUp && bought.Quantity == 1 && !slices.Contains(a.Consumables, bought.Price) && !line.Offer.Member("rentOfferDetails").Given() {
			s.Grants = append(s.Grants, bought)
		}
	}
	if len(s.Grants) == 0 { // this ends the access that an earlier lookup gave
		s.Grants, s.PaidUntil = all, longAgo
	}
	for i, bought := range all {
		suffix := ""
		if i == 0 {
			s.Metadata = map[string]string{}
		} else {
			suffix = "_" + strconv.Itoa(i+1)
		}
		s.Metadata["product_id"+suffix], s.Metadata["quantity"+suffix] = bought.Price, strconv.FormatInt(bought.Quantity, 10)
	}
	if s.Concern = acknowledgement(a.Product.Acknowledgement, cmp.Or(s.PaidAt, a.At)); consumed || !stands {
		s.Concern = &input.Concern{Reason: domain.ReviewUnacknowledged, Over: true}
	}
}
