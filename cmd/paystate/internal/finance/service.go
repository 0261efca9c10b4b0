// Package finance closes a month: reports on the ledger, journals for accounting, the tie-out, corrections and bank statements.
package finance

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/operator"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/projection/view"
)

// catchUpWait is how long a report waits for the view to hold every stored event.
const catchUpWait = 30 * time.Second

// Service is one node's reports, corrections and bank statements.
type Service struct {
	commands   *operator.Commands
	reconciler func() *reconcile.Reconciler
	// bankTurn lets one change to the bank's records through at a time, since each is worked out from the one before.
	bankTurn chan struct{}
	watch    watch
}

// New makes the service. Its Watch must run, and its Report belongs in the status.
func New(commands *operator.Commands, reconciler func() *reconcile.Reconciler) *Service {
	return &Service{commands: commands, reconciler: reconciler, bankTurn: make(chan struct{}, 1)}
}

// wholeView gives the view once it holds all that is stored, so that a period that has ended can never gain an entry.
func (s *Service) wholeView(ctx context.Context) (*view.View, error) {
	waitCtx, cancel := context.WithTimeout(ctx, catchUpWait)
	defer cancel()
	if err := s.commands.Projector.CatchUp(waitCtx); err != nil {
		s.commands.Log.Warn("a report could not wait for the books", "error", err)
		return nil, refusal.New(refusal.Unavailable, "this node's books are not known to be complete: see paystate status, and try again")
	}
	return s.commands.View(ctx)
}

// Books gives the books that a choice picks.
func (s *Service) Books(ctx context.Context, c Choice) (Books, error) {
	scope, err := c.Scope(s.commands.Config())
	if err != nil {
		return Books{}, unsuitable("%s", err)
	}
	v, err := s.wholeView(ctx)
	if err != nil {
		return Books{}, err
	}
	// A misspelt source would look like a month with no sales. One that is no longer configured still has its history.
	if _, unknown := s.commands.Source(scope.Source); scope.Source != "" && unknown != nil {
		activity, err := v.Activity(ctx)
		if err != nil || !slices.ContainsFunc(activity, func(a view.Activity) bool { return a.Source == scope.Source }) {
			return Books{}, cmp.Or(err, unknown)
		}
	}
	return scope.Open(ctx, v)
}

// BooksFor gives the books for a report: one of Tables, or "tie-out".
func (s *Service) BooksFor(ctx context.Context, report string, c Choice) (Books, error) {
	if report != "transactions" && report != "tie-out" {
		return s.Books(ctx, c)
	}
	// These two are about one provider's balance.
	config := s.commands.Config()
	if following := config.FollowingTransactions(); c.Source == "" && len(following) == 1 {
		c.Source = following[0]
	} else if c.Source == "" && len(config.Sources) == 1 {
		c.Source = slices.Collect(maps.Keys(config.Sources))[0]
	}
	c.By = cmp.Or(c.By, "provider")
	b, err := s.Books(ctx, c)
	switch {
	case err != nil:
		return b, err
	case b.Environment == Both:
		return b, unsuitable("a provider keeps a balance for live money and another for test money: choose one environment")
	case b.Source == "":
		return b, unsuitable("name a source: each provider has a balance of its own")
	case !b.ProviderTime:
		return b, unsuitable("a provider's transactions are dated by provider time alone")
	}
	return b, nil
}

// TieOut compares the books that BooksFor gave for it.
func (s *Service) TieOut(ctx context.Context, b Books) (TieOut, error) {
	var read listing
	statuses, _ := s.reconciler().Status(ctx) // without them the list is not known to have been read
	// Those are about the environment that the source takes today.
	current := b.Environment == EnvironmentOf(b.config.Sources[b.Source].Settings().Test)
	for _, status := range statuses {
		if status.Source == b.Source && current {
			read = listing{status.TransactionsFrom, status.TransactionsUntil}
		}
	}
	return b.tieOut(ctx, read, time.Now())
}

// Payout finds a payout, and gives the books of its source and environment.
func (s *Service) Payout(ctx context.Context, source, id string) (Books, domain.Object, error) {
	v, err := s.commands.View(ctx)
	if err != nil {
		return Books{}, domain.Object{}, err
	}
	state, err := v.State(ctx, domain.Key{Source: source, Kind: domain.Payout, ID: id})
	if errors.Is(err, view.ErrNotFound) {
		err = refusal.New(refusal.NotFound, "there is no payout %.80q at %.40q", id, source)
	}
	scope := Scope{Range: view.Range{Source: source, ProviderTime: true}, Zone: time.UTC, config: s.commands.Config()}
	scope.Environment = EnvironmentOf(state.Object().Test)
	return Books{scope, v}, state.Object(), err
}
