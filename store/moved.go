package store

import "github.com/paystate/paystate/store/record"

// Forever is record.Forever.
const Forever = record.Forever

// These are in record.
var (
	ErrDiverged    = record.ErrDiverged
	ErrHole        = record.ErrHole
	ErrNewerFormat = record.ErrNewerFormat
)

// These are in record.
type (
	Position = record.Position
	Fact     = record.Fact
	Commit   = record.Commit
)
