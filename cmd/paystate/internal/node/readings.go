package node

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/tuning"
)

type readFunc = func(input.Event) (input.Reading, error)

// readings hands what the receiver has read to the projector, so that a body is parsed once. It is only a shortcut: a
// reading that has been pushed out, or was made on another node, is made again.
type readings struct {
	seed  maphash.Seed
	slots [tuning.HandedReadings]atomic.Pointer[handedReading]
}

type handedReading struct {
	of      readingInput
	reading input.Reading
}

// readingInput is all that the reading of a webhook depends on. Its settings name the mapping by its hash.
type readingInput struct {
	source, id string
	origin     input.Origin
	settings   input.Settings
	bodyHash   uint64
}

func (r *readings) slot(e input.Event) (*atomic.Pointer[handedReading], readingInput) {
	input := readingInput{e.Source, e.ID, e.Origin, e.Settings, maphash.Bytes(r.seed, e.Body)}
	return &r.slots[input.bodyHash%tuning.HandedReadings], input
}

// leaving reads, and leaves the reading for taking. The caller must be done with it before the event is stored.
func (r *readings) leaving(read readFunc) readFunc {
	return func(e input.Event) (input.Reading, error) {
		reading, err := read(e)
		if err == nil && len(e.Body) <= tuning.HandedBodyBytes {
			slot, input := r.slot(e)
			slot.Store(&handedReading{input, reading})
		}
		return reading, err
	}
}

// taking gives each reading that was left to one caller, and otherwise reads.
func (r *readings) taking(read readFunc) readFunc {
	return func(e input.Event) (input.Reading, error) {
		slot, input := r.slot(e)
		if left := slot.Load(); left != nil && left.of == input && slot.CompareAndSwap(left, nil) {
			return left.reading, nil
		}
		return read(e)
	}
}
