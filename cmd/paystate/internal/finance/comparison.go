package finance

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/projection/view"
)

// comparison gathers both sides' movements in a period.
type comparison struct {
	Books
	// complete says that the provider's side is its whole list of transactions, which byReports says comes in files.
	complete, byReports, listsOnPayout bool
	// listedFrom is the time of the provider's first transaction, or zero if there is none.
	listedFrom time.Time
	// listed is how many transactions the provider has in the period.
	listed int
	lines  map[string]map[MovementKind]Sides // by currency
	// open is ours less the provider's, for the subjects where that is not 0.
	open map[subject]domain.Amount
}

func (b Books) newComparison(ctx context.Context) (*comparison, error) {
	source := b.config.Sources[b.Source]
	account, _ := source.Account() // one that cannot be opened offers nothing
	c := &comparison{Books: b, lines: map[string]map[MovementKind]Sides{}, open: map[subject]domain.Amount{}}
	c.byReports = account.Report != nil
	c.complete = (source.Reconcile.Transactions || c.byReports) && !b.estimates(b.Source)
	c.listsOnPayout = c.byReports || account.API != nil && account.API.ListsOnPayout
	var err error
	if c.listedFrom, err = b.View.FirstTransaction(ctx, b.Source); errors.Is(err, view.ErrNotFound) {
		err = nil
	}
	return c, err
}

// compare takes the two sides in turns, so that it only has to remember what has not matched yet.
func (c *comparison) compare(ctx context.Context) error {
	oursFrom := c.From
	err := c.eachTransaction(ctx, c.From, c.To, func(t view.Transaction) error {
		for _, m := range theirMovements(t) {
			c.add(m, theirs(m.amount))
		}
		c.listed++
		if c.listed%tuning.TieOutTurn != 0 {
			return nil
		}
		from := oursFrom
		oursFrom = t.OccurredAt
		return c.addOurs(ctx, from, oursFrom)
	})
	if err != nil {
		return err
	}
	return c.addOurs(ctx, oursFrom, c.To)
}

func (c *comparison) addOurs(ctx context.Context, from, to time.Time) error {
	part := c.Books
	part.From, part.To = from, to
	tooMany := unsuitable("over %d objects differ: choose a shorter period, or fetch its transactions with paystate reconcile",
		limits.TieOutOpen)
	if len(c.open) > limits.TieOutOpen {
		return tooMany
	}
	return part.eachEntry(ctx, func(f domain.Fact) error {
		if m := ourMovement(f); m != nil {
			c.add(*m, ours(m.amount))
		}
		if len(c.open) > limits.TieOutOpen {
			return tooMany
		}
		return nil
	})
}

func (c *comparison) add(m movement, s Sides) {
	if c.lines[m.currency] == nil {
		c.lines[m.currency] = map[MovementKind]Sides{}
	}
	c.lines[m.currency][m.kind] = c.lines[m.currency][m.kind].plus(s)
	if c.listedFrom.IsZero() { // every object would differ
		return
	}
	c.open[m.subject] = c.open[m.subject].Add(s.Difference)
	if c.open[m.subject].IsZero() {
		delete(c.open, m.subject)
	}
}

func (c *comparison) rows(ctx context.Context) ([]TieOutRow, error) {
	theirOpening, theirErr := c.theirBalances(ctx, c.From)
	balances, err := c.Balances(ctx)
	opening := map[string]Sides{}
	for currency := range c.lines {
		opening[currency] = Sides{}
	}
	for currency, amount := range theirOpening {
		opening[currency] = theirs(amount)
	}
	for _, b := range balances {
		if b.Account == domain.AccountProvider {
			opening[b.Currency] = opening[b.Currency].plus(ours(b.Opening))
		}
	}
	rows := []TieOutRow{}
	for _, currency := range slices.Sorted(maps.Keys(opening)) {
		row := TieOutRow{Currency: currency, Opening: opening[currency], Movements: []TieOutLine{}, Closing: opening[currency]}
		for _, kind := range movementKinds {
			if sides, moved := c.lines[currency][kind]; moved {
				row.Movements, row.Closing = append(row.Movements, TieOutLine{kind, sides}), row.Closing.plus(sides)
			}
		}
		rows = append(rows, row)
	}
	return rows, errors.Join(theirErr, err)
}
