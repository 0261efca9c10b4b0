package sandbox

import (
	"fmt"
	"math/rand/v2"
	"time"
)

const (
	shuffleWindow = 300 * time.Millisecond
	maxDelay      = 24 * time.Hour
)

// Faults are what goes wrong between the provider and the receiver. The zero value delivers each webhook once,
// and those of one charge in order.
type Faults struct {
	// Drop is the percentage of webhooks that are never sent.
	Drop int
	// Repeat is the percentage of the others that are sent twice.
	Repeat int
	// Delay holds every delivery back.
	Delay time.Duration
	// Shuffle holds each delivery back by a further random time of up to 300 ms, which reorders them.
	Shuffle bool
}

func (f Faults) check() error {
	switch {
	case f.Drop < 0 || f.Drop > 100 || f.Repeat < 0 || f.Repeat > 100:
		return fmt.Errorf("drop (%d) and repeat (%d) are percentages, from 0 to 100", f.Drop, f.Repeat)
	case f.Delay < 0 || f.Delay > maxDelay:
		return fmt.Errorf("delay %s is not between 0 and %s", f.Delay, maxDelay)
	}
	return nil
}

// waits gives, for each copy of a webhook that is to be sent, how long it waits first.
func (f Faults) waits(random *rand.Rand) []time.Duration {
	if random.IntN(100) < f.Drop {
		return nil
	}
	waits := []time.Duration{f.Delay}
	if random.IntN(100) < f.Repeat {
		waits = append(waits, f.Delay)
	}
	if f.Shuffle {
		for i := range waits {
			waits[i] += time.Duration(random.Int64N(int64(shuffleWindow)))
		}
	}
	return waits
}
