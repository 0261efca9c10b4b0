package reconcile

import (
	"cmp"
	"context"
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
	if l.api.Contents == nil {
		return nil
	}
	return l.api.Contents(ctx, l.requester(), ref, l.found(ctx))
}

func (l *listing) found(ctx context.Context) provider.Found {
	return func(item ingest.Listed) error {
		finding, err := l.take(ctx, item)
		if err != nil {
			return err
		}
		l.report.Listed++
		if l.progress != nil {
			l.progress(l.report, finding)
		}
		return ctx.Err()
	}
}

func (l *listing) take(ctx context.Context, item ingest.Listed) (*Finding, error) {
	e, reading := l.eventOf(item)
	e.Imported = l.request.Imported
	preview, err := l.preview(ctx, e)
	if err != nil {
		return nil, err
	}
	// A provider's event is kept whatever it says now, like a webhook: an older one may matter to a later one.
	isEvent := item.Origin == input.FromBackfill
	count, keep := &l.report.Missing, !l.request.DryRun
	switch {
	case preview.Outcome == input.Ignored:
		l.report.Ignored++
		return nil, nil
	case preview.Outcome == input.Unreadable:
		count, keep = &l.report.Unreadable, keep && isEvent && len(e.Body) <= limits.Body
		l.unreadable = fmt.Errorf("%s: %w", named(e.Answers), preview.err())
	case preview.Outcome == input.Duplicate, !isEvent && !preview.isNews():
		l.report.Known++
		if ask := reading.Ask; ask != (input.Ref{}) && ask.Type != string(domain.Charge) && !slices.Contains(l.knownAsks, ask) {
			l.knownAsks = append(l.knownAsks, ask)
		}
		return nil, nil
	}
	if keep {
		// The charges come first, since a transaction that is stored is no longer news, and would not bring them again.
		if err := l.lookUpCharges(ctx, reading); err != nil {
			return nil, err
		}
		if err := l.store(ctx, e, reading.ObjectID, preview); err != nil {
			return nil, err
		}
	} else if !isEvent {
		e.ID = ""
	}
	*count++
	return &Finding{reading.Type, reading.Kind, reading.ObjectID, e.ID, preview.Outcome, preview.Reason, preview.Facts}, nil
}

// eventOf reads the item only to name it. If that fails, the preview says why.
func (s *source) eventOf(item ingest.Listed) (input.Event, input.Reading) {
	e := s.answer(input.Ref{}, item.Body, item.StartedAt)
	if item.Origin == input.FromBackfill {
		id := ingest.Payload{ID: s.api.EventID(item.Body), Body: item.Body}.StoredID()
		e = input.Event{Source: s.Name, ID: id, Origin: item.Origin, Settings: s.Settings, Body: item.Body}
	}
	reading, _ := s.read(e)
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

// lookUpCharges fetches the unknown charges of an item's transactions. The fold would ask for them too, but it cannot
// tell whether they are history, since a refund does not say when its payment was made. An import fetches the unpaid ones too.
func (l *listing) lookUpCharges(ctx context.Context, reading input.Reading) error {
	for _, m := range movements(reading) {
		if m.ChargeID == "" || m.Cause != domain.ByPayment && m.Cause != domain.ByRefund && m.Cause != domain.ByDispute {
			continue
		}
		charge, err := l.books.Charge(ctx, l.Name, m.ChargeID)
		if err != nil {
			return fmt.Errorf("find a transaction's charge in the view: %w", err)
		}
		paid := charge.HoldsPayment() || charge.Status == domain.Refunded
		if paid || charge.Status != "" && !l.request.Imported {
			continue
		}
		if err := l.lookUpCharge(ctx, m); err != nil {
			return err
		}
	}
	return nil
}

// lookUpCharge fails only if asking again could help. Otherwise the tie-out shows the transaction as unexplained.
func (l *listing) lookUpCharge(ctx context.Context, m *input.Movement) error {
	client, ref := l.requester(), input.Ref{Type: string(domain.Charge), ID: m.ChargeID}
	e, err := client.lookUp(ctx, ref)
	if err != nil && (ctx.Err() != nil || mayBeMended(client.lastErr)) {
		return fmt.Errorf("%s: %w", named(ref), err)
	}
	var preview Preview
	if err == nil {
		e.Imported, err = l.isHistory(ctx, e, m)
		if err == nil {
			preview, err = l.preview(ctx, e)
		}
		if err != nil {
			return err
		}
		if preview.isNews() {
			return l.store(ctx, e, ref.ID, preview)
		}
	}
	if err := cmp.Or(err, preview.err()); err != nil {
		l.logger.Warn("a transaction's charge cannot be booked", "id", ref.ID, "error", withAdvice(err))
	}
	return nil
}

// mayBeMended reports whether a request could succeed later, by itself or with another key.
func mayBeMended(err error) bool {
	refused := hasStatus(err, http.StatusUnauthorized) || hasStatus(err, http.StatusForbidden)
	return err != nil && (refused || isTransient(err))
}

// isHistory reports whether a payment that a transaction led to was made before the source stored anything, and so was
// shipped by other means.
func (l *listing) isHistory(ctx context.Context, answer input.Event, m *input.Movement) (bool, error) {
	if l.request.Imported {
		return true, nil
	}
	first, err := l.books.FirstEventAt(ctx, l.Name)
	if err != nil {
		return false, fmt.Errorf("find the source's first event in the view: %w", err)
	}
	paidAt := m.At
	if m.Cause != domain.ByPayment || paidAt.IsZero() {
		reading, _ := l.read(answer) // if it cannot be read, it books nothing
		for _, s := range reading.Snapshots {
			if !s.PaidAt.IsZero() && (paidAt.IsZero() || s.PaidAt.Before(paidAt)) {
				paidAt = s.PaidAt
			}
		}
	}
	// Most providers' times have whole seconds.
	return first.IsZero() || paidAt.Before(first.Truncate(time.Second)), nil
}
