package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/scripts/internal/rig"
)

// Some faults end before a node (4 s) or a server (4 to 9 s) gives up on its peer, and some after.
const (
	briefly = time.Second
	longest = 5 * time.Second
)

// hold lets up to limit pass.
func (t *trial) hold(ctx context.Context, limit time.Duration) {
	_ = wait.Sleep(ctx, time.Duration(t.random.Int64N(int64(limit)))) // the next step sees that ctx has ended
}

func (t *trial) anyNode() *rig.Node { return t.Nodes[t.random.IntN(len(t.Nodes))] }

func (t *trial) killNode(ctx context.Context) error {
	n := t.anyNode()
	t.hold(ctx, briefly)
	n.Kill()
	return n.Launch()
}

func (t *trial) stopNode(context.Context) error {
	n := t.anyNode()
	return errors.Join(n.Stop(), n.Launch())
}

func (t *trial) pauseNode(ctx context.Context) error {
	n := t.anyNode()
	n.Pause()
	t.hold(ctx, longest)
	n.Signal(syscall.SIGCONT)
	return nil
}

func (t *trial) cutOffNode(ctx context.Context) error {
	defer t.cut(t.uplinks[t.random.IntN(len(t.Nodes))])()
	t.hold(ctx, longest)
	return nil
}

func (t *trial) deleteView(context.Context) error {
	n := t.anyNode()
	n.Kill()
	return errors.Join(os.RemoveAll(filepath.Join(n.DataDir(), "view")), n.Launch())
}

// killProjector times the move, so it first waits until NATS is well and another node could take over.
func (t *trial) killProjector(ctx context.Context) error {
	if err := t.awaitServers(ctx); err != nil {
		return err
	}
	var victim *rig.Node
	err := rig.Until(ctx, recovery, func() (err error) {
		if victim, err = projectorAmong(ctx, t.Nodes); err != nil {
			return err
		}
		// One that has just woken may believe that it projects, and would pass for the successor.
		if rival, err := projectorAmong(ctx, without(t.Nodes, victim)); err == nil {
			return fmt.Errorf("both %s and %s project", victim.Name, rival.Name)
		}
		problems := fmt.Errorf("no node keeps up with %s", victim.Name)
		for _, n := range without(t.Nodes, victim) {
			s, err := rig.Get[rig.Status](ctx, n, "/v1/status")
			if err == nil && keepsUp(s) && s.Projection.Node == victim.Name {
				return nil
			}
			problems = errors.Join(problems, err, fmt.Errorf("%s is %v ms behind, and says %q", n.Name, s.LagMillis, s.Problems))
		}
		return problems
	})
	if err != nil {
		return err
	}
	died := time.Now()
	victim.Kill()
	if _, err := awaitProjector(ctx, without(t.Nodes, victim)); err != nil {
		return err
	}
	t.report.moves = append(t.report.moves, time.Since(died))
	return victim.Launch()
}

// raceProjectors pauses two projectors in turn, and wakes both once the third has taken over. All three then believe
// that they project, two of them from a stale state.
func (t *trial) raceProjectors(ctx context.Context) error {
	for awake := t.Nodes; ; {
		n, err := awaitProjector(ctx, awake)
		if err != nil || len(awake) == 1 {
			return err
		}
		n.Pause()
		defer n.Signal(syscall.SIGCONT)
		awake = without(awake, n)
	}
}

// keepsUp allows one problem. A server that a fault struck while bodies were expiring is rightly named until a person replaces it.
func keepsUp(s rig.Status) bool {
	isOther := func(problem string) bool { return !strings.Contains(problem, "erase --replaced") }
	return !slices.ContainsFunc(s.Problems, isOther) && s.LagMillis < 500
}

// projectorAmong finds a node that projects and made the last commit.
func projectorAmong(ctx context.Context, nodes []*rig.Node) (*rig.Node, error) {
	for _, n := range nodes {
		if s, err := rig.Get[rig.Status](ctx, n, "/v1/status"); err == nil && s.Projection.Here && s.Projection.Node == n.Name {
			return n, nil
		}
	}
	return nil, errors.New("no node projects")
}

func awaitProjector(ctx context.Context, nodes []*rig.Node) (n *rig.Node, err error) {
	err = rig.Until(ctx, recovery, func() (err error) {
		n, err = projectorAmong(ctx, nodes)
		return err
	})
	return n, err
}

func without(nodes []*rig.Node, one *rig.Node) []*rig.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *rig.Node) bool { return n == one })
}
