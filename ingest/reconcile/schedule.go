package reconcile

import "time"

const (
	// maxPollGap is the longest wait between two routine lookups of a charge, unless Every is longer.
	maxPollGap = 6 * time.Hour
	firstRetry = time.Second
	// minRetry is the first wait before an urgent lookup is made again, where reconcile.every is shorter still.
	minRetry = 20 * time.Millisecond
	maxRetry = time.Hour
)

// lookupsDue is how many routine lookups a charge should have had by a given age: one at After, then after waits that
// double from Every, and a last one at GiveUp. A charge is due whenever this has risen, so none needs a timer.
func (s Source) lookupsDue(age time.Duration) int {
	if age < s.After {
		return 0
	}
	count := 1
	if age >= s.GiveUp {
		count, age = 2, s.GiveUp-1
	}
	left, gap := age-s.After, s.Every
	for ; gap < maxPollGap && left >= gap; gap *= 2 {
		count, left = count+1, left-gap
	}
	if gap >= maxPollGap {
		count += int(left / max(maxPollGap, s.Every))
	}
	return count
}

// backoff is the wait after so many attempts.
func backoff(first time.Duration, attempts int) time.Duration {
	return min(first<<min(attempts-1, 20), maxRetry)
}
