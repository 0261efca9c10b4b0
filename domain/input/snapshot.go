package input

import (
	"time"

	"github.com/paystate/paystate/domain"
)

// Snapshot is what an object looked like at an event's time. Whatever is empty or nil was not said.
type Snapshot struct {
	// Status is empty where the snapshot is about a refund, a dispute or a renewal alone. For a charge, Refunded and
	// PartiallyRefunded prove payment and claim a refund even with no figure; a provider whose refunds can fail, or
	// whose figures include a Release, gives Paid and the figures.
	Status domain.Status `json:"status,omitempty"`
	// Currency is in upper case, and required beside any amount.
	Currency string         `json:"currency,omitempty"`
	Amount   *domain.Amount `json:"amount,omitempty"`
	OrderRef string         `json:"order_ref,omitempty"`
	// FallbackRef is an order reference that counts only while no snapshot has an OrderRef.
	FallbackRef string   `json:"fallback_ref,omitempty"`
	CustomerID  string   `json:"customer_id,omitempty"`
	Aliases     []string `json:"aliases,omitempty"`

	// Loose is a field that shops use for an order or for a user. The rules decide which, so it is in no other field.
	Loose *LooseRef `json:"loose,omitempty"`
	// CustomerRef is the merchant's user: the value of the source's customer_key, or the id that an app store carries.
	CustomerRef string `json:"customer_ref,omitempty"`
	// Metadata holds the keys that the source chooses, as the source spells them.
	Metadata map[string]string `json:"metadata,omitempty"`
	// MetadataKeys names the keys of metadata that has no order reference, so that status can suggest one.
	MetadataKeys []string `json:"metadata_keys,omitempty"`
	// Account is the provider's account of a payment or a payout, where events of other accounts may arrive and no setting
	// says which is the merchant's. A payout of another account than the source's first payment waits for a person.
	Account string `json:"account,omitempty"`
	// SentOnce marks a report that the provider sends once for a charge and does not sign whole. It cannot make a charge
	// paid that is already authorised, since it would then be a repeat with a field changed.
	SentOnce bool `json:"sent_once,omitempty"`
	// Concern is something that a person must look at if it lasts.
	Concern *Concern `json:"concern,omitempty"`

	// Subtotal is a charge's or an invoice's price before the provider's checkout added tax and shipping, or took off
	// discounts and credit.
	Subtotal *domain.Amount `json:"subtotal,omitempty"`
	// Tax is the tax in a charge's or an invoice's Amount.
	Tax *domain.Amount `json:"tax,omitempty"`
	// PartOf is the provider's own order that a charge pays.
	PartOf *PartOf `json:"part_of,omitempty"`
	// Risk is where the provider's check of a charge for fraud stands.
	Risk Risk `json:"risk,omitempty"`
	// Unbooked says that a charge's money never reaches this balance, as with a seller's sale or a spent gift card.
	// It ships, and books nothing.
	Unbooked bool `json:"unbooked,omitempty"`
	// NoGoods says that a charge buys nothing, as a platform's fee does. It is booked, joins no order and never ships.
	NoGoods bool `json:"no_goods,omitempty"`
	// Grants are the products to which a charge gives access until it is refunded, or until PaidUntil if that is set.
	Grants []domain.Item `json:"grants,omitempty"`
	// Credit is a part of a paid invoice or charge that was credited to the customer's balance.
	Credit *Credit `json:"credit,omitempty"`

	// Tentative marks an outcome other than paid that payment routinely overrules, which is then no conflict.
	Tentative bool `json:"tentative,omitempty"`
	// PaidAt is the time of payment, beside a status that proves payment. Without one, the event's time stands in.
	PaidAt time.Time `json:"paid_at,omitzero"`
	// PaidAtGuessed says that PaidAt is only near it, such as the time of creation, so an exact one overrules it.
	PaidAtGuessed bool `json:"paid_at_guessed,omitempty"`
	// Received is cumulative. A paid charge whose outcome never came with it has received at least its amount.
	Received *domain.Amount `json:"received,omitempty"`
	// PartialCapture says that receiving less than the amount was the merchant's choice.
	PartialCapture bool `json:"partial_capture,omitempty"`
	// Capture is for providers that give no Received. It comes with the status Paid, even if it failed.
	Capture    *Capture          `json:"capture,omitempty"`
	Settlement domain.Settlement `json:"settlement,omitempty"`
	// Settles says that the provider will report a settlement, so the charge is polled until that is completed.
	Settles bool `json:"settles,omitempty"`
	// SettlementFee is what the provider keeps out of that settlement. A transaction books it as a fee.
	SettlementFee *domain.Amount `json:"settlement_fee,omitempty"`
	// RefundedTotal is the running total, as the provider gives it.
	RefundedTotal *domain.Amount `json:"refunded_total,omitempty"`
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
	// Change is a paid invoice for a change of a subscription. It counts as a Renewal if it was made when the trial ended.
	Change *Change `json:"change,omitempty"`
	// FailedPayment identifies one failed attempt to pay for a subscription.
	FailedPayment string `json:"failed_payment,omitempty"`
	// Terms are a subscription's, whole. They come with its status.
	Terms *Terms `json:"terms,omitempty"`
	// Before is how the subscription stood just before this event, which orders the snapshots of one moment.
	Before *Stage `json:"before,omitempty"`

	// Period is how often a subscription renews. Amount is what one period costs.
	Period    *Period   `json:"period,omitempty"`
	StartedAt time.Time `json:"started_at,omitzero"`
	EndedAt   time.Time `json:"ended_at,omitzero"`
	// PaidUntil is the end of a period that was paid for or granted. A subscription keeps the latest that it, or one of
	// its charges or invoices, has named. On a subscription, PaidAt is the time of its last payment.
	PaidUntil time.Time `json:"paid_until,omitzero"`
	// KeepsPaidTime says that the status Canceled only stops renewals. The subscription stays active for its paid time.
	KeepsPaidTime bool `json:"keeps_paid_time,omitempty"`
	// Lapses marks an app store's subscription. It is expired from Terms.CancelAt on, a newer snapshot can bring it back,
	// and its grace period is Terms.GraceUntil instead of the source's.
	Lapses bool `json:"lapses,omitempty"`
	// FirstInvoiceVoided says that a subscription's first invoice was voided or written off.
	FirstInvoiceVoided bool `json:"first_invoice_voided,omitempty"`

	// FromBank says that a payout's Amount is taken from the merchant's bank, to cover a negative balance.
	FromBank      bool      `json:"from_bank,omitempty"`
	ArrivesAt     time.Time `json:"arrives_at,omitzero"`
	BankReference string    `json:"bank_reference,omitempty"`

	// Movement gives a transaction's figures, in Currency. The newest wins.
	Movement *Movement `json:"movement,omitempty"`
	// PayoutID is the payout that carried a transaction.
	PayoutID string `json:"payout_id,omitempty"`
}

