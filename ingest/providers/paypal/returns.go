package paypal

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// refund is a refund or a reversal, in either version. Its total_refunded_amount counts both, and so is not used.
type refund struct {
	ID         payload.Value `json:"id"`
	Status     payload.Value `json:"status"`
	State      payload.Value `json:"state"`
	Amount     money         `json:"amount"`
	CreateTime payload.Value `json:"create_time"`
	Links      links         `json:"links"`
	Breakdown  breakdown     `json:"seller_payable_breakdown"`

	// These are version 1's.
	SaleID      payload.Value `json:"sale_id"`
	CaptureID   payload.Value `json:"capture_id"`
	FeeReturned money         `json:"refund_from_transaction_fee"`
}

// refundFailed has every status of a refund.
var refundFailed = map[string]bool{"pending": false, "completed": false, "failed": true, "cancelled": true}

func (f *refund) chargeID() string {
	return cmp.Or(f.SaleID.Text(), f.CaptureID.Text(), f.Links.related("captures", "capture", "sale"))
}

func (r reader) refund(v payload.Value) input.Reading {
	f := resource[refund](r, "resource", v)
	failed := payload.OneOf(r.Reader, "status", payload.First(f.Status, f.State), refundFailed)
	if f.chargeID() == "" {
		r.Fail("links", "none names the capture or sale that is refunded")
	}
	currency, amount := r.size("amount", f.Amount)
	createdAt := cmp.Or(r.Time("create_time", f.CreateTime), r.at)
	item := &input.Refund{ID: r.ID("id", f.ID), Amount: amount, CreatedAt: createdAt, Failed: failed}
	m := input.Movement{Cause: domain.ByRefund, Category: "refund", Amount: amount, At: createdAt}
	m.ChargeID, m.RefundID = f.chargeID(), item.ID
	return input.Reading{
		Kind: domain.Charge, ObjectID: m.ChargeID, Snapshots: []input.Snapshot{{Currency: currency, Refund: item}},
		Also: r.returned(f, currency, m, failed),
	}
}

// reversal is money that PayPal took back. One that names no other payment is taken to have the payment's own id.
func (r reader) reversal(v payload.Value) input.Reading {
	f := resource[refund](r, "resource", v)
	currency, amount := r.size("amount", f.Amount)
	d := &input.Dispute{ID: r.ID("id", f.ID), Amount: amount, Withheld: true, Closed: true, Reversal: true}
	id := cmp.Or(f.chargeID(), d.ID)
	reading := input.Reading{Kind: domain.Charge, ObjectID: id, Snapshots: []input.Snapshot{{Currency: currency, Dispute: d}}}
	if id != d.ID {
		d.MovedAt = cmp.Or(r.Time("create_time", f.CreateTime), r.at)
		m := input.Movement{Cause: domain.ByDispute, Category: "reversal", Amount: amount, ChargeID: id, At: d.MovedAt}
		reading.Also = r.returned(f, currency, m, false)
	}
	return reading
}

type dispute struct {
	ID           payload.Value `json:"dispute_id"`
	Status       payload.Value `json:"status"`
	Stage        payload.Value `json:"dispute_life_cycle_stage"`
	Reason       payload.Value `json:"reason"`
	RespondBy    payload.Value `json:"seller_response_due_date"`
	Amount       money         `json:"dispute_amount"`
	Transactions []struct {
		ID    payload.Value `json:"seller_transaction_id"`
		Gross money         `json:"gross_amount"`
	} `json:"disputed_transactions"`
	Outcome struct {
		Code     payload.Value `json:"outcome_code"`
		Reason   payload.Value `json:"outcome_reason"`
		Refunded money         `json:"amount_refunded"`
	} `json:"dispute_outcome"`
	MoneyMovements []movement `json:"money_movements"`
	// FundMovements is the list's other name.
	FundMovements []movement `json:"fund_movements"`
}

type movement struct {
	AffectedParty payload.Value `json:"affected_party"`
	Party         payload.Value `json:"party"`
	Type          payload.Value `json:"type"`
	Reason        payload.Value `json:"reason"`
	Time          payload.Value `json:"initiated_time"`
	Amount        money         `json:"amount"`
}

var outcomes = map[string]domain.DisputeStatus{
	"resolved_buyer_favour": domain.DisputeLost, "accepted": domain.DisputeLost,
	"resolved_seller_favour": domain.DisputeWon, "resolved_with_payout": domain.DisputeWon, "canceled_by_buyer": domain.DisputeWon,
	"denied": domain.DisputeWon, "none": domain.DisputeClosed, "": domain.DisputeClosed,
}

// sellersRefunds are the reasons for an outcome that the merchant brought about by a refund.
var sellersRefunds = []string{
	"seller_issued_refund", "seller_agreed_refund_without_return", "seller_agreed_to_issue_credit", "seller_issued_credit_to_buyer",
}

