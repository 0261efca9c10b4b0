package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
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

// Books is a View that can skip old questions, and can tell what the books hold, which following transactions needs.
type Books interface {
	View
	// Questions lists a queue by Since and then Ref, from after the one given, which may be a bare time.
	Questions(ctx context.Context, source string, queue Queue, after Question, limit int) ([]Question, error)
	// CountQuestions counts those that were last raised before a time.
	CountQuestions(ctx context.Context, source string, queue Queue, before time.Time) (int, error)
	// OpenPayouts lists the newest payouts that have not ended.
	OpenPayouts(ctx context.Context, source string) ([]Question, error)
	// Charge finds a charge by its id or an alias. One that is unknown has no status.
	Charge(ctx context.Context, source, id string) (domain.Object, error)
	// FirstEventAt is when the source's first event was stored, or zero.
	FirstEventAt(ctx context.Context, source string) (time.Time, error)
}

func booksOf(v View) Books {
	if books, ok := v.(Books); ok {
		return books
	}
	return plainView{v}
}

// plainView makes do with a View, by reading its whole lists.
type plainView struct{ View }

func (v plainView) all(ctx context.Context, source string, queue Queue) (all []Question, err error) {
	for after := (input.Ref{}); ; after = all[len(all)-1].Ref {
		var page []Question
		switch queue {
		case OpenCharges:
			page, err = v.Doubts(ctx, source, fold.StillOpen, after, pageSize)
		case Conflicts:
			page, err = v.Doubts(ctx, source, fold.Contested, after, pageSize)
		case OpenAsks:
			page, err = v.Asks(ctx, source, after, pageSize)
		}
		all = append(all, page...)
		if err != nil || len(page) < pageSize {
			return all, err
		}
	}
}

func byAge(a, b Question) int {
	return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(a.Ref.Type, b.Ref.Type), cmp.Compare(a.Ref.ID, b.Ref.ID))
}

func (v plainView) Questions(ctx context.Context, source string, queue Queue, after Question, limit int) ([]Question, error) {
	all, err := v.all(ctx, source, queue)
	all = slices.DeleteFunc(all, func(q Question) bool { return byAge(q, after) <= 0 })
	slices.SortFunc(all, byAge)
	return all[:min(len(all), limit)], err
}

func (v plainView) CountQuestions(ctx context.Context, source string, queue Queue, before time.Time) (int, error) {
	all, err := v.all(ctx, source, queue)
	return len(slices.DeleteFunc(all, func(q Question) bool { return !q.Since.Before(before) })), err
}

func (plainView) OpenPayouts(context.Context, string) ([]Question, error) { return nil, nil }

func (plainView) Charge(context.Context, string, string) (domain.Object, error) {
	return domain.Object{}, errors.ErrUnsupported
}

func (plainView) FirstEventAt(context.Context, string) (time.Time, error) {
	return time.Time{}, errors.ErrUnsupported
}

// walk visits each page of a queue that follows a question.
func (s *source) walk(ctx context.Context, queue Queue, after Question, visit func([]Question)) error {
	for ctx.Err() == nil {
		page, err := s.books.Questions(ctx, s.Name, queue, after, pageSize)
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
	count, err := s.books.CountQuestions(ctx, s.Name, g.queue, now.Add(-s.GiveUp))
	if err != nil {
		return err
	}
	g.count, g.nextAt = count, now.Add(min(time.Duration(count)*10*time.Millisecond, time.Hour))
	return nil
}
