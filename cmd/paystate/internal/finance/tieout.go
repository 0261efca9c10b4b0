package finance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/projection/view"
)

// TieOut sets the account provider beside the provider's own transactions.
type TieOut struct {
	Scope    string      `json:"scope" doc:"The period, zone and source, in plain words."`
	Complete bool        `json:"complete" doc:"The source follows the provider's whole list of transactions."`
	Rows     []TieOutRow `json:"rows"`
	Caveats  []string    `json:"caveats" doc:"What the comparison does not prove, in plain words."`

	Unexplained      []Discrepancy `json:"unexplained" doc:"The oldest 1,000."`
	UnexplainedCount int           `json:"unexplained_count"`
	Explained        []Discrepancy `json:"explained" doc:"The oldest 1,000."`
	ExplainedCount   int           `json:"explained_count"`
}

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

// ForProvider narrows the books to what can be set beside one provider's list, or says why it cannot.
func (b Books) ForProvider() (Books, error) {
	if following := b.config.FollowingTransactions(); b.Source == "" && len(following) == 1 {
		b.Source = following[0]
		if b.usual {
			b.Environment = b.usualEnvironment()
		}
	}
	if b.usual && b.Environment == Both {
		b.Environment = Live
	}
	switch {
	case b.Environment == Both:
		return b, unsuitable("a provider keeps a balance for live money and another for test money: choose one environment")
	case b.Source == "":
		return b, unsuitable("name a source: each provider has a balance of its own")
	case !b.ProviderTime:
		return b, unsuitable("a provider's transactions are dated by provider time alone")
	}
	return b, nil
}

// TieOut compares the period. The books must be ForProvider.
func (b Books) TieOut(ctx context.Context, now time.Time) (TieOut, error) {
	c, err := b.compare(ctx)
	if err != nil {
		return TieOut{}, err
	}
	t := TieOut{Scope: b.String(), Complete: c.complete, Unexplained: []Discrepancy{}, Explained: []Discrepancy{}}
	if t.Rows, err = c.rows(ctx); err != nil {
		return t, err
	}
	t.Caveats = t.caveats()
	differences, err := c.differences(ctx, now)
	for _, d := range differences {
		list, count := &t.Explained, &t.ExplainedCount
		if d.Status == Unexplained {
			list, count = &t.Unexplained, &t.UnexplainedCount
		}
		*count++
		if *count <= limits.TieOutListed {
			*list = append(*list, d)
		}
	}
	return t, err
}

func (t TieOut) caveats() []string {
	caveats := []string{}
	if !t.Complete {
		caveats = append(caveats, "The source does not follow a list of transactions, so the provider's side holds only those in its events.")
	}
	if !slices.ContainsFunc(t.Rows, func(r TieOutRow) bool { return len(r.Movements) > 0 }) {
		caveats = append(caveats, "Neither side has a movement in this period.")
	}
	for _, row := range t.Rows {
		if difference := row.Opening.Difference; !difference.IsZero() && !row.Closing.Difference.IsZero() {
			caveats = append(caveats,
				fmt.Sprintf("A difference of %s %s comes from earlier periods, whose tie-outs list it.", difference, row.Currency))
		}
	}
	return caveats
}

// CountUnexplained is TieOut without the figures, from the provider's first transaction on.
func (b Books) CountUnexplained(ctx context.Context, now time.Time) (int, error) {
	first, err := b.firstTransaction(ctx)
	if err != nil {
		return 0, err
	}
	if first.After(b.From) {
		b.From = first
	}
	c, err := b.compare(ctx)
	if err != nil {
		return 0, err
	}
	differences, err := c.differences(ctx, now)
	return len(slices.DeleteFunc(differences, func(d Discrepancy) bool { return d.Status != Unexplained })), err
}

// firstTransaction refuses a source that has none, since an empty comparison would pass for a clean one.
func (b Books) firstTransaction(ctx context.Context) (time.Time, error) {
	first, err := b.View.FirstTransaction(ctx, b.Source)
	if errors.Is(err, view.ErrNotFound) {
		return first, Unsuitable{ErrNoTransactions}
	}
	return first, err
}

// ErrNoTransactions means that there is nothing to tie a source's books to.
var ErrNoTransactions = errors.New("the provider has reported no transaction for this source, so there is nothing to tie to: " +
	"if it lists them, set reconcile.transactions and run paystate reconcile")

// comparison gathers both sides' movements in a period.
type comparison struct {
	Books
	complete, listsOnPayout bool
	// listedFrom is the time of the provider's first transaction.
	listedFrom time.Time
	lines      map[string]map[MovementKind]Sides // by currency
	// open is ours less the provider's, for the subjects where that is not 0.
	open map[subject]domain.Amount
}

// compare takes the two sides in turns, so that it only has to remember what has not matched yet.
func (b Books) compare(ctx context.Context) (*comparison, error) {
	c := &comparison{
		Books: b, complete: slices.Contains(b.config.FollowingTransactions(), b.Source),
		listsOnPayout: b.config.Sources[b.Source].ListsOnPayout(),
		lines:         map[string]map[MovementKind]Sides{}, open: map[subject]domain.Amount{},
	}
	var err error
	if c.listedFrom, err = b.firstTransaction(ctx); err != nil {
		return nil, err
	}
	oursFrom, taken := b.From, 0
	err = b.eachTransaction(ctx, b.From, b.To, func(t view.Transaction) error {
		for _, m := range theirMovements(t) {
			c.add(m, theirs(m.amount))
		}
		taken++
		if taken%tuning.TieOutTurn != 0 {
			return nil
		}
		from := oursFrom
		oursFrom = t.OccurredAt
		return c.addOurs(ctx, from, oursFrom)
	})
	if err == nil {
		err = c.addOurs(ctx, oursFrom, b.To)
	}
	return c, err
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
