package disk

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
)

// ErrNoRoom means that work which can wait was kept from filling a disk.
var ErrNoRoom = errors.New("there is too little room for it")

// CheckRoom returns ErrNoRoom if so many more bytes under dir would leave less than limits.DiskSpared.
func CheckRoom(dir string, bytes uint64) error {
	space, err := Of(dir)
	// Some network filesystems report no size at all.
	if needed := bytes + limits.DiskSpared; err == nil && space.Total > 0 && space.Free < needed {
		return fmt.Errorf("%w: %s, and it needs more than %s", ErrNoRoom, space, humanize.IBytes(needed))
	}
	return err
}

// Spare runs work whose temporary files lie under dir, and cancels it with ErrNoRoom before they fill the disk.
func Spare(ctx context.Context, dir string, work func(context.Context) error) error {
	if err := CheckRoom(dir, 0); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)
	watching.Go(func() {
		for wait.Sleep(ctx, limits.DiskSparedEvery) == nil {
			if err := CheckRoom(dir, 0); errors.Is(err, ErrNoRoom) {
				cancel(err)
			}
		}
	})
	err := work(ctx)
	if cause := context.Cause(ctx); err != nil && errors.Is(cause, ErrNoRoom) {
		return cause
	}
	return err
}
