package domain

import (
	"encoding/json"
	"fmt"
	"time"
)

// Origin is the way an event reached the log.
type Origin string

// The origins of events.
const (
	// FromWebhook is a delivery, as it arrived.
	FromWebhook Origin = "webhook"
	// FromBackfill is a webhook payload fetched from the provider's list of events, under the provider's event id.
	FromBackfill Origin = "backfill"
	// FromLookup is the provider's answer about one object.
	FromLookup Origin = "lookup"
	// FromOperator is a Command.
	FromOperator Origin = "operator"
)

// Settings are the parts of a source's configuration that the fold depends on.
// Each event carries them, so the log alone decides the outcome.
type Settings struct {
	Provider string `json:"provider"`
	// Test says that the source takes the provider's test environment, not its live one.
	Test bool `json:"test,omitempty"`
	// Currency is for payloads that name none.
	Currency string `json:"currency,omitempty"`
	// OrderKey is the metadata key that holds the order reference. Empty means order_id.
	OrderKey string `json:"order_key,omitempty"`
	// FulfillOnSettled holds charge.fulfill back until settlement is completed.
	FulfillOnSettled bool `json:"fulfill_on_settled,omitempty"`
	// CanLookUp says that the source has an API key.
	CanLookUp bool `json:"can_look_up,omitempty"`
}

// Ref names something that a provider's API can be asked about. Type is a Kind, or the provider's own word.
type Ref struct {
	Type string `json:"type"`
	ID   string `json:"id"`
}

// Event is one record of the log.
type Event struct {
	Source   string
	ID       string
	Origin   Origin
	Settings Settings
	Body     []byte
	// StartedAt is when a lookup began, and so the time of what it reports.
	StartedAt time.Time
	// Answers is what a lookup asked about.
	Answers Ref
	// Imported marks history that another system has already fulfilled.
	Imported bool

	// Seq and StoredAt are given by the log. StoredAt is the booking time of whatever the event causes.
	Seq      uint64
	StoredAt time.Time
}

// Outcome is what became of an event.
type Outcome string

// The outcomes of events.
const (
	Applied    Outcome = "applied"
	Duplicate  Outcome = "duplicate"
	Stale      Outcome = "stale"
	Unchanged  Outcome = "unchanged"
	Conflict   Outcome = "conflict"
	Ignored    Outcome = "ignored"
	Unreadable Outcome = "unreadable"
)

// Outcomes lists them all.
func Outcomes() []Outcome {
	return []Outcome{Applied, Duplicate, Stale, Unchanged, Conflict, Ignored, Unreadable}
}

// Command is the body of an operator's or the merchant's event. It has exactly one action.
type Command struct {
	Kind     Kind   `json:"kind"`
	ObjectID string `json:"object_id"`
	By       string `json:"by"`

	Expect  *Expectation `json:"expect,omitempty"`
	Decide  *Decision    `json:"decide,omitempty"`
	Refresh bool         `json:"refresh,omitempty"`
	Reread  *Reread      `json:"reread,omitempty"`
}

// Expectation is what the merchant says that a charge is for.
type Expectation struct {
	Amount   Amount `json:"amount"`
	Currency string `json:"currency"`
	OrderRef string `json:"order_ref,omitempty"`
}

// Reread asks for an object to be worked out again from its own events.
type Reread struct {
	// Events are the log positions to read beside those already in the object's timeline.
	Events []uint64 `json:"events,omitempty"`
	// WithSettings reads the earlier events under this event's settings instead of their own.
	WithSettings bool `json:"with_settings,omitempty"`
}

// ReadCommand reads the body of an event FromOperator.
func ReadCommand(body []byte) (Reading, error) {
	var c Command
	if err := json.Unmarshal(body, &c); err != nil {
		return Reading{}, fmt.Errorf("command: %w", err)
	}
	r := Reading{Kind: c.Kind, ObjectID: c.ObjectID, Command: &c}
	switch {
	case c.Expect != nil && c.Kind == Charge:
		r.Type = "expectation"
	case c.Decide != nil:
		r.Type = "decision"
	case c.Refresh:
		r.Type, r.Ask = "refresh", Ref{string(c.Kind), c.ObjectID}
	case c.Reread != nil:
		r.Type = "reread"
	default:
		return r, fmt.Errorf("command has no action for a %.40s", c.Kind)
	}
	return r, nil
}
