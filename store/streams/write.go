package streams

import (
	"errors"
	"fmt"
	"slices"

	"github.com/nats-io/nats.go/jetstream"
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
