//go:build unix

package disk

import (
	"fmt"
	"syscall"
)

// Of asks the filesystem.
func Of(dir string) (Space, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(dir, &stat); err != nil {
		return Space{}, fmt.Errorf("measure the disk under %s: %w", dir, err)
	}
	return Space{Dir: dir, Free: stat.Bavail * uint64(stat.Bsize), Total: stat.Blocks * uint64(stat.Bsize)}, nil
}
