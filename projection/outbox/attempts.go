package outbox

import (
	"context"
	"maps"
	"sync"
	"time"
)

const (
	// Once throttleAfter first attempts have failed in a row, new facts wait in JOURNAL, where they cost nothing and use up
	// no retries. One is tried every throttledEvery, until any succeeds.
	throttleAfter  = 5000
	throttledEvery = 10 * time.Second
)

// attemptStats is what this node has seen of a destination since it started.
type attemptStats struct {
	mu        sync.Mutex
	attempts  map[Result]int64
	last      outcome
	failures  int
	recovered chan struct{}
}

func newAttemptStats() *attemptStats {
	return &attemptStats{attempts: map[Result]int64{Accepted: 0, Refused: 0, TimedOut: 0, Unreachable: 0}, recovered: make(chan struct{})}
}

func (t *attemptStats) count(o outcome, first bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.attempts[o.result]++
	t.last = o
	if o.result == Accepted {
		if t.failures >= throttleAfter {
			close(t.recovered)
			t.recovered = make(chan struct{})
		}
		t.failures = 0
	} else if first {
		t.failures++
	}
}

// awaitTurn waits while new facts are throttled, and reports whether they still are.
func (t *attemptStats) awaitTurn(ctx context.Context) bool {
	t.mu.Lock()
	throttled, recovered := t.failures >= throttleAfter, t.recovered
	t.mu.Unlock()
	if !throttled {
		return false
	}
	select {
	case <-recovered:
		return false
	case <-ctx.Done():
	case <-time.After(throttledEvery):
	}
	return true
}

func (t *attemptStats) read() (attempts map[Result]int64, lastError string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.attempts), t.last.text
}

// answered reports whether this node's last attempt reached the receiver.
func (t *attemptStats) answered() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.last.result != "" && t.last.result != Unreachable
}
