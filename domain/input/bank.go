package input

import (
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
)

// BankCommand is one step of a bank statement's import, or a person's choice about a match. It has exactly one field.
type BankCommand struct {
	// Days is for a domain.Statement.
	Days *StatementDays `json:"days,omitempty"`
	// Line is for a domain.BankLine.
	Line *BankLine `json:"line,omitempty"`
	// Match is for a domain.Payout.
	Match *BankMatch `json:"match,omitempty"`
}

// StatementDays are the days that a statement covers in one currency. Both are included, and are like 2026-11-03.
type StatementDays struct {
	Currency string `json:"currency"`
	First    string `json:"first"`
	Last     string `json:"last"`
	// Account is as in a BankLine.
	Account string `json:"account,omitempty"`
}

// BankLine is a booked line of a statement that has a payout's amount.
type BankLine struct {
	Date string `json:"date"`
	// Amount is negative when money leaves the bank account.
	Amount   domain.Amount `json:"amount"`
	Currency string        `json:"currency"`
	Text     string        `json:"text,omitempty"`
	// Account is the file's format, a colon and a digest of the account's number. It is empty if the file names no account.
	Account string `json:"account,omitempty"`
}

// BankMatch says that a payout is a statement's line or, with Undo, that it is not.
type BankMatch struct {
	LineID string `json:"line_id"`
	// Date is the line's. An Undo has none.
	Date string `json:"date,omitempty"`
	Undo bool   `json:"undo,omitempty"`
	// Chosen says that a person decided it, and not the rules. The rules never overrule a person.
	Chosen bool `json:"chosen,omitempty"`
}

func (c *BankCommand) fits(kind domain.Kind) bool {
	return (c.Days != nil) == (kind == domain.Statement) && (c.Line != nil) == (kind == domain.BankLine) &&
		(c.Match != nil) == (kind == domain.Payout) && *c != BankCommand{}
}

func (c *BankCommand) check() error {
	var problems []error
	if d := c.Days; d != nil {
		problems = append(problems, CheckCurrency(d.Currency), checkDate(d.First), checkDate(d.Last), checkTexts("account", d.Account))
	}
	if l := c.Line; l != nil {
		problems = append(problems, checkMoney(l.Amount.Abs(), l.Currency), checkDate(l.Date), checkTexts("account", l.Account))
		if len(l.Text) > limits.BankText || !utf8.ValidString(l.Text) {
			problems = append(problems, fmt.Errorf("a line's text must be UTF-8 of at most %d bytes", limits.BankText))
		}
	}
	if m := c.Match; m != nil {
		problems = append(problems, checkID("bank line", m.LineID))
		if !m.Undo {
			problems = append(problems, checkDate(m.Date))
		}
	}
	return errors.Join(problems...)
}

func checkDate(date string) error {
	if _, err := time.Parse(time.DateOnly, date); err != nil {
		return fmt.Errorf("the date %.40q is not like 2026-11-03", date)
	}
	return nil
}
