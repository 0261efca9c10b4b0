package node

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/oklog/ulid/v2"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/view"
)

const (
	storeWait = 5 * time.Second
	// outcomeWait is how long a write waits, once it is on disk, to say what became of it.
	outcomeWait = 2 * time.Second
)

// Receipt says that a write is on disk.
type Receipt struct {
	EventID string         `json:"event_id"`
	Outcome *input.Outcome `json:"outcome" doc:"Null if the event was not folded within 2 s. It still will be."`
	Reason  string         `json:"reason,omitempty"`
}

// Expect records what the merchant says that a charge is for.
func (n *Node) Expect(ctx context.Context, by, source, id string, e input.Expectation) (Receipt, error) {
	s, err := n.source(source)
	if err != nil {
		return Receipt{}, err
	}
	e.Currency = strings.ToUpper(e.Currency)
	return n.command(ctx, source, s.Settings(), input.Command{Kind: domain.Charge, ObjectID: id, By: by, Expect: &e})
}

// Refresh has the provider asked about a charge, which need not be known yet. The request outlasts restarts.
func (n *Node) Refresh(ctx context.Context, by, source, id string) (Receipt, error) {
	s, err := n.source(source)
	if err != nil {
		return Receipt{}, err
	}
	if s.API == nil {
		return Receipt{}, Refuse(Conflict, "the source %s has no api.key, so its provider cannot be asked", source)
	}
	return n.command(ctx, source, s.Settings(), input.Command{Kind: domain.Charge, ObjectID: id, By: by, Refresh: true})
}

// Resolve records a decision on a review. If cause is not empty, the review must still have that cause.
// Of two decisions at once, the fold applies the first in the log.
func (n *Node) Resolve(ctx context.Context, by, id string, action domain.Action, note, cause string) (Receipt, error) {
	if action != domain.Accept && action != domain.Dismiss {
		return Receipt{}, Refuse(Invalid, "action is %.40q, and must be accept or dismiss", action)
	}
	if len(note) > limits.Note {
		return Receipt{}, Refuse(Invalid, "the note is longer than %d bytes", limits.Note)
	}
	n.catchUpBriefly(ctx)
	v, err := n.View(ctx)
	if err != nil {
		return Receipt{}, err
	}
	review, err := v.Review(ctx, id)
	switch {
	case errors.Is(err, view.ErrNotFound):
		return Receipt{}, Refuse(NotFound, "there is no review %.80q", id)
	case err != nil:
		return Receipt{}, err
	case review.Resolution != nil:
		return Receipt{}, alreadyClosed(*review.Resolution)
	case cause != "" && cause != review.Cause:
		return Receipt{}, Refuse(Conflict, "the review has changed since it was read: %s", review.Detail)
	case action == domain.Accept && !review.CanAccept:
		return Receipt{}, Refuse(Conflict, "this %s review withholds no payment, so it can only be dismissed", review.Reason)
	}
	// Without its source's settings, an acceptance could ship goods that fulfill_on holds back.
	settings, configured := n.settings()[review.Source]
	if !configured && review.Kind != domain.Order {
		return Receipt{}, Refuse(Conflict, "the review's source, %s, is no longer configured", review.Source)
	}
	decision := &input.Decision{Reason: review.Reason, Cause: review.Cause, Action: action, Note: note}
	return n.command(ctx, review.Source, settings, input.Command{Kind: review.Kind, ObjectID: review.ObjectID, By: by, Decide: decision})
}

func alreadyClosed(end domain.Resolution) error {
	how := string(end.Action)
	if end.By != "" {
		how += " by " + end.By
	}
	return Refuse(Conflict, "the review is already closed: %s at %s", how, end.At.Format(time.RFC3339))
}

func (n *Node) source(name string) (config.Source, error) {
	s, known := n.Config().Sources[name]
	if !known {
		return s, Refuse(NotFound, "there is no source %.80q", name)
	}
	return s, nil
}

// catchUpBriefly lets a write see what another node has just shown to the person who makes it.
func (n *Node) catchUpBriefly(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, outcomeWait)
	defer cancel()
	_ = n.Projector.CatchUp(ctx) // the fold checks again whatever a late view lets through
}

func (n *Node) command(ctx context.Context, source string, settings input.Settings, c input.Command) (Receipt, error) {
	if !utf8.ValidString(c.ObjectID) {
		return Receipt{}, Refuse(Invalid, "the id is not UTF-8 text")
	}
	if err := (input.Reading{Kind: c.Kind, ObjectID: c.ObjectID, Command: &c}).Check(); err != nil {
		return Receipt{}, Refuse(Invalid, "%s", err)
	}
	body, err := json.Marshal(c)
	if err != nil {
		return Receipt{}, err
	}
	e := input.Event{Source: source, ID: ulid.Make().String(), Origin: input.FromOperator, Settings: settings, Body: body}
	storeCtx, cancel := context.WithTimeout(ctx, storeWait)
	defer cancel()
	if _, err := (gate{n}).Append(storeCtx, e); err != nil {
		return Receipt{}, Refuse(Unavailable, "not known to be stored; it is safe to send again: %s", err)
	}
	n.Log.Info("command", "source", source, "event_id", e.ID, "object_id", c.ObjectID, "by", c.By)
	return n.receipt(ctx, e), nil
}

func (n *Node) receipt(ctx context.Context, e input.Event) Receipt {
	ctx, cancel := context.WithTimeout(ctx, outcomeWait)
	defer cancel()
	for n.Projector.Status().Readable && ctx.Err() == nil {
		changed := n.view.Changed()
		page, err := n.view.Events(ctx, view.EventFilter{Source: e.Source, ID: e.ID}, view.Window{Limit: 1})
		if err == nil && len(page.Items) > 0 {
			return Receipt{e.ID, &page.Items[0].Outcome, page.Items[0].Reason}
		}
		select {
		case <-changed:
		case <-ctx.Done():
		}
	}
	return Receipt{EventID: e.ID}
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
	return n.bodyOf(ctx, e)
}

func (n *Node) settings() map[string]input.Settings {
	settings := map[string]input.Settings{}
	for name, s := range n.Config().Sources {
		settings[name] = s.Settings()
	}
	return settings
}
