// Package operator stores what a person or a shop asks for as an event, and says what became of it.
package operator

import (
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"time"
	"unicode/utf8"

	"github.com/oklog/ulid/v2"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection"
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

// Commands appends commands to the log of one node.
type Commands struct {
	Log       *slog.Logger
	Projector *projection.Projector
	// Config gives the configuration in force.
	Config func() *config.Config
	// View gives the view once it can be read.
	View func(context.Context) (*view.View, error)
	// CouldBeID reports whether text has the form of an id at a source's provider.
	CouldBeID func(source, text string) bool
	// Store returns once an event is on disk.
	Store func(context.Context, input.Event) (repeat bool, err error)
}

// Source gives a configured source, or a refusal.
func (c *Commands) Source(name string) (config.Source, error) {
	s, known := c.Config().Sources[name]
	if !known {
		return s, refusal.New(refusal.NotFound, "there is no source %.80q", name)
	}
	return s, nil
}

// OrderSource gives the source of an order or a customer. If none is named it is the live one, unless the node has only
// test sources.
func (c *Commands) OrderSource(named string) string {
	return cmp.Or(named, query.DefaultSource(c.Config()))
}

// currentView lets a command see what another node has just shown to the person who gives it.
func (c *Commands) currentView(ctx context.Context) (*view.View, error) {
	waitCtx, cancel := context.WithTimeout(ctx, outcomeWait)
	defer cancel()
	_ = c.Projector.CatchUp(waitCtx) // the fold checks again whatever a late view lets through
	return c.View(ctx)
}

// Append checks a command, stores it under its source's settings, and waits briefly for its outcome.
// The source is a configured one, or that of live or test orders.
func (c *Commands) Append(ctx context.Context, source string, command input.Command) (Receipt, error) {
	settings, known := c.Config().SettingsOf(source)
	if !known {
		return Receipt{}, refusal.New(refusal.NotFound, "there is no source %.80q", source)
	}
	if !utf8.ValidString(command.ObjectID) {
		return Receipt{}, refusal.New(refusal.Invalid, "the id is not UTF-8 text")
	}
	if err := (input.Reading{Kind: command.Kind, ObjectID: command.ObjectID, Command: &command}).Check(); err != nil {
		return Receipt{}, refusal.New(refusal.Invalid, "%s", err)
	}
	body, err := json.Marshal(command)
	if err != nil {
		return Receipt{}, err
	}
	e := input.Event{Source: source, ID: ulid.Make().String(), Origin: input.FromOperator, Settings: settings, Body: body}
	storeCtx, cancel := context.WithTimeout(ctx, storeWait)
	defer cancel()
	if _, err := c.Store(storeCtx, e); err != nil {
		c.Log.Warn("a command is not known to be stored", "source", source, "event_id", e.ID, "error", err)
		return Receipt{}, refusal.New(refusal.Unavailable, "the store did not confirm this, and it is safe to send again")
	}
	objectID := command.ObjectID
	if described := c.Config().Sources[source].Description; described != nil {
		objectID = described.LogID(objectID) // some providers' ids are secrets
	}
	c.Log.Info("command", "source", source, "event_id", e.ID, "object_id", objectID, "by", command.By)
	return c.receipt(ctx, e), nil
}

func (c *Commands) receipt(ctx context.Context, e input.Event) Receipt {
	ctx, cancel := context.WithTimeout(ctx, outcomeWait)
	defer cancel()
	for c.Projector.Status().Readable && ctx.Err() == nil {
		v, err := c.View(ctx)
		if err != nil {
			break
		}
		changed := v.Changed()
		page, err := v.Events(ctx, view.EventFilter{Source: e.Source, ID: e.ID}, view.Window{Limit: 1})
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
