package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/scripts/internal/rig"
)

func percentile[T cmp.Ordered](values []T, percent int) T {
	return slices.Sorted(slices.Values(values))[(len(values)-1)*percent/100]
}

func median[T ~int | ~int64 | ~float64](values []T) T {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f ms", d.Seconds()*1000) }

func spread(times []time.Duration) string {
	return fmt.Sprintf("p50 %s, p99 %s", milliseconds(median(times)), milliseconds(percentile(times, 99)))
}

func timesTaken(answers []answer) []time.Duration {
	times := make([]time.Duration, len(answers))
	for i, a := range answers {
		times[i] = a.took
	}
	return times
}

// peakMemory gives the most that a process has had resident, in MiB. It needs Linux.
func peakMemory(p *rig.Process) (peak int, err error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	for line := range strings.Lines(string(status)) {
		_, _ = fmt.Sscanf(line, "VmHWM: %d", &peak) // other lines do not match
	}
	return peak >> 10, err
}

// bytesWritten is all that a process has sent to the disk.
func bytesWritten(p *rig.Process) (written int64, err error) {
	counts, err := os.ReadFile(fmt.Sprintf("/proc/%d/io", p.PID()))
	for line := range strings.Lines(string(counts)) {
		_, _ = fmt.Sscanf(line, "write_bytes: %d", &written) // other lines do not match
	}
	return written, err
}

func diskBytes(dir string) (total int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			total += info.Size()
		}
		return err
	})
	return total, err
}
