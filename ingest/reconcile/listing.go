package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/limits"
)

// listRetries, with doubling waits, ride out about a minute of failures.
const listRetries = 8

// listing stores what a provider's lists hold and the log lacks.
type listing struct {
	*source
	request Backfill
	// retries is how often each request is made again after a failure that may pass.
	retries  int
	report   Report
	progress func(Report, *Finding)
	// unreadable is why the last unreadable item was.
	unreadable error
	// knownAsks are those of items that were not stored, and so asked for nothing by themselves.
	knownAsks []input.Ref
}

func (l *listing) requester() *requester {
	return &requester{source: l.source, priority: routine, retries: l.retries}
}

// contents stores what an object holds beyond its own lookup.
func (l *listing) contents(ctx context.Context, ref input.Ref) error {
	if l.API.Contents == nil {
		return nil
	}
	return l.API.Contents(ctx, l.requester(), ref, l.found(ctx))
}

func (l *listing) transactions(ctx context.Context, from, to time.Time) error {
	return l.oldestFirst(ctx, func(found provider.Found) error { return l.API.Transactions(ctx, l.requester(), from, to, found) })
}

// found stores each item as it comes.
func (l *listing) found(ctx context.Context) provider.Found {
	return func(item ingest.Listed) error {
		return l.take(ctx, item, func(e input.Event, r input.Reading, p Preview) error { return l.keep(ctx, e, r, p) })
	}
}

// oldestFirst walks a whole list before it stores what is missing, so that the books see it in the order in which the
// webhooks would have come. A walk that fails stores nothing, unless only a permission is lacking.
func (l *listing) oldestFirst(ctx context.Context, walk func(provider.Found) error) error {
	missing := &spool{dir: l.tempDir}
	defer missing.close()
	walkErr := walk(func(item ingest.Listed) error {
		return l.take(ctx, item, func(_ input.Event, r input.Reading, _ Preview) error { return missing.add(item, happenedAt(item, r)) })
	})
	if walkErr != nil && !isForbidden(walkErr) {
		return walkErr
	}
	return cmp.Or(missing.each(l.found(ctx)), walkErr)
}

// happenedAt places an item among the others. A payment that is listed as it now stands goes where it was paid, after
// the subscriptions and invoices that say what it is for.
func happenedAt(item ingest.Listed, r input.Reading) time.Time {
	if item.Origin == input.FromBackfill {
		return r.At
	}
	if r.Kind == domain.Subscription || r.Kind == domain.Invoice || r.Kind == domain.ProviderOrder {
		return time.Time{}
	}
	for _, s := range r.Snapshots {
		switch {
		case s.Movement != nil && !s.Movement.At.IsZero():
			return s.Movement.At
		case r.Kind == domain.Charge && !s.PaidAt.IsZero():
			return s.PaidAt
		}
	}
	return item.StartedAt
}

// take counts an item that is known or ignored, and passes any other on.
func (l *listing) take(ctx context.Context, item ingest.Listed, missing func(input.Event, input.Reading, Preview) error) error {
	e, reading := l.eventOf(item)
	e.Imported = l.request.Imported
	preview, err := l.preview(ctx, e)
	switch {
	case err != nil:
		return err
	case preview.Outcome == input.Ignored:
		return l.count(ctx, &l.report.Ignored, nil)
	case preview.Outcome == input.Duplicate:
	// A provider's event is kept whatever it says now, like a webhook: an older one may matter to a later one.
	case preview.Outcome == input.Unreadable, preview.isNews(), e.Origin == input.FromBackfill && !l.API.OtherEventIDs:
		return missing(e, reading, preview)
	}
	if ask := reading.Ask; ask != (input.Ref{}) && ask.Type != string(domain.Charge) && !slices.Contains(l.knownAsks, ask) {
		l.knownAsks = append(l.knownAsks, ask)
	}
	return l.count(ctx, &l.report.Known, nil)
}

