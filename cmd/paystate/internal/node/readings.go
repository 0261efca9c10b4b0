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

// saving wraps the receiver's read, and keeps each reading for the projector.
// The caller must be done with it before the event is stored.
func (r *readings) saving(read readFunc) readFunc {
	return func(e input.Event) (input.Reading, error) {
		reading, err := read(e)
		if err == nil && len(e.Body) <= tuning.HandedBodyBytes {
			slot, input := r.slot(e)
			slot.Store(&handedReading{input, reading})
		}
		return reading, err
	}
}

// reusing wraps the projector's read. It gives a saved reading once, and otherwise reads.
func (r *readings) reusing(read readFunc) readFunc {
	return func(e input.Event) (input.Reading, error) {
		slot, input := r.slot(e)
		if left := slot.Load(); left != nil && left.of == input && slot.CompareAndSwap(left, nil) {
			return left.reading, nil
		}
		return read(e)
	}
}
