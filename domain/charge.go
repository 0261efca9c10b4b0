package domain

import (
	"cmp"
	"fmt"
	"slices"
)

var (
	chargeStatuses  = []Status{Pending, Authorized, PartiallyPaid, Paid, Failed, Expired, Canceled, Underpaid, PartiallyRefunded, Refunded}
	settlementOrder = []Settlement{SettlementPending, SettlementBelowMinimum, SettlementFailed, SettlementCompleted}
)

// How advanced a charge's snapshot is. One that gives no status ranks 0.
const (
	rankPending = iota + 1
	rankStarted
	rankOutcome
	rankPaid
)

func chargeRank(s Status) int {
	switch s {
	case Pending:
		return rankPending
	case Authorized, PartiallyPaid:
		return rankStarted
	case Failed, Expired, Canceled, Underpaid:
		return rankOutcome
	case Paid, PartiallyRefunded, Refunded:
		return rankPaid
	default:
		return 0
	}
}

// progress is the snapshot's status with refunds left out, which are an axis of their own.
func (s Snapshot) progress() Status {
	if chargeRank(s.Status) == rankPaid {
		return Paid
	}
	return s.Status
}

func (s Snapshot) reportsMoney() bool {
	return s.progress() == Paid || !orZero(s.Received).IsZero() || !orZero(s.RefundedTotal).IsZero() || s.Refund != nil || s.Dispute != nil
}

func (k *knowledge) hasOutcome() bool { return k.Status != nil && k.Status.Rank >= rankOutcome }

// mergeCharge takes in a snapshot that contradicts nothing. It reports whether it learnt of money going back.
func (k *knowledge) mergeCharge(s Snapshot, at instant) bool {
	rank := chargeRank(s.Status)
	k.describe(s, rank, at)
	k.Status = stronger(k.Status, claim[Status]{s.progress(), rank, at})
	if s.reportsMoney() {
		k.ReceivedIn = cmp.Or(k.ReceivedIn, s.Currency)
	}
	if s.Received != nil {
		k.Received = new(greater(orZero(k.Received), *s.Received))
		k.Counted = k.Counted || rank >= rankOutcome
	}
	k.PartialCapture = k.PartialCapture || s.PartialCapture
	k.Settlement = latest(k.Settlement, s.Settlement, at, settlementOrder)
	refunded, disputed := k.mergeRefunds(s, at), k.mergeDispute(s.Dispute, at)
	return refunded || disputed
}

// latest keeps the newest value, and the later in order on a tie. The last in order is final whatever its time.
func latest[T ~string](held *claim[T], offered T, at instant, order []T) *claim[T] {
	rank, final := slices.Index(order, offered), len(order)-1
	switch {
	case offered == "":
		return held
	case held != nil && (held.Rank == final) != (rank == final):
		if held.Rank == final {
			return held
		}
	case held != nil && cmp.Or(cmp.Compare(at, held.At), cmp.Compare(rank, held.Rank)) <= 0:
		return held
	}
	return &claim[T]{offered, rank, at}
}

// expect registers an expectation. One that comes after the booking can only be found unmet.
func (k *knowledge) expect(e Expectation) bool {
	held := &k.Expected
	if k.StaysPaid && k.figures().received != nil {
		held = &k.ExpectedLate
	}
	if last := cmp.Or(k.ExpectedLate, k.Expected); last != nil && last.String() == e.String() && last.OrderRef == e.OrderRef {
		return false
	}
	*held = &e
	return true
}

// figures are a charge's money, with the gaps in what the provider said filled by the rules.
type figures struct {
	currency         string
	amount, received *Amount
	// covered is what counts against the amount and an expectation: a deliberate partial capture covers its whole amount.
	covered Amount
}

func (k *knowledge) figures() figures {
	f := figures{currency: k.currency(), amount: k.amount(), received: k.Received}
	paid := k.Status.value() == Paid
	if e := k.Expected; e != nil {
		f.currency = cmp.Or(f.currency, e.Currency)
		if f.amount == nil && f.currency == e.Currency {
			f.amount = &e.Amount
		}
	}
	if paid && !k.Counted && (orZero(f.received).IsZero() || f.received.Cmp(orZero(f.amount)) < 0) {
		f.received = f.amount // a figure from before the outcome is only part of the story
	}
	if f.amount == nil && (paid || k.Accepted) {
		f.amount = f.received
	}
	f.covered = orZero(f.received)
	if k.PartialCapture {
		f.covered = greater(f.covered, orZero(f.amount))
	}
	return f
}

