package journal

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/store/record"
)

// Fact is a fact's message, and the parts of it that the view indexes.
type Fact struct {
	record.Fact
	Entry  *domain.Entry
	Review *domain.Review
}

// Encoder gives the JSON of states and facts, which it cuts from large blocks of memory.
type Encoder struct {
	fact  factWithText
	spare []byte
}

const blockBytes, usualTextBytes = 128 << 10, 2 << 10

func (e *Encoder) room() []byte {
	if cap(e.spare) < usualTextBytes {
		e.spare = make([]byte, 0, blockBytes)
	}
	return e.spare
}

// keep takes a text that was appended to room.
func (e *Encoder) keep(text []byte, err error) ([]byte, error) {
	e.spare = text[len(text):]
	return slices.Clip(text), err
}

// State encodes a state.
func (e *Encoder) State(s fold.State) ([]byte, error) { return e.keep(s.Encode(e.room())) }

// factWithText is domain.Fact with its data already encoded.
type factWithText struct {
	ID        string                `json:"id"`
	Type      domain.FactType       `json:"type"`
	Timestamp time.Time             `json:"timestamp"`
	Source    string                `json:"source"`
	ObjectID  string                `json:"object_id"`
	EventID   string                `json:"event_id"`
	Data      json.RawMessage       `json:"data"`
	Entry     *domain.Entry         `json:"entry,omitempty"`
	Review    *domain.Review        `json:"review,omitempty"`
	Dispute   *domain.DisputeReport `json:"dispute,omitempty"`
}

// Fact encodes a fact. Those of one event about one object all hold the same data, which is encoded only for the first.
func (e *Encoder) Fact(f *domain.Fact, first bool) (text []byte, err error) {
	data := e.fact.Data
	if first {
		if data, err = json.Append(data[:0], &f.Data, 0); err != nil {
			return nil, err
		}
	}
	e.fact = factWithText{f.ID, f.Type, f.Timestamp, f.Source, f.ObjectID, f.EventID, data, f.Entry, f.Review, f.Dispute}
	return e.keep(json.Append(e.room(), &e.fact, json.TrustRawMessage))
}

func decodeFact(f record.Fact) (Fact, error) {
	var parts struct {
		Entry  *domain.Entry  `json:"entry"`
		Review *domain.Review `json:"review"`
	}
	if strings.HasPrefix(string(f.Type), "ledger.") || f.Type == domain.ReviewOpened || f.Type == domain.ReviewResolved {
		if err := json.Unmarshal(f.JSON, &parts); err != nil || parts.Entry == nil && parts.Review == nil {
			return Fact{}, fmt.Errorf("fact %s cannot be read", f.ID)
		}
	}
	return Fact{f, parts.Entry, parts.Review}, nil
}
