// Package payload reads the JSON that providers send. Fields are decoded as raw values and given a meaning only when
// an adapter needs them, so a field of no interest may have any shape, and no number passes through a float.
package payload

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	jsonv2 "github.com/go-json-experiment/json"
	// It is encoding/json as Go 1.27 has it: the same rules at about twice the speed.
	json "github.com/go-json-experiment/json/v1"
)

// Value is the JSON text of one field, or "" if the field is absent.
type Value string

// UnmarshalJSON accepts any value.
func (v *Value) UnmarshalJSON(text []byte) error {
	*v = Value(text)
	return nil
}

// MarshalJSON writes the value as it came.
func (v Value) MarshalJSON() ([]byte, error) { return []byte(cmp.Or(v, "null")), nil }

// Given reports whether the field is present and not null.
func (v Value) Given() bool { return v != "" && v != "null" }

// Member is a field of an object. Any other value has no members.
func (v Value) Member(name string) Value {
	var members map[string]Value
	if len(v) <= len("{}") || v[0] != '{' || json.Unmarshal([]byte(v), &members) != nil {
		return ""
	}
	return members[name]
}

// Text is a string's content or a number's digits, and "" for any other value.
func (v Value) Text() string {
	switch {
	case v == "":
		return ""
	case v[0] == '-' || '0' <= v[0] && v[0] <= '9':
		return string(v)
	case v[0] != '"':
		return ""
	case !v.escaped():
		return string(v[1 : len(v)-1])
	}
	var text string
	_ = json.Unmarshal([]byte(v), &text) // the decoder has checked it
	return text
}

// Word is Text in lower case and without spaces around it, for a field that holds one of a few fixed names.
func (v Value) Word() string { return strings.ToLower(strings.TrimSpace(v.Text())) }

func (v Value) escaped() bool { return strings.Contains(string(v), `\`) }

// inOnePass reads as json.Unmarshal does, but stops at the first problem instead of checking the whole text beforehand.
var inOnePass = jsonv2.JoinOptions(json.DefaultOptionsV1(), json.ReportErrorsWithLegacySemantics(false))

// Decode fills a struct of Values from a JSON object. A nested struct that meets another shape is no error yet, since
// the event may be of no interest: it is the reader's first problem.
func Decode[T any](body []byte, into *T) (*Reader, error) {
	switch text := bytes.TrimSpace(body); {
	case !utf8.Valid(body):
		return nil, errors.New("the body is not UTF-8")
	case bytes.HasPrefix(text, []byte("\uFEFF")):
		return nil, errors.New("the body begins with a byte order mark, which JSON does not allow")
	case !bytes.HasPrefix(text, []byte("{")):
		return nil, errors.New("the body is not a JSON object")
	}
	if jsonv2.Unmarshal(body, into, inOnePass) == nil {
		return &Reader{}, nil
	}
	*into = *new(T)
	err := json.Unmarshal(body, into)
	if shape, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return &Reader{err: fmt.Errorf("%s: a JSON %.40s does not belong here", shape.Field, shape.Value)}, nil
	}
	if err != nil {
		return nil, fmt.Errorf("the body is not JSON: %w", err)
	}
	return &Reader{}, nil
}

// ID is the id at the top of a JSON object, or "" if there is none that can be told from others.
func ID(body []byte) string {
	var top struct {
		ID Value `json:"id"`
	}
	r, err := Decode(body, &top)
	if err != nil {
		return ""
	}
	return r.OptionalID("id", top.ID)
}

// CheckEventID refuses an event whose id is given but cannot serve to find its repeats.
func CheckEventID(id Value) error {
	var r Reader
	r.OptionalID("event id", id)
	return r.err
}
