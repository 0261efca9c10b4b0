// Package domain is the pure fold: it turns what a provider reported into state, ledger entries and facts.
// It does no I/O, reads no clock and knows no provider. docs/rules.md says the same in words.
package domain

import "slices"

// Kind is the sort of thing that an object is.
type Kind string

// The kinds of object.
const (
	Charge       Kind = "charge"
	Subscription Kind = "subscription"
	Payout       Kind = "payout"
	// Order is all the charges with one reference, which is its id. Its source is LiveOrders or TestOrders.
	Order Kind = "order"
	// Invoice only ties charges to their subscription. It is never shown.
	Invoice Kind = "invoice"
	// Transaction is one movement of a provider's balance, or a manual entry.
	Transaction Kind = "transaction"
)

// The sources of orders. No configured source can have such a name.
const (
	LiveOrders = "@live"
	TestOrders = "@test"
)

// Kinds lists those that are shown.
func Kinds() []Kind { return []Kind{Order, Charge, Subscription, Payout, Transaction} }

func (k Kind) known() bool { return k == Invoice || k.statuses() != nil }

// Key identifies an object.
type Key struct {
	Source string
	Kind   Kind
	ID     string
}

// Status is where an object stands.
type Status string

// A charge's statuses. Payouts share Paid, Failed and Canceled; subscriptions share Canceled.
const (
	Pending           Status = "pending"
	Authorized        Status = "authorized"
	PartiallyPaid     Status = "partially_paid"
	Paid              Status = "paid"
	Failed            Status = "failed"
	Expired           Status = "expired"
	Canceled          Status = "canceled"
	Underpaid         Status = "underpaid"
	PartiallyRefunded Status = "partially_refunded"
	Refunded          Status = "refunded"
)

// A subscription's statuses.
const (
	Incomplete Status = "incomplete"
	Trialing   Status = "trialing"
	Active     Status = "active"
	PastDue    Status = "past_due"
	Unpaid     Status = "unpaid"
	Paused     Status = "paused"
)

// Requested is a payout's first status.
const Requested Status = "requested"

// Revoked is an order whose payment has gone back. Orders share Pending, PartiallyPaid and Paid.
const Revoked Status = "revoked"

// Posted is a transaction's only status.
const Posted Status = "posted"

var (
	orderStatuses       = []Status{Pending, PartiallyPaid, Paid, Revoked}
	transactionStatuses = []Status{Posted}
)

// Statuses lists every status that an object of this kind can show.
func (k Kind) Statuses() []Status { return slices.Clone(k.statuses()) }

func (k Kind) statuses() []Status {
	switch k {
	case Charge:
		return chargeStatuses
	case Subscription:
		return subscriptionOrder
	case Payout:
		return payoutOrder
	case Order:
		return orderStatuses
	case Transaction:
		return transactionStatuses
	default:
		return nil
	}
}

// DisputeStatus is where a dispute stands.
type DisputeStatus string

// A dispute's statuses. DisputeClosed is an end with no winner, as of an inquiry.
const (
	DisputeInquiry DisputeStatus = "inquiry"
	DisputeOpen    DisputeStatus = "open"
	DisputeWon     DisputeStatus = "won"
	DisputeLost    DisputeStatus = "lost"
	DisputeClosed  DisputeStatus = "closed"
)

// DisputeStatuses lists them all.
func DisputeStatuses() []DisputeStatus {
	return []DisputeStatus{DisputeInquiry, DisputeOpen, DisputeWon, DisputeLost, DisputeClosed}
}

// Settlement says whether a charge's money has left the provider for the merchant.
type Settlement string

// The settlement states.
const (
	SettlementPending      Settlement = "pending"
	SettlementBelowMinimum Settlement = "below_minimum"
	SettlementFailed       Settlement = "failed"
	SettlementCompleted    Settlement = "completed"
)
