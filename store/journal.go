package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

// abandonsHeader, on a commit's first message, voids the messages between the commit before and this one.
const abandonsHeader = "Paystate-Abandons"

// ErrFenced means that JOURNAL has moved on since the state from which a commit was computed.
var ErrFenced = errors.New("another node committed first")

// Commit appends to JOURNAL if its last message is still the one at after. That check is all that keeps two projectors
// apart. After an error other than ErrFenced the commit may or may not have landed: read JOURNAL to find out.
func (s *Store) Commit(ctx context.Context, after record.Position, c record.Commit) (record.Position, error) {
	if _, err := s.conn.Handles(); err != nil {
		return record.Position{}, err
	}
	if err := s.checkRoom(); err != nil {
		return record.Position{}, fmt.Errorf("commit to %s: %w", s.conn.Journal(), err)
	}
	count, seq, err := s.sendCommit(ctx, after, c)
	switch {
	case streams.LostRace(err), streams.HasCode(err, streams.CodeDuplicateInBatch, streams.CodeDuplicateInFlight):
		return record.Position{}, fmt.Errorf("%w: %w", ErrFenced, err)
	case err != nil:
		return record.Position{}, fmt.Errorf("commit to %s: %w", s.conn.Journal(), streams.NameFull(err))
	case seq != after.Seq+count:
		return record.Position{}, fmt.Errorf("commit to %s ended at %d, not %d", s.conn.Journal(), seq, after.Seq+count)
	}
	return record.Position{Seq: seq, ID: c.ID}, nil
}

// sendCommit gives how many messages the commit took, and the sequence of the last.
func (s *Store) sendCommit(ctx context.Context, after record.Position, c record.Commit) (count, last uint64, err error) {
	batch, id := s.conn.NewBatch(), []string{""}
	m := &nats.Msg{Header: nats.Header{jetstream.ExpectedLastSeqHeader: {strconv.FormatUint(after.Seq, 10)}}}
	if c.Abandons {
		m.Header.Set(abandonsHeader, "1")
	}
	add := func(subject string, data []byte) {
		m.Subject, m.Data = subject, data
		count, err = count+1, cmp.Or(err, batch.Add(m))
		clear(m.Header)
	}
	prefix := s.conn.Subject("commit", "facts", "")
	for _, f := range c.Facts {
		id[0], m.Header[jetstream.MsgIDHeader] = f.ID, id
		add(prefix+f.Source+"."+string(f.Type), f.JSON)
	}
	rest := c.Checkpoint
	for size := tuning.Store.CheckpointPart; len(rest) > size; rest = rest[size:] {
		add(s.conn.Subject("commit", "checkpoint", "part"), rest[:size])
	}
	if err != nil {
		return 0, 0, err
	}
	m.Subject, m.Data = s.conn.Subject("commit", "checkpoint", "end"), rest
	m.Header.Set(jetstream.MsgIDHeader, c.ID)
	last, err = batch.Commit(ctx, m)
	return count + 1, last, err
}

// ReadJournal calls each for every whole commit after the position, with the sequence of its first message and the
// position of its last. It ends as ReadEvents does.
func (s *Store) ReadJournal(ctx context.Context, after record.Position, through uint64,
	each func(c record.Commit, first uint64, last record.Position) error,
) error {
	var c record.Commit
	facts, part, end := s.conn.Subject("facts", ""), s.conn.Subject("checkpoint", "part"), s.conn.Subject("checkpoint", "end")
	first := after.Seq + 1
	return s.conn.Read(ctx, streams.JournalSource, after, through, func(m streams.Message) error {
		if m.Header.Get(abandonsHeader) != "" {
			c, first = record.Commit{}, m.Seq
		}
		if rest, isFact := strings.CutPrefix(m.Subject, facts); isFact && len(c.Facts) < limits.EmbeddedBatch {
			source, factType, _ := strings.Cut(rest, ".")
			c.Facts = append(c.Facts, record.Fact{ID: m.ID, Source: source, Type: domain.FactType(factType), JSON: m.Data})
			return nil
		}
		if m.Subject != part && m.Subject != end {
			return fmt.Errorf("%w: message %d of %s is no part of a commit", record.ErrHole, m.Seq, s.conn.Journal())
		}
		if c.Checkpoint == nil {
			c.Checkpoint = slices.Clip(m.Data)
		} else {
			c.Checkpoint = append(c.Checkpoint, m.Data...)
		}
		if m.Subject == part {
			return nil
		}
		whole, from := c, first
		whole.ID, c, first = m.ID, record.Commit{}, m.Seq+1
		return each(whole, from, record.Position{Seq: m.Seq, ID: m.ID})
	})
}

// Torn reports whether the messages after a commit, through end, are half a commit. A lone server leaves one when its
// disk or its limit is reached in the middle of a batch, and so can a file that has lost its tail.
func (s *Store) Torn(ctx context.Context, after record.Position, end uint64) (bool, error) {
	p, err := s.conn.Handles()
	if err != nil || end <= after.Seq {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
	defer cancel()
	last, err := p.Journal.GetLastMsgForSubject(ctx, s.conn.Subject("checkpoint", "end"))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return after.Seq == 0, nil
	} else if err != nil {
		return false, err
	}
	return last.Sequence == after.Seq && last.Header.Get(jetstream.MsgIDHeader) == after.ID, nil
}

// CheckJournal returns ErrDiverged unless JOURNAL still holds the commit at that position.
func (s *Store) CheckJournal(ctx context.Context, at record.Position) error {
	return s.conn.CheckPosition(ctx, streams.JournalSource, at)
}
