package main

import (
	"runtime"

	"golang.org/x/sys/unix"
)

// askForHugePages marks the addresses that the heap will grow into, for kernels that give huge pages only on request.
// The block is never touched and is freed at once, so it takes no memory.
func askForHugePages() {
	_ = unix.Madvise(make([]byte, heapBudget), unix.MADV_HUGEPAGE) // without them a node is only slower
	runtime.GC()
}
