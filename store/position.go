package store

import "github.com/paystate/paystate/store/record"

// Forever as the end of a read waits for new messages.
const Forever = record.Forever

var (
	// ErrDiverged means that a stream no longer holds the message last read from it: it lost its tail, or was restored.
	ErrDiverged = record.ErrDiverged
	// ErrHole means that a stream has lost a message from its middle, or holds one that does not belong.
	ErrHole = record.ErrHole
)

// Position names a message. A sequence alone can lie after a restore, so it has the id and, where known, the time.
type Position struct {
	Seq  uint64 `json:"seq"`
	ID   string `json:"id"`
	Time int64  `json:"time,omitempty"` // Unix nanoseconds
}
