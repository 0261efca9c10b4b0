package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Nearly all that a node allocates is garbage a moment later, so collecting seldom saves much work. The heap may grow to
// heapBudget before a collection, but by no more than mostGrowth and no less than leastGrowth percent of what is in use.
const (
	heapBudget              = 512 << 20
	leastGrowth, mostGrowth = 50, 800
)

// tuneRuntime leaves alone whatever Go's own environment variables set.
func tuneRuntime(embedded bool) {
	// A goroutine that waits for a sync holds its processor for a while, and the embedded server has two that do.
	if embedded && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + 2)
	}
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		askForHugePages()
		paceCollector(struct{}{})
	}
}

// paceCollector runs again after each collection. A fixed memory limit would make a node that needs more collect without pause.
func paceCollector(struct{}) {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(heapGrowth(live[0].Value.Uint64()))
	runtime.AddCleanup(new(*byte), paceCollector, struct{}{})
}

func heapGrowth(live uint64) (percent int) {
	return min(max(int(100*heapBudget/max(live, 1<<20))-100, leastGrowth), mostGrowth)
}
