package node

import (
	"context"
	"slices"
	"time"

	"github.com/paystate/paystate/projection"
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

// Replay rebuilds the view, and with repair also mends the journal.
func (n *Node) Replay(ctx context.Context, repair bool, how projection.Repairs, o projection.Observer) (projection.Summary, error) {
	if (how.UseSettings || how.NoFulfill) && !repair {
		return projection.Summary{}, Refuse(Invalid, "the current settings and no-fulfill apply only to a repair")
	}
	n.Log.Info("replay", "by", how.By, "repair", repair, "current_settings", how.UseSettings, "no_fulfill", how.NoFulfill)
	if !repair {
		return n.sparingDisk(ctx, func(ctx context.Context) (projection.Summary, error) { return n.Projector.Replay(ctx, o) })
	}
	how.Settings = n.settings()
	if err := n.mappings.storeAll(ctx); err != nil {
		return projection.Summary{}, Refuse(Unavailable, "%s", err)
	}
	return n.sparingDisk(ctx, func(ctx context.Context) (projection.Summary, error) { return n.Projector.Repair(ctx, how, o) })
}
