package limits

import "time"

const (
	// ShortestJobInterval is the least time between two runs of a scheduled job.
	ShortestJobInterval = time.Second
	// JobCheckEvery is how often a node looks for a job that is due.
	JobCheckEvery = time.Second
	// JobLease is how long a run may give no sign of life before it counts as cut off.
	JobLease = 30 * time.Second
	// JobRun is how long one run may take.
	JobRun = 12 * time.Hour
	// JobRetry is how soon after its start a failed backup or backfill runs again.
	JobRetry = 5 * time.Minute
	// VerifyRetry is that time for verify, which reads all of history.
	VerifyRetry = time.Hour
	// JobGrace is how long a job may go without success beyond twice its interval.
	JobGrace = 10 * time.Minute
	// JobText is the most characters kept of a run's result or error.
	JobText = 1000

	// BackupsKept is the highest backup.keep.
	BackupsKept = 10_000
	// BackupsListed is how many backups of one namespace a directory or bucket may hold.
	BackupsListed = 100_000
	// S3Attempts is how often one request to S3 is tried.
	S3Attempts = 5
)