// endedByRefund reports whether the buyer's money came as a refund, which its own event books. PayPal decides nothing
// while a dispute is an inquiry, so one that ends there in the buyer's favour ended so.
func (o *dispute) endedByRefund() bool {
	lost := o.Status.Word() == "resolved" && outcomes[o.Outcome.Code.Word()] == domain.DisputeLost
	return lost && (o.Stage.Word() == "inquiry" || slices.Contains(sellersRefunds, o.Outcome.Reason.Word()))
}

func (r reader) disputeStatus(o *dispute) domain.DisputeStatus {
	switch status := outcomes[o.Outcome.Code.Word()]; {
	case o.Status.Word() != "resolved" && o.Stage.Word() == "inquiry":
		return domain.DisputeInquiry
	case o.Status.Word() != "resolved":
		return domain.DisputeOpen
	case o.endedByRefund():
		return domain.DisputeClosed
	case status == "":
		r.Refuse("dispute_outcome.outcome_code", o.Outcome.Code, "a known outcome")
		return domain.DisputeClosed
	default:
		return status
	}
}

func (r reader) dispute(v payload.Value) input.Reading {
	o := resource[dispute](r, "resource", v)
	if len(o.Transactions) == 0 {
		r.Fail("disputed_transactions", "missing")
		return input.Reading{}
	}
	whole := input.Dispute{
		ID: r.ID("dispute_id", o.ID), Status: r.disputeStatus(o), Closed: o.Status.Word() == "resolved", Reason: o.Reason.Word(),
		RespondBy: r.Time("seller_response_due_date", o.RespondBy),
	}
	whole.Withheld = whole.Status == domain.DisputeLost
	var charges []input.Reading
	for _, t := range o.Transactions {
		d, figure := whole, o.Amount
		switch {
		case len(o.Transactions) > 1:
			figure = t.Gross
		case d.Withheld:
			figure = cmp.Or(o.Outcome.Refunded, figure)
		}
		s := input.Snapshot{Dispute: &d}
		s.Currency, d.Amount = r.size("the disputed amount", figure)
		id := r.ID("seller_transaction_id", t.ID)
		charges = append(charges, input.Reading{Kind: domain.Charge, ObjectID: id, Snapshots: []input.Snapshot{s}})
	}
	first := &charges[0]
	if len(charges) == 1 && !o.endedByRefund() {
		r.addSettlements(o, first.Snapshots[0].Currency, first.Snapshots[0].Dispute)
	}
	first.Also = r.disputeFees(o, first.ObjectID)
	return together(charges)
}

// taking is one movement of the merchant's money, positive if it left.
type taking struct {
	domain.Money
	isFee bool
	at    time.Time
}

func (r reader) takings(o *dispute) []taking {
	list := o.MoneyMovements
	if len(list) == 0 {
		list = o.FundMovements
	}
	var all []taking
	for _, m := range list {
		if payload.First(m.AffectedParty, m.Party).Word() != "seller" || !m.Amount.given() {
			continue
		}
		t := taking{isFee: cmp.Or(m.Reason.Word(), "dispute_settlement") != "dispute_settlement", at: r.Time("initiated_time", m.Time)}
		t.Currency, t.Amount = r.size("a movement's amount", m.Amount)
		switch m.Type.Word() {
		case "debit":
		case "credit":
			t.Amount = t.Amount.Neg()
		default:
			r.Refuse("a movement's type", m.Type, "DEBIT or CREDIT")
		}
		all = append(all, t)
	}
	slices.SortStableFunc(all, func(a, b taking) int { return a.at.Compare(b.at) })
	return all
}

func (r reader) addSettlements(o *dispute, currency string, d *input.Dispute) {
	for _, t := range r.takings(o) {
		if !t.isFee && t.Currency == currency {
			d.Movements, d.Taken, d.MovedAt = d.Movements+1, d.Taken.Add(t.Amount), t.at
		}
	}
	if d.Taken.Sign() < 0 {
		d.Taken = domain.Amount{}
	}
}

// disputeFees gives one transaction for each currency, since the movements have no ids.
func (r reader) disputeFees(o *dispute, chargeID string) []input.Reading {
	fees := map[string]input.Movement{}
	for _, t := range r.takings(o) {
		if t.isFee {
			amount := fees[t.Currency].Amount.Sub(t.Amount)
			fees[t.Currency] = input.Movement{Cause: domain.ByFee, Category: "dispute_fee", Amount: amount, ChargeID: chargeID, At: t.at}
		}
	}
	var readings []input.Reading
	for _, currency := range slices.Sorted(maps.Keys(fees)) {
		readings = append(readings, payload.Transaction(o.ID.Text()+":fee:"+currency, currency, fees[currency]))
	}
	return readings
}
