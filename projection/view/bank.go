package view

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
)

// Payout is what a bank statement is compared with. Its days are like 2026-11-03.
type Payout struct {
	Source        string        `json:"source"`
	ID            string        `json:"id"`
	Status        domain.Status `json:"status"`
	Currency      string        `json:"currency"`
	Amount        domain.Amount `json:"amount" doc:"Negative if the provider took it from the bank account."`
	ArrivesOn     string        `json:"arrives_on" doc:"The day that the provider gave, or else the day on which it was paid out."`
	BankReference string        `json:"bank_reference,omitempty"`
	ReceivedOn    string        `json:"received_on,omitempty"`
	LineID        string        `json:"-"`
	// Chosen says that a person made the match.
	Chosen bool `json:"-"`
	// Rejected are the lines that a person has said are not this payout.
	Rejected []string `json:"-"`
	Test     bool     `json:"test,omitempty"`
}

// BankLine is a stored line of a statement.
type BankLine struct {
	ID string
	input.BankLine
}

// writeBank writes the row of a payout, a statement or one of its lines.
func (w *writing) writeBank(number int64, state fold.State, o *domain.Object) error {
	test := o.Source == domain.TestOrders
	if d, is := state.StatementDays(); is {
		return w.exec("INSERT OR REPLACE INTO bank_statements VALUES (?, ?, ?, ?, ?, ?)", number, d.Currency, d.First, d.Last, d.Account, test)
	}
	if l, is := state.BankLine(); is {
		return w.exec("INSERT OR REPLACE INTO bank_lines VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
			number, o.ID, l.Date, l.Currency, l.Amount.String(), l.Text, l.Account, test)
	}
	if o.Kind != domain.Payout {
		return nil
	}
	if !state.Shown() || o.Amount == nil || o.Currency == nil {
		return w.exec("DELETE FROM payouts WHERE number = ?", number)
	}
	lineID, chosen, rejected := state.BankMatch()
	return w.exec("INSERT OR REPLACE INTO payouts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		number, o.Source, o.ID, string(o.Status), *o.Currency, o.Amount.String(), state.Arrival().UTC().Format(time.DateOnly),
		o.BankReference, lineID, o.ReceivedOn, chosen, strings.Join(rejected, " "), o.Test)
}

const selectPayouts = `SELECT source, id, status, currency, amount, arrives_on, bank_reference, line_id, received_on, chosen, rejected, test
	FROM payouts `

func scanPayout(rows *sql.Rows) (p Payout, err error) {
	var rejected string
	err = rows.Scan(&p.Source, &p.ID, &p.Status, &p.Currency, amountInto{&p.Amount}, &p.ArrivesOn, &p.BankReference, &p.LineID,
		&p.ReceivedOn, &p.Chosen, &rejected, &p.Test)
	p.Rejected = strings.Fields(rejected)
	return p, err
}

// Payouts lists the live or the test payouts whose amount is known, by day of arrival.
func (v *View) Payouts(ctx context.Context, test bool) ([]Payout, error) {
	return all(ctx, v, scanPayout, selectPayouts+"WHERE test = ? ORDER BY arrives_on, number", test)
}

// PayoutsWithReference finds payouts by their bank reference, in any letter case.
func (v *View) PayoutsWithReference(ctx context.Context, reference string) ([]Payout, error) {
	return all(ctx, v, scanPayout, selectPayouts+"WHERE bank_reference = ? COLLATE NOCASE AND bank_reference != '' ORDER BY number LIMIT ?",
		reference, MaxLimit)
}

func scanBankLine(rows *sql.Rows) (l BankLine, err error) {
	err = rows.Scan(&l.ID, &l.Date, &l.Currency, amountInto{&l.Amount}, &l.Text, &l.Account)
	return l, err
}

// BankLines lists the stored lines, oldest first.
func (v *View) BankLines(ctx context.Context, test bool) ([]BankLine, error) {
	return all(ctx, v, scanBankLine, "SELECT id, day, currency, amount, text, account FROM bank_lines WHERE test = ? ORDER BY day, id", test)
}

// BankStatements lists the days of the statements that have been imported.
func (v *View) BankStatements(ctx context.Context, test bool) ([]input.StatementDays, error) {
	scan := func(rows *sql.Rows) (d input.StatementDays, err error) {
		err = rows.Scan(&d.Currency, &d.First, &d.Last, &d.Account)
		return d, err
	}
	return all(ctx, v, scan, "SELECT currency, first_day, last_day, account FROM bank_statements WHERE test = ?", test)
}
