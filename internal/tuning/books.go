package tuning

import "time"

// MirrorEvery is the pause between two looks at the journal by the mirror.
var MirrorEvery = time.Second

// The pace of the tie-out.
var (
	// TieOutTurn is how many of the provider's transactions are read before the books' entries up to the same time.
	TieOutTurn = 20_000
	// TieOutRest is the least pause between two comparisons for the status.
	TieOutRest = 15 * time.Second
	// TieOutRestRatio is how many times longer than a comparison takes the pause after it lasts.
	TieOutRestRatio = 200
)
