package domain

import (
	"time"

	"github.com/paystate/paystate/internal/limits"
)

// MaxText is the most bytes in an id, a reference or an amount.
const MaxText = limits.Text

// Reading is what an adapter makes of an event. It outlives the event's body, so it holds no personal data.
type Reading struct {
	// Type is the provider's name for the event. It is shown, and decides nothing.
	Type     string `json:"type,omitempty"`
	Kind     Kind   `json:"kind,omitempty"`
	ObjectID string `json:"object_id,omitempty"`
	// Provisional says that a charge's ObjectID may turn out to be an alias of another charge, as a checkout's id does.
	// Once it has, the snapshots count for that charge, apart from their status.
	Provisional bool `json:"provisional,omitempty"`
	// At is the provider's time for the event, or zero if it gives none. A lookup is timed at its start instead.
	At time.Time `json:"at,omitzero"`
	// Resolution is the finest step of the provider's times. A lookup's start is rounded down to it.
	Resolution time.Duration `json:"resolution,omitempty"`
	// Snapshots are the observations of the object. A lookup may hold several: a payment, its refunds, its disputes.
	Snapshots []Snapshot `json:"snapshots,omitempty"`
	// Also is what the event says of other objects, such as a payment's fee. Only the Kind, ObjectID and Snapshots of
	// each count.
	Also []Reading `json:"also,omitempty"`
	// Ignored, if not empty, says in plain words why the event is of no interest.
	Ignored string `json:"ignored,omitempty"`
	// Ask, if not zero, is something to look up because the event says too little.
	Ask Ref `json:"ask,omitzero"`
	// Command is set for an event FromOperator.
	Command *Command `json:"command,omitempty"`
}

// Snapshot is what an object looked like at an event's time. Whatever is empty or nil was not said.
type Snapshot struct {
	// Status is empty where the snapshot is about a refund, a dispute or a renewal alone. For a charge, Refunded and
	// PartiallyRefunded prove payment and claim a refund even with no figure; a provider whose refunds can fail, or
	// whose figures include a Release, gives Paid and the figures.
	Status Status `json:"status,omitempty"`
	// Currency is in upper case, and required beside any amount.
	Currency string  `json:"currency,omitempty"`
	Amount   *Amount `json:"amount,omitempty"`
	OrderRef string  `json:"order_ref,omitempty"`
	// FallbackRef is an order reference that counts only while no snapshot has an OrderRef.
	FallbackRef string   `json:"fallback_ref,omitempty"`
	CustomerID  string   `json:"customer_id,omitempty"`
	Aliases     []string `json:"aliases,omitempty"`

	// Tentative marks an outcome other than paid that payment routinely overrules, which is then no conflict.
	Tentative bool `json:"tentative,omitempty"`
	// PaidAt is the time of payment, beside a status that proves payment. Without one, the event's time stands in.
	PaidAt time.Time `json:"paid_at,omitzero"`
	// PaidAtGuessed says that PaidAt is only near it, such as the time of creation, so an exact one overrules it.
	PaidAtGuessed bool `json:"paid_at_guessed,omitempty"`
	// Received is cumulative. A paid charge whose outcome never came with it has received at least its amount.
	Received *Amount `json:"received,omitempty"`
	// PartialCapture says that receiving less than the amount was the merchant's choice.
	PartialCapture bool `json:"partial_capture,omitempty"`
	// Capture is for providers that give no Received. It comes with the status Paid, even if it failed.
	Capture    *Capture   `json:"capture,omitempty"`
	Settlement Settlement `json:"settlement,omitempty"`
	// Settles says that the provider will report a settlement, so the charge is polled until that is completed.
	Settles bool `json:"settles,omitempty"`
	// SettlementFee is what the provider keeps out of that settlement. A transaction books it as a fee.
	SettlementFee *Amount `json:"settlement_fee,omitempty"`
	// RefundedTotal is the running total, as the provider gives it.
	RefundedTotal *Amount `json:"refunded_total,omitempty"`
	// AllReturned says that everything received went back, without proving payment as Refunded does.
	AllReturned bool     `json:"all_returned,omitempty"`
	Refund      *Refund  `json:"refund,omitempty"`
	Release     *Release `json:"release,omitempty"`
	Dispute     *Dispute `json:"dispute,omitempty"`
	// Declined identifies an attempt that failed while the charge lives on.
	Declined string `json:"declined,omitempty"`
	// FraudWarning identifies a card issuer's early warning about the charge.
	FraudWarning string `json:"fraud_warning,omitempty"`

	// InvoiceID is the invoice that a charge pays.
	InvoiceID string `json:"invoice_id,omitempty"`
	// SubscriptionID is the subscription that a charge or an invoice is for.
	SubscriptionID string `json:"subscription_id,omitempty"`
	// Recurring says that a charge or an invoice is for a subscription's later period or change, and so pays no order.
	Recurring bool `json:"recurring,omitempty"`
	// Payments are the ids of the charges that pay an invoice. Each learns the invoice's links, and its order reference
	// as a FallbackRef.
	Payments []string `json:"payments,omitempty"`

	// Renewal identifies a renewal of a subscription.
	Renewal string `json:"renewal,omitempty"`
	// FailedPayment identifies one failed attempt to pay for a subscription.
	FailedPayment string `json:"failed_payment,omitempty"`
	// Terms are a subscription's, whole. They come with its status.
	Terms *Terms `json:"terms,omitempty"`
	// Before is how the subscription stood just before this event, which orders the snapshots of one moment.
	Before *Stage `json:"before,omitempty"`

	// FromBank says that a payout's Amount is taken from the merchant's bank, to cover a negative balance.
	FromBank      bool      `json:"from_bank,omitempty"`
	ArrivesAt     time.Time `json:"arrives_at,omitzero"`
	BankReference string    `json:"bank_reference,omitempty"`

	// Movement gives a transaction's figures, in Currency. The newest wins.
	Movement *Movement `json:"movement,omitempty"`
	// PayoutID is the payout that carried a transaction.
	PayoutID string `json:"payout_id,omitempty"`
}

