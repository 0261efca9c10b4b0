package bank

import (
	"slices"
	"sort"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
)

// Overview is how the payouts stand against all the statements that have been imported.
type Overview struct {
	Covered      []Days   `json:"covered"`
	Matched      []Payout `json:"matched" doc:"The newest 1,000, newest first."`
	MatchedCount int      `json:"matched_count"`
	Missing      []Payout `json:"missing" doc:"Paid, and on no statement although the 7 days from their arrival are covered."`
	Awaited      []Payout `json:"awaited" doc:"Paid, and no statement of their account covers their days yet. The newest 1,000, newest first."`
	Ambiguous    []Doubt  `json:"ambiguous" doc:"The first 1,000 lines about which a person must choose."`
	Dismissed    []Doubt  `json:"dismissed" doc:"Lines that a person has said are not these payouts, which are still unmatched."`
}

// standing is where a payout stands with the bank.
type standing int

const (
	notDue standing = iota
	received
	doubtful
	missing
	awaited
)

func (p *payout) standing() standing {
	switch {
	case p.received():
		return received
	case p.doubtful:
		return doubtful
	case p.Status != domain.Paid:
		return notDue
	case p.overdue:
		return missing
	}
	return awaited
}

func (p *payout) shown() Payout {
	if p.line == nil {
		return Payout{Payout: p.Payout}
	}
	return Payout{Payout: p.Payout, Line: shown(p.line.BankLine)}
}

// asStored pairs nothing anew, so a match that is not stored yet shows as a doubt.
func (r *Records) asStored() *matching {
	return r.arrange().match(r.lines, func(*line) bool { return false }).markOverdue(r.statements)
}

// Overview sorts the payouts by how they stand.
func (r *Records) Overview() Overview {
	m := r.asStored()
	o := Overview{
		Covered: coverageOf(r.statements).days(), Matched: []Payout{}, Awaited: []Payout{}, Dismissed: m.dismissed(),
		Missing: m.missing(func(*payout) bool { return true }), Ambiguous: m.doubts(func(*line) bool { return true }),
	}
	for _, p := range slices.Backward(m.payouts) {
		s := p.standing()
		if s == received {
			o.MatchedCount++
		}
		if s == received && len(o.Matched) < limits.BankListed {
			o.Matched = append(o.Matched, p.shown())
		} else if s == awaited && len(o.Awaited) < limits.BankListed {
			o.Awaited = append(o.Awaited, p.shown())
		}
	}
	return o
}

func (m *matching) missing(wanted func(*payout) bool) []Payout {
	list, free := []Payout{}, map[money][]*line{}
	for _, p := range m.payouts {
		if p.standing() != missing || !wanted(p) {
			continue
		}
		key := moneyOf(p.Amount, p.Currency)
		if _, known := free[key]; !known {
			free[key] = without(m.groups[key].lines, func(l *line) bool { return l.payout != nil || len(l.references) > 0 })
		}
		list = append(list, Payout{Payout: p.Payout, Nearest: nearest(free[key], p)})
	}
	return list
}

func nearest(lines []*line, p *payout) *Line {
	at := sort.Search(len(lines), func(i int) bool { return lines[i].day >= p.day })
	if at == len(lines) || at > 0 && p.day-lines[at-1].day < lines[at].day-p.day {
		at--
	}
	if at < 0 || slices.Contains(p.Rejected, lines[at].ID) {
		return nil
	}
	return shown(lines[at].BankLine)
}

func (m *matching) doubts(wanted func(*line) bool) []Doubt {
	doubts := []Doubt{}
	for _, l := range m.lines {
		if len(l.candidates) > 0 && wanted(l) && len(doubts) < limits.BankListed {
			doubts = append(doubts, doubtOf(l, l.candidates))
		}
	}
	return doubts
}

func (m *matching) dismissed() []Doubt {
	doubts, rejectedBy := []Doubt{}, map[string][]*payout{}
	for _, p := range without(m.payouts, (*payout).received) {
		for _, id := range p.Rejected {
			rejectedBy[id] = append(rejectedBy[id], p)
		}
	}
	for _, l := range m.lines {
		if payouts := rejectedBy[l.ID]; len(payouts) > 0 && l.payout == nil {
			doubts = append(doubts, doubtOf(l, payouts[:min(len(payouts), limits.BankCandidates)]))
		}
	}
	return doubts
}

func doubtOf(l *line, payouts []*payout) Doubt {
	d := Doubt{Line: *shown(l.BankLine)}
	for _, p := range payouts {
		d.Payouts = append(d.Payouts, p.shown())
	}
	return d
}

// Side sums a source's payouts in one currency by how they stand with the bank. The last four add up to the first.
type Side struct {
	Currency string        `json:"currency"`
	PaidOut  domain.Amount `json:"paid_out"`
	Received domain.Amount `json:"received" doc:"Found on a statement."`
	Awaited  domain.Amount `json:"awaited" doc:"No statement of their account covers their days yet."`
	Doubtful domain.Amount `json:"doubtful" doc:"A person must choose their lines."`
	Missing  domain.Amount `json:"missing"`
}

// Sides sums the paid payouts of a source whose day of arrival the function accepts.
func (r *Records) Sides(source string, inPeriod func(date string) bool) []Side {
	sides := []Side{}
	for _, p := range r.asStored().payouts {
		if p.Source != source || p.Status != domain.Paid || !inPeriod(p.ArrivesOn) {
			continue
		}
		at, known := slices.BinarySearchFunc(sides, p.Currency, func(s Side, currency string) int { return strings.Compare(s.Currency, currency) })
		if !known {
			sides = slices.Insert(sides, at, Side{Currency: p.Currency})
		}
		s := &sides[at]
		part := map[standing]*domain.Amount{received: &s.Received, awaited: &s.Awaited, doubtful: &s.Doubtful, missing: &s.Missing}[p.standing()]
		s.PaidOut, *part = s.PaidOut.Add(p.Amount), part.Add(p.Amount)
	}
	return sides
}
