// Package vault keeps backups in a directory or a bucket: a full one now and then, and between them a segment of new
// events about every second. It copies, lists and prunes them, and puts them together for a restore.
package vault

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/backup"
	"github.com/paystate/paystate/store/streams"
)

// Vault touches only files that it could have named itself.
type Vault struct {
	place     place
	namespace streams.Namespace
}

// Open makes no request.
func Open(at Location, namespace streams.Namespace) (*Vault, error) {
	if at.Dir != "" {
		return &Vault{directory(at.Dir), namespace}, nil
	}
	b, err := openBucket(at.S3)
	return &Vault{b, namespace}, err
}

// Address is the directory, or the bucket and its prefix.
func (v *Vault) Address() string { return v.place.address("") }

// Put stores a full backup that has been checked.
func (v *Vault) Put(ctx context.Context, s backup.Summary, content *io.SectionReader) (Backup, error) {
	b, _ := v.parseBackup(v.nameOfBackup(s), content.Size())
	if err := v.place.put(ctx, b.name, content); err != nil {
		return Backup{}, fmt.Errorf("write %s: %w", b.Address, err)
	}
	return b, nil
}

func (v *Vault) putSegment(ctx context.Context, s *backup.Segment, behind bool) error {
	content, err := s.Encode()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, limits.SegmentRequest)
	defer cancel()
	return v.place.put(ctx, v.nameOfSegment(s, time.Now(), behind), io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))))
}

// damageError means that a file was fetched, and is not what its name says.
type damageError struct{ error }

func (e damageError) Unwrap() error { return e.error }

func (v *Vault) getSegment(ctx context.Context, h backup.HistoryID, file segmentFile) (*backup.Segment, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.SegmentRequest)
	defer cancel()
	address := v.place.address(file.name)
	body, err := v.place.get(ctx, file.name)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", address, err)
	}
	defer body.Close()
	content, err := io.ReadAll(io.LimitReader(body, limits.SegmentFile))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", address, err)
	}
	s, err := backup.DecodeSegment(bytes.NewReader(content))
	if err != nil {
		return nil, damageError{fmt.Errorf("the segment %s is cut short or damaged: %w", address, err)}
	}
	if s.History != h || s.From != file.from || s.To != file.to {
		return nil, damageError{fmt.Errorf("the segment %s holds another one than its name says", address)}
	}
	return s, nil
}

// segments lists a history's segments that end at an event or later, in the order in which they apply.
func (v *Vault) segments(ctx context.Context, h backup.HistoryID, event uint64) (files []segmentFile, err error) {
	err = v.place.list(ctx, v.folderOf(h), v.segmentsFrom(h, event), func(name string, _ int64) error {
		if file, ours := v.parseSegment(h, name); ours {
			files = append(files, file)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", v.place.address(v.folderOf(h)), err)
	}
	slices.SortFunc(files, func(a, b segmentFile) int { return compareMarks(a.to, b.to) })
	return files, nil
}

func compareMarks(a, b backup.Mark) int {
	return cmp.Or(cmp.Compare(a.Events, b.Events), cmp.Compare(a.Archive, b.Archive), cmp.Compare(a.Identity, b.Identity))
}

// History is what a vault has of one line of events.
type History struct {
	ID backup.HistoryID
	// Backups are the full ones, newest first. A log only grows, so its length decides that, and not a clock.
	Backups []Backup
	// Events is how many the full backups and the segments reach together, and WrittenAt is when the last was written.
	Events    uint64
	WrittenAt time.Time
	// CaughtUp says that the copy was once level with its store. One that never was holds only the oldest events.
	CaughtUp bool
}

func (h History) String() string {
	return fmt.Sprintf("%s (events: %d, last written %s)", h.ID, h.Events, h.WrittenAt.Format(time.RFC3339))
}

func (h *History) add(events uint64, writtenAt time.Time, caughtUp bool) {
	h.Events, h.CaughtUp = max(h.Events, events), h.CaughtUp || caughtUp
	// A name from a clock that was ahead would make the history look alive for ever.
	if writtenAt.After(h.WrittenAt) && time.Until(writtenAt) < limits.ClockSkew {
		h.WrittenAt = writtenAt
	}
}

// replaces reports whether a person chose h over other with a restore, or h is the same store after an upgrade.
// Two histories of which neither replaces the other are rivals: an emptied node beside the lost one, or a trial restore
// beside the live one.
func (h History) replaces(other History) bool {
	if h.ID == other.ID || !h.CaughtUp {
		return false
	}
	upgraded := other.ID.Store == "" && !other.WrittenAt.Before(h.ID.StoreBegan()) && h.Events >= other.Events
	return upgraded || h.ID.Restored() && h.ID.Began().After(other.WrittenAt) && h.ID.Began().After(other.ID.Began())
}

func replaced(h History, all []History) bool {
	return slices.ContainsFunc(all, func(other History) bool { return other.replaces(h) })
}

// Histories lists the vault. The last written comes first.
func (v *Vault) Histories(ctx context.Context) ([]History, error) {
	byID, listed := map[backup.HistoryID]History{}, 0
	err := v.place.list(ctx, v.prefix(), "", func(name string, size int64) error {
		if id, ours := v.parseFolder(name); ours {
			byID[id] = History{ID: id, Backups: byID[id].Backups}
		} else if b, ours := v.parseBackup(name, size); ours {
			byID[b.history] = History{ID: b.history, Backups: append(byID[b.history].Backups, b)}
		}
		if listed++; listed > limits.BackupsListed {
			return fmt.Errorf("it holds over %d backups: remove old ones by hand", limits.BackupsListed)
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", v.Address(), err)
	}
	histories := slices.Collect(maps.Values(byID))
	for i := range histories {
		h := &histories[i]
		slices.SortFunc(h.Backups, func(a, b Backup) int { return cmp.Or(compareMarks(b.mark, a.mark), b.TakenAt.Compare(a.TakenAt)) })
		for _, b := range h.Backups {
			h.add(b.Events, b.TakenAt, true)
		}
		files, err := v.segments(ctx, h.ID, h.Events)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			h.add(file.to.Events, file.writtenAt, !file.behind)
		}
	}
	slices.SortFunc(histories, func(a, b History) int { return b.WrittenAt.Compare(a.WrittenAt) })
	return histories, nil
}
