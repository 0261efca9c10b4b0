package sandbox

import (
	"cmp"
	"maps"
	"time"

	"github.com/paystate/paystate/domain"
)

// Order is what a new charge is for. Every field may be left out.
type Order struct {
	// Amount is in major units, 100 by default.
	Amount   domain.Amount `json:"amount"`
	Currency string        `json:"currency"`
	OrderRef string        `json:"order_ref"`
	// Metadata is on a Checkout session if there is one, and otherwise on the payment. KriptoGo has none.
	Metadata map[string]string `json:"metadata"`

	// The rest is for Stripe. Tax is a part of Amount, and makes the flow Checkout. Thin sends events that hold no snapshot.
	Tax        domain.Amount `json:"tax"`
	Flow       Flow          `json:"flow"`
	APIVersion string        `json:"api_version"`
	Thin       bool          `json:"thin"`

	intentMetadata map[string]string
}

// Flow is the set of Stripe objects that make up a payment.
type Flow string

// The flows.
const (
	// IntentFlow, the default, is a payment intent with its charges.
	IntentFlow Flow = "intent"
	// CheckoutFlow is a Checkout session with an intent.
	CheckoutFlow Flow = "checkout"
	// ChargeFlow is a charge with no intent.
	ChargeFlow Flow = "charge"
	// SessionFlow is a Checkout session that never gets an intent, and so can only expire.
	SessionFlow Flow = "session"
	// FreeFlow is a Checkout session whose coupon pays for it all.
	FreeFlow Flow = "free"
)

// Action is something that happens to a charge. Each provider has some of them.
type Action string

// The actions.
const (
	Confirm        Action = "confirm"
	Overpay        Action = "overpay"
	PayPart        Action = "pay_part"
	Underpay       Action = "underpay"
	Expire         Action = "expire"
	Decline        Action = "decline"
	Settle         Action = "settle"
	FailSettlement Action = "fail_settlement"
	BelowMinimum   Action = "below_minimum"
	Refund         Action = "refund"
	Process        Action = "process"
	Authorize      Action = "authorize"
	Capture        Action = "capture"
	CapturePart    Action = "capture_part"
	Cancel         Action = "cancel"
	FailRefund     Action = "fail_refund"
	Inquire        Action = "inquire"
	Dispute        Action = "dispute"
	WinDispute     Action = "win_dispute"
	LoseDispute    Action = "lose_dispute"
	WarnOfFraud    Action = "warn_of_fraud"
)

// The actions on a subscription, beside Cancel, and Refund and those of a dispute, which are about its latest payment.
const (
	Renew       Action = "renew"
	FailRenewal Action = "fail_renewal"
	Upgrade     Action = "upgrade"
	Pause       Action = "pause"
	Resume      Action = "resume"
	CancelLater Action = "cancel_later"
)

// Step is an action with, where it moves money, an optional amount in major units.
type Step struct {
	Action Action        `json:"action"`
	Amount domain.Amount `json:"amount"`
}

// Charge is the truth about a payment, in the words of paystate's own API.
type Charge struct {
	Source         string            `json:"source"`
	ID             string            `json:"id"`
	Status         domain.Status     `json:"status"`
	Settlement     domain.Settlement `json:"settlement,omitempty"`
	Currency       string            `json:"currency"`
	Amount         domain.Amount     `json:"amount"`
	AmountReceived domain.Amount     `json:"amount_received"`
	AmountRefunded domain.Amount     `json:"amount_refunded"`
	AmountDisputed domain.Amount     `json:"amount_disputed"`
	OrderRef       string            `json:"order_ref,omitempty"`
	// Announced is false while the provider has had no webhook to send, as for an unpaid KriptoGo invoice.
	Announced bool `json:"announced"`
	// Actions are those applied so far.
	Actions []Action `json:"actions"`
}

// payment is a charge as its provider holds it. Money is in minor units.
type payment struct {
	account  *account
	id       string
	serial   int
	orderRef string
	// keys are the order's metadata, and intentKeys those that Checkout passes on to its intent.
	keys, intentKeys map[string]string
	unit

	status                                    domain.Status // never a refund status: charge works those out
	settlement                                domain.Settlement
	amount, received, refunded, disputed, tax int64

	created, updated time.Time
	refundedAt       time.Time
	actions          []Action
	announced        bool
	changed          chan struct{} // if a stream waits: closed by the next step
	stripe           *stripePayment
	invoice          *invoice // that it pays, or nil
}

func (p *payment) charge() Charge {
	status := p.status
	if status == domain.Paid && p.refunded > 0 && p.refunded == p.received {
		status = domain.Refunded
	} else if status == domain.Paid && p.refunded > 0 {
		status = domain.PartiallyRefunded
	}
	return Charge{
		Source: p.account.Name, ID: p.id, Status: status, Settlement: p.settlement, Currency: p.currency, Amount: p.major(p.amount),
		AmountReceived: p.major(p.received), AmountRefunded: p.major(p.refunded), AmountDisputed: p.major(p.disputed),
		OrderRef: cmp.Or(p.keys[p.account.OrderKey], p.intentKeys[p.account.OrderKey], p.orderRef), Announced: p.announced, Actions: append([]Action{}, p.actions...),
	}
}

func (p *payment) metadata() map[string]string {
	keys := orEmpty(p.keys)
	if p.orderRef != "" {
		keys[p.account.OrderKey] = p.orderRef
	}
	return keys
}

// orEmpty is a copy that JSON writes as an object.
func orEmpty(keys map[string]string) map[string]string {
	copied := map[string]string{}
	maps.Copy(copied, keys)
	return copied
}
