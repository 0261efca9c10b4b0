// Package adaptertest is what the adapters' tests share: payloads, scenarios folded in every order, and an API server.
package adaptertest

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Object is a JSON object whose values are JSON text, so a test can write any shape and any number.
type Object map[string]string

// With returns a copy with fields set from pairs of name and JSON text. An empty text removes the field.
func (o Object) With(pairs ...string) Object {
	changed := maps.Clone(o)
	for pair := range slices.Chunk(pairs, 2) {
		changed[pair[0]] = pair[1]
		if pair[1] == "" {
			delete(changed, pair[0])
		}
	}
	return changed
}

func (o Object) String() string {
	var fields []string
	for _, name := range slices.Sorted(maps.Keys(o)) {
		fields = append(fields, Text(name)+":"+o[name])
	}
	return "{" + strings.Join(fields, ",") + "}"
}

// Text is a JSON string.
func Text(s string) string {
	text, _ := json.Marshal(s) // a string always encodes
	return string(text)
}

// At is so many seconds into a test's history.
func At(second int) time.Time { return time.Date(2026, 6, 1, 12, 0, second, 0, time.UTC) }

// ISO is At as a JSON string.
func ISO(second int) string { return Text(At(second).Format("2006-01-02T15:04:05.000Z")) }

// Unix is At as a JSON number.
func Unix(second int) string { return strconv.FormatInt(At(second).Unix(), 10) }

// Array is a JSON array.
func Array(items ...Object) string {
	var texts []string
	for _, item := range items {
		texts = append(texts, item.String())
	}
	return "[" + strings.Join(texts, ",") + "]"
}
