package paypal

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type dispute struct {
	ID           payload.Value `json:"dispute_id"`
	Status       payload.Value `json:"status"`
	Stage        payload.Value `json:"dispute_life_cycle_stage"`
	Reason       payload.Value `json:"reason"`
	CreateTime   payload.Value `json:"create_time"`
	UpdateTime   payload.Value `json:"update_time"`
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
	FundMovements payload.Maybe[[]listedMovement] `json:"fund_movements"`
	// MoneyMovements is the list's older name.
	MoneyMovements payload.Maybe[[]listedMovement] `json:"money_movements"`
}

type listedMovement struct {
	AffectedParty payload.Value `json:"affected_party"`
	Party         payload.Value `json:"party"`
	Type          payload.Value `json:"type"`
	Reason        payload.Value `json:"reason"`
	Time          payload.Value `json:"initiated_time"`
	Amount        money         `json:"amount"`
}

// outcomes has both of PayPal's spellings.
var outcomes = map[string]domain.DisputeStatus{
	"resolved_buyer_favour": domain.DisputeLost, "resolved_buyer_favor": domain.DisputeLost, "accepted": domain.DisputeLost,
	"resolved_seller_favour": domain.DisputeWon, "resolved_seller_favor": domain.DisputeWon, "resolved_with_payout": domain.DisputeWon,
	"canceled_by_buyer": domain.DisputeWon, "cancelled_by_buyer": domain.DisputeWon, "denied": domain.DisputeWon,
	"none": domain.DisputeClosed, "": domain.DisputeClosed,
}

// refundReasons are the outcome reasons for which the buyer's money came as a refund or a reversal with its own event.
var refundReasons = []string{
	"seller_issued_refund", "seller_agreed_refund_without_return", "seller_agreed_to_issue_credit", "seller_issued_credit_to_buyer",
	"partial_refund_offer_accepted", "partial_refund_issued_for_missing_items", "payment_reversed_already",
}

// coveredReasons are those for which PayPal pays the buyer, and the seller keeps the money.
var coveredReasons = []string{"protected_by_paypal", "represented_by_paypal"}

func (o *dispute) resolved() bool { return o.Status.Word() == "resolved" }

// endedByRefund reports whether the buyer's money came as a refund, which its own event books. PayPal decides nothing
// during an inquiry, so an inquiry that ends in the buyer's favour ended with a refund.
func (o *dispute) endedByRefund() bool {
	reason := o.Outcome.Reason.Word()
	return o.resolved() && outcomes[o.Outcome.Code.Word()] == domain.DisputeLost &&
		(o.Stage.Word() == "inquiry" || slices.Contains(refundReasons, reason) || strings.HasPrefix(reason, "inquiry_offer_"))
}

func (r reader) disputeStatus(o *dispute) domain.DisputeStatus {
	switch status := outcomes[o.Outcome.Code.Word()]; {
	case !o.resolved() && o.Stage.Word() == "inquiry":
		return domain.DisputeInquiry
	case !o.resolved():
		return domain.DisputeOpen
	case o.endedByRefund():
		return domain.DisputeClosed
	case slices.Contains(coveredReasons, o.Outcome.Reason.Word()):
		return domain.DisputeWon
	case status == "":
		r.Refuse("dispute_outcome.outcome_code", o.Outcome.Code, "a known outcome")
		return domain.DisputeClosed
	default:
		return status
	}
}

// disputeItem is the dispute without its amount. PayPal withholds the money from the chargeback stage on.
func (r reader) disputeItem(o *dispute) input.Dispute {
	d := input.Dispute{
		ID: r.ID("dispute_id", o.ID), Status: r.disputeStatus(o), Closed: o.resolved(),
		Reason: strings.ToLower(payload.Optional().OptionalID("", o.Reason)),
	}
	if status := o.Status.Word(); status == "open" || status == "waiting_for_seller_response" {
		d.RespondBy = optionalTime(o.RespondBy)
	}
	d.Withheld = d.Status == domain.DisputeOpen || d.Status == domain.DisputeLost
	if d.Withheld {
		d.MovedAt = optionalTime(o.CreateTime)
	}
	return d
}

