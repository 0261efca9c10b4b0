package projection_test

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection"
)

func (r running) runTimers(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	var loop sync.WaitGroup
	loop.Go(func() { r.RunTimers(ctx, func(string) (input.Settings, bool) { return shopSettings, true }) })
	t.Cleanup(func() { cancel(); loop.Wait() })
}

func commandEvent(id string, c input.Command) input.Event {
	body, _ := json.Marshal(c) // a command always encodes
	return input.Event{Source: domain.LiveOrders, ID: id, Origin: input.FromOperator, Body: body}
}

func TestAccessEndsOnceThoughTwoNodesRunTimers(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	const customers = 401 // more than two batches
	var grants []input.Event
	for i := range customers {
		grant := &input.Grant{Product: "pro", Until: time.Now().Add(3 * time.Second)}
		grants = append(grants, commandEvent(fmt.Sprint(i), input.Command{Kind: domain.Customer, ObjectID: fmt.Sprint("user", i), Grant: grant}))
	}
	appendAll(t, s, grants...)
	r := start(t, "", projection.Options{Streams: s})
	r.runTimers(t)
	r.runTimers(t)
	eventually(t, "access ends", func() bool {
		due, err := r.view.Due(t.Context(), time.Now().Add(time.Hour), 1)
		return err == nil && len(due) == 0 && r.view.Head().Objects == customers
	})
	facts := journalFacts(t, s)
	assert.Equal(t, "ends of access", facts[domain.CustomerInactive], facts[domain.CustomerActive])
	assert.Equal(t, "some had access", facts[domain.CustomerActive] > 0, true)
	assert.Equal(t, "differences", r.differences(t), nil)
}

func TestFinishingARestoreShipsWhatItHeld(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	stage := func(stage input.RestoreStage) input.Event {
		return commandEvent(string(stage), input.Command{Kind: domain.Store, ObjectID: domain.StoreKey().ID, Restore: stage})
	}
	appendAll(t, s, commandEvent("price", input.Command{Kind: domain.Order, ObjectID: "other", Expect: &input.Expectation{Currency: "EUR"}}))
	appendAll(t, s, stage(input.Restored))
	appendAll(t, s, report{Charge: "a", Status: domain.Paid, Amount: "10", Order: "o"}.event("shop", "a"))
	r := start(t, "", projection.Options{Streams: s})
	r.runTimers(t)
	r.settle(t)
	assert.Equal(t, "shipments while it is held", journalFacts(t, s)[domain.OrderFulfill], 0)
	appendAll(t, s, stage(input.Finished))
	eventually(t, "it ships", func() bool { return journalFacts(t, s)[domain.OrderFulfill] == 1 })
	assert.Equal(t, "differences", r.differences(t), nil)
}
