package finance

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/paystate/paystate/cmd/paystate/internal/finance/bank"
	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/internal/wait"
)

// watch keeps the latest comparison of each source that follows its provider's transactions.
type watch struct {
	mu      sync.Mutex
	results map[string]watched
}

type watched struct {
	// comparison has only the unexplained subjects open. It is nil if the provider has listed nothing yet.
	comparison  *comparison
	unexplained []Discrepancy
	at          time.Time
	err         error
}

// Watch ties out each source's recent months, and stores the bank matches that become clear, until ctx ends.
// It rests far longer than it works, so a large ledger is compared less often.
func (s *Service) Watch(ctx context.Context) {
	var tookBefore time.Duration
	for rest := tuning.TieOutRest; wait.Sleep(ctx, rest) == nil; {
		began, results := time.Now(), map[string]watched{}
		for _, source := range s.commands.Config().FollowingTransactions() {
			results[source] = s.compareRecent(ctx, source)
		}
		s.watch.mu.Lock()
		s.watch.results = results
		s.watch.mu.Unlock()
		if err := s.storeNewMatches(ctx); err != nil && ctx.Err() == nil {
			s.commands.Log.Warn("payouts could not be compared with the bank's lines", "error", err)
		}
		// One slow round is a busy moment, and only two show a large ledger.
		took := time.Since(began)
		rest, tookBefore = min(max(tuning.TieOutRest, time.Duration(tuning.TieOutRestRatio)*min(took, tookBefore)), limits.TieOutEvery), took
	}
}

func (s *Service) storeNewMatches(ctx context.Context) error {
	if records, err := s.importedRecords(ctx); err != nil || records == nil || len(records.NewMatches()) == 0 {
		return err
	}
	return s.inBankTurn(ctx, func() error {
		b, err := s.Books(ctx, Choice{})
		if err != nil {
			return err
		}
		return s.matchAgain(ctx, b.View, b.Environment == Test)
	})
}

// compareRecent compares whole months in UTC, so that each count is that of a month's own tie-out.
func (s *Service) compareRecent(ctx context.Context, source string) (w watched) {
	w.at = time.Now()
	environment := EnvironmentOf(s.commands.Config().Sources[source].Settings().Test)
	from := w.at.UTC().Add(-limits.TieOutWatched).Format(monthLayout) + "-01"
	b, err := s.BooksFor(ctx, "tie-out", Choice{Source: source, From: from, Environment: string(environment)})
	if err != nil {
		return watched{err: err}
	}
	c, err := b.newComparison(ctx)
	if err != nil || c.listedFrom.IsZero() {
		return watched{err: err}
	}
	if c.listedFrom.After(c.From) {
		c.From = c.listedFrom
	}
	if w.comparison, w.err = c, c.compare(ctx); w.err == nil {
		w.unexplained, w.err = c.unexplained(ctx, w.at)
	}
	c.open = map[subject]domain.Amount{}
	for _, d := range w.unexplained {
		c.open[subject{d.ObjectID, d.Currency}] = d.Difference
	}
	return w
}

func (c *comparison) unexplained(ctx context.Context, now time.Time) ([]Discrepancy, error) {
	differences, err := c.differences(ctx, now)
	return slices.DeleteFunc(differences, func(d Discrepancy) bool { return d.Status != Unexplained }), err
}

// latest looks again at the objects that differed, so that a correction shows at once.
func (s *Service) latest(ctx context.Context, source string) (w watched, compared bool) {
	s.watch.mu.Lock()
	w, compared = s.watch.results[source]
	s.watch.mu.Unlock()
	if n := len(w.unexplained); w.err == nil && n > 0 && n <= limits.TieOutRechecked {
		if still, err := w.comparison.unexplained(ctx, time.Now()); err == nil {
			w.unexplained = still
		}
	}
	return w, compared
}

// MonthCount is how many objects the tie-out of a month, in UTC, cannot explain.
type MonthCount struct {
	Month       string
	Unexplained int
}

