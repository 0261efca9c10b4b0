package main

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
)

// demoShop receives order.fulfill from the outbox. It checks the signature, and fails each fact's first delivery.
type demoShop struct {
	*httptest.Server
	secret string

	mu      sync.Mutex
	answers map[string][]int // by Idempotency-Key
}

func newDemoShop() *demoShop {
	s := &demoShop{secret: "whsec_" + base64.StdEncoding.EncodeToString([]byte(rand.Text())), answers: map[string][]int{}}
	s.Server = httptest.NewServer(s)
	return s
}

func (s *demoShop) destinations() map[string]config.Destination {
	d := config.NewDestination(s.URL, config.Secret(s.secret))
	d.Types, d.Retry[0] = []config.Word{config.Word(domain.OrderFulfill)}, 200*time.Millisecond
	return map[string]config.Destination{"shop": d}
}

func (s *demoShop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, readErr := io.ReadAll(io.LimitReader(r.Body, 1<<20))
	verifier, err := webhooks.NewWebhook(s.secret)
	if readErr != nil || err != nil || verifier.Verify(body, r.Header) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key, status := r.Header.Get("Idempotency-Key"), http.StatusOK
	if len(s.answers[key]) == 0 {
		status = http.StatusServiceUnavailable
	}
	s.answers[key] = append(s.answers[key], status)
	w.WriteHeader(status)
}

// await gives the answers to a fact's deliveries, once one was accepted.
func (s *demoShop) await(ctx context.Context, key string) ([]int, error) {
	for deadline := time.Now().Add(demoPatience); ctx.Err() == nil && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		s.mu.Lock()
		answers := slices.Clone(s.answers[key])
		s.mu.Unlock()
		if slices.Contains(answers, http.StatusOK) {
			return answers, nil
		}
	}
	return nil, errors.New("the shop was never told to ship")
}

func (d *demo) failingShop(ctx context.Context, order string) error {
	if _, err := d.post(ctx, krokoPayment(order, "", 49700)); err != nil {
		return err
	}
	if err := d.node.Projector.CatchUp(ctx); err != nil {
		return err
	}
	facts, err := d.shipments(ctx, order)
	for _, fact := range facts {
		answers, err := d.shop.await(ctx, fact.ID)
		if err != nil {
			return err
		}
		terminal.Line(d.out, "  shop     answered %v to signed deliveries with the key %s", answers, fact.ID)
	}
	return err
}
