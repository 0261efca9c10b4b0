package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// The reasons for which a backfill does not begin.
var (
	// ErrCannotList is a source that is unknown or has no API key, or whose provider has no list.
	ErrCannotList = errors.New("cannot backfill")
	// ErrBusy is a source that this node is already backfilling.
	ErrBusy = errors.New("a backfill of this source is already running on this node")
)

// Backfill is a request to walk a provider's history.
type Backfill struct {
	Source string
	Since  time.Time
	// DryRun stores nothing.
	DryRun bool
	// Imported keeps the payments that it finds from giving order.fulfill or charge.fulfill.
	Imported bool
}

// Report counts a backfill's items. Each is listed, and one of the other four.
type Report struct {
	Listed     int `json:"listed"`
	Known      int `json:"known" doc:"Already in the log, or saying nothing new."`
	Missing    int `json:"missing" doc:"Stored by this run, unless it is a dry run."`
	Ignored    int `json:"ignored" doc:"Of no interest, or from the other environment."`
	Unreadable int `json:"unreadable"`
}

// Finding is an item that was missing or unreadable, with its effect on the state as it then stood.
type Finding struct {
	Type     string            `json:"type"`
	Kind     domain.Kind       `json:"kind"`
	ObjectID string            `json:"object_id"`
	EventID  string            `json:"event_id,omitempty" doc:"The provider's, or that of the stored lookup."`
	Outcome  input.Outcome     `json:"outcome"`
	Reason   string            `json:"reason"`
	Facts    []domain.FactType `json:"facts,omitempty"`
}

// checkBackfill says why the source cannot be backfilled now, if it cannot.
func (r *Reconciler) checkBackfill(source string) error {
	s := r.sources[source]
	if s == nil {
		return fmt.Errorf("%w: there is no source %.40q with an api.key", ErrCannotList, source)
	}
	if s.api.List == nil {
		return fmt.Errorf("%w: %s has no list of its charges; register an expectation for each, or refresh it",
			ErrCannotList, s.Settings.Provider)
	}
	if s.backfilling.Load() {
		return ErrBusy
	}
	return nil
}

// Backfill stores what the provider's list has and the log lacks. It needs no lease, and shares the source's budget
// with polling. After each item it calls progress, with a finding if there is one. What it stored stays if it fails,
// and it is safe to run again.
func (r *Reconciler) Backfill(ctx context.Context, request Backfill, progress func(Report, *Finding)) (Report, error) {
	if err := r.checkBackfill(request.Source); err != nil {
		return Report{}, err
	}
	s := r.sources[request.Source]
	if !s.backfilling.CompareAndSwap(false, true) {
		return Report{}, ErrBusy
	}
	defer s.backfilling.Store(false)

	l := &listing{source: s, request: request, retries: listRetries, progress: progress}
	err := l.backfill(ctx)
	s.logger.Info("backfill ended", "since", request.Since, "dry_run", request.DryRun, "no_fulfill", request.Imported,
		"listed", l.report.Listed, "missing", l.report.Missing, "unreadable", l.report.Unreadable, "complete", err == nil)
	return l.report, withAdvice(err)
}

// backfill lists objects before transactions, which then need few lookups.
func (l *listing) backfill(ctx context.Context) error {
	if err := l.api.List(ctx, l.requester(), l.request.Since, l.found(ctx)); err != nil {
		return err
	}
	if l.Transactions && l.api.Transactions != nil {
		if err := l.api.Transactions(ctx, l.requester(), l.request.Since, time.Now(), l.found(ctx)); err != nil {
			return err
		}
	}
	for _, ref := range l.knownAsks {
		if err := l.contents(ctx, ref); err != nil && !isFinal(err) {
			return err
		}
	}
	return nil
}
