package reconcile

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/disk"
	"github.com/paystate/paystate/internal/limits"
)

// spool sorts listed items by time. Their bodies wait in a file that has no name, so none outlives the process.
type spool struct {
	dir   string
	file  *os.File
	size  int64
	index []spooled
}

// spooled is 24 bytes. In the file, a lookup's body follows its start.
type spooled struct {
	at, offset int64
	size       int32
	isEvent    bool
}

// roomCheckEvery is how many items are written between two looks at the disk's free space.
const roomCheckEvery = 1000

func (s *spool) add(item ingest.Listed, at time.Time) error {
	if len(s.index) == limits.BackfillItems {
		return fmt.Errorf("more than %d items are missing: backfill from a later time first", limits.BackfillItems)
	}
	if err := s.prepare(); err != nil {
		return fmt.Errorf("set the list aside to sort it: %w", err)
	}
	isEvent, record := item.Origin == input.FromBackfill, item.Body
	if !isEvent {
		record = append(binary.BigEndian.AppendUint64(nil, uint64(cmp.Or(item.StartedAt, time.Now()).UnixNano())), item.Body...)
	}
	if _, err := s.file.Write(record); err != nil {
		return fmt.Errorf("set the list aside to sort it: %w", err)
	}
	s.index = append(s.index, spooled{at.UnixMilli(), s.size, int32(len(record)), isEvent})
	s.size += int64(len(record))
	return nil
}

func (s *spool) prepare() (err error) {
	if len(s.index)%roomCheckEvery == roomCheckEvery-1 {
		return disk.CheckRoom(cmp.Or(s.dir, os.TempDir()), 0)
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.dir, "backfill-"); err == nil {
			_ = os.Remove(s.file.Name()) // where an open file cannot be removed, close does it
		}
	}
	return err
}

// each gives the items oldest first. Providers list events newest first, so events of one moment come in reverse.
// Lookups of one moment keep the adapter's order, and follow the events.
func (s *spool) each(found provider.Found) error {
	rank := func(item spooled) int64 {
		if item.isEvent {
			return -1 - item.offset
		}
		return item.offset
	}
	slices.SortFunc(s.index, func(a, b spooled) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(rank(a), rank(b))) })
	for _, entry := range s.index {
		record := make([]byte, entry.size)
		if _, err := s.file.ReadAt(record, entry.offset); err != nil {
			return fmt.Errorf("read the sorted list: %w", err)
		}
		item := ingest.Listed{Origin: input.FromBackfill, Body: record}
		if !entry.isEvent {
			item = ingest.Listed{Origin: input.FromLookup, Body: record[8:], StartedAt: time.Unix(0, int64(binary.BigEndian.Uint64(record)))}
		}
		if err := found(item); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) close() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
	}
}
