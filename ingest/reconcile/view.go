package reconcile

import (
	"context"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
)

// Queue names one of a source's lists of questions.
type Queue int

// The queues.
const (
	OpenCharges Queue = iota
	Conflicts
	OpenAsks
)

// View is this node's copy of the state. It may lag behind the log.
type View interface {
	// Questions lists a queue by Since and then Ref, from after the one given, which may be a bare time.
	// An ask is open until the view holds a lookup of the same Ref that began after it.
	Questions(ctx context.Context, source string, queue Queue, after Question, limit int) ([]Question, error)
	// CountQuestions counts those that were last raised before a time.
	CountQuestions(ctx context.Context, source string, queue Queue, before time.Time) (int, error)
	// Payouts lists the newest payouts with a status, or with any if that is empty.
	Payouts(ctx context.Context, source string, status domain.Status) ([]domain.Object, error)
	// Charge finds a charge by its id or an alias. One that is unknown has no status.
	Charge(ctx context.Context, source, id string) (domain.Object, error)
	// LastEventAt is when the source's last event before a time was stored, or zero.
	LastEventAt(ctx context.Context, source string, before time.Time) (time.Time, error)
	Restore(ctx context.Context) (fold.Restore, error)
	Preview(ctx context.Context, e input.Event) (Preview, error)
	// Changed gives a channel that is closed when the view next changes.
	Changed() <-chan struct{}
}

// walk visits each page of a queue that follows a question.
func (s *source) walk(ctx context.Context, queue Queue, after Question, visit func([]Question)) error {
	for ctx.Err() == nil {
		page, err := s.view.Questions(ctx, s.Name, queue, after, pageSize)
		if err != nil || len(page) == 0 {
			return err
		}
		visit(page)
		if len(page) < pageSize {
			break
		}
		after = page[len(page)-1]
	}
	return ctx.Err()
}

// givenUp counts the questions of a queue that are no longer asked. The more there are, the more rarely it counts again.
type givenUp struct {
	queue  Queue
	count  int
	nextAt time.Time
}

func (g *givenUp) recount(ctx context.Context, s *source, now time.Time) error {
	if now.Before(g.nextAt) {
		return nil
	}
	count, err := s.view.CountQuestions(ctx, s.Name, g.queue, now.Add(-s.GiveUp))
	if err != nil {
		return err
	}
	g.count, g.nextAt = count, now.Add(min(time.Duration(count)*10*time.Millisecond, time.Hour))
	return nil
}
