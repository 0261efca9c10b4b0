package node

import (
	"context"
	"slices"
	"time"

	"github.com/paystate/paystate/projection/view"
)

// booksWait is how long an export waits for the view to hold every stored event.
const booksWait = 30 * time.Second

// Books gives the view once it holds all that is stored, so that a range that has ended can never gain an entry.
func (n *Node) Books(ctx context.Context, r view.Range) (*view.View, error) {
	if !r.From.IsZero() && !r.To.IsZero() && !r.From.Before(r.To) {
		return nil, Refuse(Invalid, "the range is empty: from must be before to")
	}
	waitCtx, cancel := context.WithTimeout(ctx, booksWait)
	defer cancel()
	if err := n.Projector.CatchUp(waitCtx); err != nil {
		return nil, Refuse(Unavailable, "this node's books are not known to be complete: %s", err)
	}
	activity, err := n.view.Activity(ctx)
	if err != nil {
		return nil, err
	}
	// A misspelt source would look like a month with no sales. One that is no longer configured still has its history.
	hasHistory := slices.ContainsFunc(activity, func(a view.Activity) bool { return a.Source == r.Source })
	if _, err := n.source(r.Source); r.Source != "" && err != nil && !hasHistory {
		return nil, err
	}
	return n.view, nil
}

// readableWait is how long a read waits for a view that is being checked or built.
const readableWait = 2 * time.Second

// View waits briefly for the view to be whole and known to belong to the journal. Nothing reads it otherwise.
func (n *Node) View(ctx context.Context) (*view.View, error) {
	for deadline := time.Now().Add(readableWait); ; {
		status := n.Projector.Status()
		switch {
		case status.Readable:
			return n.view, nil
		case status.Halted != nil:
			return nil, Refuse(Unavailable, "this node's view cannot be built: %s", status.Halted)
		case time.Now().After(deadline) || ctx.Err() != nil:
			return nil, Refuse(Unavailable, "this node's view is being checked or built, and has reached event %d", n.view.Head().Event.Seq)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// Body gives the raw bytes of the event at a place in the log.
func (n *Node) Body(ctx context.Context, seq uint64) ([]byte, error) {
	v, err := n.View(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := v.Event(ctx, seq); err != nil {
		return nil, err
	}
	e, _, err := n.Store.Event(ctx, seq)
	if err != nil {
		return nil, Refuse(Unavailable, "%s", err)
	}
	return n.Erasure.BodyOf(ctx, e)
}
