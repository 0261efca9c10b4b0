package tuning

// ProjectionSet tunes how events are folded.
type ProjectionSet struct {
	// A generation of the fold's memory is full at this many event ids or objects, or this many bytes of states.
	// It ends sooner, at GenerationLeast, if the view already has the generation before it.
	GenerationEvents, GenerationBytes, GenerationLeast int
	// ReadAheadEvents are read ahead of the fold, and ChunkEvents of them are looked up in the view together.
	ReadAheadEvents, ChunkEvents int
	// FilterBytes is the size of the filter that knows most new ids for new. It takes in FilterReads stored ids with each
	// recall of FilterAbove ids or more.
	FilterBytes, FilterReads, FilterAbove int
	// CommitEvents and CommitBytes close a commit.
	CommitEvents, CommitBytes int
	// UpgradeObjects are brought up to date in one commit, and the events of UpgradeReads of them are fetched at once.
	UpgradeObjects, UpgradeReads int
}

// Projection is the set in use.
var Projection = ProjectionSet{
	GenerationEvents: 10_000, GenerationBytes: 32 << 20, GenerationLeast: 2000, ReadAheadEvents: 2048, ChunkEvents: 256,
	FilterBytes: 8 << 20, FilterReads: 4096, FilterAbove: 100,
	CommitEvents: 1000, CommitBytes: 4 << 20, UpgradeObjects: 2000, UpgradeReads: 16,
}

// TinyProjection is the set for tests.
var TinyProjection = ProjectionSet{
	GenerationEvents: 24, GenerationBytes: 32 << 10, GenerationLeast: 8, ReadAheadEvents: 64, ChunkEvents: 5,
	FilterBytes: 512, FilterReads: 7, FilterAbove: 1,
	CommitEvents: 60, CommitBytes: 128 << 10, UpgradeObjects: 3, UpgradeReads: 2,
}
