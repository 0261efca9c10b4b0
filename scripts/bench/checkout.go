package main

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/paystate/paystate/scripts/internal/rig"
)

const checkoutBodyBytes = 4000

// checkoutEvents are the webhooks of one card payment through Stripe Checkout. Their objects take the intent's, the
// charge's, the session's and the order's ids. Only the session has the last, as is usual.
var checkoutEvents = []struct{ event, object string }{
	{"payment_intent.created", `"id":%[1]q,"object":"payment_intent","status":"requires_payment_method","amount":4990,"amount_received":0`},
	{"charge.succeeded", `"id":%[2]q,"object":"charge","payment_intent":%[1]q,"status":"succeeded","paid":true,"captured":true,` +
		`"amount":4990,"amount_captured":4990,"amount_refunded":0`},
	{"payment_intent.succeeded", `"id":%[1]q,"object":"payment_intent","status":"succeeded","latest_charge":%[2]q,"amount":4990,` +
		`"amount_received":4990`},
	{"checkout.session.completed", `"id":%[3]q,"object":"checkout.session","payment_intent":%[1]q,"mode":"payment",` +
		`"status":"complete","payment_status":"paid","amount_total":4990,"metadata":{"order_id":%[4]q}`},
}

// checkouts are padded with short fields on lines of their own, as Stripe's bodies mostly are.
func checkouts(payments int) (all []delivery) {
	random := rand.New(rand.NewPCG(1, 0))
	id := func(prefix string) string {
		return fmt.Sprintf("%s_%016x%08x", prefix, random.Uint64(), random.Uint32())
	}
	for payment := range payments {
		intent, charge, session, order := id("pi"), id("ch"), id("cs_live"), fmt.Sprint("order_", payment)
		for _, e := range checkoutEvents {
			d := delivery{provider: "stripe", eventID: id("evt"), chargeID: intent, place: len(all) + random.IntN(displacement)}
			d.body = fmt.Appendf(nil, `{"id":%q,"object":"event","api_version":"2025-04-30.basil","livemode":true,"type":%q,"created":%d,`+
				`"data":{"object":{%s,"currency":"usd","livemode":true,"created":%[3]d`,
				d.eventID, e.event, rig.Epoch.Unix()+int64(payment), fmt.Sprintf(e.object, intent, charge, session, order))
			for key := 0; len(d.body) < checkoutBodyBytes; key++ {
				d.body = fmt.Appendf(d.body, ",\n      \"field_%d\": \"%08x\"", key, random.Uint32())
			}
			d.body = append(d.body, "}}}"...)
			all = append(all, d)
		}
	}
	return inArrivalOrder(all)
}

// shop is a destination that counts the facts that it is sent, each once.
type shop struct {
	mu    sync.Mutex
	facts map[string]bool
}

func (s *shop) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.facts[r.Header.Get("Webhook-Id")] = true
}

func (s *shop) has(want int) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.facts) != want {
		return fmt.Errorf("the shop was told to ship %d of %d orders", len(s.facts), want)
	}
	return nil
}

func (b *bench) checkout(ctx context.Context) error {
	payments := max(1, b.charges/2)
	deliveries := checkouts(payments)
	var speeds []speed
	for round := range b.rounds {
		told := &shop{facts: map[string]bool{}}
		server := httptest.NewServer(told)
		destination := fmt.Sprintf("destinations: {shop: {url: %q, secret: whsec_%s, types: [order.fulfill]}}",
			server.URL, base64.StdEncoding.EncodeToString([]byte(strings.Repeat("s", 32))))
		err := b.withNode(ctx, rig.Sources+destination, func(n *rig.Node) error {
			s, err := speedOf(len(deliveries), func() error {
				_, err := feed(ctx, deliveries, n)
				return errors.Join(err, rig.Until(ctx, 5*time.Minute, func() error { return told.has(payments) }))
			})
			speeds = append(speeds, s)
			return err
		})
		server.Close()
		if err != nil {
			return err
		}
		fmt.Printf("  round %d: %s\n", round+1, speeds[round])
	}
	usual := medianSpeed(speeds)
	fmt.Printf("  median:  %s, which is %.0f payments a second, over %d\n", usual, usual.rate/float64(len(checkoutEvents)), payments)
	return nil
}
