package bank

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/view"
)

// payout and line are the records while they are being matched.
type payout struct {
	view.Payout
	day       day
	reference string
	// line is the one that it has now. Payout.LineID is the stored one.
	line     *line
	doubtful bool
	// overdue says that statements cover all the days on which it could have come.
	overdue bool
}

type line struct {
	*view.BankLine
	day        day
	references []string
	payout     *payout
	candidates []*payout
}

// group is the payouts and the lines of one amount and currency, each sorted by day.
type group struct {
	payouts    []*payout
	lines      []*line
	references references
}

// matching is the records with every match that the rules allow.
type matching struct {
	payouts []*payout
	lines   []*line
	groups  map[money]*group
}

// arrange groups the payouts. It leaves the lines for match, so that an import can first add its own.
func (r *Records) arrange() *matching {
	m := &matching{groups: map[money]*group{}}
	for _, stored := range r.payouts {
		if stored.Amount.IsZero() {
			continue
		}
		key := moneyOf(stored.Amount, stored.Currency)
		if m.groups[key] == nil {
			m.groups[key] = &group{}
		}
		g := m.groups[key]
		p := &payout{Payout: stored, day: dayOf(stored.ArrivesOn), reference: g.references.add(stored.BankReference)}
		m.payouts, g.payouts = append(m.payouts, p), append(g.payouts, p)
	}
	return m
}

// match takes in the lines and pairs them with the payouts. Only the lines that mayMatch allows are paired anew.
func (m *matching) match(lines []view.BankLine, mayMatch func(*line) bool) *matching {
	byID := make(map[string]*line, len(lines))
	for i := range lines {
		if g := m.groups[moneyOf(lines[i].Amount, lines[i].Currency)]; g != nil {
			l := &line{BankLine: &lines[i], day: dayOf(lines[i].Date), references: g.references.heldBy(lines[i].Text)}
			m.lines, g.lines, byID[l.ID] = append(m.lines, l), append(g.lines, l), l
		}
	}
	for _, p := range m.payouts {
		if p.line = byID[p.LineID]; p.line != nil {
			p.line.payout = p
		}
	}
	for g := range maps.Values(m.groups) {
		slices.SortStableFunc(g.payouts, func(a, b *payout) int { return cmp.Compare(a.day, b.day) })
		slices.SortStableFunc(g.lines, func(a, b *line) int { return cmp.Compare(a.day, b.day) })
		g.matchByReference(mayMatch)
		g.matchByDate(mayMatch)
	}
	return m
}

func (p *payout) received() bool { return p.line != nil || p.ReceivedOn != "" }

func (p *payout) expected() bool { return p.Status == domain.Paid || p.Status == domain.Requested }

// settled says that nothing may take the payout's match away. One that went by the date alone yields to a reference.
func (p *payout) settled() bool {
	return p != nil && p.received() && (p.Chosen || p.line == nil || slices.Contains(p.line.references, p.reference))
}

func (g *group) matchByReference(mayMatch func(*line) bool) {
	fields := map[string]*field{}
	for _, p := range g.payouts {
		if p.reference != "" && p.expected() && !p.settled() {
			if fields[p.reference] == nil {
				fields[p.reference] = &field{}
			}
			fields[p.reference].payouts = append(fields[p.reference].payouts, p)
		}
	}
	for _, l := range g.lines {
		for _, reference := range l.references {
			if f := fields[reference]; f != nil && !l.payout.settled() {
				f.lines = append(f.lines, l)
			}
		}
	}
	alone := func(l *line) bool { return len(l.references) == 1 && mayMatch(l) }
	order := slices.Sorted(maps.Keys(fields))
	for _, reference := range order {
		// Where several share a reference, their dates may still tell them apart, and that may leave one of each.
		f := fields[reference]
		for _, dated := range []bool{false, true, false} {
			rest := field{without(f.payouts, (*payout).settled), without(f.lines, func(l *line) bool { return l.payout.settled() }), dated}
			rest.pairUp(alone)
		}
	}
	for _, reference := range order {
		fields[reference].noteDoubts()
	}
}

