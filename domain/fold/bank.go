package fold

import (
	"time"

	"github.com/paystate/paystate/domain/input"
)

// StatementDays is for a domain.Statement.
func (s State) StatementDays() (days input.StatementDays, is bool) { return days, false }

// BankLine is for a domain.BankLine.
func (s State) BankLine() (line input.BankLine, is bool) { return line, false }

// BankMatch gives the line that a payout was found as, and those that a person has ruled out.
func (s State) BankMatch() (lineID string, chosen bool, rejected []string) { return "", false, nil }

// Arrival is when a payout should reach the bank: the time that the provider gave, or else when it was paid out.
func (s State) Arrival() time.Time {
	if at := s.Object().ArrivesAt; at != nil {
		return *at
	}
	for _, m := range s.Movements() {
		if !m.At.IsZero() {
			return m.At
		}
	}
	if at := s.ProviderTime(); !at.IsZero() {
		return at
	}
	return s.Object().UpdatedAt
}

func (k *statement) clone() knowledge { return new(*k) }

func (k *bankLine) clone() knowledge { return new(*k) }

// statement is the days that one bank statement covers.
type statement struct{ common }

// bankLine is a line of a bank statement that may be a payout.
type bankLine struct{ common }

// bankMatch is the line of a bank statement that a payout is.
type bankMatch struct{}

func (*bankMatch) receivedOn() string { return "" }
