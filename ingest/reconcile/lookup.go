package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/record"
)

const appendTimeout = 10 * time.Second

// errIgnored is an answer that is sound, but not about money that the source books.
var errIgnored = errors.New("the provider's answer is ignored")

// lookUp asks about one thing, and gives the answer as an event. The event has its start even if there is an error.
func (r *requester) lookUp(ctx context.Context, ref input.Ref) (input.Event, error) {
	body, err := r.API.Lookup(ctx, r, ref)
	return r.answer(ref, body, r.began), err
}

func (s *source) answer(ref input.Ref, body []byte, startedAt time.Time) input.Event {
	e := input.Event{
		Source: s.Name, ID: ulid.Make().String(), Origin: input.FromLookup, Settings: s.Settings,
		Body: body, StartedAt: cmp.Or(startedAt, time.Now()).UTC(), Answers: ref,
	}
	// An answer that is dated in the provider's future would win over every event until then.
	if ahead := s.clockAhead(); ahead > 0 {
		e.ProviderAt = e.StartedAt.Add(-ahead)
	}
	return e
}

// clockAhead is how far this node's clock is ahead of the provider's, as far as is known.
func (s *source) clockAhead() time.Duration {
	if s.client == nil {
		return 0
	}
	return s.client.Ahead()
}

// planned marks an answer whose news no webhook was to bring, so that it does not count as a fix.
func planned(e input.Event) input.Event {
	e.ID = record.PlannedPrefix + e.ID
	return e
}

// storeIfNews stores an answer that is news or was asked for, and reports whether it gives facts.
// One that the fold cannot use is also an error.
func (s *source) storeIfNews(ctx context.Context, e input.Event, asked bool) (changed bool, err error) {
	preview, err := s.preview(ctx, e)
	if err != nil {
		return false, err
	}
	if (asked || preview.isNews()) && len(e.Body) <= limits.Body {
		if err := s.store(ctx, e, e.Answers.ID, preview); err != nil {
			return false, err
		}
	}
	return len(preview.Facts) > 0, preview.err()
}

func (s *source) preview(ctx context.Context, e input.Event) (Preview, error) {
	if len(e.Body) > limits.Body {
		return Preview{Outcome: input.Unreadable, Reason: fmt.Sprintf("It is longer than %d bytes.", limits.Body)}, nil
	}
	e.StoredAt = time.Now().UTC()
	preview, err := s.view.Preview(ctx, e)
	if err != nil {
		return Preview{}, fmt.Errorf("compare the answer with the view: %w", err)
	}
	return preview, nil
}

// isNews leaves out a contradiction that is already on record, which every lookup would otherwise store again.
func (p Preview) isNews() bool { return p.Outcome == input.Applied || len(p.Facts) > 0 }

func (p Preview) err() error {
	switch p.Outcome {
	case input.Unreadable:
		return fmt.Errorf("the provider's answer is unreadable: %s", p.Reason)
	case input.Ignored:
		return fmt.Errorf("%w: %s", errIgnored, p.Reason)
	default:
		return nil
	}
}

func (s *source) store(ctx context.Context, e input.Event, objectID string, preview Preview) error {
	ctx, cancel := context.WithTimeout(ctx, appendTimeout)
	defer cancel()
	if err := s.log.Append(ctx, e); err != nil {
		return fmt.Errorf("store the answer: %w", err)
	}
	if len(preview.Facts) > 0 && !record.Planned(e.ID) {
		s.logger.Info("reconciliation found a change", "id", s.logID(objectID), "origin", e.Origin, "event", e.ID, "facts", preview.Facts)
	}
	return nil
}

func hasStatus(err error, status int) bool {
	refusal, ok := errors.AsType[*ingest.StatusError](err)
	return ok && refusal.Status == status
}

func isNotFound(err error) bool { return hasStatus(err, http.StatusNotFound) }

// isFinal reports whether a lookup ended with nothing to book, though nothing is wrong with the source.
func isFinal(err error) bool {
	return isNotFound(err) || errors.Is(err, errIgnored) || errors.Is(err, errors.ErrUnsupported)
}
