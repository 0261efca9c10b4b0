package bank

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/finance/statement"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/view"
)

// Options say how a file is imported.
type Options struct {
	DryRun      bool   `query:"dry_run" doc:"Give the answer, and store nothing."`
	Currency    string `query:"currency" doc:"Such as USD, for a file that names none."`
	DateOrder   string `query:"date_order" doc:"dmy, mdy or ymd, for a CSV whose dates could be read in two ways."`
	DecimalMark string `query:"decimal_mark" doc:"point or comma, for a CSV in which every amount is like 1.234."`
}

// Import is what a file showed. Importing it again gives the same.
type Import struct {
	Format    string                   `json:"format" enum:"camt,mt940,ofx,csv"`
	Lines     int                      `json:"lines" doc:"How many booked lines the file has."`
	Totals    map[string]domain.Amount `json:"totals" doc:"Their signed sum in each currency."`
	Covered   []Days                   `json:"covered"`
	Matched   []Payout                 `json:"matched"`
	Missing   []Payout                 `json:"missing" doc:"Paid payouts that should be on the statement, and are not."`
	Ambiguous []Doubt                  `json:"ambiguous" doc:"The first 1,000 lines about which a person must choose."`
	Warnings  []string                 `json:"warnings"`
	DryRun    bool                     `json:"dry_run"`
}

// Import compares a file with the records, and gives what to store in three stages. Each must be stored before the next,
// so that an import that is cut short reports no payout as missing, and importing the file again completes it.
func (r *Records) Import(f statement.File, now time.Time) (result Import, stages [3][]Step) {
	m := r.arrange()
	lines, inFile, changed := m.merge(r.lines, m.keptLines(f))
	m.match(lines, func(*line) bool { return true })
	for _, l := range changed {
		stages[0] = append(stages[0], r.step(domain.BankLine, l.ID, input.BankCommand{Line: &l.BankLine}))
	}
	stages[1] = m.steps()

	days := daysOf(f, now)
	stages[2] = r.stepsToCover(days)
	own := coverageOf(days)
	m.markOverdue(slices.Concat(r.statements, days))
	result = Import{
		Format: f.Format, Lines: len(f.Lines), Totals: f.Totals(), Covered: own.days(), Matched: []Payout{},
		Warnings: append([]string{}, f.Warnings...), Ambiguous: m.doubts(func(l *line) bool { return inFile[l.ID] }),
		Missing: m.missing(func(p *payout) bool {
			return own.touches(p.Currency, p.day, p.day+limits.BankDaysLate)
		}),
	}
	for _, p := range m.payouts {
		if p.line != nil && inFile[p.line.ID] {
			result.Matched = append(result.Matched, p.shown())
		}
		if rival := m.rivalOf(p, inFile); rival != nil && len(result.Warnings) < limits.BankListed {
			result.Warnings = append(result.Warnings, fmt.Sprintf("The payout %s was matched with the line of %s by its date alone, "+
				"and the line of %s in this file fits it too. Check which is right.", p.ID, p.line.Date, rival.Date))
		}
	}
	return result, stages
}

// stepsToCover record the days of each account that are not yet covered.
func (r *Records) stepsToCover(days []input.StatementDays) (steps []Step) {
	before, added := byAccount(r.statements), byAccount(days)
	for _, account := range slices.Sorted(maps.Keys(added)) {
		covered := coverageOf(before[account])
		for _, d := range coverageOf(added[account]).days() {
			if covered.holds(d.Currency, dayOf(d.First), dayOf(d.Last)) {
				continue
			}
			id := strings.TrimSuffix(d.Currency+"_"+d.First+"_"+d.Last+"_"+account, "_")
			stored := input.StatementDays{Currency: d.Currency, First: d.First, Last: d.Last, Account: account}
			steps = append(steps, r.step(domain.Statement, id, input.BankCommand{Days: &stored}))
		}
	}
	return steps
}

// daysOf leaves out the days to come, which a file has if it was asked for to the end of the month.
func daysOf(f statement.File, now time.Time) (days []input.StatementDays) {
	today := now.UTC().Format(time.DateOnly)
	for _, l := range f.Lines {
		if l.Date.After(now) {
			now, today = l.Date, l.Date.Format(time.DateOnly)
		}
	}
	for _, s := range f.Spans {
		d := input.StatementDays{
			Currency: s.Currency, Account: accountID(f.Format, s.Account),
			First: s.First.Format(time.DateOnly), Last: min(s.Last.Format(time.DateOnly), today),
		}
		if d.First <= d.Last {
			days = append(days, d)
		}
	}
	return days
}

