package fold

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// State is the full private state of one object. It is immutable, and the zero value is an object not yet heard of.
type State struct {
	held *content
}

type content struct {
	known     knowledge
	announced announced
}

// statePrefix begins every state of format 3, and is followed by its kind. States of earlier formats begin otherwise.
const statePrefix = `{"format":3,"kind":"`

// stored is the form of a state in the journal and the view.
type stored[K any] struct {
	Format    int         `json:"format"`
	Kind      domain.Kind `json:"kind"`
	Known     K           `json:"known"`
	Announced *announced  `json:"announced"`
}

// Encode appends the state's stored form to a text.
func (s State) Encode(to []byte) ([]byte, error) {
	if !s.Exists() {
		return append(to, "null"...), nil
	}
	form := &stored[knowledge]{3, s.held.announced.Object.Kind, s.held.known, &s.held.announced}
	return json.Append(to, form, json.EscapeHTML|json.SortMapKeys)
}

// DecodeState reads what Encode wrote, in this release or an earlier one. A field or a kind that it does not know gives
// input.ErrNewerFormat, since folding on would drop it.
func DecodeState(data []byte) (state State, err error) {
	if bytes.HasPrefix(data, []byte(statePrefix)) {
		state, err = fromFormat3(data)
	} else {
		state, err = fromEarlierFormat(data)
	}
	if err != nil {
		return State{}, fmt.Errorf("object state: %w", err)
	}
	return state, nil
}

var errPartMissing = errors.New("a part is missing")

func fromFormat3(data []byte) (State, error) {
	var record stored[json.RawMessage]
	if err := decodeStrictly(data, &record); err != nil {
		return State{}, err
	}
	known := emptyKnowledge(record.Kind)
	if known == nil {
		return State{}, fmt.Errorf("it is a %.40q, so it was %w", record.Kind, input.ErrNewerFormat)
	}
	if record.Announced == nil {
		return State{}, errPartMissing
	}
	if _, strictErr := json.Parse(record.Known, known, json.DisallowUnknownFields); strictErr != nil {
		return State{}, cmp.Or(json.Unmarshal(record.Known, known), newerThan(strictErr))
	}
	return State{&content{known, *record.Announced}}, nil
}

func newerThan(strictErr error) error {
	return fmt.Errorf("%w, so it was %w", strictErr, input.ErrNewerFormat)
}

// decodeStrictly tells JSON with an unknown field from JSON that is damaged.
func decodeStrictly[T any](data []byte, into *T) error {
	rest, strictErr := json.Parse(data, into, json.DisallowUnknownFields)
	if strictErr == nil && len(rest) == 0 {
		return nil
	}
	if err := json.Unmarshal(data, new(T)); err != nil {
		return err
	}
	return newerThan(strictErr)
}

func jsonText[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// Exists reports whether any event has made the object known.
func (s State) Exists() bool { return s.held != nil }

// Shown reports whether users see the object. They do not see an invoice, an object known only from another's note, or
// a charge whose id turned out to be an alias.
func (s State) Shown() bool {
	return s.Exists() && s.held.announced.Object.Status != "" && s.held.announced.Object.MergedInto == ""
}

// Object is the object as it stands.
func (s State) Object() domain.Object {
	if !s.Exists() {
		return domain.Object{}
	}
	return s.held.announced.Object
}

// Reviews are the object's open reviews.
func (s State) Reviews() []domain.Review {
	if !s.Exists() {
		return nil
	}
	return slices.Clone(s.held.announced.Reviews)
}

// Expectation is the one last registered, if any.
func (s State) Expectation() (input.Expectation, bool) {
	var last *input.Expectation
	if c, is := knownAs[*charge](s); is {
		last = cmp.Or(c.ExpectedLate, c.Expected)
	} else if o, is := knownAs[*order](s); is {
		last = o.Expected
	}
	return *cmp.Or(last, &input.Expectation{}), last != nil
}

func knownAs[K knowledge](s State) (known K, is bool) {
	if s.Exists() {
		known, is = s.held.known.(K)
	}
	return known, is
}
