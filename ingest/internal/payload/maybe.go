package payload

import json "github.com/go-json-experiment/json/v1"

// Maybe is a nested object or list that an event can do without. One of another shape is left empty, so the event
// stays readable.
type Maybe[T any] struct{ Value T }

// UnmarshalJSON accepts any value.
func (m *Maybe[T]) UnmarshalJSON(text []byte) error {
	var value T
	if json.Unmarshal(text, &value) == nil {
		m.Value = value
	}
	return nil
}
