package main

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/scripts/internal/rig"
)

const (
	// stepEvery is the pause between two things that happen at the provider.
	stepEvery = 40 * time.Millisecond
	// openStories go on side by side, so that each is spread over a few seconds and a loss falls into the middle of many.
	openStories = 30
	orderPrice  = 100_00
)

// story is what one buyer does. Each of payments is a charge of that amount, and then come actions on the last one.
type story struct {
	priced   bool
	payments []string
	actions  []string
}

var stories = []story{
	{priced: true, payments: []string{"100"}},
	{payments: []string{"100"}},
	{priced: true, payments: []string{"40"}},
	{priced: true, payments: []string{"60", "40"}},
	{priced: true, payments: []string{"100"}, actions: []string{"refund"}},
	{priced: true, payments: []string{"100"}, actions: []string{"dispute", "win_dispute"}},
	{priced: true, payments: []string{"100"}, actions: []string{"dispute", "lose_dispute"}},
	// With no payments, it is a subscription.
	{actions: []string{"renew", "cancel"}},
	{actions: []string{"fail_renewal", "renew"}},
}

// buyers act the stories out at the sandbox, whether or not the node is up. They also keep the shop's prices.
type buyers struct {
	sandbox string
	node    *rig.Node
	random  *rand.Rand

	mu     sync.Mutex
	prices map[string]cents
	// registeredAt is when each price was last answered for.
	registeredAt map[string]time.Time
}

type step func(context.Context) error

// run begins no story once calm is closed, and returns when all have ended.
func (b *buyers) run(ctx context.Context, calm <-chan struct{}) error {
	var open [][]step
	for n := 1; ; n++ {
		select {
		case <-calm:
			if len(open) == 0 {
				return nil
			}
		default:
			if err := wait.Sleep(ctx, stepEvery); err != nil {
				return err
			}
			if len(open) < openStories {
				open = append(open, b.begin(ctx, fmt.Sprint("order_", n), stories[b.random.IntN(len(stories))])...)
			}
		}
		if len(open) == 0 {
			continue
		}
		i := b.random.IntN(len(open))
		if err := open[i][0](ctx); err != nil {
			return err
		}
		if open[i] = open[i][1:]; len(open[i]) == 0 {
			open = slices.Delete(open, i, i+1)
		}
	}
}

// begin gives no story if its price cannot be registered, since the shop then sends nobody to the checkout.
func (b *buyers) begin(ctx context.Context, order string, s story) [][]step {
	if s.priced && b.register(ctx, order) != nil {
		return nil
	}
	var steps []step
	var path string
	open := func(kind, body string) step {
		return func(ctx context.Context) error {
			opened, err := control[struct{ ID string }](ctx, b.sandbox, http.MethodPost, "/stripe/"+kind, body)
			path = "/stripe/" + kind + "/" + opened.ID + "/"
			return err
		}
	}
	act := func(action string) step {
		return func(ctx context.Context) error {
			_, err := control[struct{}](ctx, b.sandbox, http.MethodPost, path+action, "{}")
			return err
		}
	}
	if len(s.payments) == 0 {
		steps = append(steps, open("subscriptions", "{}"))
	}
	for _, amount := range s.payments {
		steps = append(steps, open("charges", fmt.Sprintf(`{"amount": %q, "currency": "USD", "order_ref": %q}`, amount, order)), act("confirm"))
	}
	for _, action := range s.actions {
		steps = append(steps, act(action))
	}
	if !s.priced && len(s.payments) > 0 {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.prices[order] = 0
	}
	return [][]step{steps}
}

// register counts the order as the shop's even if it fails, since the price may have been stored all the same.
func (b *buyers) register(ctx context.Context, order string) error {
	status, answer, err := b.node.Call(ctx, http.MethodPut, "/v1/orders/"+order+"/expectation", []byte(`{"amount": "100", "currency": "USD"}`))
	b.mu.Lock()
	defer b.mu.Unlock()
	b.prices[order] = orderPrice
	if err != nil || status/100 != 2 {
		return fmt.Errorf("register the price of %s: %d %s (%w)", order, status, answer, err)
	}
	b.registeredAt[order] = time.Now()
	return nil
}

// registerAgain is the one step that docs/backups.md asks of a shop after a restore.
func (b *buyers) registerAgain(ctx context.Context, since time.Time) error {
	b.mu.Lock()
	registeredAt := maps.Clone(b.registeredAt)
	b.mu.Unlock()
	for order, at := range registeredAt {
		if at.Before(since) {
			continue
		}
		if err := b.register(ctx, order); err != nil {
			return err
		}
	}
	return nil
}

// control calls the sandbox's control API.
func control[T any](ctx context.Context, sandbox, method, path, body string) (answer T, err error) {
	status, text, err := rig.Request(ctx, method, "http://"+sandbox+"/control"+path, http.Header{}, []byte(body))
	if err == nil && status/100 != 2 {
		err = fmt.Errorf("the sandbox answered %s %s with %d %s", method, path, status, text)
	}
	if err == nil {
		err = json.Unmarshal(text, &answer)
	}
	return answer, err
}
