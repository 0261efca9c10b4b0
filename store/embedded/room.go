package embedded

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/paystate/paystate/internal/disk"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/streams"
)

const (
	// reserve lies between the store's limit and the embedded server's, for the writes that are under way. A lone server
	// checks its limit at each message of an atomic batch, and so would keep half of one.
	reserve = 64 << 20
	// noLimit keeps the server from deriving a limit of its own from the space that is free when it starts.
	noLimit = 1 << 60
)

func (o Options) maxBytes() uint64 {
	if o.MaxBytes == 0 {
		return noLimit
	}
	return uint64(min(o.MaxBytes, noLimit))
}

// Limit is the most bytes that the streams may hold, given how many they do: the setting, or less if the disk has less.
func (s *Server) Limit(used uint64) (uint64, error) {
	space, err := disk.Of(s.options.Dir)
	return min(s.options.maxBytes(), used+space.Free-min(space.Free, limits.DiskReserve)), err
}

// CheckRoom returns ErrFull if nothing more may be stored, and another error while the server cannot write.
func (s *Server) CheckRoom() error {
	if err := s.checkDisk(); err != nil {
		return err
	}
	running := s.running.Load()
	if failure := running.log.writeFailure.Load(); failure != nil {
		return fmt.Errorf("a write to the disk under %s failed, and the embedded server is being restarted: %s", s.options.Dir, *failure)
	}
	if s.options.MaxBytes == 0 { // which spares each batch a wait for every other stream
		return nil
	}
	used, err := running.used()
	if limit := s.options.maxBytes(); err == nil && used >= limit {
		return fmt.Errorf("%w: it holds %s of %s", streams.ErrFull, humanize.IBytes(used), humanize.IBytes(limit))
	}
	return err
}

// used gives the bytes in all streams. It takes the lock of each.
func (i *instance) used() (uint64, error) {
	account, err := i.LookupAccount(ownAccount)
	if err != nil {
		return 0, err
	}
	return account.JetStreamUsage().Store, nil
}

func (s *Server) checkDisk() error {
	space, err := disk.Of(s.options.Dir)
	if err == nil && space.Free < limits.DiskReserve {
		return fmt.Errorf("%w: %s, and %s must stay free", streams.ErrFull, space, humanize.IBytes(limits.DiskReserve))
	}
	return err
}
