package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/store/archive"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

// ErrOtherHistory means that a backup's sequences belong to other events than those beside it.
var ErrOtherHistory = errors.New("it is of another store, or of a history that a restore has replaced")

// Tail gathers, on disk, what a restore adds to a full backup from the segments after it.
//
// Once it has stopped taking events it still takes erasures and expiry, so that no restore brings a body back.
type Tail struct {
	namespace streams.Namespace
	until     time.Time
	dir       string
	base      Mark
	reached   Mark
	last      record.Position
	stopped   bool

	events, archive, identity *spool
	// bodyGone has the stored time of each event that lost its body after the full backup, by sequence.
	bodyGone map[uint64]int64
}

// NewTail follows base, which may be nil. It takes no event that was stored after until, unless that is zero.
func NewTail(namespace streams.Namespace, base *File, until time.Time, dir string) (_ *Tail, err error) {
	t := &Tail{namespace: namespace, until: until, dir: dir, bodyGone: map[uint64]int64{}}
	if base != nil {
		t.base, t.reached, t.last = base.Mark, base.Mark, base.LastEvent()
	}
	for _, into := range []**spool{&t.events, &t.archive, &t.identity} {
		if *into, err = newSpool(dir); err != nil {
			return nil, errors.Join(err, t.Close())
		}
	}
	return t, nil
}

// Reached is how far the full backup and the segments reach together.
func (t *Tail) Reached() Mark { return t.reached }

// LastEventAt is when the last event was stored. It is zero if that is not known.
func (t *Tail) LastEventAt() time.Time {
	if t.last.Time == 0 {
		return time.Time{}
	}
	return time.Unix(0, t.last.Time).UTC()
}

// Stop takes no more events.
func (t *Tail) Stop() { t.stopped = true }

// Stopped reports whether Stop was called, or an event after until was met.
func (t *Tail) Stopped() bool { return t.stopped }

// Add takes what is new in a segment. Unless the tail has stopped, Reached must cover the segment's start.
// After ErrOtherHistory nothing has been taken.
func (t *Tail) Add(s *Segment) error {
	if !t.stopped {
		if err := t.checkLink(s); err != nil {
			return err
		}
	}
	for _, m := range s.Events {
		if t.stopped || m.Seq <= t.reached.Events {
			continue
		}
		if t.stopped = !t.until.IsZero() && m.Time > t.until.UnixNano(); !t.stopped {
			t.reached.Events, t.last = m.Seq, m.Position
			t.events.add(m)
		}
	}
	for _, m := range s.Archive {
		if m.Seq > t.reached.Archive {
			t.reached.Archive = m.Seq
			t.archive.add(m)
			if err := t.noteBodiesGone(m); err != nil {
				return err
			}
		}
	}
	for _, m := range s.Identity {
		if m.Seq > t.reached.Identity {
			t.reached.Identity = m.Seq
			t.identity.add(m)
		}
	}
	return errors.Join(t.events.err, t.archive.err, t.identity.err)
}

// checkLink compares the segment's account of the last event so far with the tail's own.
func (t *Tail) checkLink(s *Segment) error {
	theirs := s.After
	if i := t.last.Seq - s.From.Events - 1; i < uint64(len(s.Events)) {
		theirs = s.Events[i].Position
	}
	if theirs.Seq == t.last.Seq && theirs.Time != 0 && t.last.Time != 0 && theirs.Time != t.last.Time {
		return fmt.Errorf("%w: its event %d is another one", ErrOtherHistory, theirs.Seq)
	}
	return nil
}

func (t *Tail) noteBodiesGone(m streams.Message) error {
	if m.Subject == "" || archive.IsSalvaged(m) {
		return nil
	}
	events, err := archive.Unpack(t.namespace, m)
	for _, e := range events {
		t.bodyGone[e.Seq] = e.Time
	}
	return err
}

// Close frees the disk.
func (t *Tail) Close() error {
	return errors.Join(t.events.close(), t.archive.close(), t.identity.close())
}

func (t *Tail) isEmpty() bool { return t == nil || t.reached == t.base }

