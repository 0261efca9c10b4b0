package fold

import (
	"cmp"
	"slices"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// statement is the days that one bank statement covers.
type statement struct {
	common
	Days *input.StatementDays `json:"days,omitempty"`
}

func (k *statement) clone() knowledge { return new(*k) }

func (k *statement) obey(s *step, _ *draft) news {
	k.Days = s.command.Bank.Days
	return news{learnt: true}
}

// bankLine is a line of a bank statement that may be a payout. A later file may give it a fuller text.
type bankLine struct {
	common
	Line *input.BankLine `json:"line,omitempty"`
}

func (k *bankLine) clone() knowledge { return new(*k) }

func (k *bankLine) obey(s *step, _ *draft) news {
	k.Line = s.command.Bank.Line
	return news{learnt: true}
}

// bankMatch is what a payout knows of the bank's statements. It books nothing, since the payout has moved the money already.
type bankMatch struct {
	LineID string `json:"line_id,omitempty"`
	Date   string `json:"date,omitempty"`
	// Chosen says that a person made the match, so only a person can undo it.
	Chosen bool `json:"chosen,omitempty"`
	// Rejected are the lines that the payout is not, sorted.
	Rejected []string `json:"rejected,omitempty"`
}

func (m *bankMatch) receivedOn() string {
	if m == nil {
		return ""
	}
	return m.Date
}

// obey takes a match or its undoing. An import that was worked out before a person's choice cannot overrule that.
func (p *payout) obey(s *step, d *draft) news {
	if !d.before.Shown() {
		return news{refusal: because(noSuchPayout)}
	}
	var held bankMatch
	if p.Bank != nil {
		held = *p.Bank
	}
	switch m := s.command.Bank.Match; {
	case !m.Chosen && (held.Chosen || !m.Undo && hasMember(held.Rejected, m.LineID)):
		return news{refusal: because(matchDecided)}
	case m.Undo:
		if held.LineID == m.LineID {
			held = bankMatch{Rejected: held.Rejected}
		}
		if len(held.Rejected) >= limits.BankRejections {
			held.Rejected = held.Rejected[1:]
		}
		held.Rejected = withMember(held.Rejected, m.LineID)
	default:
		held = bankMatch{m.LineID, m.Date, m.Chosen, without(held.Rejected, func(id string) bool { return id == m.LineID })}
	}
	p.Bank = &held
	return news{learnt: true}
}

// StatementDays is for a domain.Statement.
func (s State) StatementDays() (days input.StatementDays, is bool) {
	if k, is := knownAs[*statement](s); is && k.Days != nil {
		return *k.Days, true
	}
	return days, false
}

// BankLine is for a domain.BankLine.
func (s State) BankLine() (line input.BankLine, is bool) {
	if k, is := knownAs[*bankLine](s); is && k.Line != nil {
		return *k.Line, true
	}
	return line, false
}

// BankMatch gives the line that a payout was found as, whether a person chose it, and the lines that it is not.
func (s State) BankMatch() (lineID string, chosen bool, rejected []string) {
	if p, is := knownAs[*payout](s); is && p.Bank != nil {
		return p.Bank.LineID, p.Bank.Chosen, slices.Clone(p.Bank.Rejected)
	}
	return "", false, nil
}

// Arrival is when a payout should reach the bank: the time that the provider gave, or else when it was paid out.
func (s State) Arrival() time.Time {
	p, is := knownAs[*payout](s)
	if !is {
		return time.Time{}
	}
	if at := cmp.Or(p.ArrivesAt.value(), p.PaidAt.value(), p.Newest); at != 0 {
		return at.time()
	}
	return s.Object().UpdatedAt
}
