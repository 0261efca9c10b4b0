package domain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"
)

// State is the full private state of one object. It is immutable, and the zero value is an object not yet heard of.
type State struct {
	stored *stored
}

// stored is the format of a state in the journal and the view.
type stored struct {
	Known knowledge `json:"known"`
	Told  told      `json:"told"`
}

// Encode gives the state's stored form.
func (s State) Encode() ([]byte, error) { return json.Marshal(s.stored) }

// DecodeState reads what Encode wrote.
func DecodeState(data []byte) (State, error) {
	var s State
	if err := json.Unmarshal(data, &s.stored); err != nil {
		return State{}, fmt.Errorf("object state: %w", err)
	}
	return s, nil
}

// Exists reports whether any event has made the object known.
func (s State) Exists() bool { return s.stored != nil }

func (s State) content() stored {
	if s.stored == nil {
		return stored{}
	}
	return *s.stored
}

// Object is the object as its last fact showed it.
func (s State) Object() Object { return s.content().Told.Object }

// Reviews are the object's open reviews.
func (s State) Reviews() []Review { return slices.Clone(s.content().Told.Reviews) }

// Expectation is the one last registered, if any.
func (s State) Expectation() (Expectation, bool) {
	k := s.content().Known
	for _, e := range []*Expectation{k.ExpectedLate, k.Expected} {
		if e != nil {
			return *e, true
		}
	}
	return Expectation{}, false
}

// Doubt is how much a lookup could add to what is known of a charge.
type Doubt int

// The degrees of doubt.
const (
	// NoDoubt is a charge that is finished, or another kind of object.
	NoDoubt Doubt = iota
	// StillOpen is a charge that lacks its outcome, its settlement or an amount.
	StillOpen
	// Contested is a conflict about which the provider has not been asked.
	Contested
)

// Doubt also gives the time since which it has stood.
func (s State) Doubt() (Doubt, time.Time) {
	if !s.Exists() || s.stored.Told.Object.Kind != Charge {
		return NoDoubt, time.Time{}
	}
	k, t := &s.stored.Known, &s.stored.Told
	if k.Conflict != nil && !k.Conflict.Answered {
		return Contested, k.Conflict.Since.time()
	}
	settlement, holdsMoney := k.Settlement.value(), len(t.Booked) > 0 && t.Object.Status != Refunded
	unsettled := holdsMoney && (k.awaitsSettlement() || settlement != "" && settlement != SettlementCompleted)
	if !k.hasOutcome() || unsettled || slices.ContainsFunc(t.Reviews, func(r Review) bool { return r.Reason == ReviewAmountMissing }) {
		return StillOpen, t.Object.UpdatedAt
	}
	return NoDoubt, time.Time{}
}

// Differences says in words how s differs from want in what it knows, shows and has booked.
// It leaves out what depends on the path taken: versions, times and the number of facts.
func (s State) Differences(want State) []string {
	switch {
	case !s.Exists() && !want.Exists():
		return nil
	case !s.Exists():
		return []string{"is missing, and should be " + string(want.Object().Status)}
	case !want.Exists():
		return []string{fmt.Sprintf("is %s, and should not exist", s.Object().Status)}
	}
	var differences []string
	got, wanted := s.stored.aspects(), want.stored.aspects()
	for i, aspect := range got {
		if aspect.value != wanted[i].value {
			differences = append(differences, fmt.Sprintf("%s is %s, and should be %s", aspect.name, aspect.value, wanted[i].value))
		}
	}
	if len(differences) == 0 && jsonText(s.stored.Known) != jsonText(want.stored.Known) {
		return []string{"remembers something else of its events, which no fact shows yet"}
	}
	return differences
}

type aspect struct{ name, value string }

func (s *stored) aspects() []aspect {
	o := s.Told.Object
	var booked, reviews []string
	for _, b := range s.Told.Booked {
		booked = append(booked, fmt.Sprintf("%s %s %s", b.Type, b.Amount, b.Currency))
	}
	for _, r := range s.Told.Reviews {
		reviews = append(reviews, string(r.Reason))
	}
	return []aspect{
		{"status", string(o.Status)}, {"settlement", jsonText(o.Settlement)}, {"currency", jsonText(o.Currency)},
		{"amount", jsonText(o.Amount)}, {"amount_received", jsonText(o.AmountReceived)},
		{"amount_refunded", jsonText(o.AmountRefunded)}, {"amount_disputed", jsonText(o.AmountDisputed)},
		{"order_ref", jsonText(o.OrderRef)}, {"aliases", jsonText(o.Aliases)}, {"renewals", jsonText(o.Renewals)},
		{"net booked", "[" + strings.Join(booked, ", ") + "]"}, {"open reviews", "[" + strings.Join(reviews, ", ") + "]"},
	}
}

func jsonText[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		return err.Error()
	}
	return string(text)
}