// LooseRef is a reference such as Stripe's client_reference_id or PayPal's custom_id.
type LooseRef struct {
	// Field is the provider's name for it, by which order_key and customer_key can say what it means.
	Field string `json:"field"`
	Value string `json:"value"`
	// CheckoutAt is when the payer began the checkout, if the provider says.
	CheckoutAt time.Time `json:"checkout_at,omitzero"`
	// WaitsUntil is for a checkout whose payment has an event of its own, which may name the order. The charge joins no
	// order by this reference until then, or until a snapshot gives Received. At a source that can look up, the rules add as
	// much as the event was late.
	WaitsUntil time.Time `json:"waits_until,omitzero"`
}

// Concern opens a review at a time, unless a snapshot that is at least as new has said that it is over.
type Concern struct {
	// Reason is capture_unknown on a charge, account_unknown on a payout, unapplied_funds on a cash balance, unknown_row on
	// a transaction, amount_missing on a charge or a transaction, or unacknowledged on a charge or a subscription.
	Reason domain.Reason `json:"reason"`
	// From is when the review opens, and the provider is asked. Zero means at once.
	From time.Time `json:"from,omitzero"`
	// About is the word that the review names, such as the payment method or the type of row. For amount_missing it is
	// the whole explanation.
	About string `json:"about,omitempty"`
	Over  bool   `json:"over,omitempty"`
}

// PartOf ties a charge to the provider's own order. A total that no charge carries is read as a domain.ProviderOrder,
// whose snapshot has the Amount and the order reference.
type PartOf struct {
	// ID may be empty where the provider says only that the payment is a part.
	ID string `json:"id,omitempty"`
	// Total is in the snapshot's currency, or nil if the event does not give it.
	Total *domain.Amount `json:"total,omitempty"`
	// Partial says that the payment is, or may be, only a part. Its order then waits for the total.
	Partial bool `json:"partial,omitempty"`
	// PartialUntil is Partial for a payment that is whole if no total has come by then, such as a gift card's. The rules
	// add as much as the event was late.
	PartialUntil time.Time `json:"partial_until,omitzero"`
	// AwaitsClosing is Partial at a source that has sent an event that Closes an order. Any other may not be subscribed to them.
	AwaitsClosing bool `json:"awaits_closing,omitempty"`
	// Closes marks the event that the provider sends, with the total, for every order that is paid in full.
	Closes bool `json:"closes,omitempty"`
}

// Risk is where a check for fraud stands. A later one in this list wins, whatever its time.
type Risk int

// The states of a check. Only RiskAccepted ends the hold.
const (
	RiskPending Risk = iota + 1
	RiskAccepted
	RiskRejected
)

// Credit is one credit note with an id.
type Credit struct {
	ID     string        `json:"id"`
	Amount domain.Amount `json:"amount"`
	Voided bool          `json:"voided,omitempty"`
}

