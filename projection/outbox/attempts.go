package outbox

import (
	"context"
	"maps"
	"sync"
	"time"
)

const (
	// outageAfter first attempts have failed with no success between, new facts wait in JOURNAL, where they cost nothing
	// and use up no retries. One is tried every probeEvery, and any success ends the outage.
	outageAfter = 5000
	probeEvery  = 10 * time.Second
)

// attemptStats is what this node has seen of a destination since it started.
type attemptStats struct {
	mu        sync.Mutex
	attempts  map[Result]int64
	lastError string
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
	t.lastError = o.text
	if o.result == Accepted {
		if t.failures >= outageAfter {
			close(t.recovered)
			t.recovered = make(chan struct{})
		}
		t.failures = 0
	} else if first {
		t.failures++
	}
}

// awaitProbe waits during an outage, and reports whether it is still going on.
func (t *attemptStats) awaitProbe(ctx context.Context) bool {
	t.mu.Lock()
	outage, recovered := t.failures >= outageAfter, t.recovered
	t.mu.Unlock()
	if !outage {
		return false
	}
	select {
	case <-recovered:
		return false
	case <-ctx.Done():
	case <-time.After(probeEvery):
	}
	return true
}

func (t *attemptStats) read() (attempts map[Result]int64, lastError string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.attempts), t.lastError
}
