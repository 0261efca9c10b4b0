package tuning

import "time"

// Busy is the one rule for load. Work goes in rounds: a batch of deliveries, a commit, a transaction of the view. A stage
// whose last round held this many events gathers for longer before its next, since a round costs much the same at any size.
var Busy = 100

// How long a busy stage gathers.
const (
	BusyBatch       = 20 * time.Millisecond
	BusyTransaction = 400 * time.Millisecond
)