// Capture is one capture with an id. Captures add up. One that failed is withheld until a later one takes its place.
type Capture struct {
	ID     string `json:"id"`
	Amount Amount `json:"amount"`
	Failed bool   `json:"failed,omitempty"`
}

// Refund is one refund with an id.
type Refund struct {
	ID        string    `json:"id"`
	Amount    Amount    `json:"amount"`
	CreatedAt time.Time `json:"created_at"`
	// Failed covers canceled too.
	Failed bool `json:"failed,omitempty"`
}

// Release is uncaptured money that the provider counts in its refund totals and lists as a refund, though it is none.
// Only the last capture releases, so the snapshot with more received wins; then a certain figure; then the greater.
type Release struct {
	Amount  Amount `json:"amount"`
	Certain bool   `json:"certain,omitempty"`
}

// Dispute is one dispute with an id.
type Dispute struct {
	ID       string `json:"id"`
	Amount   Amount `json:"amount"`
	Withheld bool   `json:"withheld,omitempty"`
	Closed   bool   `json:"closed,omitempty"`
	// Status is only shown. If it is empty, Withheld and Closed give inquiry, open, won or lost.
	Status DisputeStatus `json:"status,omitempty"`
	// Reason is the provider's code, never the payer's words.
	Reason    string    `json:"reason,omitempty"`
	RespondBy time.Time `json:"respond_by,omitzero"`
	// MovedAt is when money last moved for the dispute.
	MovedAt time.Time `json:"moved_at,omitzero"`
	// Movements counts those that the provider lists in the charge's currency. If there are any, Taken is withheld,
	// whatever Withheld says.
	Movements int `json:"movements,omitempty"`
	// Taken is what those movements took, less what they gave back, and never below 0.
	Taken Amount `json:"taken,omitzero"`
	// Reversal marks money taken back that a dispute may tell of too. The greater of the two sums is withheld.
	// One whose ID is an alias of the charge counts as that dispute instead.
	Reversal bool `json:"reversal,omitempty"`
}

// Terms are what a subscription gives, and until when. A zero time is none.
type Terms struct {
	Items     []Item    `json:"items,omitempty"`
	PeriodEnd time.Time `json:"period_end,omitzero"`
	TrialEnd  time.Time `json:"trial_end,omitzero"`
	// CancelAt is when it will end, however the provider says so.
	CancelAt         time.Time `json:"cancel_at,omitzero"`
	CollectionPaused bool      `json:"collection_paused,omitempty"`
}

// Item is one price that a subscriber pays.
type Item struct {
	Price    string `json:"price"`
	Quantity int64  `json:"quantity"`
}

// Stage is a subscription's status and terms at one moment.
type Stage struct {
	Status Status `json:"status"`
	Terms  Terms  `json:"terms"`
}

// Movement is one change of the provider's balance, which it moves by Amount less Fee and Tax. All three are signed.
// Whichever way it is heard of, it must come under the same transaction id.
type Movement struct {
	Cause Cause `json:"cause"`
	// Category is the provider's word for it, which is shown.
	Category string `json:"category,omitempty"`
	// Amount is gross, and negative when money leaves the balance.
	Amount Amount `json:"amount"`
	// Fee is negative when one is given back.
	Fee Amount `json:"fee,omitzero"`
	// Tax is what a merchant of record keeps.
	Tax Amount `json:"tax,omitzero"`
	// Original is Amount, with the same sign, in the currency of the charge or payout, if that is another one.
	Original *Money `json:"original,omitempty"`
	ChargeID string `json:"charge_id,omitempty"`
	// RefundID is the refund that it is for, if the provider says. Without it a refund is recognised by amount and time.
	RefundID string `json:"refund_id,omitempty"`
	// DisputeID is the same for a dispute.
	DisputeID string `json:"dispute_id,omitempty"`
	// At is when the balance moved.
	At time.Time `json:"at,omitzero"`
}

// Money is an amount with its currency.
type Money struct {
	Amount   Amount `json:"amount"`
	Currency string `json:"currency"`
}

// Cause is why the provider's balance moved.
type Cause string

// The causes. The gross amount of the first four is booked by the charge or the payout. Money that comes back, as from
// a failed refund or the uncaptured rest of a payment, has the cause of what it undoes and the other sign.
const (
	ByPayment Cause = "payment"
	ByRefund  Cause = "refund"
	ByDispute Cause = "dispute"
	ByPayout  Cause = "payout"
	// ByFee is a fee on its own, whose whole net is booked as one.
	ByFee   Cause = "fee"
	ByOther Cause = "other"
)
