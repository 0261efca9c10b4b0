package reconcile

import (
	"context"
	"sync"
	"time"

	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/kv"
)

// leaseTerm is how long a holder may be silent before another node takes over. Two at once would only waste requests.
const leaseTerm = 5 * time.Second

// progress carries the holder's status to the other nodes, and its place to the next holder.
type progress struct {
	Status   Status   `json:"status"`
	Sweep    sweep    `json:"sweep"`
	Failures failures `json:"failures,omitempty"`
}

func (s *source) progressKey() string { return "reconcile.progress." + s.Name }

func (s *source) run(ctx context.Context) {
	defer s.client.Close()
	var retrying sync.WaitGroup
	defer retrying.Wait()
	retrying.Go(func() { s.retryPings(ctx) })
	s.lease.Hold(ctx, func(held context.Context) {
		s.serve(held)
		if ctx.Err() == nil {
			s.logger.Warn("this node could not renew its lease, and stops reconciling the source")
		}
	})
}

// serve works until ctx ends.
func (s *source) serve(ctx context.Context) {
	last, err := kv.Load[progress](ctx, s.shared, s.progressKey())
	if err != nil {
		return
	}
	s.logger.Info("this node now reconciles the source")
	w := newWorker(s, last)
	var working sync.WaitGroup
	working.Go(func() { w.answerQuestions(ctx) })
	working.Go(func() { w.poll(ctx) })
	if s.Transactions && s.API.Transactions != nil {
		working.Go(func() { w.followTransactions(ctx) })
	}
	if s.Stream {
		working.Go(func() { w.followStreams(ctx, s.API.Streams) })
	}
	for wait.Sleep(ctx, s.reportEvery) == nil {
		_ = kv.Save(ctx, s.shared, s.progressKey(), w.progress()) // the next report makes up for it
	}
	working.Wait()
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = kv.Save(leaving, s.shared, s.progressKey(), w.progress()) // losing it only repeats some lookups
}
