package domain

import (
	"slices"
	"strings"
	"time"
)

// Account is one of a source's ledger accounts.
type Account string

// The accounts.
const (
	AccountProvider     Account = "provider"
	AccountSales        Account = "sales"
	AccountOwedToPayers Account = "owed_to_payers"
	AccountRefunds      Account = "refunds"
	AccountChargebacks  Account = "chargebacks"
	AccountBank         Account = "bank"
	AccountFees         Account = "fees"
	AccountTax          Account = "tax"
	AccountConversion   Account = "conversion"
	AccountOther        Account = "other"
)

// Accounts lists them all.
func Accounts() []Account {
	return []Account{
		AccountProvider, AccountSales, AccountOwedToPayers, AccountRefunds, AccountChargebacks, AccountBank,
		AccountFees, AccountTax, AccountConversion, AccountOther,
	}
}

// EntryType says why money moved. A decrease has the same name followed by _reversal.
type EntryType string

// The types of ledger entry.
const (
	EntryOrderPaid    EntryType = "order_paid"
	EntryAdjustment   EntryType = "adjustment"
	EntryOverpayment  EntryType = "overpayment"
	EntryUnderpayment EntryType = "underpayment"
	EntryRepayment    EntryType = "repayment"
	EntryRefund       EntryType = "refund"
	EntryChargeback   EntryType = "chargeback"
	EntrySettlement   EntryType = "settlement"
	EntryPayout       EntryType = "payout"
)

const reversal = "_reversal"

// Accounts gives the two accounts of such an entry, or empty ones for an unknown type.
func (t EntryType) Accounts() (debit, credit Account) {
	name, reversed := strings.CutSuffix(string(t), reversal)
	switch EntryType(name) {
	case EntryOrderPaid, EntryAdjustment:
		debit, credit = AccountProvider, AccountSales
	case EntryOverpayment, EntryUnderpayment:
		debit, credit = AccountProvider, AccountOwedToPayers
	case EntryRepayment:
		debit, credit = AccountOwedToPayers, AccountProvider
	case EntryRefund:
		debit, credit = AccountRefunds, AccountProvider
	case EntryChargeback:
		debit, credit = AccountChargebacks, AccountProvider
	case EntrySettlement, EntryPayout:
		debit, credit = AccountBank, AccountProvider
	}
	if reversed {
		return credit, debit
	}
	return debit, credit
}

// Entry moves one positive amount between two accounts, so it balances by construction. Its ID is its fact's.
type Entry struct {
	ID         string    `json:"id"`
	Type       EntryType `json:"type"`
	Source     string    `json:"source"`
	ObjectID   string    `json:"object_id"`
	Amount     Amount    `json:"amount"`
	Currency   string    `json:"currency"`
	Debit      Account   `json:"debit"`
	Credit     Account   `json:"credit"`
	OccurredAt time.Time `json:"occurred_at" doc:"The provider's time for the event, or the booking time where it gives none."`
	BookedAt   time.Time `json:"booked_at"`
	EventID    string    `json:"event_id"`
}

// booking is an object's net figure for one type and currency. Adjustments count under EntryOrderPaid.
type booking struct {
	Type     EntryType `json:"type"`
	Currency string    `json:"currency"`
	Amount   Amount    `json:"amount"`
}

func nonZero(bookings ...booking) []booking {
	var kept []booking
	for _, b := range bookings {
		if !b.Amount.IsZero() {
			kept = append(kept, b)
		}
	}
	return kept
}

// chargeBookings is what a paid or underpaid charge implies.
func chargeBookings(f figures, paid bool, refunded, disputed Amount, settlement Settlement) []booking {
	received := orZero(f.received)
	var sale, settled Amount
	owedType := EntryUnderpayment
	if paid {
		sale, owedType = lesser(orZero(f.amount), received), EntryOverpayment
	}
	if settlement == SettlementCompleted {
		settled = received
	}
	owed := received.Sub(sale)
	repaid := lesser(refunded, owed)
	return nonZero(
		booking{EntryOrderPaid, f.currency, sale},
		booking{owedType, f.currency, owed},
		booking{EntryRepayment, f.currency, repaid},
		booking{EntryRefund, f.currency, refunded.Sub(repaid)},
		booking{EntryChargeback, f.currency, disputed},
		booking{EntrySettlement, f.currency, settled},
	)
}

// surplus lists by how much each figure in a exceeds the same figure in b.
func surplus(a, b []booking) []booking {
	var more []booking
	for _, x := range a {
		if i := slices.IndexFunc(b, func(y booking) bool { return y.Type == x.Type && y.Currency == x.Currency }); i >= 0 {
			x.Amount = excess(x.Amount, b[i].Amount)
		}
		if !x.Amount.IsZero() {
			more = append(more, x)
		}
	}
	return more
}
