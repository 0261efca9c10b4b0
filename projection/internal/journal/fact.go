package journal

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/store/record"
)

// Fact is a fact's message, and the parts of it that the view indexes.
type Fact struct {
	record.Fact
	Entry  *domain.Entry
	Review *domain.Review
}

// FactEncoder gives facts' JSON. The facts of one event about one object all hold the same data, which it encodes once.
type FactEncoder struct {
	fact factWithText
	text []byte
}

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

// Encode takes the data from the fact before, unless this is the first of an event's facts about its object.
func (e *FactEncoder) Encode(f *domain.Fact, first bool) (text []byte, err error) {
	data := e.fact.Data
	if first {
		if data, err = json.Append(data[:0], &f.Data, 0); err != nil {
			return nil, err
		}
	}
	e.fact = factWithText{f.ID, f.Type, f.Timestamp, f.Source, f.ObjectID, f.EventID, data, f.Entry, f.Review, f.Dispute}
	e.text, err = json.Append(e.text[:0], &e.fact, json.TrustRawMessage)
	return bytes.Clone(e.text), err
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
