package projection

import (
	"context"
	"encoding/json"
	"time"

	"github.com/oklog/ulid/v2"
	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/wait"
)

const (
	timersEvery = 500 * time.Millisecond
	// timerBatch timer events are folded before more are appended. So when a million subscriptions end at one midnight,
	// a delivery waits behind one batch at most.
	timerBatch = 200
	// timerTakeover is how overdue a timer must be for a node that is not projecting to append its event. That event
	// then makes some node project.
	timerTakeover = 3 * time.Second
	// maxRestoredHolds is the most held objects that one stage of a restore wakes. A restart wakes the rest.
	maxRestoredHolds = 1_000_000
)

// SettingsOf gives a source's present settings.
type SettingsOf func(source string) (settings input.Settings, configured bool)

// RunTimers appends an event for each object whose time has come, such as a subscription whose access ends, until ctx
// ends. Every node runs it. A second event for the same time changes nothing, so the nodes need no lease.
func (p *Projector) RunTimers(ctx context.Context, settingsOf SettingsOf) {
	t := timers{Projector: p, settingsOf: settingsOf}
	for wait.Sleep(ctx, timersEvery) == nil {
		status := p.Status()
		if !status.Readable || status.Halted != nil || p.view.Head().Upgrading() {
			continue
		}
		err := t.wakeDue(ctx, status.Projecting)
		if err == nil && status.Projecting {
			err = t.wakeRestored(ctx)
		}
		if err != nil && ctx.Err() == nil {
			p.complaints.Do(func() { p.log.Warn("timers are delayed", "error", err) })
		}
	}
}

type timers struct {
	*Projector
	settingsOf SettingsOf
	// restore is the stage of the last restore for which held objects have been woken.
	restore fold.Restore
}

func (t *timers) wakeDue(ctx context.Context, projecting bool) error {
	var last []domain.Key
	for {
		now := time.Now()
		if !projecting {
			now = now.Add(-timerTakeover)
		}
		due, err := t.view.Due(ctx, now, timerBatch)
		if err != nil || len(due) == 0 {
			return err
		}
		// The same objects are still due if this node's clock is ahead of the log's. Asking on would only fill the log.
		if len(last) > 0 && due[0] == last[0] {
			return wait.Sleep(ctx, timerTakeover)
		}
		group, groupCtx := errgroup.WithContext(ctx)
		for _, key := range due {
			group.Go(func() error { return t.wake(groupCtx, key) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		if err := t.CatchUp(ctx); err != nil {
			return err
		}
		last = due
	}
}

// wakeRestored has what a restore holds look again, once its backfill has ended or the merchant has finished it.
// Payments go one by one, oldest first, because the first takes its reference's plain id.
func (t *timers) wakeRestored(ctx context.Context) error {
	state, err := t.view.Exactly(domain.StoreKey())
	stage := state.Restore()
	if err != nil || stage == t.restore || stage.At.IsZero() || stage.HoldsPurchases {
		return err
	}
	held, err := t.view.HeldFor(ctx, domain.HoldRestored, maxRestoredHolds)
	if err != nil {
		return err
	}
	for _, key := range held {
		if key.Kind == domain.Order && !stage.Finished {
			continue // its charges tell it, and it waits for its price until the end
		}
		if err := t.wake(ctx, key); err != nil {
			return err
		}
	}
	t.restore = stage
	return nil
}

func (t *timers) wake(ctx context.Context, key domain.Key) error {
	body, err := json.Marshal(input.Command{Kind: key.Kind, ObjectID: key.ID, By: "timer", Wake: true})
	if err != nil {
		return err
	}
	settings, _ := t.settingsOf(key.Source) // a source that has been removed still has subscriptions that end
	_, err = t.streams.Append(ctx, input.Event{Source: key.Source, ID: ulid.Make().String(), Origin: input.FromTimer, Settings: settings, Body: body})
	return err
}
