package limits

import "time"

const (
	// FileCheckEvery is how often a node reads its configuration's files. A change is in force after two looks.
	FileCheckEvery = 500 * time.Millisecond
	// ReloadRetry is how often a refused configuration is tried again though no file has changed.
	ReloadRetry = 10 * time.Second
)
