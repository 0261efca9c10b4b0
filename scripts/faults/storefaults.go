package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/paystate/paystate/scripts/internal/rig"
)

const (
	// room is the most that a store may still take when it is about to fill.
	room      = 400 << 10
	fullCause = "the store is full"
)

// cut stalls or severs links, until rejoin is called.
func (t *trial) cut(links []*rig.Link) (rejoin func()) {
	how := []func(*rig.Link){(*rig.Link).Stall, (*rig.Link).Sever}[t.random.IntN(2)]
	for _, l := range links {
		how(l)
	}
	return func() {
		for _, l := range links {
			l.Mend()
		}
	}
}

func (t *trial) killServer(ctx context.Context) error {
	s := t.Servers[t.random.IntN(len(t.Servers))]
	s.Kill()
	t.hold(ctx, longest)
	return s.Launch()
}

func (t *trial) pauseServer(ctx context.Context) error {
	s := t.Servers[t.random.IntN(len(t.Servers))]
	s.Pause()
	t.hold(ctx, 2*longest)
	s.Signal(syscall.SIGCONT)
	return nil
}

// cutOffServer leaves the server its nodes, which go on writing to what may think that it still leads.
func (t *trial) cutOffServer(ctx context.Context) error {
	defer t.cut(t.routesOf(t.random.IntN(len(t.Servers))))()
	t.hold(ctx, 2*longest)
	return nil
}

// loseQuorum parts every server from the others. That no node stays ready also shows that no route goes round the links.
func (t *trial) loseQuorum(ctx context.Context) error {
	// A node that is still starting would give that as its reason.
	for _, n := range t.Nodes {
		if err := n.AwaitReady(ctx); err != nil {
			return err
		}
	}
	defer t.cut(slices.Concat(t.routes...))()
	return t.awaitRefusals(ctx, "paystate_events")
}

func (t *trial) killEverything(context.Context) (err error) {
	all := t.processes()
	for _, p := range all {
		p.Signal(syscall.SIGKILL)
	}
	for _, p := range all {
		p.Kill()
		err = errors.Join(err, p.Launch())
	}
	return err
}

func (t *trial) fillAccount(ctx context.Context) error {
	return t.fill(ctx, unlimited, func(maxBytes int64) error {
		// SIGHUP ends a server that is still starting.
		if err := errors.Join(t.awaitServers(ctx), t.configureServers(maxBytes)); err != nil {
			return err
		}
		for _, s := range t.Servers {
			s.Signal(syscall.SIGHUP)
		}
		return nil
	})
}

func (t *trial) fillEmbedded(ctx context.Context) error {
	return t.fill(ctx, 0, func(maxBytes int64) error {
		n := t.Nodes[0]
		if maxBytes == 0 {
			// A supervisor may restart the node while it is full, and the server then cannot finish a batch.
			if err := errors.Join(n.Stop(), n.Launch(), t.awaitRefusals(ctx, fullCause)); err != nil {
				return err
			}
		}
		return errors.Join(n.Stop(), t.configureEmbedded(maxBytes), n.Launch())
	})
}

// fill lowers the store's limit to just above what it holds, lets the load reach it, and lifts it.
func (t *trial) fill(ctx context.Context, noLimit int64, limit func(maxBytes int64) error) error {
	var used int64
	err := rig.Until(ctx, recovery, func() error {
		s, err := rig.Get[rig.Status](ctx, t.Nodes[0], "/v1/status")
		used = s.NATS.BytesUsed
		if err == nil && used == 0 {
			return errors.New("the store's size is not known")
		}
		return err
	})
	if err == nil {
		err = limit(used + t.random.Int64N(room))
	}
	if err == nil {
		err = t.awaitRefusals(ctx, fullCause)
	}
	return errors.Join(err, limit(noLimit))
}

// awaitRefusals waits until a delivery has been answered 503 and each node has said that it is not ready, and why.
func (t *trial) awaitRefusals(ctx context.Context, cause string) error {
	before := t.report.traffic.refused.Load()
	group, ctx := errgroup.WithContext(ctx)
	for _, n := range t.Nodes {
		group.Go(func() error {
			return rig.Until(ctx, recovery, func() error {
				status, answer, err := n.Call(ctx, http.MethodGet, "/readyz", nil)
				if status != http.StatusServiceUnavailable || !strings.Contains(string(answer), cause) || t.report.traffic.refused.Load() == before {
					return errors.Join(fmt.Errorf("%s does not refuse: /readyz gives %d %s", n.Name, status, answer), err)
				}
				return nil
			})
		})
	}
	return group.Wait()
}

// awaitServers waits until each server says that its replicas are current.
func (t *trial) awaitServers(ctx context.Context) error {
	for _, s := range t.Servers {
		if err := s.AwaitHealthy(ctx); err != nil {
			return err
		}
	}
	return nil
}
