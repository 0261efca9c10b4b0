package node

import (
	"context"
	"fmt"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
)

// awaitStarts puts in force a configuration whose sources know when they started. It returns when it has, or ctx has ended.
func awaitStarts(ctx context.Context, n *Node) {
	for attempt := 1; ; attempt++ {
		err := n.reloader.addStarts(ctx)
		if err == nil || wait.Sleep(ctx, 250*time.Millisecond) != nil {
			return
		}
		if attempt%20 == 4 {
			n.Log.Warn("waiting to learn when each source started; no delivery is accepted until then", "error", err)
		}
	}
}

func (l *reloader) addStarts(ctx context.Context) (err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	next := *l.node.Config()
	if next.OrdersStarted, err = l.node.Store.SourceStart(ctx, domain.LiveOrders); err != nil {
		return err
	}
	if next.Sources, err = withStarts(ctx, l.node, next.Sources); err != nil {
		return err
	}
	return ApplyConfig(l.node, &next)
}

// withStarts copies sources, and adds when each started. Only a source that is new to this process needs NATS.
func withStarts(ctx context.Context, n *Node, sources map[string]config.Source) (_ map[string]config.Source, err error) {
	started := make(map[string]config.Source, len(sources))
	for name, s := range sources {
		if s.Started = n.Config().Sources[name].Started; s.Started.IsZero() {
			askCtx, cancel := context.WithTimeout(ctx, limits.Request)
			s.Started, err = n.Store.SourceStart(askCtx, name)
			cancel()
			if err != nil {
				return nil, fmt.Errorf("record when the source %s started: %w", name, err)
			}
		}
		started[name] = s
	}
	return started, nil
}
