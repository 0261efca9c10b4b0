package limits

import "time"

const (
	// Batch is the most messages in an atomic batch, which is JetStream's limit.
	Batch = 1000
	// WaitingAppends is the most events that may wait for the disk. Any more are refused at once.
	WaitingAppends = 8192
	// Request bounds a question to JetStream. A lost request is never answered, and asking again is cheap.
	Request = 2 * time.Second
	// Publish bounds the wait for a write to be acknowledged.
	Publish = 4 * time.Second
)
