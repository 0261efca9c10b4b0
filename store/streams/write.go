package streams

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"github.com/paystate/paystate/internal/limits"
)

// The codes with which JetStream refuses a write.
const (
	CodeAccountFull               jetstream.ErrorCode = 10002
	CodeServerFull                jetstream.ErrorCode = 10023
	CodeWrongLastSequence         jetstream.ErrorCode = 10071
	CodeDuplicateInFlight         jetstream.ErrorCode = 10158
	CodeWrongLastSequenceInFlight jetstream.ErrorCode = 10164
	CodeDuplicateInBatch          jetstream.ErrorCode = 10201
)

// ErrFull means that there is no room for a write.
var ErrFull = errors.New("the store is full")

// AckOnlyCommit makes an atomic batch wait for one acknowledgement, that of its last message.
var AckOnlyCommit = jetstreamext.BatchFlowControl{AckFirst: false, AckTimeout: limits.Publish}

// HasCode reports whether JetStream refused with one of the codes.
func HasCode(err error, codes ...jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.Contains(codes, refusal.ErrorCode)
}

// LostRace reports whether a write was refused because another came before it at the sequence that it expected.
func LostRace(err error) bool {
	return HasCode(err, CodeWrongLastSequence, CodeWrongLastSequenceInFlight)
}

// NameFull says in plain words that a server has refused for want of room.
func NameFull(err error) error {
	if HasCode(err, CodeAccountFull, CodeServerFull) {
		return fmt.Errorf("%w: %w", ErrFull, err)
	}
	return err
}

// PublishAtomically stores all the messages or none, and gives the last one's sequence.
func (c *Conn) PublishAtomically(ctx context.Context, messages []*nats.Msg) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.Publish)
	defer cancel()
	if len(messages) == 1 {
		ack, err := c.JS.PublishMsg(ctx, messages[0], jetstream.WithRetryAttempts(0))
		if err != nil {
			return 0, err
		}
		return ack.Sequence, nil
	}
	ack, err := jetstreamext.PublishMsgBatch(ctx, c.JS, messages, AckOnlyCommit)
	if err != nil {
		return 0, err
	}
	return ack.Sequence, nil
}
