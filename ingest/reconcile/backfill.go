package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/provider"
)

var (
	// ErrCannotList is a source that is unknown or has no API key, or whose provider has no list or no reports.
	ErrCannotList = errors.New("cannot backfill")
	// ErrBadReport is a report file that the provider's adapter cannot read.
	ErrBadReport = errors.New("the report cannot be read")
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

// listable finds a source that can be backfilled.
func (r *Reconciler) listable(name string) (*source, error) {
	s := r.sources[name]
	switch {
	case s == nil:
		return nil, fmt.Errorf("%w: there is no source %.40q with an api.key", ErrCannotList, name)
	case s.API.List == nil:
		return nil, fmt.Errorf("%w: %s has no list of its charges; register a price for each, or refresh it",
			ErrCannotList, s.Settings.Provider)
	}
	return s, nil
}

// takeTurn waits until no other backfill of the source runs on this node.
func (s *source) takeTurn(ctx context.Context) (release func(), err error) {
	select {
	case s.backfillTurn <- struct{}{}:
		return func() { <-s.backfillTurn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Backfill stores what the provider's list has and the log lacks, oldest first. It needs no lease, and shares the
// source's budget with polling. After each item it calls progress, with a finding if there is one. It is safe to run again.
func (r *Reconciler) Backfill(ctx context.Context, request Backfill, progress func(Report, *Finding)) (Report, error) {
	s, err := r.listable(request.Source)
	if err != nil {
		return Report{}, err
	}
	release, err := s.takeTurn(ctx)
	if err != nil {
		return Report{}, err
	}
	defer release()
	l := &listing{source: s, request: request, retries: listRetries, progress: progress}
	err = l.backfill(ctx, s.Transactions)
	s.logger.Info("backfill ended", "since", request.Since, "dry_run", request.DryRun, "no_fulfill", request.Imported,
		"listed", l.report.Listed, "missing", l.report.Missing, "unreadable", l.report.Unreadable, "complete", err == nil)
	return l.report, withAdvice(err)
}

// backfill lists objects before transactions, which then need few lookups. Transactions that the key may not read are
// left out, since they are on by default and status has a warning for them.
func (l *listing) backfill(ctx context.Context, withTransactions bool) error {
	since := l.request.Since
	if err := l.oldestFirst(ctx, func(found provider.Found) error { return l.API.List(ctx, l.requester(), since, found) }); err != nil {
		return err
	}
	if !withTransactions {
		return nil
	}
	if l.API.Transactions != nil {
		err := l.transactions(ctx, since, time.Now())
		if err == nil && !l.request.DryRun {
			err = l.noteTransactionsFrom(ctx, since)
		}
		if err != nil && !isForbidden(err) {
			return err
		}
	}
	for _, ref := range l.knownAsks {
		if err := l.contents(ctx, ref); err != nil && !isFinal(err) && !isForbidden(err) {
			return err
		}
	}
	return nil
}

// Import stores what a provider's report file has and the log lacks. Nothing is stored unless the whole file can be read.
// Of the request, Since is not used.
func (r *Reconciler) Import(ctx context.Context, request Backfill, file []byte, progress func(Report, *Finding)) (Report, error) {
	s := r.reporting[request.Source]
	if s == nil {
		return Report{}, fmt.Errorf("%w: there is no source %.40q whose provider has report files", ErrCannotList, request.Source)
	}
	var items []ingest.Listed
	if err := s.Report(file, func(item ingest.Listed) error { items = append(items, item); return ctx.Err() }); err != nil {
		return Report{}, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrBadReport, err))
	}
	l := &listing{source: s, request: request, retries: listRetries, progress: progress}
	for _, item := range items {
		if err := l.found(ctx)(item); err != nil {
			return l.report, err
		}
	}
	return l.report, nil
}
