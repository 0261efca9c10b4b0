// Package domain is the pure fold: it turns what a provider reported into state, ledger entries and facts.
// It does no I/O, reads no clock and knows no provider. docs/rules.md says the same in words.
package domain

import (
	"slices"
	"time"
)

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

// Object is a charge, subscription or payout as the API and subscribers see it. Nil means unknown.
type Object struct {
	Source         string      `json:"source"`
	Kind           Kind        `json:"kind"`
	ID             string      `json:"id"`
	Version        int         `json:"version" doc:"Rises by one with each event that gives facts about this object."`
	Status         Status      `json:"status"`
	Settlement     *Settlement `json:"settlement"`
	Currency       *string     `json:"currency"`
	Amount         *Amount     `json:"amount"`
	AmountReceived *Amount     `json:"amount_received"`
	AmountRefunded *Amount     `json:"amount_refunded,omitempty" doc:"Charges only."`
	AmountDisputed *Amount     `json:"amount_disputed,omitempty" doc:"Charges only: funds now withheld."`
	OrderRef       *string     `json:"order_ref"`
	Aliases        []string    `json:"aliases,omitempty" doc:"The provider's other ids for this object."`
	Renewals       int         `json:"renewals,omitempty" doc:"Subscriptions only."`
	UpdatedAt      time.Time   `json:"updated_at" doc:"The booking time of this version."`
}

// Key identifies the object.
func (o Object) Key() Key { return Key{o.Source, o.Kind, o.ID} }

// HoldsPayment reports whether the object is a charge that was paid and is not fully refunded.
func (o Object) HoldsPayment() bool {
	return o.Kind == Charge && (o.Status == Paid || o.Status == PartiallyRefunded)
}

// looksLike compares what a subscriber can see, apart from the version and its time.
func (o Object) looksLike(p Object) bool {
	return o.Status == p.Status && o.Renewals == p.Renewals && slices.Equal(o.Aliases, p.Aliases) &&
		sameText(o.Settlement, p.Settlement) && sameText(o.Currency, p.Currency) && sameText(o.OrderRef, p.OrderRef) &&
		sameAmount(o.Amount, p.Amount) && sameAmount(o.AmountReceived, p.AmountReceived) &&
		sameAmount(o.AmountRefunded, p.AmountRefunded) && sameAmount(o.AmountDisputed, p.AmountDisputed)
}

func sameText[T ~string](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

func sameAmount(a, b *Amount) bool { return a == b || a != nil && b != nil && a.Equal(*b) }

func orNull[T ~string](text T) *T {
	if text == "" {
		return nil
	}
	return &text
}
