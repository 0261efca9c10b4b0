package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/scripts/internal/rig"
)

// checkoutEvents are the webhooks of one card payment through Stripe Checkout, with the sizes of public samples.
// Their objects take the intent's, the charge's, the session's and the order's ids.
var checkoutEvents = []struct {
	event  string
	bytes  int
	object string
}{
	{"payment_intent.created", 2250, `"id":%[1]q,"object":"payment_intent","status":"requires_payment_method","amount":4990,` +
		`"amount_received":0,"metadata":{"order_id":%[4]q}`},
	{"charge.succeeded", 3450, `"id":%[2]q,"object":"charge","payment_intent":%[1]q,"status":"succeeded","paid":true,"captured":true,` +
		`"amount":4990,"amount_captured":4990,"amount_refunded":0,"metadata":{"order_id":%[4]q}`},
	{"payment_intent.succeeded", 2250, `"id":%[1]q,"object":"payment_intent","status":"succeeded","latest_charge":%[2]q,"amount":4990,` +
		`"amount_received":4990,"metadata":{"order_id":%[4]q}`},
	{"checkout.session.completed", 2550, `"id":%[3]q,"object":"checkout.session","payment_intent":%[1]q,"mode":"payment",` +
		`"status":"complete","payment_status":"paid","amount_total":4990,"metadata":{"order_id":%[4]q}`},
}

func checkout(seed uint64) (bodies [][]byte) {
	random := rand.New(rand.NewPCG(seed, 0))
	id := func(prefix string) string {
		return fmt.Sprintf("%s_%016x%08x", prefix, random.Uint64(), random.Uint32())
	}
	intent, charge, session, order := id("pi"), id("ch"), id("cs_live"), fmt.Sprint("order_", seed)
	for _, e := range checkoutEvents {
		body := fmt.Appendf(nil, `{"id":%q,"object":"event","api_version":"2025-04-30.basil","livemode":true,"type":%q,"created":%d,`+
			`"data":{"object":{%s,"currency":"usd","livemode":true,"created":%[3]d,"description":"`,
			id("evt"), e.event, rig.Epoch.Unix()+int64(seed), fmt.Sprintf(e.object, intent, charge, session, order))
		bodies = append(bodies, append(body, strings.Repeat("x", e.bytes-len(body)-4)+`"}}}`...))
	}
	return bodies
}

func (b *bench) expiry(ctx context.Context) error {
	return b.withNode(ctx, "", func(n *rig.Node) error {
		var senders errgroup.Group
		senders.SetLimit(64)
		for i := range b.charges {
			senders.Go(func() error {
				for _, body := range checkout(uint64(i)) {
					if status, err := n.Post(ctx, "stripe", body); status != http.StatusOK {
						return errors.Join(err, fmt.Errorf("a delivery was answered %d", status))
					}
				}
				return nil
			})
		}
		if err := errors.Join(senders.Wait(), n.Settle(ctx), n.Stop()); err != nil {
			return err
		}
		fmt.Println("  with bodies:")
		if err := reportDisk(n, b.charges); err != nil {
			return err
		}
		if err := errors.Join(n.Configure(rig.Sources+"retention: {bodies: 1s}"), n.Start(ctx)); err != nil {
			return err
		}
		began, events := time.Now(), b.charges*len(checkoutEvents)
		err := rig.Until(ctx, time.Hour, func() error {
			if status, _, _ := n.Call(ctx, http.MethodGet, fmt.Sprintf("/v1/events/%d/body", events), nil); status != http.StatusGone {
				return errors.New("the last body is still there")
			}
			return nil
		})
		fmt.Printf("  expired, at %.0f events/s:\n", float64(events)/time.Since(began).Seconds())
		_, verifyErr := timeCommand(ctx, n, "verify")
		return errors.Join(err, verifyErr, n.Stop(), reportDisk(n, b.charges))
	})
}

func (b *bench) restore(ctx context.Context) error {
	return b.withNode(ctx, "", func(n *rig.Node) error {
		w := b.usual()
		if _, err := feed(ctx, w.deliveries(), n); err != nil {
			return err
		}
		for round := range b.rounds {
			file := filepath.Join(n.Dir, fmt.Sprint(round, ".zip"))
			backup, err := timeCommand(ctx, n, "backup", file)
			if err := errors.Join(err, n.Stop(), os.RemoveAll(filepath.Join(n.DataDir(), "nats"))); err != nil {
				return err
			}
			restore, err := timeCommand(ctx, n, "restore", file)
			if err := errors.Join(err, n.Start(ctx), n.Settle(ctx)); err != nil {
				return err
			}
			fmt.Printf("  %d events: backup %.1f s, restore %.1f s\n", w.charges*len(lifeOfACharge), backup.Seconds(), restore.Seconds())
		}
		return checkBooks(ctx, w.charges, n)
	})
}

func timeCommand(ctx context.Context, n *rig.Node, args ...string) (time.Duration, error) {
	began := time.Now()
	output, status, err := n.Run(ctx, args...)
	if status != 0 {
		err = errors.Join(err, fmt.Errorf("%s failed: %s", args[0], output))
	}
	return time.Since(began), err
}
