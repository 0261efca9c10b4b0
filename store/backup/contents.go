package backup

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"
	entries "github.com/nats-io/nats-server/v2/server/archive"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/archive"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

// errNotListed means that a snapshot is a copy of a server's files, as NATS wrote them before 2.15.
var errNotListed = errors.New("it was taken from a NATS older than 2.15, so its messages can be read only once it is restored")

// contents is what a snapshot was found to hold. The server leaves out a message that fails its checksum, and says nothing.
type contents struct {
	// listed is false for a snapshot that gives errNotListed.
	listed   bool
	messages archive.Ranges
	last     record.Position
	// archived are the events that the messages of ARCHIVE hold.
	archived []archive.Range
}

// survey reads a snapshot to its end.
func survey(r io.Reader, isArchive bool) (c contents, err error) {
	err = walk(r, func(h *entries.Header, rest io.Reader) error {
		c.messages, c.last = c.messages.Add(h.Sequence), record.Position{Seq: h.Sequence, Time: h.Timestamp}
		if !isArchive {
			return nil
		}
		m, err := readMessage(h, rest)
		c.archived = append(c.archived, archive.Holds(m)...)
		return err
	})
	c.listed = err == nil
	if err == nil || errors.Is(err, errNotListed) {
		_, err = io.Copy(io.Discard, r)
	}
	return c, err
}

// walk calls each for every message of a snapshot, in order.
func walk(r io.Reader, each func(h *entries.Header, rest io.Reader) error) error {
	plain := bufio.NewReader(s2.NewReader(r))
	magic, err := plain.Peek(len(entries.MagicBytes))
	if err != nil {
		return fmt.Errorf("the snapshot cannot be read: %w", err)
	}
	if string(magic) != entries.MagicBytes {
		return errNotListed
	}
	list := entries.NewReader(plain)
	for last := uint64(0); ; {
		h, err := list.Next()
		switch {
		case err != nil:
			return fmt.Errorf("the snapshot breaks off after message %d: %w", last, err)
		case *h == entries.Header{}:
			return nil
		case h.Sequence == 0: // the stream's state, or a consumer's
			continue
		case h.Sequence <= last || h.HeaderSize+h.PayloadSize > limits.StoredMessage:
			return fmt.Errorf("the snapshot has a malformed entry after message %d", last)
		}
		last = h.Sequence
		if err := each(h, list); err != nil {
			return err
		}
	}
}

func eachMessage(r io.Reader, each func(streams.Message) error) error {
	return walk(r, func(h *entries.Header, rest io.Reader) error {
		m, err := readMessage(h, rest)
		if err != nil {
			return err
		}
		return each(m)
	})
}

func readMessage(h *entries.Header, rest io.Reader) (m streams.Message, err error) {
	data := make([]byte, h.HeaderSize+h.PayloadSize)
	if _, err := io.ReadFull(rest, data); err != nil {
		return m, err
	}
	m.Subject, m.Data = h.Name, data[h.HeaderSize:]
	if h.HeaderSize > 0 {
		m.Header, _ = nats.DecodeHeadersMsg(data[:h.HeaderSize]) // a subscriber too gets such a message without its header
	}
	m.Position = record.Position{Seq: h.Sequence, ID: m.Header.Get(jetstream.MsgIDHeader), Time: h.Timestamp}
	return m, nil
}

// findDamage says what the snapshots lack.
func findDamage(m manifest, found map[string]contents) (damage []string) {
	namespace := streams.Namespace(m.Namespace)
	for _, taken := range m.Streams {
		name, state := taken.Config.Name, taken.State
		c := found[name]
		switch {
		case !c.listed:
			if name == namespace.Journal() && state.Msgs < state.LastSeq {
				damage = append(damage, fmt.Sprintf("%s lacks %d of its messages", name, state.LastSeq-state.Msgs))
			}
		case name == namespace.Outbox():
			if n := c.messages.Count(); n < state.Msgs {
				damage = append(damage, fmt.Sprintf("%s lacks %d of its messages", name, state.Msgs-n))
			}
		case name == namespace.Journal() || name == namespace.Events(): // what ARCHIVE lacks shows as missing events
			held := []archive.Range(c.messages)
			if name == namespace.Events() {
				held = append(held, found[namespace.Archive()].archived...)
			}
			if gaps := archive.Gaps(held, state.LastSeq); len(gaps) > 0 {
				damage = append(damage, fmt.Sprintf("%s lacks %d of its messages (%.200s)", name, gaps.Count(), gaps))
			}
		}
	}
	return damage
}