// shortOf says how the money falls short of the amount or the expectation, or "" if it does not.
func (f figures) shortOf(e *Expectation) string {
	switch {
	case e != nil && f.currency != "" && e.Currency != f.currency:
		return fmt.Sprintf("Paid in %s, but %s was expected.", f.currency, e)
	case f.received == nil:
		return ""
	case e != nil && f.covered.Cmp(e.Amount) < 0:
		return fmt.Sprintf("Received %s %s, but %s was expected.", f.received, f.currency, e)
	case f.covered.Cmp(orZero(f.amount)) < 0:
		return fmt.Sprintf("Received %s of %s %s.", f.received, f.amount, f.currency)
	}
	return ""
}

// showsPaid reports whether the charge is paid in our books, before its refunds.
func (k *knowledge) showsPaid(f figures) bool {
	return k.StaysPaid || k.Accepted || k.Status.value() == Paid && f.shortOf(k.Expected) == ""
}

// finishCharge records what depends on the order of events: having once been paid, and by imported history.
func (k *knowledge) finishCharge(e Event) {
	k.NeedsSettling = e.Settings.FulfillOnSettled
	k.StaysPaid = k.StaysPaid || k.showsPaid(k.figures())
	// The other system will have shipped on a report of payment, even one that is contested here.
	if e.Imported && (k.StaysPaid || k.Conflict != nil && len(k.Conflict.Rivals) > 0) && !k.awaitsSettlement() {
		k.Imported = true
	}
}

func (k *knowledge) awaitsSettlement() bool {
	return k.NeedsSettling && k.Settlement.value() != SettlementCompleted
}

func (k *knowledge) chargeStanding(key Key) standing {
	f := k.figures()
	paid, status := k.showsPaid(f), cmp.Or(k.Status.value(), Pending)
	var st standing
	var refunded, disputed Amount
	if paid || status == Paid || status == Underpaid {
		received := orZero(f.received)
		refunded, disputed = k.Refunds.sum(received), k.disputed()
		allReturned := k.Refunds.complete(received, refunded)
		switch {
		case !paid:
			status = Underpaid
		case allReturned:
			status = Refunded
		case !refunded.IsZero() || k.Refunds.sizeUnknown():
			status = PartiallyRefunded
		default:
			status = Paid
		}
		st.bookings = chargeBookings(f, paid, refunded, disputed, k.Settlement.value())
		st.causes = k.moneyCauses(f, paid, refunded, allReturned)
		allDisputed := !disputed.IsZero() && disputed.Cmp(received) >= 0
		st.fulfill = paid && !allReturned && !allDisputed && !k.awaitsSettlement() && !k.Imported
	}
	st.causes = slices.Concat(k.conflictCauses(paid), st.causes, k.Refunds.causes())

	st.object = k.described(key, status)
	o := &st.object
	o.Currency, o.Amount, o.AmountReceived = orNull(f.currency), f.amount, f.received
	o.AmountRefunded, o.AmountDisputed, o.Settlement = &refunded, &disputed, orNull(k.Settlement.value())
	for _, e := range []*Expectation{k.ExpectedLate, k.Expected} {
		if e != nil && o.OrderRef == nil {
			o.OrderRef = orNull(e.OrderRef)
		}
	}
	return st
}

// moneyCauses are what a person must look at in a paid or underpaid charge.
func (k *knowledge) moneyCauses(f figures, paid bool, refunded Amount, allReturned bool) []cause {
	var causes []cause
	received := orZero(f.received)
	if !paid && !allReturned {
		detail := cmp.Or(f.shortOf(k.Expected), "The provider closed the charge as underpaid.")
		causes = append(causes, cause{ReviewUnderpaid, received.String(), detail, true})
	}
	if over := excess(received, orZero(f.amount)); paid && over.Cmp(refunded) > 0 {
		detail := fmt.Sprintf("Received %s %s, which is %s above the amount.", received, f.currency, over)
		causes = append(causes, cause{ReviewOverpaid, over.String(), detail, false})
	}
	expected := cmp.Or(k.ExpectedLate, k.Expected)
	if k.Accepted {
		// The shortfall that a person accepted is no mismatch. Only a later expectation can be.
		expected, f.amount = k.ExpectedLate, nil
	}
	if short := f.shortOf(expected); paid && short != "" && !allReturned {
		mark := received.String()
		if expected != nil {
			mark += " of " + expected.String()
		}
		causes = append(causes, cause{ReviewMismatch, mark, short + " The charge was already paid.", false})
	}
	if paid && f.received == nil {
		causes = append(causes, cause{ReviewAmountMissing, "payment", "Paid, but no event gives the amount, so nothing is booked.", false})
	} else if !allReturned && k.Refunds.sizeUnknown() {
		causes = append(causes, cause{ReviewAmountMissing, "refund", "Partly refunded, but no event says by how much.", false})
	}
	return causes
}