func (r reader) dispute(v payload.Value) input.Reading {
	o := resource[dispute](r, "resource", v)
	if len(o.Transactions) == 0 {
		r.Fail("disputed_transactions", "missing")
		return input.Reading{}
	}
	item := r.disputeItem(o)
	movements, unread := r.sellersMovements(o)
	var charges []input.Reading
	for _, t := range o.Transactions {
		d, figure := item, o.Amount
		switch {
		case len(o.Transactions) > 1:
			figure = t.Gross
		case d.Status == domain.DisputeLost:
			figure = cmp.Or(o.Outcome.Refunded, figure)
		}
		s := input.Snapshot{Dispute: &d}
		s.Currency, d.Amount = r.unsigned("the disputed amount", figure)
		if len(o.Transactions) == 1 && !o.endedByRefund() {
			addSettlements(&d, s.Currency, movements)
		}
		if d.Status == domain.DisputeWon && d.Movements == 0 && o.Stage.Word() != "inquiry" {
			// Webhooks list no movements. The money was taken and has come back, which also releases its reversal.
			d.Movements, d.MovedAt = 2, optionalTime(o.UpdateTime)
		}
		id := r.ID("seller_transaction_id", t.ID)
		charges = append(charges, input.Reading{Kind: domain.Charge, ObjectID: id, Snapshots: []input.Snapshot{s}})
	}
	first := &charges[0]
	first.Also = disputeFees(o, first.ObjectID, movements)
	if unread != nil {
		first.Also = payload.UnreadFee(item.ID, first.Snapshots[0].Currency, input.Movement{ChargeID: first.ObjectID, At: r.at}, unread)
	}
	r.ask(first, string(domain.Charge), first.ObjectID) // only the API is sure to list the movements and fees
	return together(charges)
}

// movementKind is what a dispute's movement is for.
type movementKind int

const (
	// disputeFee is any reason that movementKinds does not list.
	disputeFee movementKind = iota
	// settlement is the disputed money itself.
	settlement
	// saleFee is the payment's own fee, given back with the money and charged again after a win.
	saleFee
)

var movementKinds = map[string]movementKind{
	"dispute_settlement": settlement, "": settlement, "reversed_transaction_fee": saleFee, "dispute_settlement_fee": saleFee,
}

// movement is a change of the merchant's balance, positive if the money left.
type movement struct {
	domain.Money
	kind movementKind
	at   time.Time
}

// sellersMovements gives them oldest first. If one cannot be read it gives none, and the dispute's status decides.
func (r reader) sellersMovements(o *dispute) (all []movement, unread error) {
	r, list := r.optional(), o.MoneyMovements.Value
	if len(list) == 0 {
		list = o.FundMovements.Value
	}
	for _, listed := range list {
		if payload.First(listed.AffectedParty, listed.Party).Word() != "seller" || !listed.Amount.given() {
			continue
		}
		m := movement{kind: movementKinds[listed.Reason.Word()], at: optionalTime(listed.Time)}
		m.Currency, m.Amount = r.unsigned("amount", listed.Amount)
		if payload.OneOf(r.Reader, "type", listed.Type, map[string]bool{"debit": false, "credit": true}) {
			m.Amount = m.Amount.Neg()
		}
		all = append(all, m)
	}
	if r.Err() != nil {
		return nil, r.Err()
	}
	slices.SortStableFunc(all, func(a, b movement) int { return a.at.Compare(b.at) })
	return all, nil
}

func addSettlements(d *input.Dispute, currency string, movements []movement) {
	for _, m := range movements {
		if m.kind == settlement && m.Currency == currency {
			d.Movements, d.Taken, d.MovedAt = d.Movements+1, d.Taken.Add(m.Amount), m.at
		}
	}
	if d.Taken.Sign() < 0 {
		d.Taken = domain.Amount{}
	}
}

// disputeFees adds the fees up by kind and currency, since the movements have no ids.
func disputeFees(o *dispute, chargeID string, movements []movement) (transactions []input.Reading) {
	sums := map[string]movement{}
	for _, m := range movements {
		id := o.ID.Text() + ":fee:" + m.Currency
		if m.kind != disputeFee {
			id = returnedFeeID(chargeID, m.Currency)
		}
		if m.kind == saleFee && o.endedByRefund() { // the refund's own event books it
			m.Amount = domain.Amount{}
		}
		if m.kind != settlement {
			m.Amount = m.Amount.Add(sums[id].Amount)
			sums[id] = m
		}
	}
	for _, id := range slices.Sorted(maps.Keys(sums)) {
		sum := sums[id]
		m := input.Movement{Cause: domain.ByFee, Category: "dispute_fee", Amount: sum.Amount.Neg(), ChargeID: chargeID, At: sum.at}
		if sum.kind == saleFee {
			m.Category = returnedFee
		}
		transactions = append(transactions, payload.Transaction(id, sum.Currency, m))
	}
	return transactions
}
