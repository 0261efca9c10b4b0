package reconcile

import (
	"context"
	"fmt"
	"time"

	"github.com/oklog/ulid/v2"

	"github.com/paystate/paystate/domain"
)

const (
	appendTimeout = 10 * time.Second
	// maxEventBody is the same as a webhook's limit.
	maxEventBody = 1_000_000
)

// lookUp asks about one thing, and says when the question went out.
func (sh *shift) lookUp(ctx context.Context, ref domain.Ref, p priority, asked bool) (time.Time, error) {
	e := &requester{source: sh.source, priority: p}
	body, err := sh.api.Lookup(ctx, e, ref)
	var changed bool
	if err == nil {
		changed, err = sh.consider(ctx, sh.answer(ref, body, e.began), asked)
	}
	if changed && p == routine {
		sh.update(func() { sh.status.PollsChanged++ })
	}
	sh.record(ctx, ref, err)
	return e.began, err
}

func (s *source) answer(ref domain.Ref, body []byte, startedAt time.Time) domain.Event {
	return domain.Event{
		Source: s.Name, ID: ulid.Make().String(), Origin: domain.FromLookup, Settings: s.Settings,
		Body: body, StartedAt: startedAt.UTC(), Answers: ref,
	}
}

// consider stores an answer that is news or was asked for, and reports whether it gives facts.
// One that the fold cannot use is also an error.
func (s *source) consider(ctx context.Context, e domain.Event, asked bool) (changed bool, err error) {
	preview, err := s.preview(ctx, e)
	if err != nil {
		return false, err
	}
	if (asked || preview.isNews()) && len(e.Body) <= maxEventBody {
		if err := s.store(ctx, e, e.Answers.ID, preview); err != nil {
			return false, err
		}
	}
	if preview.Outcome == domain.Unreadable || preview.Outcome == domain.Ignored {
		return false, fmt.Errorf("the provider's answer is %s: %s", preview.Outcome, preview.Reason)
	}
	return len(preview.Facts) > 0, nil
}

func (s *source) preview(ctx context.Context, e domain.Event) (Preview, error) {
	if len(e.Body) > maxEventBody {
		return Preview{Outcome: domain.Unreadable, Reason: fmt.Sprintf("It is longer than %d bytes.", maxEventBody)}, nil
	}
	e.StoredAt = time.Now().UTC()
	preview, err := s.view.Preview(ctx, e)
	if err != nil {
		return Preview{}, fmt.Errorf("compare the answer with the view: %w", err)
	}
	return preview, nil
}

// isNews leaves out a contradiction that is already on record, which every lookup would otherwise store again.
func (p Preview) isNews() bool { return p.Outcome == domain.Applied || len(p.Facts) > 0 }

func (s *source) store(ctx context.Context, e domain.Event, objectID string, preview Preview) error {
	ctx, cancel := context.WithTimeout(ctx, appendTimeout)
	defer cancel()
	if err := s.log.Append(ctx, e); err != nil {
		return fmt.Errorf("store the answer: %w", err)
	}
	if len(preview.Facts) > 0 {
		s.logger.Info("reconciliation found a change", "id", objectID, "origin", e.Origin, "event", e.ID, "facts", preview.Facts)
	}
	return nil
}
