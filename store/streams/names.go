package streams

import "strings"

const (
	// ReaderPrefix starts the name of every consumer through which a node reads a stream.
	ReaderPrefix = "paystate_"
	// OutboxPrefix starts the name of a destination's consumer on JOURNAL.
	OutboxPrefix = "outbox_"
)

// Namespace starts the name of every stream and subject.
type Namespace string

// Events names the stream of what arrived.
func (n Namespace) Events() string { return string(n) + "_events" }

// Journal names the stream of what it meant.
func (n Namespace) Journal() string { return string(n) + "_journal" }

// Archive names the stream of what stays of the events that have left EVENTS.
func (n Namespace) Archive() string { return string(n) + "_archive" }

// Outbox names the stream of undelivered facts.
func (n Namespace) Outbox() string { return string(n) + "_outbox" }

// Identity names the stream that says which store this is, and when each source started.
func (n Namespace) Identity() string { return string(n) + "_identity" }

// Bucket names the key-value bucket that the nodes share.
func (n Namespace) Bucket() string { return string(n) + "_shared" }

// Unfinished names the empty stream that exists while a Job is unfinished.
func (n Namespace) Unfinished() string { return string(n) + "_unfinished" }

// Subject joins tokens into a subject of the namespace.
func (n Namespace) Subject(tokens ...string) string {
	return string(n) + "." + strings.Join(tokens, ".")
}
