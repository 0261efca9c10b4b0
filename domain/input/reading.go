package input

import (
	"time"

	"github.com/paystate/paystate/domain"
)

// Reading is what an adapter makes of an event. It outlives the event's body, so it holds no personal data.
type Reading struct {
	// Type is the provider's name for the event. It is shown, and decides nothing.
	Type     string      `json:"type,omitempty"`
	Kind     domain.Kind `json:"kind,omitempty"`
	ObjectID string      `json:"object_id,omitempty"`
	// Provisional says that a charge's ObjectID may turn out to be an alias of another charge, as a checkout's id does.
	// Once it has, the snapshots count for that charge, apart from their status.
	Provisional bool `json:"provisional,omitempty"`
	// At is the provider's time for the event, or zero if it gives none. A lookup is timed at its start instead.
	At time.Time `json:"at,omitzero"`
	// Resolution is the finest step of the provider's times. A lookup's start is rounded down to it.
	Resolution time.Duration `json:"resolution,omitempty"`
	// Snapshots are the observations of the object. A lookup may hold several: a payment, its refunds, its disputes.
	Snapshots []Snapshot `json:"snapshots,omitempty"`
	// Also is what the event says of other objects, such as a payment's fee. Only the Kind, ObjectID, Snapshots
	// and Succeeded of each count.
	Also []Reading `json:"also,omitempty"`
	// Ignored, if not empty, says in plain words why the event is of no interest.
	Ignored string `json:"ignored,omitempty"`
	// IgnoredAs is the code for Ignored, where a program must tell one cause from another.
	IgnoredAs IgnoreCode `json:"ignored_as,omitempty"`
	// Succeeded marks the provider's own event for the success of the charge ObjectID, with or without snapshots.
	// A refund, a dispute, an edit or a ping is not that event. It lets a payment from before the source started ship.
	Succeeded bool `json:"succeeded,omitempty"`
	// Test says that the objects are test ones although the source is live, as an app store's sandbox purchases are.
	Test bool `json:"test,omitempty"`
	// Ask, if not zero, is something to look up because the event says too little.
	Ask Ref `json:"ask,omitzero"`
	// Command is set for an event FromOperator.
	Command *Command `json:"command,omitempty"`
}

// IgnoreCode is a cause for ignoring an event that status reports on.
type IgnoreCode string

// The codes. An event that is ignored on purpose has none.
const (
	// OtherEnvironment is a test event at a live source, or the reverse.
	OtherEnvironment IgnoreCode = "other_environment"
	// OtherAccount is an event of an account that the source does not take.
	OtherAccount IgnoreCode = "other_account"
	// UnknownName is an event whose name is not in the adapter's table.
	UnknownName IgnoreCode = "unknown_name"
)