// TieOutDifferences gives a source's recent months that do not tie out, oldest first.
func (s *Service) TieOutDifferences(ctx context.Context, source string) []MonthCount {
	w, _ := s.latest(ctx, source)
	return byMonth(w.unexplained)
}

func byMonth(differences []Discrepancy) (counts []MonthCount) {
	months := map[string]int{}
	for _, d := range differences {
		for _, month := range d.months {
			months[month]++
		}
	}
	for _, month := range slices.Sorted(maps.Keys(months)) {
		counts = append(counts, MonthCount{month, months[month]})
	}
	return counts
}

// Report adds the tie-out and the bank to the status. A gauge is NaN where nothing was compared, since 0 would say that all is well.
func (s *Service) Report(ctx context.Context, r status.Report) {
	for _, source := range s.commands.Config().FollowingTransactions() {
		w, compared := s.latest(ctx, source)
		unexplained := math.NaN()
		switch line := "Tie-out, " + source; {
		case !compared:
			r.Line(line, "not compared yet")
		case w.err != nil:
			r.Warn("%s: the books cannot be tied out: %s", source, w.err)
		case w.comparison == nil:
			r.Line(line, "no transaction yet")
		default:
			unexplained = float64(len(w.unexplained))
			r.Line(line, "%d unexplained, as of %s", len(w.unexplained), w.at.UTC().Format(time.RFC3339))
		}
		for _, m := range byMonth(w.unexplained) {
			r.Warn("%[1]s: %[2]s from the provider's transactions in %[3]s: see paystate ledger tie-out --source %[1]s --month %[3]s",
				source, count(m.Unexplained, "object differs", "objects differ"), m.Month)
		}
		labels := prometheus.Labels{"source": source}
		r.Gauge("unexplained_objects", "Objects whose recent money differs from the provider's for no known reason.", unexplained, labels)
		r.Flag("tie_out_failing", "The books could not be compared with the provider's.", w.err != nil, labels)
	}
	s.reportBank(ctx, r)
}

// importedRecords is nil until a statement has been imported. It does not wait for the view.
func (s *Service) importedRecords(ctx context.Context) (*bank.Records, error) {
	if !s.commands.Projector.Status().Readable {
		return nil, nil
	}
	v, err := s.commands.View(ctx)
	if err != nil {
		return nil, err
	}
	for _, test := range []bool{false, true} {
		if statements, err := v.BankStatements(ctx, test); err != nil {
			return nil, err
		} else if len(statements) > 0 {
			return s.records(ctx, v, test)
		}
	}
	return nil, nil
}

func (s *Service) reportBank(ctx context.Context, r status.Report) {
	records, err := s.importedRecords(ctx)
	if err != nil {
		r.Warn("payouts cannot be compared with the bank's statements: %s", err)
	}
	if err != nil || records == nil {
		return
	}
	o, missing := records.Overview(), map[string][]bank.Payout{}
	for _, p := range o.Missing {
		missing[p.Source] = append(missing[p.Source], p)
	}
	r.Line("Bank", "statements up to %s, %d missing, %d to choose",
		slices.MaxFunc(o.Covered, func(a, b bank.Days) int { return strings.Compare(a.Last, b.Last) }).Last, len(o.Missing), len(o.Ambiguous))
	for _, source := range slices.Sorted(maps.Keys(s.commands.Config().Sources)) {
		if lost := missing[source]; len(lost) > 0 {
			r.Warn("%s: %s paid and missing from the bank's statements, the oldest being %s for %s, due on %s: see paystate bank list",
				source, count(len(lost), "payout is", "payouts are"), lost[0].ID, money(lost[0].Amount, lost[0].Currency), lost[0].ArrivesOn)
		}
		r.Gauge("missing_payouts", "Paid payouts that are on no bank statement, although statements cover their days.",
			float64(len(missing[source])), prometheus.Labels{"source": source})
	}
	if len(o.Ambiguous) > 0 {
		r.Warn("%s for a person to choose the payout: see paystate bank list", count(len(o.Ambiguous), "bank line waits", "bank lines wait"))
	}
}
