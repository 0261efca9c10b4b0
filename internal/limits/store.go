package limits

import "time"

const (
	// Batch is the most messages in an atomic batch, unless the server is set to take more.
	Batch = 1000
	// EmbeddedBatch is what the embedded server is set to take. A batch costs it a dozen syncs at any size.
	EmbeddedBatch = 3000
	// EmbeddedSilence is how long the embedded server may give no answer before the node exits.
	EmbeddedSilence = time.Minute
	// StoredMessage is the most bytes that a JetStream server keeps in one message, whatever its settings.
	StoredMessage = 32 << 20
	// WaitingAppends is the most events that may wait for the disk. Any more are refused at once.
	WaitingAppends = 8192
	// Request bounds a question to JetStream. A lost request is never answered, and asking again is cheap.
	Request = 2 * time.Second
	// Publish bounds the wait for a write to be acknowledged.
	Publish = 4 * time.Second
	// Delete bounds the wait for a message to be deleted, for which the server may write 8 MiB.
	Delete = 30 * time.Second
)

const (
	// ArchivePack is the most bytes in one message of ARCHIVE, which with its header fits NATS's default 1 MiB.
	ArchivePack = 1_020_000
	// ArchivePackEvents is the most events in one message of ARCHIVE.
	ArchivePackEvents = 1000
	// Erasure is the most bodies that one erasure takes.
	Erasure = 10_000
	// ErasureText is the fewest characters to search for, since fewer would be found in everybody's bodies.
	ErasureText = 3
	// ErasureRemains is the most events that an erasure lists as still holding the text.
	ErasureRemains = 100
	// ErasureLate is how long an erasure may be under way before it is warned of.
	ErasureLate = 15 * time.Minute
	// UnreadableNotice is how long unreadable events are warned of, once a retention is set, before any of them expires.
	UnreadableNotice = 7 * 24 * time.Hour
	// ExpiryStep is the most that one round of expiry advances.
	ExpiryStep = 24 * time.Hour
	// ExpiredBytesShare divides the retention, to give how long an expired body's bytes may stay in a block file that
	// later events still need.
	ExpiredBytesShare = 6
	// ExpiredBytesLeast is the lower bound of that time.
	ExpiredBytesLeast = 24 * time.Hour
	// ExpiredBytesMost is its upper bound, for which backups keep the body by default.
	ExpiredBytesMost = 14 * 24 * time.Hour
)

const (
	// SegmentBytes of events, or of ARCHIVE, close a segment of the continuous backup.
	SegmentBytes = 8 << 20
	// SegmentFile is the most bytes that are read of a segment's file.
	SegmentFile = 2 * (SegmentBytes + StoredMessage)
	// SegmentRequest bounds the writing or reading of one segment.
	SegmentRequest = time.Minute
	// LastSegment is how long a node that is stopping may take to copy its last events.
	LastSegment = 3 * time.Second
	// BackupAnswer is how long a node may take to find where the copy ends before it is unwell.
	BackupAnswer = 10 * time.Second
	// CopyLate is how long an event may wait to be copied before the node is unwell.
	CopyLate = time.Minute
)
