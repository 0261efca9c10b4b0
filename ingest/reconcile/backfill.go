package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest"
)

// backfillRetries, with doubling waits, ride out about a minute of failures.
const backfillRetries = 8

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
	// Imported keeps the payments that it finds from giving charge.fulfill.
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
	Outcome  domain.Outcome    `json:"outcome"`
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
		return fmt.Errorf("%w: %s has no list of its charges; register an expectation for each, or refresh it", ErrCannotList, s.Settings.Provider)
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

	var report Report
	client := &requester{source: s, priority: routine, retries: backfillRetries}
	err := s.api.List(ctx, client, request.Since, func(item ingest.Listed) error {
		finding, err := s.backfillItem(ctx, request, item, &report)
		if err != nil {
			return err
		}
		report.Listed++
		progress(report, finding)
		return ctx.Err()
	})
	s.logger.Info("backfill ended", "since", request.Since, "dry_run", request.DryRun, "no_fulfill", request.Imported,
		"listed", report.Listed, "missing", report.Missing, "unreadable", report.Unreadable, "complete", err == nil)
	return report, advised(err)
}

func (s *source) backfillItem(ctx context.Context, request Backfill, item ingest.Listed, report *Report) (*Finding, error) {
	e, reading := s.listedEvent(item)
	e.Imported = request.Imported
	preview, err := s.preview(ctx, e)
	if err != nil {
		return nil, err
	}
	// A provider's event is kept whatever it says now, like a webhook: an older one may matter to a later one.
	isEvent := item.Origin == domain.FromBackfill
	count, keep := &report.Missing, true
	switch {
	case preview.Outcome == domain.Ignored:
		report.Ignored++
		return nil, nil
	case preview.Outcome == domain.Unreadable:
		count, keep = &report.Unreadable, isEvent && len(e.Body) <= maxEventBody
	case preview.Outcome == domain.Duplicate, !isEvent && !preview.isNews():
		report.Known++
		return nil, nil
	}
	if keep && !request.DryRun {
		if err := s.store(ctx, e, reading.ObjectID, preview); err != nil {
			return nil, err
		}
	} else if !isEvent {
		e.ID = ""
	}
	*count++
	return &Finding{reading.Type, reading.Kind, reading.ObjectID, e.ID, preview.Outcome, preview.Reason, preview.Facts}, nil
}

// listedEvent reads the item only to name it. If that fails, the preview says why.
func (s *source) listedEvent(item ingest.Listed) (domain.Event, domain.Reading) {
	e := s.answer(domain.Ref{}, item.Body, item.StartedAt)
	if item.Origin == domain.FromBackfill {
		id := ingest.Payload{ID: s.api.EventID(item.Body), Body: item.Body}.StoredID()
		e = domain.Event{Source: s.Name, ID: id, Origin: item.Origin, Settings: s.Settings, Body: item.Body}
	}
	reading, _ := s.read(e)
	if item.Origin == domain.FromLookup {
		e.Answers = domain.Ref{Type: string(reading.Kind), ID: reading.ObjectID}
	}
	return e, reading
}
