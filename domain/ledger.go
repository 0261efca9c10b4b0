package domain

import (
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

	EntryBankDebit     EntryType = "bank_debit"
	EntryFee           EntryType = "fee"
	EntryTaxWithheld   EntryType = "tax_withheld"
	EntryConversionOut EntryType = "conversion_out"
	EntryConversionIn  EntryType = "conversion_in"
	EntryOtherIn       EntryType = "other_in"
	EntryOtherOut      EntryType = "other_out"
	EntryManual        EntryType = "manual"

	EntryTaxCollected   EntryType = "tax_collected"
	EntryTaxRefunded    EntryType = "tax_refunded"
	EntryTaxChargedBack EntryType = "tax_charged_back"
)

const reversal = "_reversal"

// Reversal is the type of the entry that undoes one of this type.
func (t EntryType) Reversal() EntryType { return t + reversal }

// EntryTypes lists them all, reversals too.
func EntryTypes() []EntryType {
	types := []EntryType{EntryOrderPaid}
	for _, t := range []EntryType{
		EntryAdjustment, EntryOverpayment, EntryUnderpayment, EntryRepayment, EntryRefund, EntryChargeback, EntrySettlement, EntryPayout,
		EntryBankDebit, EntryFee, EntryTaxWithheld, EntryConversionOut, EntryConversionIn, EntryOtherIn, EntryOtherOut, EntryManual,
		EntryTaxCollected, EntryTaxRefunded, EntryTaxChargedBack,
	} {
		types = append(types, t, t+reversal)
	}
	return types
}

// Accounts gives the two accounts to which such an entry is booked, or empty ones for a manual entry or an unknown type.
// An entry that exists has its own, and those count.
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
	case EntryBankDebit:
		debit, credit = AccountProvider, AccountBank
	case EntryFee:
		debit, credit = AccountFees, AccountProvider
	case EntryTaxWithheld:
		debit, credit = AccountTax, AccountProvider
	case EntryConversionOut:
		debit, credit = AccountConversion, AccountProvider
	case EntryConversionIn:
		debit, credit = AccountProvider, AccountConversion
	case EntryOtherIn:
		debit, credit = AccountProvider, AccountOther
	case EntryOtherOut:
		debit, credit = AccountOther, AccountProvider
	case EntryTaxCollected:
		debit, credit = AccountSales, AccountTax
	case EntryTaxRefunded:
		debit, credit = AccountTax, AccountRefunds
	case EntryTaxChargedBack:
		debit, credit = AccountTax, AccountChargebacks
	case EntryManual:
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
	Category   string    `json:"category,omitempty" doc:"A transaction's, in the provider's words."`
	Test       bool      `json:"test,omitempty" doc:"It is test money."`
	OccurredAt time.Time `json:"occurred_at" doc:"When the money moved, or else the provider's time for the event, or else the booking time."`
	BookedAt   time.Time `json:"booked_at"`
	EventID    string    `json:"event_id"`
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

// The categories of the transactions that a person enters.
const (
	OpeningBalance = "opening_balance"
	Correction     = "manual"
)
