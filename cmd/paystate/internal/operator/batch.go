package operator

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/oklog/ulid/v2"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain/input"
)

// batchWidth is how many commands wait for the disk at once. They share its syncs, and leave room for webhooks.
const batchWidth = 256

// Sourced is a command and the source to store it under.
type Sourced struct {
	Source string
	input.Command
}

// AppendAll stores many commands in any order, and returns once all are on disk. If one fails its check, none is stored.
func (c *Commands) AppendAll(ctx context.Context, by string, commands []Sourced) error {
	events, config := make([]input.Event, len(commands)), c.Config()
	for i, command := range commands {
		command.By = by
		settings, known := config.SettingsOf(command.Source)
		if !known {
			return refusal.New(refusal.NotFound, "there is no source %.80q", command.Source)
		}
		if err := (input.Reading{Kind: command.Kind, ObjectID: command.ObjectID, Command: &command.Command}).Check(); err != nil {
			return refusal.New(refusal.Invalid, "%s", err)
		}
		body, err := json.Marshal(command.Command)
		if err != nil {
			return err
		}
		events[i] = input.Event{Source: command.Source, ID: ulid.Make().String(), Origin: input.FromOperator, Settings: settings, Body: body}
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(batchWidth)
	for i := 0; i < len(events) && groupCtx.Err() == nil; i++ {
		group.Go(func() error {
			storeCtx, cancel := context.WithTimeout(groupCtx, storeWait)
			defer cancel()
			_, err := c.Store(storeCtx, events[i])
			return err
		})
	}
	if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
		return refusal.StoreFailed(c.Log, err, "the store did not confirm all of this, and it is safe to send again")
	}
	return nil
}
