package limits

import "time"

// The bounds on reports.
const (
	// XeroLines is the most that Xero imports from one file.
	XeroLines = 300
)

// The bounds on the mirror's waits.
const (
	// MirrorWait is for connecting to PostgreSQL, and for each of its transactions.
	MirrorWait = 30 * time.Second
	// MirrorLag is how long the mirror may be behind the journal before the status warns of it.
	MirrorLag = time.Minute
)
