package reconcile

import (
	"context"
	"sync"
	"time"

	"github.com/paystate/paystate/internal/wait"
)

const (
	renewEvery = time.Second
	// leaseTerm is how many renewals a holder may miss before another node takes over.
	leaseTerm = 5
)

// lease says which node reconciles a source. Two at once would only waste requests.
// It also carries the holder's status to the other nodes, and its progress to the next holder.
type lease struct {
	Holder   string   `json:"holder,omitempty"`
	Status   Status   `json:"status"`
	Sweep    sweep    `json:"sweep"`
	Failures failures `json:"failures,omitempty"`
}

func (s *source) leaseKey() string { return "reconcile.lease." + s.Name }

func (s *source) run(ctx context.Context) {
	defer s.client.Close()
	for ctx.Err() == nil {
		l, won := s.awaitLease(ctx)
		if !won {
			return
		}
		s.logger.Info("this node now reconciles the source")
		s.serve(ctx, newWorker(s, l))
	}
}

// awaitLease takes the lease once it is free, or has stood still for a term by this node's own clock.
func (s *source) awaitLease(ctx context.Context) (lease, bool) {
	var seen uint64
	var seenAt time.Time
	for failing := false; ; {
		l, revision, err := load[lease](ctx, s.shared, s.leaseKey())
		if err != nil || revision != seen {
			seen, seenAt = revision, time.Now()
		}
		if err == nil && (l.Holder == "" || l.Holder == s.holder || time.Since(seenAt) > leaseTerm*s.renewEvery) {
			var won bool
			l.Holder, l.Status.ReportedAt = s.holder, time.Now().UTC()
			won, err = swap(ctx, s.shared, s.leaseKey(), l, revision)
			if won {
				return l, true
			}
		}
		if err != nil && !failing && ctx.Err() == nil {
			s.logger.Warn("reconciliation waits for its lease", "error", err)
		}
		failing = err != nil
		if wait.Sleep(ctx, s.renewEvery) != nil {
			return lease{}, false
		}
	}
}

// serve works until the lease is lost, or until ctx ends, and then hands the lease back.
func (s *source) serve(ctx context.Context, w *worker) {
	work, stop := context.WithCancel(ctx)
	var working sync.WaitGroup
	working.Go(func() { w.answerQuestions(work) })
	working.Go(func() { w.poll(work) })
	if s.Transactions && s.api.Transactions != nil {
		working.Go(func() { w.followTransactions(work) })
	}
	if s.Stream {
		working.Go(func() { w.followStreams(work, s.api.Streams) })
	}
	for renewedAt := time.Now(); time.Since(renewedAt) < leaseTerm*s.renewEvery && wait.Sleep(ctx, s.renewEvery) == nil; {
		if s.renew(ctx, w.lease(s.holder)) {
			renewedAt = time.Now()
		}
	}
	stop()
	working.Wait()
	if ctx.Err() == nil {
		s.logger.Warn("this node could not renew its lease, and stops reconciling the source")
		return
	}
	leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	s.renew(leaving, w.lease(""))
}

func (s *source) renew(ctx context.Context, next lease) bool {
	l, revision, err := load[lease](ctx, s.shared, s.leaseKey())
	if err != nil || l.Holder != s.holder && l.Holder != "" {
		return false
	}
	renewed, _ := swap(ctx, s.shared, s.leaseKey(), next, revision)
	return renewed
}
