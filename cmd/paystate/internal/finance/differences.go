package finance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/view"
)

// DifferenceStatus says whether a difference needs a person.
type DifferenceStatus string

// The statuses. The two sides have not been compared on a difference that is TooRecent or NotReported.
const (
	InTransit   DifferenceStatus = "in_transit"
	TooRecent   DifferenceStatus = "too_recent"
	NotReported DifferenceStatus = "not_reported"
	Corrected   DifferenceStatus = "corrected"
	Unexplained DifferenceStatus = "unexplained"
)

// Discrepancy is an object whose money in the period is not the same in the books as at the provider.
type Discrepancy struct {
	Source   string      `json:"source"`
	ObjectID string      `json:"object_id"`
	Kind     domain.Kind `json:"kind"`
	Known    bool        `json:"known" doc:"The books have the object."`
	Currency string      `json:"currency"`
	Sides
	Status  DifferenceStatus `json:"status" enum:"in_transit,too_recent,not_reported,corrected,unexplained"`
	Reason  string           `json:"reason"`
	MovedAt time.Time        `json:"moved_at" doc:"When its money last moved, by either side."`

	// months are those, in UTC, whose own tie-out lists it.
	months []string
}

// history is all that both sides say of a subject, at any time.
type history struct {
	// object has only its kind if the books lack it.
	object       domain.Object
	ours, theirs []movement
}

func (c *comparison) differences(ctx context.Context, now time.Time) (differences []Discrepancy, err error) {
	for s := range c.open {
		h, err := c.historyOf(ctx, s)
		if err != nil {
			return nil, err
		}
		d := Discrepancy{Source: c.Source, ObjectID: s.id, Kind: h.object.Kind, Known: h.object.ID != "", Currency: s.currency}
		var ever Sides
		byMonth := map[string]domain.Amount{}
		count := func(movements []movement, side func(domain.Amount) Sides) {
			for _, m := range movements {
				ever = ever.plus(side(m.amount))
				if !m.at.Before(c.From) && (c.To.IsZero() || m.at.Before(c.To)) {
					month := m.at.UTC().Format(monthLayout)
					d.Sides, byMonth[month] = d.plus(side(m.amount)), byMonth[month].Add(side(m.amount).Difference)
				}
				if m.at.After(d.MovedAt) {
					d.MovedAt = m.at
				}
			}
		}
		count(h.ours, ours)
		count(h.theirs, theirs)
		// What was booked while the period was being read may have settled it.
		if !d.Difference.IsZero() {
			maps.DeleteFunc(byMonth, func(_ string, difference domain.Amount) bool { return difference.IsZero() })
			d.months = slices.Collect(maps.Keys(byMonth))
			d.Status, d.Reason = c.explain(h, s.currency, ever, now.Sub(d.MovedAt), now)
			differences = append(differences, d)
		}
	}
	slices.SortFunc(differences, func(a, b Discrepancy) int {
		return cmp.Or(a.MovedAt.Compare(b.MovedAt), cmp.Compare(a.ObjectID, b.ObjectID), cmp.Compare(a.Currency, b.Currency))
	})
	return differences, nil
}