// keptLines are those with a payout's amount. Nothing of the others, such as salaries, is stored.
func (m *matching) keptLines(f statement.File) (kept []input.BankLine) {
	keep := func(l statement.Line) bool {
		if m.groups[moneyOf(l.Amount, l.Currency)] == nil {
			return false
		}
		kept = append(kept, input.BankLine{
			Date: l.Date.Format(time.DateOnly), Amount: l.Amount, Currency: l.Currency, Text: l.Text, Account: accountID(f.Format, l.Account),
		})
		return true
	}
	for _, l := range f.Lines {
		if !keep(l) {
			for _, part := range l.Parts {
				keep(part)
			}
		}
	}
	return kept
}

// merge adds a file's lines to the stored ones. A line is known by its day and its amount, since its text and its id differ
// from one format to another. Among lines that are alike in both, each stored one stands for at most one of the file's.
func (m *matching) merge(stored []view.BankLine, read []input.BankLine) (all []view.BankLine, inFile map[string]bool, changed []view.BankLine) {
	all, inFile = slices.Clone(stored), make(map[string]bool, len(read))
	stem := func(l *input.BankLine) string { return l.Date + "_" + l.Currency + "_" + l.Amount.String() }
	referencesIn := func(l *input.BankLine) string {
		if g := m.groups[moneyOf(l.Amount, l.Currency)]; g != nil {
			return strings.Join(g.references.heldBy(l.Text), " ")
		}
		return ""
	}
	alike, taken := map[string]int{}, make(map[string]bool, len(stored))
	for i := range stored {
		alike[stem(&stored[i].BankLine)]++
		taken[stored[i].ID] = true
	}
	// claim has each of the file's lines take a stored one with the same key, and leaves the others in read.
	claim := func(key func(*input.BankLine) string) {
		if len(read) == 0 {
			return
		}
		free := map[[2]string][]int{}
		for i := range stored {
			if l := &all[i].BankLine; !inFile[all[i].ID] {
				k := [2]string{stem(l), key(l)}
				free[k] = append(free[k], i)
			}
		}
		read = slices.DeleteFunc(read, func(l input.BankLine) bool {
			if alike[stem(&l)] == 0 {
				return false
			}
			k, references := [2]string{stem(&l), key(&l)}, referencesIn(&l)
			at := slices.IndexFunc(free[k], func(i int) bool {
				return !otherAccount(all[i].Account, l.Account) && (references == "" || slices.Contains([]string{"", references}, referencesIn(&all[i].BankLine)))
			})
			if at < 0 {
				return false
			}
			same := &all[free[k][at]]
			free[k][at] = free[k][0]
			inFile[same.ID], free[k] = true, free[k][1:]
			if references != referencesIn(&same.BankLine) && references != "" { // this format says more
				same.Text = l.Text
				changed = append(changed, *same)
			}
			return true
		})
	}
	claim(func(l *input.BankLine) string { return l.Text })
	claim(referencesIn)
	claim(func(*input.BankLine) string { return "" })
	for _, l := range read {
		line := view.BankLine{BankLine: l}
		for line.ID == "" || taken[line.ID] {
			alike[stem(&l)]++
			line.ID = fmt.Sprint(stem(&l), "_", alike[stem(&l)])
		}
		all, changed, inFile[line.ID] = append(all, line), append(changed, line), true
	}
	return all, inFile, changed
}

// rivalOf gives a new, free line that would have left a payout in doubt if it had come in the same file as its match.
func (m *matching) rivalOf(p *payout, inFile map[string]bool) *line {
	if p.line == nil || p.settled() || inFile[p.line.ID] {
		return nil
	}
	near := field{lines: m.groups[moneyOf(p.Amount, p.Currency)].lines, dated: true}
	for _, l := range near.linesFor(p, limits.BankCandidates) {
		if l.payout == nil && len(l.references) == 0 && inFile[l.ID] {
			return l
		}
	}
	return nil
}
