package fold

import (
	"time"

	"github.com/paystate/paystate/domain"
)

// Timer gives the two times between which the state is right.
func (s State) Timer() (judgedAt, wakeAt time.Time) { return }

// Holds lists every reason for which a paid order or charge has not shipped.
func (s State) Holds() []domain.Hold { return nil }

// Unreferenced reports a live payment that has no order reference.
func (s State) Unreferenced() (metadataKeys []string, is bool) { return }

// GuessedPurchase reports a payment that became an order of its own by the rule for loose references.
func (s State) GuessedPurchase() bool { return false }

// PaidTimeGuessed reports a subscription whose end is estimated from its last payment.
func (s State) PaidTimeGuessed() bool { return false }

// OwedBack is the sum of a charge's failed refunds that no later refund has made up for.
func (s State) OwedBack() domain.Amount { return domain.Amount{} }

// LinkedCustomer is the user that a provider's customer has been linked to.
func (s State) LinkedCustomer() string { return "" }

// Restore is how far the last restore has come.
type Restore struct {
	// At is zero if the store has never been restored.
	At time.Time
	// HoldsPrices says that orders with no price are held, and HoldsPurchases that the backfill has not ended.
	HoldsPrices, HoldsPurchases bool
	// Finished says that the merchant has ended the restore.
	Finished bool
}

// Restore is for the state at domain.StoreKey.
func (s State) Restore() Restore { return Restore{} }

// Movement is a part of a booked figure, with the best known time at which that money moved.
type Movement struct {
	Type     domain.EntryType
	Currency string
	Amount   domain.Amount
	// At is zero if the provider has given no time.
	At time.Time
}

// Movements splits each figure that the object has booked.
func (s State) Movements() []Movement { return nil }
