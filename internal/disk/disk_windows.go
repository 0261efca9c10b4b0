package disk

import (
	"fmt"

	"golang.org/x/sys/windows"
)

// Of asks the filesystem.
func Of(dir string) (Space, error) {
	space := Space{Dir: dir}
	path, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(path, &space.Free, &space.Total, nil)
	}
	if err != nil {
		return Space{}, fmt.Errorf("measure the disk under %s: %w", dir, err)
	}
	return space, nil
}