// restore makes EVENTS, ARCHIVE and the identity stream from the full backup's messages and its own.
func (t *Tail) restore(ctx context.Context, conn *streams.Conn, base *File) error {
	for _, stream := range []struct {
		config jetstream.StreamConfig
		last   uint64
		edit   func(streams.Message) (_ streams.Message, keep bool, _ error)
	}{
		{conn.EventsConfig(), t.reached.Events, t.editEvent},
		{conn.ArchiveConfig(), t.reached.Archive, t.editArchived},
		{conn.IdentityConfig(), t.reached.Identity, func(m streams.Message) (streams.Message, bool, error) { return m, true, nil }},
	} {
		err := makeStream(ctx, conn, stream.config, stream.last, func(write func(streams.Message) error) error {
			return Source{base, t}.Messages(stream.config.Name, func(m streams.Message) error {
				m, keep, err := stream.edit(m)
				if err != nil || !keep {
					return err
				}
				return write(m)
			})
		})
		if err != nil {
			return fmt.Errorf("%s: %w", stream.config.Name, err)
		}
	}
	return nil
}

func (t *Tail) editEvent(m streams.Message) (_ streams.Message, keep bool, _ error) {
	storedAt, gone := t.bodyGone[m.Seq]
	return m, !gone || storedAt != m.Time, nil
}

// editArchived leaves out a salvaged event that has since lost its body, and all that is about events beyond the last.
func (t *Tail) editArchived(m streams.Message) (_ streams.Message, keep bool, _ error) {
	if held := archive.Holds(m); archive.IsSalvaged(m) && len(held) > 0 && t.bodyGone[held[0].First] != 0 {
		return m, false, nil
	}
	return archive.Through(t.namespace, m, t.reached.Events)
}

// makeStream creates a stream that ends at the sequence last, with the messages that fill gives in order.
func makeStream(ctx context.Context, conn *streams.Conn, config jetstream.StreamConfig, last uint64,
	fill func(write func(streams.Message) error) error,
) error {
	r, w := io.Pipe()
	var count uint64
	filled := make(chan struct{})
	go func() {
		defer close(filled)
		out := newSnapshotWriter(w)
		// The state comes first, and names the first message.
		begin := func(first uint64) error {
			return out.writeJSON("state.json", jetstream.StreamState{FirstSeq: first, LastSeq: last})
		}
		err := fill(func(m streams.Message) error {
			if count++; count == 1 {
				if err := begin(m.Seq); err != nil {
					return err
				}
			}
			return out.writeMessage(m)
		})
		if err == nil && count == 0 {
			err = begin(last + min(last, 1))
		}
		if err == nil {
			err = out.finish()
		}
		w.CloseWithError(err)
	}()
	state, err := sendSnapshot(ctx, conn, snapshot{Config: config}, r)
	r.Close()
	<-filled
	if err == nil && (state.Msgs != count || state.LastSeq != last) {
		return fmt.Errorf("it has %d of its %d messages, and ends at %d of %d", state.Msgs, count, state.LastSeq, last)
	}
	return err
}

// spool keeps one stream's messages in a temporary file. It remembers its first error.
type spool struct {
	file   *os.File
	writer *snapshotWriter
	err    error
}

func newSpool(dir string) (*spool, error) {
	file, err := namelessFile(dir)
	if err != nil {
		return nil, err
	}
	return &spool{file: file, writer: newSnapshotWriter(file)}, nil
}

// add passes over a message that had left its stream before it was copied.
func (s *spool) add(m streams.Message) {
	if s.err == nil && m.Subject != "" {
		s.err = s.writer.writeMessage(m)
	}
}

// read can be called once.
func (s *spool) read(each func(streams.Message) error) error {
	if err := errors.Join(s.err, s.writer.finish()); err != nil {
		return err
	}
	return eachMessage(io.NewSectionReader(s.file, 0, math.MaxInt64), each)
}

func (s *spool) close() error {
	if s == nil {
		return nil
	}
	return s.file.Close()
}
