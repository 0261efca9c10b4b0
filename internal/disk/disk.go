// Package disk says how much room a filesystem has, and syncs files.
package disk

import (
	"fmt"

	"github.com/dustin/go-humanize"
)

// Space is that of the filesystem which holds Dir, in bytes. Free leaves out what is reserved for root.
type Space struct {
	Dir         string
	Free, Total uint64
}

func (s Space) String() string {
	return fmt.Sprintf("the disk under %s has %s free of %s", s.Dir, humanize.IBytes(s.Free), humanize.IBytes(s.Total))
}
