package main

import "testing"

func TestTheHeapGrowsToItsBudgetWithinBounds(t *testing.T) {
	for liveMiB, want := range map[uint64]int{0: 800, 16: 800, 128: 300, 256: 100, 512: 50, 4096: 50} {
		if got := heapGrowth(liveMiB << 20); got != want {
			t.Errorf("with %d MiB in use the heap may grow by %d%%, not %d%%", liveMiB, got, want)
		}
	}
}
