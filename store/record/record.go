// Package record holds the plain values that the streams are read and written in. It does not depend on NATS, so that
// the readers of JOURNAL need not.
package record

import (
	"errors"
	"math"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// Forever as the end of a read waits for new messages.
const Forever uint64 = math.MaxUint64

var (
	// ErrNewerFormat means that a later release wrote the record.
	ErrNewerFormat = input.ErrNewerFormat
	// ErrDiverged means that a stream no longer holds the message last read from it: it lost its tail, or was restored.
	ErrDiverged = errors.New("the stream is not the one that was read before")
	// ErrHole means that a stream has lost a message from its middle, or holds one that does not belong.
	ErrHole = errors.New("the stream is damaged")
)

// Position names a message. A sequence alone can lie after a restore, so it has the id and, where known, the time.
type Position struct {
	Seq  uint64 `json:"seq"`
	ID   string `json:"id"`
	Time int64  `json:"time,omitempty"` // Unix nanoseconds
}

// Fact is a fact as JOURNAL holds it.
type Fact struct {
	ID     string
	Source string
	Type   domain.FactType
	JSON   []byte
}

// Commit is one atomic batch in JOURNAL: the facts, then the checkpoint. Together they must fit one batch.
type Commit struct {
	ID         string
	Facts      []Fact
	Checkpoint []byte
	// Abandons says that it follows half a commit, which readers are to pass over.
	Abandons bool
}
