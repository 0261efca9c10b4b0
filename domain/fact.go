package domain

import (
	"time"
)

// FactType names a fact. Beside the constants there are <kind>.<status>, <kind>.updated and ledger.<entry type>.
type FactType string

// The facts with fixed names.
const (
	// OrderFulfill is the fact to ship goods on. An order gives it at most once.
	OrderFulfill FactType = "order.fulfill"
	// OrderRevoked is the fact to stop on, and OrderPaid after it the one to resume on.
	OrderRevoked FactType = "order.revoked"
	OrderPaid    FactType = "order.paid"
	// CustomerActive and CustomerInactive say that a customer has gained access, or has lost the last of it.
	CustomerActive   FactType = "customer.active"
	CustomerInactive FactType = "customer.inactive"
	CustomerUpdated  FactType = "customer.updated"
	// ChargeFulfill is the fact to ship on where there are no orders. A charge gives it at most once.
	ChargeFulfill             FactType = "charge.fulfill"
	ChargeDeclined            FactType = "charge.declined"
	ChargeDisputeOpened       FactType = "charge.dispute_opened"
	ChargeDisputeWon          FactType = "charge.dispute_won"
	ChargeDisputeLost         FactType = "charge.dispute_lost"
	ChargeFraudWarning        FactType = "charge.fraud_warning"
	ChargeMerged              FactType = "charge.merged"
	SubscriptionRenewed       FactType = "subscription.renewed"
	SubscriptionPaymentFailed FactType = "subscription.payment_failed"
	ReviewOpened              FactType = "review.opened"
	ReviewResolved            FactType = "review.resolved"
)

// StatusFact is the fact that an object of this kind gives when it enters a status, such as order.paid.
func (k Kind) StatusFact(status Status) FactType {
	return FactType(string(k) + "." + string(status))
}

// UpdatedFact is the fact that an object of this kind gives when anything but its status changes.
func (k Kind) UpdatedFact() FactType { return FactType(string(k) + ".updated") }

// Fact is the type of the fact that carries such an entry.
func (t EntryType) Fact() FactType { return FactType("ledger." + string(t)) }

// FactTypes lists every fact that the fold can give.
func FactTypes() []FactType {
	types := []FactType{
		OrderFulfill, ChargeFulfill, ChargeDeclined, ChargeDisputeOpened, ChargeDisputeWon, ChargeDisputeLost, ChargeFraudWarning,
		ChargeMerged, SubscriptionRenewed, SubscriptionPaymentFailed, ReviewOpened, ReviewResolved,
	}
	for _, kind := range Kinds() {
		for _, status := range kind.Statuses() {
			if kind != Order || status != Pending {
				types = append(types, kind.StatusFact(status))
			}
		}
		types = append(types, kind.UpdatedFact())
	}
	for _, t := range EntryTypes() {
		types = append(types, t.Fact())
	}
	return types
}

// Fact is something that became true of an object. Its ID depends only on what it is about.
type Fact struct {
	ID        string    `json:"id"`
	Type      FactType  `json:"type"`
	Timestamp time.Time `json:"timestamp" doc:"The booking time."`
	Source    string    `json:"source"`
	ObjectID  string    `json:"object_id"`
	EventID   string    `json:"event_id"`
	Data      Object    `json:"data" doc:"The object as it then stood."`
	Entry     *Entry    `json:"entry,omitempty"`
	Review    *Review   `json:"review,omitempty"`
	// Dispute says which of the charge's disputes the fact is about.
	Dispute *DisputeReport `json:"dispute,omitempty"`
}
