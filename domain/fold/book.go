package fold

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
)

// booking is an object's net figure for one type and currency. Adjustments count under EntryOrderPaid.
// It keeps its accounts, so that a reversal undoes exactly what was booked.
type booking struct {
	Type     domain.EntryType `json:"type"`
	Currency string           `json:"currency"`
	Amount   domain.Amount    `json:"amount"`
	Debit    domain.Account   `json:"debit"`
	Credit   domain.Account   `json:"credit"`
}

func figure(t domain.EntryType, currency string, amount domain.Amount) booking {
	debit, credit := t.Accounts()
	return booking{t, currency, amount, debit, credit}
}

func nonZero(bookings ...booking) []booking {
	var kept []booking
	for _, b := range bookings {
		if !b.Amount.IsZero() {
			kept = append(kept, b)
		}
	}
	return kept
}

func (b booking) sameFigure(c booking) bool {
	return b.Type == c.Type && b.Currency == c.Currency && b.Debit == c.Debit && b.Credit == c.Credit
}

// changes gives the signed difference in each figure, falls first.
func changes(booked, implied []booking) []booking {
	var falls, rises []booking
	note := func(b booking, change domain.Amount) {
		b.Amount = change
		if change.Sign() < 0 {
			falls = append(falls, b)
		} else if change.Sign() > 0 {
			rises = append(rises, b)
		}
	}
	for _, b := range booked {
		if !slices.ContainsFunc(implied, b.sameFigure) {
			note(b, b.Amount.Neg())
		} else if now := implied[slices.IndexFunc(implied, b.sameFigure)]; now.Amount.Cmp(b.Amount) < 0 {
			note(b, now.Amount.Sub(b.Amount))
		}
	}
	for _, b := range implied {
		if i := slices.IndexFunc(booked, b.sameFigure); i < 0 {
			note(b, b.Amount)
		} else if b.Amount.Cmp(booked[i].Amount) > 0 {
			note(b, b.Amount.Sub(booked[i].Amount))
		}
	}
	return append(falls, rises...)
}

// book reverses what is no longer implied, then books what is newly implied.
func (a *announcer) book(implied []booking, d *draft) {
	var before knowledge
	if len(a.Booked) > 0 {
		before = d.before.held.known
	}
	for _, change := range changes(a.Booked, implied) {
		for _, part := range split(change.Amount.Abs(), d.known.moves(change, before), limits.DatedEntries) {
			a.post(change, part)
		}
	}
	a.Booked = implied
}

func (a *announcer) post(change booking, part move) {
	if change.Type == domain.EntryOrderPaid && a.hasGiven(domain.EntryOrderPaid.Fact()) {
		change.Type = domain.EntryAdjustment
	}
	if change.Amount.Sign() < 0 {
		change.Type, change.Debit, change.Credit = change.Type.Reversal(), change.Credit, change.Debit
	}
	e := &a.step.event
	fact := a.counted(change.Type.Fact())
	fact.Entry = &domain.Entry{
		ID: fact.ID, Type: change.Type, Source: a.key.Source, ObjectID: a.key.ID, Amount: part.amount, Currency: change.Currency,
		Debit: change.Debit, Credit: change.Credit, Category: a.next.Category, Test: a.next.Test,
		BookedAt: e.StoredAt, EventID: e.ID,
		OccurredAt: cmp.Or(part.at, instantOf(a.step.reportedAt), instantOf(e.StoredAt)).time(),
	}
}
