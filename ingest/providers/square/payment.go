package square

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type payment struct {
	ID          payload.Value   `json:"id"`
	Status      payload.Value   `json:"status"`
	SourceType  payload.Value   `json:"source_type"`
	OrderID     payload.Value   `json:"order_id"`
	ReferenceID payload.Value   `json:"reference_id"`
	CustomerID  payload.Value   `json:"customer_id"`
	LocationID  payload.Value   `json:"location_id"`
	CreatedAt   payload.Value   `json:"created_at"`
	UpdatedAt   payload.Value   `json:"updated_at"`
	Total       money           `json:"total_money"`
	Amount      money           `json:"amount_money"`
	Tip         payload.Value   `json:"tip_money"`
	Refunded    money           `json:"refunded_money"`
	Fees        []fee           `json:"processing_fee"`
	RefundIDs   []payload.Value `json:"refund_ids"`
	Card        payload.Value   `json:"card_details"`
}

type refund struct {
	ID              payload.Value `json:"id"`
	Status          payload.Value `json:"status"`
	PaymentID       payload.Value `json:"payment_id"`
	Unlinked        payload.Value `json:"unlinked"`
	DestinationType payload.Value `json:"destination_type"`
	CreatedAt       payload.Value `json:"created_at"`
	UpdatedAt       payload.Value `json:"updated_at"`
	Amount          money         `json:"amount_money"`
	Fees            []fee         `json:"processing_fee"`
}

type dispute struct {
	ID payload.Value `json:"id"`
	// DisputeID is the id's name in older API versions.
	DisputeID payload.Value `json:"dispute_id"`
	State     payload.Value `json:"state"`
	Reason    payload.Value `json:"reason"`
	DueAt     payload.Value `json:"due_at"`
	UpdatedAt payload.Value `json:"updated_at"`
	Amount    money         `json:"amount_money"`
	Payment   struct {
		ID payload.Value `json:"payment_id"`
	} `json:"disputed_payment"`
}

type fee struct {
	Type   payload.Value `json:"type"`
	Amount money         `json:"amount_money"`
}

var paymentStatuses = map[string]domain.Status{
	"pending": domain.Pending, "approved": domain.Authorized, "completed": domain.Paid, "canceled": domain.Canceled,
	"failed": domain.Failed,
}

// refundFailed has every status of a refund.
var refundFailed = map[string]bool{"pending": false, "completed": false, "rejected": true, "failed": true}

var disputeStates = map[string]input.Dispute{
	"inquiry_evidence_required": {},
	"inquiry_processing":        {},
	"inquiry_closed":            {Closed: true, Status: domain.DisputeClosed},
	"evidence_required":         {Withheld: true},
	"processing":                {Withheld: true},
	"lost":                      {Withheld: true, Closed: true},
	"accepted":                  {Withheld: true, Closed: true},
	"won":                       {Closed: true},
}

// isOutside reports whether a type of source or destination only records money that Square never holds.
func isOutside(kind payload.Value) bool { return kind.Word() == "cash" || kind.Word() == "external" }

func (p *payment) completed() bool { return p.Status.Word() == "completed" }

// justCompleted reports whether a payment's event tells of its success. Square has one name for that, for a refund and
// for an edit, so the payment must have no refund, and must have changed soon after it was paid.
func (p *payment) justCompleted() bool {
	if !p.completed() || len(p.RefundIDs) > 0 || p.Refunded.Amount.Given() {
		return false
	}
	paidAt, _ := p.paidAt()
	return paidAt.IsZero() || payload.OptionalTime(p.UpdatedAt).Sub(paidAt) <= feeArrivesWithin
}

// feeArrivesWithin covers the update that adds the fee to a completed payment, which takes seconds or minutes.
const feeArrivesWithin = time.Hour

// hasOrder reports whether there is an order to fetch, for the total, the tax and a payment link's reference.
func (p *payment) hasOrder() bool { return p.completed() && p.OrderID.Text() != "" }

// byGiftCard reports a spent gift card. Its money came when the card was sold.
func (p *payment) byGiftCard() bool {
	const giftCard = "square_gift_card"
	return p.SourceType.Word() == giftCard || p.Card.Member("card").Member("card_brand").Word() == giftCard
}

func (r reader) payment(p *payment) input.Reading {
	reading := input.Reading{Kind: domain.Charge, ObjectID: r.ID("payment id", p.ID), At: r.Time("updated_at", p.UpdatedAt)}
	s := input.Snapshot{OrderRef: p.ReferenceID.Text(), CustomerID: payload.Optional().OptionalID("", p.CustomerID), Unbooked: p.byGiftCard()}
	s.Status = payload.OneOf(r.Reader, "status", p.Status, paymentStatuses)
	// The total includes the tip, which would otherwise be an overpayment.
	currency, total := r.money("total_money", cmp.Or(p.Total, p.Amount))
	s.Currency, s.Amount = currency, &total
	if p.completed() || s.Status == domain.Authorized { // an order outlives a failed attempt
		s.Aliases = payload.Optional().Aliases(p.OrderID)
	}
	if len(s.Aliases) > 0 {
		// Square completes an order's payments together. A gift card seldom covers it all, so that waits for the total.
		s.PartOf = &input.PartOf{ID: s.Aliases[0], Partial: s.Unbooked && r.settings.CanLookUp}
	}
	if tip := optionalMoney(p.Tip, currency); !tip.IsZero() && tip.Cmp(total) <= 0 {
		s.Subtotal = new(total.Sub(tip))
	}
	if p.completed() {
		s.Received = &total
		s.PaidAt, s.PaidAtGuessed = p.paidAt()
		if p.Refunded.Amount.Given() {
			refunded := r.moneyIn(currency, "refunded_money", p.Refunded)
			s.RefundedTotal = &refunded
		}
		m := input.Movement{Cause: domain.ByPayment, Category: "charge", Amount: total, ChargeID: reading.ObjectID, At: s.PaidAt}
		if !s.Unbooked {
			reading.Also = r.transactions(reading.ObjectID, currency, m, p.Fees, p.SourceType)
		}
	}
	reading.Snapshots = []input.Snapshot{s}
	return reading
}

