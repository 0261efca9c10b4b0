package tuning

import "time"

// StoreSet tunes how the streams are written and read.
type StoreSet struct {
	// RecentIDs is how many stored event ids are remembered in each of two generations.
	RecentIDs int
	// MinBatch is the fewest events worth an atomic batch. A lone server syncs once for a publish, and about a dozen
	// times for a batch of any size.
	MinBatch int
	// BatchBytes closes a batch of events.
	BatchBytes int
	// CheckpointPart is the most bytes of a checkpoint in one message.
	CheckpointPart int
	// ReadAheadBytes is how much of a stream a reader may be sent before it asks for more. It holds the largest message.
	ReadAheadBytes int
	// ArchivePacks is how many of ARCHIVE's messages a reader keeps unpacked.
	ArchivePacks int
	// MoveEvents and MoveBytes close a group of events that go to ARCHIVE together.
	MoveEvents, MoveBytes int
	// BlockBytes is the size of the server's block files.
	BlockBytes int
	// ExpiryRound is the longest pause between rounds of expiry, and ExpiryRetry that after a failure.
	ExpiryRound, ExpiryRetry time.Duration
	// ExpiryCheck and ErasureCheck are how often a node looks for such work.
	ExpiryCheck, ErasureCheck time.Duration
	// CopyEvery is how often new events are copied to the backup.
	CopyEvery time.Duration
}

// Store is the set in use.
var Store = StoreSet{
	RecentIDs: 100_000, MinBatch: 12, BatchBytes: 8 << 20,
	CheckpointPart: 768 << 10, ReadAheadBytes: 4 << 20, ArchivePacks: 16, MoveEvents: 1000, MoveBytes: 16 << 20,
	BlockBytes: 8 << 20, ExpiryRound: time.Hour, ExpiryRetry: time.Minute, ExpiryCheck: time.Second, ErasureCheck: 10 * time.Second,
	CopyEvery: time.Second,
}

// TinyStore is the set for tests.
var TinyStore = StoreSet{
	RecentIDs: 16, MinBatch: 4, BatchBytes: 32 << 10,
	CheckpointPart: 64 << 10, ReadAheadBytes: 2 << 20, ArchivePacks: 2, MoveEvents: 7, MoveBytes: 1 << 20,
	BlockBytes: 1 << 10, ExpiryRound: time.Second, ExpiryRetry: time.Second, ExpiryCheck: time.Millisecond, ErasureCheck: time.Second,
	CopyEvery: 20 * time.Millisecond,
}
