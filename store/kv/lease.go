package kv

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/paystate/paystate/internal/wait"
)

// leaveWithin bounds each write that is still made after the task's context has ended.
const leaveWithin = time.Second

// errLeaseLost is the cause with which a holder's context ends when its lease could not be renewed.
var errLeaseLost = errors.New("this node could not renew its lease")

// thisProcess tells a lease that was left by an earlier run of a lone node from one that is held now.
var thisProcess = rand.Text()

// Lease lets one node at a time do a task. Two can still overlap after a long pause, so a lease only saves work:
// the task must be safe to do twice.
//
// A holder renews four times a term. Another node takes over once the lease has stood still for a term by its own
// clock, so the nodes' clocks need not agree. Keep one Lease for each task, since it remembers how long it has watched.
type Lease struct {
	bucket Bucket
	key    string
	term   time.Duration

	mu        sync.Mutex
	seen      leaseRecord
	seenSince time.Time
}

type leaseRecord struct {
	// Holder is empty while the lease is free.
	Holder  string `json:"holder,omitempty"`
	Process string `json:"process,omitempty"`
	// RenewedAt is in Unix nanoseconds, by the holder's clock.
	RenewedAt int64 `json:"renewed_at,omitempty"`
}

// NewLease names a lease. Its key is "lease." and the name.
func NewLease(bucket Bucket, name string, term time.Duration) *Lease {
	return &Lease{bucket: bucket, key: "lease." + name, term: term}
}

// Hold runs work whenever this node can get the lease, until ctx ends. It outlasts every error of the bucket.
func (l *Lease) Hold(ctx context.Context, work func(context.Context)) {
	for {
		_, _ = l.TryHold(ctx, work) // the store logs its own outages
		if wait.Sleep(ctx, l.term/4) != nil {
			return
		}
	}
}

// TryHold runs work if the lease is free now, and gives the lease back when work returns.
// If the lease is lost, work's context ends with the cause errLeaseLost, before another node can take over.
func (l *Lease) TryHold(ctx context.Context, work func(context.Context)) (ran bool, err error) {
	// A write that is cut short can land all the same, and that lease would block the task for a whole term.
	finishing, abandon := wait.Outlast(ctx, leaveWithin)
	defer abandon()
	holder, asked := rand.Text(), time.Now()
	if won, err := l.write(finishing, holder, l.isFree); !won {
		return false, err
	}
	isMine := func(r leaseRecord) bool { return r.Holder == holder }
	held, stop := context.WithCancelCause(ctx)
	margin := l.term * 7 / 8
	expiry := time.AfterFunc(margin-time.Since(asked), func() { stop(errLeaseLost) })
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for wait.Sleep(held, l.term/4) == nil {
			asked := time.Now()
			if renewed, _ := l.write(held, holder, isMine); renewed {
				expiry.Reset(margin - time.Since(asked))
			}
		}
	})
	defer func() {
		stop(nil)
		renewing.Wait()
		expiry.Stop()
		leaving, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveWithin)
		defer cancel()
		_, _ = l.write(leaving, "", isMine) // a lease that is not given back runs out
	}()
	if err := ctx.Err(); err != nil {
		return false, err
	}
	work(held)
	return true, nil
}

// Held reports whether some node holds the lease and has lately renewed it. It compares that node's clock with this one's.
func (l *Lease) Held(ctx context.Context) (bool, error) {
	r, err := Load[leaseRecord](ctx, l.bucket, l.key)
	return r.Holder != "" && !l.leftByEarlierRun(r) && time.Since(time.Unix(0, r.RenewedAt)).Abs() < l.term, err
}

func (l *Lease) write(ctx context.Context, holder string, allowed func(leaseRecord) bool) (written bool, err error) {
	_, err = Update(ctx, l.bucket, l.key, func(r *leaseRecord) (bool, error) {
		written = allowed(*r)
		*r = leaseRecord{Holder: holder, Process: thisProcess, RenewedAt: time.Now().UnixNano()}
		return written, nil
	})
	return written && err == nil, err
}

func (l *Lease) isFree(r leaseRecord) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if r != l.seen {
		l.seen, l.seenSince = r, time.Now()
	}
	return r.Holder == "" || l.leftByEarlierRun(r) || time.Since(l.seenSince) > l.term
}

// leftByEarlierRun spares a lone node the wait after a crash: no other process can reach an embedded store.
func (l *Lease) leftByEarlierRun(r leaseRecord) bool {
	store, ok := l.bucket.(interface{ Embedded() bool })
	return ok && store.Embedded() && r.Process != thisProcess
}