func (c *comparison) explain(h history, currency string, ever Sides, age time.Duration, now time.Time) (DifferenceStatus, string) {
	o := h.object
	due := o.ArrivesAt != nil && now.Sub(*o.ArrivesAt) < limits.PayoutTransit || age < limits.PayoutTransit
	unlisted := slices.ContainsFunc(h.ours, func(our movement) bool {
		return !slices.ContainsFunc(h.theirs, func(their movement) bool { return their.kind == our.kind })
	})
	// A provider that lists only what it has paid out lists no payment that is still being collected.
	collecting := o.Kind == domain.Charge && o.Status == domain.Pending && !c.listsOnPayout && len(h.ours) == 0 &&
		ever.Provider.Sign() > 0 && !slices.ContainsFunc(h.theirs, func(m movement) bool { return m.kind != Payments })
	switch {
	case o.Kind == domain.Transaction && o.By+o.Note != "":
		return Corrected, fmt.Sprintf("A manual entry by %s: %s", o.By, o.Note)
	case ever.Difference.IsZero() && slices.ContainsFunc(h.ours, func(m movement) bool { return m.kind == Manual }):
		return Corrected, "A manual entry in another period makes up for it."
	case ever.Difference.IsZero():
		return InTransit, "The two sides agree on it, but date it in different periods."
	case o.Kind == domain.Payout && o.Status == domain.Requested && due:
		return InTransit, "The payout has left the provider, and has not reached the bank yet."
	case collecting && age < limits.PaymentTransit:
		return InTransit, "The provider lists the payment while it is still pending, as with a bank debit. It is booked once it succeeds."
	case age < limits.TooRecent:
		return TooRecent, "It moved less than an hour ago, so one side may not have heard of it yet."
	case c.listsOnPayout && len(h.ours) > len(h.theirs) && o.Kind == domain.Charge && age < limits.AwaitingPayout:
		return NotReported, "This provider lists a movement only once it has been paid out, so its fee is not known yet."
	case !c.complete && unlisted:
		return NotReported, "The source does not follow a list of transactions, and none has been reported for it."
	case o.Kind == domain.Payout && o.Status == domain.Requested:
		return Unexplained, "The payout is over a week late, or the news of its arrival was lost."
	case collecting:
		return Unexplained, "The payment is still pending after 25 days, or the news of its outcome was lost. Ask the provider about it."
	case o.ID == "":
		return Unexplained, fmt.Sprintf("The provider moved money for a %s that the books lack.", o.Kind)
	case o.Kind == domain.Transaction:
		return Unexplained, "The provider does not say which charge or payout this transaction is for."
	case len(h.theirs) == 0 && len(h.ours) > 0 && h.ours[0].at.Before(c.listedFrom):
		return Unexplained, "It is older than the first transaction that has been fetched. Run paystate reconcile further back."
	case len(h.theirs) == 0:
		return Unexplained, fmt.Sprintf("The books have %s for it, and the provider lists nothing.", money(ever.Ours, currency))
	}
	return Unexplained, fmt.Sprintf("In all, the books have %s for it, and the provider lists %s.",
		money(ever.Ours, currency), money(ever.Provider, currency))
}

func (c *comparison) historyOf(ctx context.Context, s subject) (h history, err error) {
	if h.object, err = find(ctx, c.View, c.Source, s.id); err != nil && !errors.Is(err, view.ErrNotFound) {
		return h, err
	}
	// Some providers give a transaction the id of its charge, which the books then lack.
	if h.object.Kind == domain.Transaction && h.object.ChargeID == s.id {
		h.object = domain.Object{}
	}
	transactions, err := c.View.TransactionsNamed(ctx, c.Source, append([]string{s.id}, h.object.Aliases...)...)
	if err != nil {
		return h, err
	}
	bookedUnder := []string{s.id}
	for _, t := range transactions {
		h.theirs = append(h.theirs, theirMovements(t)...)
		if t.Cause == "" && t.ID != s.id {
			bookedUnder = append(bookedUnder, t.ID)
		}
		if h.object.Kind == "" && t.Cause == domain.ByPayout {
			h.object.Kind = domain.Payout
		}
	}
	h.object.Kind = cmp.Or(h.object.Kind, domain.Charge)
	for _, id := range bookedUnder {
		movements, err := c.ourMovementsOf(ctx, id)
		if err != nil {
			return h, err
		}
		h.ours = append(h.ours, movements...)
	}
	others := func(m movement) bool { return m.subject != s }
	h.ours, h.theirs = slices.DeleteFunc(h.ours, others), slices.DeleteFunc(h.theirs, others)
	return h, nil
}

func (c *comparison) ourMovementsOf(ctx context.Context, id string) (movements []movement, err error) {
	facts, err := c.View.EntriesOf(ctx, c.Source, id)
	for _, f := range facts {
		if m := ourMovement(f); m != nil && c.holds(f.Entry.Test) {
			movements = append(movements, *m)
		}
	}
	return movements, err
}

// find gives the charge, payout or transaction with an id or alias.
func find(ctx context.Context, v *view.View, source, id string) (domain.Object, error) {
	for _, kind := range []domain.Kind{domain.Charge, domain.Payout, domain.Transaction} {
		state, err := v.State(ctx, domain.Key{Source: source, Kind: kind, ID: id})
		if err == nil {
			return state.Object(), nil
		} else if !errors.Is(err, view.ErrNotFound) {
			return domain.Object{}, err
		}
	}
	return domain.Object{}, view.ErrNotFound
}