// Change is one invoice for a change, and when it was made.
type Change struct {
	ID string    `json:"id"`
	At time.Time `json:"at"`
}

// Period is a length of time such as 3 months.
type Period struct {
	Interval domain.Interval `json:"interval"`
	Count    int             `json:"count"`
}

// Capture is one capture with an id. Captures add up. One that failed is withheld until a later one takes its place.
type Capture struct {
	ID     string        `json:"id"`
	Amount domain.Amount `json:"amount"`
	Failed bool          `json:"failed,omitempty"`
}

// Refund is one refund with an id.
type Refund struct {
	ID        string        `json:"id"`
	Amount    domain.Amount `json:"amount"`
	CreatedAt time.Time     `json:"created_at"`
	// Failed covers canceled too.
	Failed bool `json:"failed,omitempty"`
	// Reversed, beside Failed, says that the provider took the refund back on purpose, so the payer is owed nothing.
	Reversed bool `json:"reversed,omitempty"`
	// Tax is the tax in Amount, if the provider gives it. Otherwise it is the refund's share of the sale's tax.
	Tax *domain.Amount `json:"tax,omitempty"`
}

// Release is uncaptured money that the provider counts in its refund totals and lists as a refund, though it is none.
// Only the last capture releases, so the snapshot with more received wins; then a certain figure; then the greater.
type Release struct {
	Amount  domain.Amount `json:"amount"`
	Certain bool          `json:"certain,omitempty"`
}

// Dispute is one dispute with an id.
type Dispute struct {
	ID       string        `json:"id"`
	Amount   domain.Amount `json:"amount"`
	Withheld bool          `json:"withheld,omitempty"`
	Closed   bool          `json:"closed,omitempty"`
	// Status is only shown. If it is empty, Withheld and Closed give inquiry, open, won or lost.
	Status domain.DisputeStatus `json:"status,omitempty"`
	// Reason is the provider's code, never the payer's words.
	Reason    string    `json:"reason,omitempty"`
	RespondBy time.Time `json:"respond_by,omitzero"`
	// MovedAt is when money last moved for the dispute.
	MovedAt time.Time `json:"moved_at,omitzero"`
	// Movements counts those that the provider lists in the charge's currency. If there are any, Taken is withheld,
	// whatever Withheld says.
	Movements int `json:"movements,omitempty"`
	// Taken is what those movements took, less what they gave back, and never below 0.
	Taken domain.Amount `json:"taken,omitzero"`
	// Tax is the tax in Amount that a merchant of record returns while the money is withheld.
	Tax *domain.Amount `json:"tax,omitempty"`
	// Reversal marks money taken back that a dispute may tell of too. The greater of the two sums is withheld.
	// One whose ID is an alias of the charge counts as that dispute instead.
	Reversal bool `json:"reversal,omitempty"`
	// Unnamed says that ID may be the payment's own. Unless it is an alias of the charge, this is news of the charge's
	// dispute of the same amount, or else of its only one.
	Unnamed bool `json:"unnamed,omitempty"`
}

// Terms are what a subscription gives, and until when. A zero time is none.
type Terms struct {
	Items     []domain.Item `json:"items,omitempty"`
	PeriodEnd time.Time     `json:"period_end,omitzero"`
	TrialEnd  time.Time     `json:"trial_end,omitzero"`
	// CancelAt is when it will end, however the provider says so.
	CancelAt         time.Time `json:"cancel_at,omitzero"`
	CollectionPaused bool      `json:"collection_paused,omitempty"`
	// GraceUntil is the end of an app store's own grace period, beside the status PastDue.
	GraceUntil time.Time `json:"grace_until,omitzero"`
}

// Stage is a subscription's status and terms at one moment.
type Stage struct {
	Status domain.Status `json:"status"`
	Terms  Terms         `json:"terms"`
}

// Movement is one change of the provider's balance, which it moves by Amount less Fee and Tax. All three are signed.
// Whichever way it is heard of, it must come under the same transaction id.
type Movement struct {
	Cause domain.Cause `json:"cause"`
	// Category is the provider's word for it, which is shown.
	Category string `json:"category,omitempty"`
	// Amount is gross, and negative when money leaves the balance.
	Amount domain.Amount `json:"amount"`
	// Fee is negative when one is given back.
	Fee domain.Amount `json:"fee,omitzero"`
	// Tax is what a merchant of record keeps.
	Tax domain.Amount `json:"tax,omitzero"`
	// Original is Amount, with the same sign, in the currency of the charge or payout, if that is another one.
	Original *domain.Money `json:"original,omitempty"`
	ChargeID string        `json:"charge_id,omitempty"`
	// RefundID is the refund that it is for, if the provider says. Without it a refund is recognised by amount and time.
	RefundID string `json:"refund_id,omitempty"`
	// DisputeID is the same for a dispute.
	DisputeID string `json:"dispute_id,omitempty"`
	// At is when the balance moved.
	At time.Time `json:"at,omitzero"`
}
