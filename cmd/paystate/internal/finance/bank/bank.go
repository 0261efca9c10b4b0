// Package bank compares bank statements with payouts. It works out what to record, and leaves the storing to its caller.
package bank

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/operator"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// Records are the payouts of one environment, and what is kept of the statements that have been imported for them.
type Records struct {
	test       bool
	payouts    []view.Payout
	lines      []view.BankLine
	statements []input.StatementDays
}

// Load reads the live or the test records.
func Load(ctx context.Context, v *view.View, test bool) (*Records, error) {
	// An import stores its days last, so reading them first never gives days whose matches are not there yet.
	statements, statementsErr := v.BankStatements(ctx, test)
	lines, linesErr := v.BankLines(ctx, test)
	payouts, err := v.Payouts(ctx, test)
	return &Records{test, payouts, lines, statements}, errors.Join(statementsErr, linesErr, err)
}

// Leave drops the unmatched payouts of the sources that the function names.
func (r *Records) Leave(out func(source string) bool) {
	r.payouts = slices.DeleteFunc(r.payouts, func(p view.Payout) bool { return p.LineID == "" && out(p.Source) })
	for i := range r.payouts { // a line that such a payout has stays taken
		r.payouts[i].Chosen = r.payouts[i].Chosen || out(r.payouts[i].Source)
	}
}

// Step is a command to store. Steps about different objects may be stored in any order.
type Step = operator.Sourced

func (r *Records) step(kind domain.Kind, id string, c input.BankCommand) Step {
	return Step{Source: domain.SpanningKey(kind, id, r.test).Source, Command: input.Command{Kind: kind, ObjectID: id, Bank: &c}}
}

// Line is a statement's line that has a payout's amount.
type Line struct {
	ID       string        `json:"id"`
	Date     string        `json:"date"`
	Amount   domain.Amount `json:"amount"`
	Currency string        `json:"currency"`
	Text     string        `json:"text" doc:"The bank's own words."`
}

func shown(l *view.BankLine) *Line { return &Line{l.ID, l.Date, l.Amount, l.Currency, l.Text} }

// Payout is a payout beside its line.
type Payout struct {
	view.Payout
	Line *Line `json:"line,omitempty" doc:"The line that it was found as."`
	// Nearest may be the payout after all, if the bank was very late.
	Nearest *Line `json:"nearest,omitempty" doc:"For a missing payout, the nearest line with its amount that is no other payout's."`
}

// Doubt is a line, and the payouts that it could be.
type Doubt struct {
	Line    Line     `json:"line"`
	Payouts []Payout `json:"payouts" doc:"At most 20."`
}

// money groups lines and payouts. Only those of one group can match.
type money struct{ currency, amount string }

func moneyOf(amount domain.Amount, currency string) money { return money{currency, amount.String()} }

// day counts from 1 January 1970.
type day int

const secondsInDay = 24 * 60 * 60

// dayOf reads a date that was checked when it was stored.
func dayOf(date string) day {
	t, _ := time.Parse(time.DateOnly, date)
	return day(t.Unix() / secondsInDay)
}

func (d day) time() time.Time { return time.Unix(int64(d)*secondsInDay, 0).UTC() }

func (d day) String() string { return d.time().Format(time.DateOnly) }