// feeFollows are the types of source, other than a card, whose completion is followed by a fee.
var feeFollows = []string{"bank_account", "wallet", "buy_now_pay_later"}

// completesWithin covers a bank transfer's five business days, and the seven days of an authorisation.
const completesWithin = 10 * 24 * time.Hour

// paidAt trusts updated_at only until the fee or a refund comes, since every later change moves it.
func (p *payment) paidAt() (at time.Time, guessed bool) {
	if captured := payload.OptionalTime(p.Card.Member("card_payment_timeline").Member("captured_at")); !captured.IsZero() {
		return captured, false
	}
	created, updated := payload.OptionalTime(p.CreatedAt), payload.OptionalTime(p.UpdatedAt)
	untouched := len(p.Fees) == 0 && len(p.RefundIDs) == 0 && !p.Refunded.Amount.Given()
	if untouched && slices.Contains(feeFollows, p.SourceType.Word()) && !updated.IsZero() && updated.Sub(created) <= completesWithin {
		return updated, false
	}
	return created, true
}

func (r reader) refund(f *refund) input.Reading {
	failed := payload.OneOf(r.Reader, "status", f.Status, refundFailed)
	id, createdAt := r.ID("refund id", f.ID), r.Time("created_at", f.CreatedAt)
	currency, amount := r.money("amount_money", f.Amount)
	m := input.Movement{Cause: domain.ByRefund, Category: "refund", At: createdAt}
	var fees []fee
	if !failed {
		m.Amount, fees = amount.Neg(), f.Fees
	}
	var reading input.Reading
	switch {
	case f.Unlinked == "true" && isOutside(f.DestinationType):
		return input.Reading{Ignored: "The refund belongs to no payment, and Square does not pay it."}
	case f.Unlinked == "true":
		m.Cause, m.Fee = domain.ByOther, r.fees(currency, fees, "initial")
		reading = payload.Transaction(id, currency, m)
	default:
		m.ChargeID, m.RefundID = r.ID("payment_id", f.PaymentID), id
		item := &input.Refund{ID: id, Amount: amount, CreatedAt: createdAt, Failed: failed}
		reading = input.Reading{
			Kind: domain.Charge, ObjectID: m.ChargeID, Snapshots: []input.Snapshot{{Currency: currency, Refund: item}},
			Also: r.transactions(id, currency, m, fees, f.DestinationType),
		}
		if failed && len(reading.Also) == 0 { // a movement of nothing undoes the fee that an earlier event gave back
			reading.Also = []input.Reading{payload.Transaction(id, currency, m)}
		}
	}
	reading.At = r.Time("updated_at", f.UpdatedAt)
	return reading
}

// transactions gives the balance transaction of a payment or a refund. It has that object's id, as its payout entry does,
// so it is booked once. Money that Square never holds moves straight on, so that `provider` stays equal to Square's balance.
func (r reader) transactions(id, currency string, m input.Movement, fees []fee, kind payload.Value) []input.Reading {
	m.Fee = r.fees(currency, fees, "initial")
	switch {
	case isOutside(kind):
		onward := input.Movement{Cause: domain.ByOther, Category: kind.Word(), Amount: m.Amount.Neg(), At: m.At}
		return []input.Reading{payload.Transaction(id, currency, m), payload.Transaction(id+":outside", currency, onward)}
	case len(fees) > 0:
		return []input.Reading{payload.Transaction(id, currency, m)}
	}
	return nil
}

// fees adds up a list of fees. With a token it takes only the main type, since the others are booked from payout
// entries, which have ids of their own.
func (r reader) fees(currency string, list []fee, mainType string) domain.Amount {
	var sum domain.Amount
	for _, f := range list {
		if !r.settings.CanLookUp || cmp.Or(f.Type.Word(), mainType) == mainType {
			sum = sum.Add(r.moneyIn(currency, "a fee's amount_money", f.Amount))
		}
	}
	return sum
}

func (r reader) moneyIn(currency, field string, m money) domain.Amount {
	own, amount := r.signedMoney(field, m)
	if own != currency {
		r.Fail(field, "is in "+payload.Quote(own)+", beside an amount in "+payload.Quote(currency))
	}
	return amount
}

func (r reader) dispute(o *dispute) input.Reading {
	reading := input.Reading{
		Kind: domain.Charge, ObjectID: r.ID("disputed_payment.payment_id", o.Payment.ID), At: r.Time("updated_at", o.UpdatedAt),
	}
	d := payload.OneOf(r.Reader, "state", o.State, disputeStates)
	s := input.Snapshot{Dispute: &d}
	s.Currency, d.Amount = r.money("amount_money", o.Amount)
	d.ID, d.RespondBy = r.ID("dispute id", payload.First(o.ID, o.DisputeID)), payload.OptionalTime(o.DueAt)
	d.Reason = strings.ToLower(payload.Optional().OptionalID("", o.Reason))
	if strings.HasSuffix(o.State.Word(), "processing") { // the merchant has answered
		d.RespondBy = time.Time{}
	}
	reading.Snapshots = []input.Snapshot{s}
	return reading
}
