package embedded

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
)

const probeEvery = 5 * time.Second

// exitIfStuck ends the process if one of the server's locks is never released. Such a server can be neither used nor
// stopped, so only a new process helps. The stacks show where it stood.
func (s *Server) exitIfStuck(ctx context.Context) {
	if awaitStuck(ctx, func() { _, _ = s.running.Load().used() }) { // an error is an answer too
		debug.SetTraceback("all")
		panic("the embedded NATS server has not answered for " + limits.EmbeddedSilence.String() + ": start the node again")
	}
}

// awaitStuck calls probe again and again. It returns true if one call takes too long, and false when ctx ends.
func awaitStuck(ctx context.Context, probe func()) bool {
	answered := make(chan struct{}, 1)
	answered <- struct{}{}
	// Counting turns, and not reading the clock, keeps a process that was paused from passing for stuck.
	for silence := time.Duration(0); silence < limits.EmbeddedSilence; {
		if wait.Sleep(ctx, probeEvery) != nil {
			return false
		}
		select {
		case <-answered:
			silence = 0
			go func() {
				probe()
				answered <- struct{}{}
			}()
		default:
			silence += probeEvery
		}
	}
	return true
}
