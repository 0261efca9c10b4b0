package main

import (
	"os"
	"runtime"
)

// A ballast makes the collector, which runs when the heap has doubled, wait for this much more garbage.
// It is never touched, so the garbage takes memory and the ballast does not.
const ballastBytes = 128 << 20

// tuneRuntime leaves alone whatever Go's own environment variables set. The caller keeps the ballast alive.
func tuneRuntime(embedded bool) (ballast []byte) {
	// A goroutine that waits for a sync holds its processor for a while, and the embedded server has two that do.
	if embedded && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2)
	}
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, ballastBytes)
	}
	return ballast
}
