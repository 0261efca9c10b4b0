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
func (s State) BankMatch() (lineID string, rejected []string) { return "", nil }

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
