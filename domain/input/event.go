// Package input is what the rules take in: an event of the log, and an adapter's reading of it or a person's command.
package input

import (
	"errors"
	"strings"
	"time"
)

// ErrNewerFormat means that a later release wrote the record. A node that meets one leaves the work to others.
var ErrNewerFormat = errors.New("written by a newer paystate: upgrade this node")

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
	// FromTimer is a Command that a node appends when the time has come at which an object changes by itself.
	FromTimer Origin = "timer"
	// FromMapping is a configured mapping, which later events of its source name in their settings. It changes no object.
	FromMapping Origin = "mapping"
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
	// Orders says how the source's charges take part in orders.
	Orders OrderMode `json:"orders,omitempty"`
	// FulfillFrom, in UTC, keeps earlier payments from shipping.
	FulfillFrom time.Time `json:"fulfill_from,omitzero"`
	// Started is when a node first ran with the source. It is zero in the events of stored formats 1 and 2.
	Started time.Time `json:"started,omitzero"`
	// CustomerKey is the metadata key that holds the merchant's user. Empty means user_id.
	CustomerKey string `json:"customer_key,omitempty"`
	// Metadata is the keys to copy onto facts, joined by commas.
	Metadata string `json:"metadata,omitempty"`
	// Grace is how long a subscription that is past due keeps its access.
	Grace time.Duration `json:"grace,omitempty"`
	// Options are the provider's own settings that reading depends on, as a query string. They hold no secret.
	Options string `json:"options,omitempty"`
	// Mapping is the id of the source's event FromMapping that says how to read a payload.
	Mapping string `json:"mapping,omitempty"`
}

// DefaultGrace is the Grace of a source that sets none.
const DefaultGrace = 14 * 24 * time.Hour

// BeforeFormat3 reports whether a release from before holds stored the event. It is then folded under that release's
// rules for loose references and for old payments.
func (s Settings) BeforeFormat3() bool { return s.Started.IsZero() }

// SameKey compares two metadata keys in any letter case, with or without _ and -. So orderId is the same as order_id.
func SameKey(a, b string) bool {
	return strings.EqualFold(keySeparators.Replace(a), keySeparators.Replace(b))
}

var keySeparators = strings.NewReplacer("_", "", "-", "")

// OrderMode says how a source's charges take part in orders.
type OrderMode string

// The modes.
const (
	// OrdersAuto lets any one payment cover an order that has no expectation.
	OrdersAuto OrderMode = ""
	// OrdersExpected makes an order wait for its expectation.
	OrdersExpected OrderMode = "expected"
	// OrdersOff keeps the charges out of orders.
	OrdersOff OrderMode = "off"
)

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
	// ProviderAt is StartedAt by the provider's clock. It is set only if the node's clock was ahead of that, since a
	// lookup from the future would outrank every later event.
	ProviderAt time.Time
	// Answers is what a lookup asked about.
	Answers Ref
	// Imported marks history that another system has already fulfilled.
	Imported bool
	// Archived is set in place of Body once that has been erased or has expired.
	Archived *Archived
	// Mapping is the body of the event that Settings.Mapping names. Projection supplies it, and it is not stored.
	Mapping []byte

	// Seq and StoredAt are given by the log. StoredAt is the booking time of whatever the event causes.
	Seq      uint64
	StoredAt time.Time
	// Clock is what the log's clock read, which timers go by. Booking times never go back, so StoredAt stays ahead of
	// it for a while after a clock has jumped. Zero means StoredAt.
	Clock time.Time
}

// Archived is what stays of an event without its body.
type Archived struct {
	Reading Reading `json:"reading"`
	// Unreadable, if not empty, is why the reading holds at most the event's type and the object's name.
	Unreadable string `json:"unreadable,omitempty"`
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

// Counted reports whether an event with this outcome reached the fold.
func (o Outcome) Counted() bool { return o != "" && o != Unreadable && o != Ignored }
