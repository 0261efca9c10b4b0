package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/scripts/internal/rig"
)

const (
	// Deliveries leave in bursts, so that the nodes write both atomic batches and single messages.
	burstEvery = 100 * time.Millisecond
	// A node that is paused holds at most maxPerNode of the deliveries, and the rest go elsewhere.
	maxPerNode     = 128
	maxUndelivered = 512
	answerTimeout  = 7 * time.Second
	retryPause     = 300 * time.Millisecond
	// deliveryLimit is longer than recovery, since a delivery can miss the gaps between several faults in a row.
	deliveryLimit = 3 * recovery

	plantLoss   = "loss"
	plantDouble = "double"
)

type traffic struct{ answered, refused, unanswered atomic.Int64 }

// provider delivers each copy of an event until it is answered 200, and never after.
type provider struct {
	*traffic
	generator *generator
	outside   *outside
	nodes     []*rig.Node
	busy      []atomic.Int64
	plant     string
}

func newProvider(s *site, g *generator, plant string, t *traffic) *provider {
	return &provider{traffic: t, generator: g, outside: s.outside, nodes: s.Nodes, busy: make([]atomic.Int64, len(s.Nodes)), plant: plant}
}

// send keeps to its pace until calm is closed, and then hurries until total deliveries are answered.
func (p *provider) send(ctx context.Context, perSecond int, total int64, calm <-chan struct{}) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxUndelivered)
	bursts := time.NewTicker(burstEvery)
	defer bursts.Stop()
	for sent, calmed := p.answered.Load(), false; ctx.Err() == nil && (!calmed || sent < total); {
		block, latest := p.generator.block(), p.generator.latest
		for _, e := range latest[len(latest)-chargesPerBlock:] {
			p.outside.truth.Store(e.charge, e)
		}
		for burst := range slices.Chunk(p.planted(block), perSecond/int(time.Second/burstEvery)) {
			select {
			case <-bursts.C:
			case <-calm:
				calmed = true
			}
			for _, e := range burst {
				sent++
				group.Go(func() error { return p.deliver(ctx, e) })
			}
		}
	}
	return group.Wait()
}

// planted spoils one block behind the generator's back.
func (p *provider) planted(block []event) []event {
	switch p.plant {
	case plantLoss:
		// A charge's first event moves no money, so this is the loss that is hardest to see.
		lost := block[slices.IndexFunc(block, func(e event) bool { return e.status == "pending" && !p.generator.isSilent(e) })]
		block = slices.DeleteFunc(block, func(e event) bool { return e == lost })
	case plantDouble:
		for _, c := range p.generator.charges {
			if !c.old && c.refunded > 0 && 2*c.refunded < c.paid {
				block = append(block, event{c.id, c.order, 99, "partially_refunded", c.paid, 2 * c.refunded})
				break
			}
		}
	}
	p.plant = ""
	return block
}

func (p *provider) deliver(ctx context.Context, e event) error {
	for deadline := time.Now().Add(deliveryLimit); ctx.Err() == nil; _ = wait.Sleep(ctx, rand.N(2*retryPause)) {
		if time.Now().After(deadline) {
			return fmt.Errorf("%s was not answered 200 within %s", e.id(), deliveryLimit)
		}
		switch status, node := p.attempt(ctx, e); status {
		case http.StatusOK:
			p.answered.Add(1)
			return nil
		case http.StatusServiceUnavailable:
			p.refused.Add(1)
		case 0:
		default:
			return fmt.Errorf("%s answered %d to %s, where only 200 and 503 are right", node, status, e.id())
		}
	}
	return ctx.Err()
}

// attempt gives the status 0 if no node had room, or there was no answer.
func (p *provider) attempt(ctx context.Context, e event) (status int, node string) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	for _, i := range rand.Perm(len(p.nodes)) {
		if p.busy[i].Load() >= maxPerNode {
			continue
		}
		p.busy[i].Add(1)
		status, _ = p.nodes[i].Post(ctx, "krokopay", e.body()) // an error leaves the status 0
		p.busy[i].Add(-1)
		if status == 0 {
			p.unanswered.Add(1)
		}
		return status, p.nodes[i].Name
	}
	return 0, ""
}
