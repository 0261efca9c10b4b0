package node

import (
	"context"
	"errors"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/internal/wait"
)

// TieOut compares books that are ForProvider. Agreement proves little where the provider's list has not been read.
func (n *Node) TieOut(ctx context.Context, books finance.Books) (finance.TieOut, error) {
	now := time.Now()
	t, err := books.TieOut(ctx, now)
	if err != nil || !t.Complete {
		return t, err
	}
	needed := now.Add(-limits.TooRecent)
	if !books.To.IsZero() && books.To.Before(needed) {
		needed = books.To
	}
	statuses, _ := n.Reconciler().Status(ctx) // without them the list is not known to have been read
	current := func(s reconcile.Status) bool { return s.Source == books.Source && !s.TransactionsUntil.Before(needed) }
	if !slices.ContainsFunc(statuses, current) {
		t.Caveats = append(t.Caveats, "The provider's list is not known to have been read to the end of the period. See paystate status.")
	}
	return t, nil
}

// tieOutWatch keeps the latest tie-out of each source that follows its provider's transactions.
type tieOutWatch struct {
	node    *Node
	mu      sync.Mutex
	results map[string]tieOutResult
}

type tieOutResult struct {
	unexplained int
	at          time.Time
	err         error
}

// watchTieOut works until ctx ends. It rests far longer than it works, so a large ledger is compared less often.
func (n *Node) watchTieOut(ctx context.Context) {
	w := &tieOutWatch{node: n}
	n.AddPart(w.report)
	for rest := tuning.TieOutRest; wait.Sleep(ctx, rest) == nil; {
		began := time.Now()
		results := w.compareAll(ctx)
		w.mu.Lock()
		w.results = results
		w.mu.Unlock()
		rest = min(max(tuning.TieOutRest, tuning.TieOutRestRatio*time.Since(began)), limits.TieOutEvery)
	}
}

func (w *tieOutWatch) compareAll(ctx context.Context) map[string]tieOutResult {
	results := map[string]tieOutResult{}
	for _, name := range w.node.Config().FollowingTransactions() {
		r := tieOutResult{at: time.Now()}
		from := r.at.Add(-limits.TieOutWatched).Format(time.RFC3339)
		books, err := w.node.ProviderLedger(ctx, finance.Choice{Source: name, From: from})
		r.err = err
		if err == nil {
			r.unexplained, r.err = books.CountUnexplained(ctx, r.at)
		}
		results[name] = r
	}
	return results
}

// report gives NaN where there is no comparison, since 0 would say that all is well.
func (w *tieOutWatch) report(_ context.Context, r Report) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range w.node.Config().FollowingTransactions() {
		result, compared := w.results[name]
		unexplained, failing := math.NaN(), 0.0
		switch line := "Tie-out, " + name; {
		case !compared:
			r.Line(line, "not compared yet")
		case errors.Is(result.err, finance.ErrNoTransactions):
			r.Line(line, "no transaction yet")
		case result.err != nil:
			failing = 1
			r.Warn("%s: the books cannot be tied out: %s", name, result.err)
		default:
			unexplained = float64(result.unexplained)
			r.Line(line, "%d unexplained, as of %s", result.unexplained, result.at.UTC().Format(time.RFC3339))
		}
		if unexplained > 0 {
			r.Warn("%s: %s from the provider's transactions: see paystate ledger tie-out",
				name, count(result.unexplained, "object differs", "objects differ"))
		}
		labels := prometheus.Labels{"source": name}
		r.Gauge("unexplained_objects", "Objects whose recent money differs from the provider's for no known reason.", unexplained, labels)
		r.Gauge("tie_out_failing", "The books could not be compared with the provider's.", failing, labels)
	}
}
