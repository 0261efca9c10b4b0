package payload

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// Metadata is the keys and values that a merchant has attached to an object.
type Metadata map[string]Value

// MetadataOf reads a JSON object. Any other value has no keys.
func MetadataOf(v Value) (m Metadata) {
	if len(v) <= len("{}") || v[0] != '{' || json.Unmarshal([]byte(v), &m) != nil {
		return nil
	}
	return m
}

// Get finds a key in any letter case, with or without _ and -. The exact spelling wins, and then the first in sorted order.
func (m Metadata) Get(key string) string {
	found, value := "", m[key].Text()
	if value != "" {
		return value
	}
	for other, v := range m {
		if text := v.Text(); text != "" && input.SameKey(other, key) && (found == "" || other < found) {
			found, value = other, text
		}
	}
	return value
}

// OrderRef is the value of the source's order_key.
func (m Metadata) OrderRef(settings input.Settings) string {
	return m.Get(cmp.Or(settings.OrderKey, "order_id"))
}

// Describe fills in what the metadata says: the order, the customer, and the keys that the source copies onto facts.
// It keeps what the snapshot already has, so call it first with the metadata that should win.
func (m Metadata) Describe(s *input.Snapshot, settings input.Settings) {
	if len(m) == 0 {
		return
	}
	s.OrderRef = cmp.Or(s.OrderRef, m.OrderRef(settings))
	s.CustomerRef = cmp.Or(s.CustomerRef, withinLimit(m.Get(cmp.Or(settings.CustomerKey, "user_id"))))
	for key := range strings.FieldsFuncSeq(settings.Metadata, func(r rune) bool { return r == ',' }) {
		if value := withinLimit(m.Get(key)); value != "" && s.Metadata[key] == "" {
			if s.Metadata == nil {
				s.Metadata = map[string]string{}
			}
			s.Metadata[key] = value
		}
	}
	if s.OrderRef != "" {
		s.MetadataKeys = nil
	} else if s.MetadataKeys == nil {
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(m)), func(key string) bool { return len(key) > limits.MetadataKeyBytes })
		s.MetadataKeys = keys[:min(len(keys), limits.MetadataKeys)]
	}
}

// withinLimit leaves out an optional value that is too long, which would otherwise make the whole event unreadable.
func withinLimit(value string) string {
	if len(value) > domain.MaxText {
		return ""
	}
	return value
}
