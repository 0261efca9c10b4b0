package streams

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/record"
)

// Message is one message of a stream.
type Message struct {
	record.Position
	Subject string
	Header  nats.Header
	Data    []byte
	// Archived takes the place of Data in an event that has lost its body.
	Archived *input.Archived
}

// Source is the last word of the subject, which for an event is its source.
func (m Message) Source() string { return m.Subject[strings.LastIndexByte(m.Subject, '.')+1:] }

// Source is where a sequence of messages is read from.
type Source struct {
	// Pick chooses the stream, which need not exist yet when a read begins.
	Pick func(*Handles) jetstream.Stream
	// Fill, if not nil, gives a message that has left the stream, or ErrHole.
	Fill func(ctx context.Context, seq uint64) (Message, error)
}

// JournalSource is JOURNAL, which no message leaves.
var JournalSource = Source{Pick: func(h *Handles) jetstream.Stream { return h.Journal }}

func nameOf(stream jetstream.Stream) string { return stream.CachedInfo().Config.Name }

// FetchFrom asks the stream's leader for one message. It gives ErrHole if there is none.
func FetchFrom(ctx context.Context, stream jetstream.Stream, seq uint64) (Message, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
	defer cancel()
	m, err := stream.GetMsg(ctx, seq)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return Message{}, fmt.Errorf("%w: message %d of %s is missing", record.ErrHole, seq, nameOf(stream))
	} else if err != nil {
		return Message{}, fmt.Errorf("fetch message %d of %s: %w", seq, nameOf(stream), err)
	}
	at := record.Position{Seq: seq, ID: m.Header.Get(jetstream.MsgIDHeader), Time: m.Time.UnixNano()}
	return Message{Position: at, Subject: m.Subject, Header: m.Header, Data: m.Data}, nil
}

// Fetch gives one message of a source, or ErrHole.
func (c *Conn) Fetch(ctx context.Context, source Source, seq uint64) (Message, error) {
	handles, err := c.Handles()
	if err != nil {
		return Message{}, err
	}
	m, err := FetchFrom(ctx, source.Pick(handles), seq)
	if errors.Is(err, record.ErrHole) && source.Fill != nil {
		return source.Fill(ctx, seq)
	}
	return m, err
}

// CheckPosition returns ErrDiverged unless the source still holds the message at that position.
func (c *Conn) CheckPosition(ctx context.Context, source Source, at record.Position) error {
	_, err := c.checkPosition(ctx, source, at)
	return err
}

// checkPosition also gives the stream's last sequence.
func (c *Conn) checkPosition(ctx context.Context, source Source, at record.Position) (end uint64, err error) {
	handles, err := c.Handles()
	if err != nil {
		return 0, err
	}
	name := nameOf(source.Pick(handles))
	info, err := c.Info(ctx, name)
	if err != nil {
		return 0, err
	}
	end = info.State.LastSeq
	if end < at.Seq {
		return 0, fmt.Errorf("%w: %s ends at %d, before %d", record.ErrDiverged, name, end, at.Seq)
	}
	if at.Seq == 0 {
		return end, nil
	}
	m, err := c.Fetch(ctx, source, at.Seq)
	// A message that stands in for a lost one may know neither its id nor its time.
	if err == nil && m.Time != 0 && (m.ID != at.ID || at.Time != 0 && m.Time != at.Time) {
		return 0, fmt.Errorf("%w: message %d of %s is another one", record.ErrDiverged, at.Seq, name)
	}
	return end, err
}
