package payload

import (
	"bytes"
	"strconv"

	"github.com/paystate/paystate/domain/input"
)

// Of is a whole body as a value, to pick a member from.
func Of(body []byte) Value { return Value(bytes.TrimSpace(body)) }

// ReadAs decodes a body and reads it with a method of its type.
func ReadAs[T any](
	body []byte, settings input.Settings, read func(*T, *Reader, input.Settings) input.Reading,
) (input.Reading, error) {
	var object T
	r, err := Decode(body, &object)
	if err != nil {
		return input.Reading{}, err
	}
	reading := read(&object, r, settings)
	return reading, r.Err()
}

// OneOf gives the meaning of a field that must hold one of a table's words, which are in lower case.
func OneOf[T any](r *Reader, field string, v Value, meanings map[string]T) T {
	meaning, known := meanings[v.Word()]
	if !known {
		r.Refuse(field, v, "a known "+field)
	}
	return meaning
}

// Count reads a whole number that is not negative, such as a quantity.
func (r *Reader) Count(field string, v Value) int64 {
	if !v.Given() {
		return 0
	}
	count, err := strconv.ParseUint(v.Text(), 10, 53)
	if err != nil {
		r.Refuse(field, v, "a count")
		return 0
	}
	return int64(count)
}

// Aliases reads those of an object's other ids that are given.
func (r *Reader) Aliases(ids ...Value) (aliases []string) {
	for _, v := range ids {
		if id := r.OptionalID("alias", v); id != "" {
			aliases = append(aliases, id)
		}
	}
	return aliases
}

// Carried says which payout carried what Transaction gave.
func Carried(payoutID string, transaction input.Reading) input.Reading {
	transaction.Snapshots[0].PayoutID = payoutID
	return transaction
}
