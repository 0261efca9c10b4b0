package finance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/finance/bank"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
)

// TieOut sets the account provider beside the provider's own transactions.
type TieOut struct {
	Scope       string      `json:"scope" doc:"The period, zone and source, in plain words."`
	Tied        bool        `json:"tied" doc:"The whole period was compared with the provider's own figures, and nothing is unexplained."`
	NotCompared []string    `json:"not_compared" doc:"What could not be compared, and why, in plain words."`
	Complete    bool        `json:"complete" doc:"The source has the provider's whole list of transactions, or its reports."`
	Rows        []TieOutRow `json:"rows"`
	Caveats     []string    `json:"caveats" doc:"What else a reader should know, in plain words."`

	InTransit []Discrepancy `json:"payouts_in_transit" doc:"Payouts that had left the provider by the period's end, and were not yet paid."`
	Bank      []BankSide    `json:"bank" doc:"The paid payouts that were due in the period, beside the bank's statements."`

	Unexplained      []Discrepancy `json:"unexplained" doc:"The oldest 1,000."`
	UnexplainedCount int           `json:"unexplained_count"`
	Explained        []Discrepancy `json:"explained" doc:"The oldest 1,000."`
	ExplainedCount   int           `json:"explained_count"`
}

// BankSide is one currency's payouts, by how they stand with the bank.
type BankSide = bank.Side

// TieOutRow is one currency's part.
type TieOutRow struct {
	Currency  string       `json:"currency"`
	Opening   Sides        `json:"opening"`
	Movements []TieOutLine `json:"movements"`
	Closing   Sides        `json:"closing"`
}

// Lines are the movements between an opening and a closing line.
func (r TieOutRow) Lines() []TieOutLine {
	return slices.Concat([]TieOutLine{{"opening", r.Opening}}, r.Movements, []TieOutLine{{"closing", r.Closing}})
}

// TieOutLine is one kind of movement.
type TieOutLine struct {
	Kind MovementKind `json:"kind"`
	Sides
}

// Sides is a figure as the books and the provider have it.
type Sides struct {
	Ours       domain.Amount `json:"ours"`
	Provider   domain.Amount `json:"provider"`
	Difference domain.Amount `json:"difference" doc:"Ours less the provider's."`
}

func ours(a domain.Amount) Sides   { return Sides{Ours: a, Difference: a} }
func theirs(a domain.Amount) Sides { return Sides{Provider: a, Difference: a.Neg()} }

func (s Sides) plus(t Sides) Sides {
	return Sides{s.Ours.Add(t.Ours), s.Provider.Add(t.Provider), s.Difference.Add(t.Difference)}
}

// listing is how far a provider's list of transactions has been read without a gap. A zero time is not known.
type listing struct{ from, until time.Time }

// tieOut compares the period. The books are those of one source and one environment, by provider time.
func (b Books) tieOut(ctx context.Context, read listing, now time.Time) (TieOut, error) {
	c, err := b.newComparison(ctx)
	if err != nil {
		return TieOut{}, err
	}
	t := TieOut{Scope: b.String(), Complete: c.complete, Unexplained: []Discrepancy{}, Explained: []Discrepancy{}, InTransit: []Discrepancy{}}
	if err := c.compare(ctx); err != nil {
		return t, err
	}
	if t.Rows, err = c.rows(ctx); err != nil {
		return t, err
	}
	differences, err := c.differences(ctx, now)
	statuses := map[DifferenceStatus]int{}
	for _, d := range differences {
		list, count := &t.Explained, &t.ExplainedCount
		if d.Status == Unexplained {
			list, count = &t.Unexplained, &t.UnexplainedCount
		}
		*count++
		statuses[d.Status]++
		if *count <= limits.TieOutListed {
			*list = append(*list, d)
		}
		if d.Status == InTransit && d.Kind == domain.Payout && d.Difference.Sign() > 0 && len(t.InTransit) < limits.TieOutListed {
			t.InTransit = append(t.InTransit, d)
		}
	}
	t.NotCompared = c.notCompared(read, statuses, now)
	t.Tied = len(t.NotCompared) == 0 && t.UnexplainedCount == 0

	records, bankErr := bank.Load(ctx, b.View, b.Environment == Test)
	t.Bank = records.Sides(b.Source, b.holdsDay)
	t.Caveats = t.caveats()
	return t, errors.Join(err, bankErr)
}