// keep stores an item that is missing, or an event that is unreadable.
func (l *listing) keep(ctx context.Context, e input.Event, reading input.Reading, preview Preview) error {
	isEvent := e.Origin == input.FromBackfill
	counter, stores := &l.report.Missing, !l.request.DryRun
	if preview.Outcome == input.Unreadable {
		counter, stores = &l.report.Unreadable, stores && isEvent && len(e.Body) <= limits.Body
		l.unreadable = fmt.Errorf("%s: %w", l.named(e.Answers), preview.err())
	}
	if stores {
		// The charges come first, since a transaction that is stored is no longer news, and would not bring them again.
		if err := l.lookUpCharges(ctx, reading); err != nil {
			return err
		}
		if err := l.store(ctx, e, reading.ObjectID, preview); err != nil {
			return err
		}
	} else if !isEvent {
		e.ID = ""
	}
	return l.count(ctx, counter, &Finding{reading.Type, reading.Kind, reading.ObjectID, e.ID, preview.Outcome, preview.Reason, preview.Facts})
}

func (l *listing) count(ctx context.Context, counter *int, finding *Finding) error {
	*counter++
	l.report.Listed++
	if l.progress != nil {
		l.progress(l.report, finding)
	}
	return ctx.Err()
}

// eventOf reads the item only to name it. If that fails, the preview says why.
func (s *source) eventOf(item ingest.Listed) (input.Event, input.Reading) {
	e := s.answer(input.Ref{}, item.Body, item.StartedAt)
	if item.Origin == input.FromBackfill {
		id := ingest.Payload{ID: s.API.EventID(item.Body), Body: item.Body}.StoredID()
		e = input.Event{Source: s.Name, ID: id, Origin: item.Origin, Settings: s.Settings, Body: item.Body}
	}
	reading, _ := s.Read(e)
	if item.Origin == input.FromBackfill {
		return e, reading
	}
	if own := (input.Ref{Type: string(reading.Kind), ID: reading.ObjectID}); own != reading.Ask {
		e.Answers = own
	}
	if len(movements(reading)) > 0 {
		e = planned(e)
	}
	return e, reading
}

// movements are those of a transaction, or of the transactions that a payout carried.
func movements(reading input.Reading) (all []*input.Movement) {
	if reading.Kind == domain.Charge {
		return nil
	}
	for _, r := range append([]input.Reading{reading}, reading.Also...) {
		for _, s := range r.Snapshots {
			if s.Movement != nil {
				all = append(all, s.Movement)
			}
		}
	}
	return all
}

// lookUpCharges fetches the unknown charges of an item's transactions. The fold would ask for them too, but its
// questions are not answered in order, and carry no mark of an import. An import fetches the unpaid ones too.
func (l *listing) lookUpCharges(ctx context.Context, reading input.Reading) error {
	for _, m := range movements(reading) {
		if l.API == nil || m.ChargeID == "" || m.Cause != domain.ByPayment && m.Cause != domain.ByRefund && m.Cause != domain.ByDispute {
			continue
		}
		charge, err := l.view.Charge(ctx, l.Name, m.ChargeID)
		if err != nil {
			return fmt.Errorf("find a transaction's charge in the view: %w", err)
		}
		paid := charge.HoldsPayment() || charge.Status == domain.Refunded
		if paid || charge.Status != "" && !l.request.Imported {
			continue
		}
		if err := l.lookUpCharge(ctx, m.ChargeID); err != nil {
			return err
		}
	}
	return nil
}

// lookUpCharge fails only if asking again could help. Otherwise the tie-out shows the transaction as unexplained.
func (l *listing) lookUpCharge(ctx context.Context, id string) error {
	client, ref := l.requester(), input.Ref{Type: string(domain.Charge), ID: id}
	e, err := client.lookUp(ctx, ref)
	if err != nil && (ctx.Err() != nil || maySucceedLater(client.lastErr)) {
		return fmt.Errorf("%s: %w", l.named(ref), err)
	}
	if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	var preview Preview
	if err == nil {
		e.Imported = l.request.Imported
		if preview, err = l.preview(ctx, e); err != nil {
			return err
		}
		if preview.isNews() {
			return l.store(ctx, e, ref.ID, preview)
		}
	}
	if err := cmp.Or(err, preview.err()); err != nil {
		l.logger.Warn("a transaction's charge cannot be booked", "id", l.logID(ref.ID), "error", l.reason(ref, err))
	}
	return nil
}

// maySucceedLater reports whether a request could succeed later, by itself or with another key.
func maySucceedLater(err error) bool {
	return err != nil && (hasStatus(err, http.StatusUnauthorized) || isForbidden(err) || isTransient(err))
}
