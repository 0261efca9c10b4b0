package limits

import "time"

const (
	// DiskReserve is the free space under which the embedded server is given nothing more to store. It is left for the
	// writes under way, the outbox and the view.
	DiskReserve = 32 << 20
	// DiskSpared is the free space at which a backup, a verify or a replay is stopped, so that deliveries are still stored.
	DiskSpared = 2 * DiskReserve
	// DiskSparedEvery is how often they look. Writing 1 GB a second takes a third of the margin in that time.
	DiskSparedEvery = 10 * time.Millisecond
	// DiskWarning is the free space under which a disk that is four fifths full is a warning.
	DiskWarning = 10 << 30
	// DiskProblem is the free space under which a disk that is nine tenths full is a problem.
	DiskProblem = 1 << 30

	// CorrectedRecord is the most bytes in a record in which a flipped bit is looked for. The time grows with its square.
	CorrectedRecord = 128 << 10
	// CheckedAtStart is how many of each stream's newest bytes are checked after a clean stop. After any other, all are.
	CheckedAtStart = 1 << 30
)
