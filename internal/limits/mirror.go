package limits

import "time"

// The bounds on the mirror's waits.
const (
	// MirrorWait is for connecting to PostgreSQL, and for each of its transactions.
	MirrorWait = 30 * time.Second
	// MirrorLag is how long the mirror may be behind the journal before the status warns of it.
	MirrorLag = time.Minute
)
