package domain

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"time"
)

// FactType names a fact. Beside the constants there are <kind>.<status>, <kind>.updated and ledger.<entry type>.
type FactType string

// The facts with fixed names.
const (
	// ChargeFulfill is the one fact to ship goods on. A charge gives it at most once.
	ChargeFulfill       FactType = "charge.fulfill"
	ChargeDeclined      FactType = "charge.declined"
	SubscriptionRenewed FactType = "subscription.renewed"
	ReviewOpened        FactType = "review.opened"
	ReviewResolved      FactType = "review.resolved"
)

func statusFact(kind Kind, status Status) FactType {
	return FactType(string(kind) + "." + string(status))
}

func updatedFact(kind Kind) FactType { return FactType(string(kind) + ".updated") }

// Fact is the type of the fact that carries such an entry.
func (t EntryType) Fact() FactType { return FactType("ledger." + string(t)) }

// FactTypes lists every fact that the fold can give.
func FactTypes() []FactType {
	types := []FactType{ChargeFulfill, ChargeDeclined, SubscriptionRenewed, ReviewOpened, ReviewResolved, EntryOrderPaid.Fact()}
	for _, kind := range []Kind{Charge, Subscription, Payout} {
		for _, status := range kind.Statuses() {
			types = append(types, statusFact(kind, status))
		}
		types = append(types, updatedFact(kind))
	}
	for _, t := range []EntryType{
		EntryAdjustment, EntryOverpayment, EntryUnderpayment, EntryRepayment, EntryRefund, EntryChargeback, EntrySettlement, EntryPayout,
	} {
		types = append(types, t.Fact(), (t + reversal).Fact())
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
}

// idOf is part of the stored format: subscribers deduplicate on these ids for ever.
func idOf(prefix string, key Key, what, occurrence string) string {
	text := make([]byte, 0, 128)
	for _, part := range [...]string{key.Source, string(key.Kind), key.ID, what, occurrence} {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return prefix + hex.EncodeToString(sum[:16])
}

// markOf is a short stand-in for a provider's id, among the few of one object.
func markOf(id string) string {
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:8])
}
