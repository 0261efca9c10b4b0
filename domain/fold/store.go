package fold

import (
	"cmp"
	"math"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// store is what holds for the whole history. Every step may read it.
type store struct {
	common
	// HasPrices says that the merchant has registered a price, so a restore may have lost some.
	HasPrices bool `json:"has_prices,omitempty"`
	// HasLinks spares the shops that link no customers a lookup for each payment.
	HasLinks bool `json:"has_links,omitempty"`
	// LooseOrders are the sources that used a loose reference for orders before format 3, and so still do. It is sorted.
	LooseOrders []string `json:"loose_orders,omitempty"`
	// ClosesOrders are the sources that have told of an order of their own being paid in full. It is sorted.
	ClosesOrders []string `json:"closes_orders,omitempty"`
	// Accounts has, for a source that is not told its account, the first that a payment named.
	Accounts map[string]string `json:"accounts,omitempty"`

	RestoredAt instant `json:"restored_at,omitempty"`
	// PricesLost says that there were prices at the time of that restore.
	PricesLost bool `json:"prices_lost,omitempty"`
	Backfilled bool `json:"backfilled,omitempty"`
	Finished   bool `json:"finished,omitempty"`
	// LeastVersion is where versions go on from since that restore.
	LeastVersion int `json:"least_version,omitempty"`
}

func (k *store) clone() knowledge { return new(*k) }

// Nothing that survives a lost disk knows which versions were sent before the loss, so after a restore they go on from
// a number that grows with the clock. At four a second it outruns any object, and fits 32 bits until the end of 2042.
const (
	versionEpoch      = 1_767_225_600 * second // 2026-01-01
	versionAtEpoch    = 1_000_000
	versionsPerSecond = 4
	// maxLeastVersion leaves each object a million versions below the greatest 32-bit integer.
	maxLeastVersion = math.MaxInt32 - 1_000_000
)

func leastVersionAt(now instant) int {
	return int(min(max(versionAtEpoch+(now-versionEpoch)/(second/versionsPerSecond), versionAtEpoch), maxLeastVersion))
}

func (k *store) obey(s *step, _ *draft) news {
	stage, now := s.command.Restore, instantOf(s.event.StoredAt)
	switch {
	case stage == input.Restored:
		k.RestoredAt, k.PricesLost, k.Backfilled, k.Finished = now, k.HasPrices, false, false
		k.LeastVersion = max(k.LeastVersion+1, leastVersionAt(now))
	case k.RestoredAt == 0 || k.Finished:
		return news{refusal: because(noRestore)}
	case stage == input.Backfilled:
		k.Backfilled = true
	default:
		k.Finished = true
	}
	return news{learnt: true}
}

// holdsPrices reports whether an order with no price may have lost it.
func (k *store) holdsPrices() bool { return k.PricesLost && !k.Finished }

// holdsPurchases reports whether a source may have lost purchases that no backfill has brought back yet.
func (k *store) holdsPurchases(canBackfill bool) bool {
	return k.RestoredAt != 0 && !k.Finished && (!k.Backfilled || !canBackfill)
}

// mustRestate reports whether a provider's event has reached an object for the first time since a restore. The shop may
// have been told of a dispute that was then lost with the disk. If its end arrives first, nothing changes here, and only
// a fact that says how the object stands sets the shop right.
func (s *step) mustRestate(announced *domain.Object) bool {
	return s.command == nil && !s.upgrading && announced.Version > 0 && announced.Version < s.store().LeastVersion
}

// store gives the one store, for reading.
func (s *step) store() *store {
	if s.storeRead == nil {
		k, _ := peek[*store](s, domain.StoreKey())
		s.storeRead = cmp.Or(k, &emptyStore)
	}
	return s.storeRead
}

var emptyStore store

// changeStore gives the one store, for writing.
func (s *step) changeStore() *store {
	d := s.note(domain.StoreKey())
	d.changed = true
	return d.known.(*store)
}

func (s *step) notePrices() {
	if !s.store().HasPrices {
		s.changeStore().HasPrices = true
	}
}

func (s *step) noteLooseOrders(source string) {
	if !hasMember(s.store().LooseOrders, source) {
		k := s.changeStore()
		k.LooseOrders = withMember(k.LooseOrders, source)
	}
}

// noteAccount remembers whose payments a source takes. Sellers on a platform have payouts there, but no payments.
func (s *step) noteAccount(d *draft) {
	for i := range d.snapshots {
		if account := d.snapshots[i].Account; account != "" && s.store().Accounts[d.key.Source] == "" {
			k := s.changeStore()
			k.Accounts = withMissingKeys(map[string]string{d.key.Source: account}, k.Accounts)
		}
	}
}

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
func (s State) Restore() Restore {
	k, known := knownAs[*store](s)
	if !known {
		return Restore{}
	}
	return Restore{At: k.RestoredAt.time(), HoldsPrices: k.holdsPrices(), HoldsPurchases: k.holdsPurchases(true), Finished: k.Finished}
}
