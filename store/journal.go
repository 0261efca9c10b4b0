package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/record"
)

// maxPart is the most of a checkpoint in one message, so that no state is too large to commit.
const maxPart = 768 << 10

// abandonsHeader, on a commit's first message, voids the messages between the commit before and this one.
const abandonsHeader = "Paystate-Abandons"

// ErrFenced means that JOURNAL has moved on since the state from which a commit was computed.
var ErrFenced = errors.New("another node committed first")

// Fact is a fact as JOURNAL holds it.
type Fact = record.Fact

// Commit is one atomic batch in JOURNAL: the facts, then the checkpoint. Together they take at most 1,000 messages.
type Commit = record.Commit

// Commit appends to JOURNAL if its last message is still the one at after. That check is all that keeps two projectors
// apart. After an error other than ErrFenced the commit may or may not have landed: read JOURNAL to find out.
func (s *Store) Commit(ctx context.Context, after Position, c Commit) (Position, error) {
	if _, err := s.handles(); err != nil {
		return Position{}, err
	}
	if err := s.checkRoom(); err != nil {
		return Position{}, fmt.Errorf("commit to %s: %w", s.journalName(), err)
	}
	messages := make([]*nats.Msg, 0, len(c.Facts)+1)
	prefix := s.subject("commit", "facts", "")
	for _, f := range c.Facts {
		messages = append(messages, &nats.Msg{Subject: prefix + f.Source + "." + string(f.Type), Data: f.JSON, Header: nats.Header{jetstream.MsgIDHeader: {f.ID}}})
	}
	for part := range slices.Chunk(c.Checkpoint, maxPart) {
		messages = append(messages, &nats.Msg{Subject: s.subject("commit", "checkpoint", "part"), Data: part, Header: nats.Header{}})
	}
	last := messages[len(messages)-1]
	last.Subject = s.subject("commit", "checkpoint", "end")
	last.Header.Set(jetstream.MsgIDHeader, c.ID)
	messages[0].Header.Set(jetstream.ExpectedLastSeqHeader, strconv.FormatUint(after.Seq, 10))
	if c.Abandons {
		messages[0].Header.Set(abandonsHeader, "1")
	}

	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	seq, err := s.publishAtomically(ctx, messages)
	switch {
	case hasCode(err, codeWrongLastSequence, codeWrongLastSequenceInFlight, codeDuplicateInBatch, codeDuplicateInFlight):
		return Position{}, fmt.Errorf("%w: %w", ErrFenced, err)
	case err != nil:
		return Position{}, fmt.Errorf("commit to %s: %w", s.journalName(), nameFull(err))
	case seq != after.Seq+uint64(len(messages)):
		return Position{}, fmt.Errorf("commit to %s ended at %d, not %d", s.journalName(), seq, after.Seq+uint64(len(messages)))
	}
	return Position{Seq: seq, ID: c.ID}, nil
}

// ReadJournal calls each for every whole commit after the position, with the sequence of its first message and the
// position of its last. It ends as ReadEvents does.
func (s *Store) ReadJournal(ctx context.Context, after Position, through uint64, each func(c Commit, first uint64, last Position) error) error {
	var c Commit
	facts, part, end := s.subject("facts", ""), s.subject("checkpoint", "part"), s.subject("checkpoint", "end")
	first := after.Seq + 1
	return s.read(ctx, func(p *prepared) jetstream.Stream { return p.journal }, after, through, func(m message) error {
		if m.header.Get(abandonsHeader) != "" {
			c, first = Commit{}, m.Seq
		}
		if rest, isFact := strings.CutPrefix(m.subject, facts); isFact && len(c.Facts) < maxBatch {
			source, factType, _ := strings.Cut(rest, ".")
			c.Facts = append(c.Facts, Fact{ID: m.ID, Source: source, Type: domain.FactType(factType), JSON: m.data})
			return nil
		}
		if m.subject != part && m.subject != end {
			return fmt.Errorf("%w: message %d of %s is no part of a commit", ErrHole, m.Seq, s.journalName())
		}
		if c.Checkpoint == nil {
			c.Checkpoint = slices.Clip(m.data)
		} else {
			c.Checkpoint = append(c.Checkpoint, m.data...)
		}
		if m.subject == part {
			return nil
		}
		whole, from := c, first
		whole.ID, c, first = m.ID, Commit{}, m.Seq+1
		return each(whole, from, Position{Seq: m.Seq, ID: m.ID})
	})
}

// Torn reports whether the messages after a commit, through end, are half a commit. A lone server leaves one when its
// disk or its limit is reached in the middle of a batch, and so can a file that has lost its tail.
func (s *Store) Torn(ctx context.Context, after Position, end uint64) (bool, error) {
	p, err := s.handles()
	if err != nil || end <= after.Seq {
		return false, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	last, err := p.journal.GetLastMsgForSubject(ctx, s.subject("checkpoint", "end"))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return after.Seq == 0, nil
	} else if err != nil {
		return false, err
	}
	return last.Sequence == after.Seq && last.Header.Get(jetstream.MsgIDHeader) == after.ID, nil
}

// CheckJournal returns ErrDiverged unless JOURNAL still holds the commit at that position.
func (s *Store) CheckJournal(ctx context.Context, at Position) error {
	p, err := s.handles()
	if err != nil {
		return err
	}
	return s.checkPosition(ctx, p.journal, at)
}
