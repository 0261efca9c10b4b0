// Package salvage fills the holes of a damaged event log from a backup, or records that their events are lost.
package salvage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/paystate/paystate/store/archive"
	"github.com/paystate/paystate/store/backup"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

// Hole is a run of events that the store cannot supply.
type Hole struct {
	archive.Range
	// Before and After are the sound events on either side. Their Seq is 0 where there is none.
	Before, After record.Position
}

func (h Hole) String() string {
	text := fmt.Sprint("events ", h.First, " to ", h.Last)
	if h.First == h.Last {
		text = fmt.Sprint("event ", h.First)
	}
	at := func(p record.Position) string { return time.Unix(0, p.Time).UTC().Format(time.RFC3339) }
	switch {
	case h.Before.Time != 0 && h.After.Time != 0:
		return text + ", stored between " + at(h.Before) + " and " + at(h.After)
	case h.Before.Time != 0:
		return text + ", stored after " + at(h.Before)
	case h.After.Time != 0:
		return text + ", stored before " + at(h.After)
	}
	return text
}

// Log is EVENTS and ARCHIVE. All that it does can be repeated, and can be done beside running nodes.
type Log struct {
	conn    *streams.Conn
	archive *archive.Archive
}

// Of needs a connection that has been prepared.
func Of(conn *streams.Conn) Log { return Log{conn, archive.Of(conn)} }

// Holes reads every event.
func (l Log) Holes(ctx context.Context) (holes []Hole, err error) {
	missing, err := l.archive.Holes(ctx)
	if err != nil {
		return nil, err
	}
	var runs archive.Ranges
	for _, seq := range missing {
		runs = runs.Add(seq)
	}
	for _, run := range runs {
		before, beforeErr := l.position(ctx, run.First-1)
		after, afterErr := l.position(ctx, run.Last+1)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return nil, err
		}
		holes = append(holes, Hole{run, before, after})
	}
	return holes, nil
}

func (l Log) position(ctx context.Context, seq uint64) (record.Position, error) {
	if seq == 0 {
		return record.Position{}, nil
	}
	m, err := l.archive.Fetch(ctx, seq)
	if errors.Is(err, record.ErrHole) {
		return record.Position{}, nil
	}
	return m.Position, err
}

// FromBackup puts back the events of the holes that the backup has. It says how many, and how many of their bodies a node
// has to erase again. It writes nothing unless the backup agrees with the store on the events beside them, since a
// sequence alone does not name an event.
func (l Log) FromBackup(ctx context.Context, holes []Hole, from backup.Source) (salvaged, erased int, err error) {
	if from.File != nil && from.File.Namespace() != l.conn.Namespace {
		return 0, 0, fmt.Errorf("%w: its namespace is %.80q", backup.ErrOtherHistory, from.File.Namespace())
	}
	found, err := eventsAround(holes, l.conn.Namespace, from)
	if err != nil {
		return 0, 0, err
	}
	for _, h := range holes {
		if err := h.checkNeighbours(found); err != nil {
			return 0, 0, err
		}
	}
	maps.DeleteFunc(found, func(seq uint64, _ streams.Message) bool { return !covers(holes, seq, 0) })
	if _, err := l.reopenErasures(ctx, found); err != nil {
		return 0, 0, err
	}
	for _, seq := range slices.Sorted(maps.Keys(found)) {
		if err := l.archive.Salvage(ctx, found[seq]); err != nil {
			return salvaged, 0, fmt.Errorf("put event %d back: %w", seq, err)
		}
		salvaged++
	}
	// The first time was for a salvage that is cut short. A running node that remembered the lost pack may have closed them since.
	erased, err = l.reopenErasures(ctx, found)
	return salvaged, erased, err
}

// reopenErasures marks the erasures of any of these bodies as unfinished, and counts those bodies. They cannot be left
// out here: only a node, with its adapters and its view, can take the reading that must stay.
func (l Log) reopenErasures(ctx context.Context, events map[uint64]streams.Message) (bodies int, err error) {
	erasures, err := l.archive.Erasures(ctx)
	if err != nil {
		return 0, err
	}
	erased := map[uint64]bool{}
	for _, e := range erasures {
		seqs, err := archive.ParseRanges(e.Events)
		if err != nil {
			return 0, fmt.Errorf("erasure %s: %w", e.ID, err)
		}
		undone := false
		for seq := range seqs.All() {
			if m, has := events[seq]; has && m.Archived == nil {
				erased[seq], undone = true, true
			}
		}
		if undone && e.Done {
			e.Done = false
			if err := l.archive.Record(ctx, e); err != nil {
				return 0, fmt.Errorf("reopen erasure %s: %w", e.ID, err)
			}
		}
	}
	return len(erased), nil
}

// covers reports whether a sequence is in one of the holes, which are in order, or within a margin of one.
func covers(holes []Hole, seq, margin uint64) bool {
	_, found := slices.BinarySearchFunc(holes, seq, func(h Hole, seq uint64) int {
		switch {
		case h.Last+margin < seq:
			return -1
		case h.First > seq+margin:
			return 1
		}
		return 0
	})
	return found
}

// eventsAround reads ARCHIVE last, so that an event which had lost its body by then does not get it back.
func eventsAround(holes []Hole, namespace streams.Namespace, from backup.Source) (map[uint64]streams.Message, error) {
	found := map[uint64]streams.Message{}
	keep := func(m streams.Message) error {
		if covers(holes, m.Seq, 1) {
			found[m.Seq] = m
		}
		return nil
	}
	if err := from.Messages(namespace.Events(), keep); err != nil {
		return nil, err
	}
	err := from.Messages(namespace.Archive(), func(pack streams.Message) error {
		events, err := archive.Unpack(namespace, pack)
		for _, m := range events {
			_ = keep(m) // it never fails
		}
		return err
	})
	return found, err
}

func (h Hole) checkNeighbours(inBackup map[uint64]streams.Message) error {
	agreed, offered := false, false
	for _, neighbour := range []record.Position{h.Before, h.After} {
		m, has := inBackup[neighbour.Seq]
		if !has || neighbour.Time == 0 {
			continue
		}
		if m.Position != neighbour {
			return fmt.Errorf("%w: its event %d is another one", backup.ErrOtherHistory, neighbour.Seq)
		}
		agreed = true
	}
	for seq := h.First; seq <= h.Last && !offered; seq++ {
		_, offered = inBackup[seq]
	}
	// A store that has lost every event has nothing to disagree with.
	if offered && !agreed && (h.Before.Time != 0 || h.After.Time != 0) {
		return fmt.Errorf("the backup has no event beside %s, and so cannot be shown to be of this store", h)
	}
	return nil
}

// AcceptLoss gives the holes' events up. What was booked from them stays booked.
func (l Log) AcceptLoss(ctx context.Context, holes []Hole) error {
	for _, h := range holes {
		for seq := h.First; seq <= h.Last; seq++ {
			if err := l.archive.RecordLoss(ctx, record.Position{Seq: seq}, ""); err != nil {
				return fmt.Errorf("record the loss of event %d: %w", seq, err)
			}
		}
	}
	return nil
}

// MissingCommits counts the messages that JOURNAL has lost. They are not salvaged here: a journal is folded anew.
func (l Log) MissingCommits(ctx context.Context) (uint64, error) {
	info, err := l.conn.Info(ctx, l.conn.Journal())
	if err != nil {
		return 0, err
	}
	return info.State.LastSeq - info.State.Msgs, nil
}