// holdsDay reports whether a date such as 2026-11-03 has a part in the period.
func (s Scope) holdsDay(date string) bool {
	return date >= s.From.In(s.Zone).Format(time.DateOnly) && (s.To.IsZero() || date <= s.To.Add(-1).In(s.Zone).Format(time.DateOnly))
}

// notCompared says why agreement, if there is any, would prove too little.
func (c *comparison) notCompared(read listing, statuses map[DifferenceStatus]int, now time.Time) []string {
	source, configured := c.config.Sources[c.Source]
	account, _ := source.Account() // one that cannot be opened offers nothing
	switch {
	case c.estimates(c.Source):
		return []string{"Nothing was compared: an app store's figures are estimates. Its own financial reports are the record."}
	case c.byReports && c.listedFrom.IsZero():
		return []string{"Nothing was compared, and no fee is booked: import the provider's report with paystate reconcile --file."}
	case c.complete && c.listedFrom.IsZero():
		return []string{"Nothing was compared: no transaction has been fetched yet. Run paystate reconcile, and see paystate status."}
	case c.complete:
	case !configured:
		return []string{"The provider's balance was not compared: the source is no longer configured."}
	case account.API == nil || account.API.Transactions == nil:
		return []string{"The provider's balance was not compared, and fees may be missing: paystate cannot list this provider's transactions."}
	case source.API == nil:
		return []string{"The provider's balance was not compared, and fees may be missing: the source has no api.key."}
	default:
		return []string{"The provider's balance was not compared, and fees may be missing: the source has reconcile.transactions off."}
	}
	reasons, end := []string{}, now.Add(-limits.TooRecent)
	if !c.To.IsZero() && c.To.Before(end) {
		end = c.To
	}
	day := func(t time.Time) string { return t.In(c.Zone).Format("2 Jan 2006 15:04") }
	start := cmp.Or(read.from, c.listedFrom)
	switch {
	case c.From.After(now):
		return []string{"Nothing was compared: the period has not begun."}
	case !c.byReports && c.From.IsZero() && !c.To.IsZero() && !c.To.After(start) && !c.To.After(c.listedFrom):
		return []string{"Nothing was compared: no transactions from before " + day(start) + " have been fetched."}
	}
	if c.byReports && c.listed == 0 {
		reasons = append(reasons, "Nothing was compared: no report that has been imported covers this period.")
	} else if !c.byReports && !c.From.IsZero() && c.From.Before(start) && c.From.Before(c.listedFrom) {
		reasons = append(reasons, fmt.Sprintf("The time before %s was not compared, since its transactions have not been fetched: "+
			"run paystate reconcile --source %s --since %s.", day(start), c.Source, c.From.AddDate(0, 0, -1).Format(time.DateOnly)))
	}
	if !c.byReports && read.until.Before(end) {
		reasons = append(reasons, "The end of the period was not compared: the provider's list is not known to have been read that far. See paystate status.")
	}
	if n := statuses[NotReported]; n > 0 {
		reasons = append(reasons, count(n, "object was", "objects were")+" not compared, since the provider has not listed that money yet.")
	}
	if n := statuses[TooRecent]; n > 0 {
		reasons = append(reasons, count(n, "object", "objects")+" moved too recently to be compared. Try again in an hour.")
	}
	return reasons
}

func (t TieOut) caveats() []string {
	caveats := []string{}
	if !slices.ContainsFunc(t.Rows, func(r TieOutRow) bool { return len(r.Movements) > 0 }) {
		caveats = append(caveats, "Neither side has a movement in this period.")
	}
	for _, row := range t.Rows {
		if difference := row.Opening.Difference; t.Complete && !difference.IsZero() && !row.Closing.Difference.IsZero() {
			caveats = append(caveats,
				fmt.Sprintf("A difference of %s comes from earlier periods, whose tie-outs list it.", money(difference, row.Currency)))
		}
	}
	for _, side := range t.Bank {
		if !side.Missing.IsZero() {
			caveats = append(caveats, fmt.Sprintf("Payouts of %s are on no bank statement: see paystate bank list.", money(side.Missing, side.Currency)))
		}
	}
	return caveats
}
