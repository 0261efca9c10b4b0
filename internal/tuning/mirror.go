package tuning

import "time"

// Mirror paces the copy in PostgreSQL.
var Mirror = struct {
	// Every is the pause between two looks at the journal.
	Every time.Duration
	// BatchBytes is how much of the journal one transaction takes before it is cut.
	BatchBytes int
}{Every: time.Second, BatchBytes: 8 << 20}