// matchByDate leaves out a line that holds some payout's reference, since it is no other payout.
func (g *group) matchByDate(mayMatch func(*line) bool) {
	f := field{
		payouts: without(g.payouts, func(p *payout) bool { return p.received() || p.doubtful || !p.expected() }),
		lines:   without(g.lines, func(l *line) bool { return l.payout != nil || len(l.references) > 0 }),
		dated:   true,
	}
	f.pairUp(mayMatch)
	f.noteDoubts()
}

// field is some payouts and lines, each sorted by day, of which any two could match. If dated, their days must fit too.
type field struct {
	payouts []*payout
	lines   []*line
	dated   bool
}

// linesFor gives the first few candidates, so that a crowded field costs no more than an empty one.
func (f *field) linesFor(p *payout, most int) (found []*line) {
	from := sort.Search(len(f.lines), func(i int) bool { return !f.dated || f.lines[i].day >= p.day-limits.BankDaysEarly })
	for _, l := range f.lines[from:] {
		if len(found) == most || f.dated && l.day > p.day+limits.BankDaysLate {
			break
		}
		if !slices.Contains(p.Rejected, l.ID) {
			found = append(found, l)
		}
	}
	return found
}

func (f *field) payoutsFor(l *line, most int) (found []*payout) {
	from := sort.Search(len(f.payouts), func(i int) bool { return !f.dated || f.payouts[i].day >= l.day-limits.BankDaysLate })
	for _, p := range f.payouts[from:] {
		if len(found) == most || f.dated && p.day > l.day+limits.BankDaysEarly {
			break
		}
		if !slices.Contains(p.Rejected, l.ID) {
			found = append(found, p)
		}
	}
	return found
}

// pairUp matches a payout and a line where each is the other's only candidate.
func (f *field) pairUp(mayMatch func(*line) bool) {
	for _, p := range f.payouts {
		if lines := f.linesFor(p, 2); len(lines) == 1 && len(f.payoutsFor(lines[0], 2)) == 1 && mayMatch(lines[0]) {
			l := lines[0]
			if p.line != nil {
				p.line.payout = nil
			}
			if other := l.payout; other != nil {
				other.line, other.ReceivedOn = nil, ""
			}
			p.line, p.ReceivedOn, l.payout = l, l.Date, p
		}
	}
}

func (f *field) noteDoubts() {
	rest := field{without(f.payouts, (*payout).received), without(f.lines, func(l *line) bool { return l.payout != nil }), f.dated}
	for _, p := range rest.payouts {
		p.doubtful = p.doubtful || len(rest.linesFor(p, 1)) > 0
	}
	for _, l := range rest.lines {
		l.candidates = append(l.candidates, rest.payoutsFor(l, limits.BankCandidates-len(l.candidates))...)
	}
}

func without[T any](items []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), drop)
}

// steps record the matches that differ from the stored ones.
func (m *matching) steps() (steps []Step) {
	for _, p := range m.payouts {
		switch {
		case p.line != nil && p.line.ID != p.LineID:
			steps = append(steps, matchStep(&p.Payout, input.BankMatch{LineID: p.line.ID, Date: p.line.Date}))
		case !p.received() && p.LineID != "":
			steps = append(steps, matchStep(&p.Payout, input.BankMatch{LineID: p.LineID, Undo: true}))
		}
	}
	return steps
}

func matchStep(p *view.Payout, match input.BankMatch) Step {
	return Step{Source: p.Source, Command: input.Command{Kind: domain.Payout, ObjectID: p.ID, Bank: &input.BankCommand{Match: &match}}}
}

// NewMatches are those that have become clear since the import, as when a provider gives a payout's reference days later.
// A line counts only once its statement's days are stored, since until then its rivals may not be.
func (r *Records) NewMatches() []Step {
	covered := coverageOf(r.statements)
	return r.arrange().match(r.lines, func(l *line) bool { return covered.holds(l.Currency, l.day, l.day) }).steps()
}
