package sandbox

import (
	"cmp"
	"encoding/json"
	"math/big"
	"slices"
	"strings"
	"time"
)

// maxWithFees, in minor units, keeps a full sandbox's balance inside an int64 at any of its rates.
const maxWithFees = 9_999_999_999

// category is a balance transaction's reporting_category, with its type.
type category struct{ name, kind string }

var (
	categoryCharge          = category{"charge", "charge"}
	categoryChargeFailure   = category{"charge_failure", "payment_failure_refund"}
	categoryRelease         = category{"partial_capture_reversal", "refund"}
	categoryRefund          = category{"refund", "refund"}
	categoryRefundFailure   = category{"refund_failure", "refund_failure"}
	categoryDispute         = category{"dispute", "adjustment"}
	categoryDisputeReversal = category{"dispute_reversal", "adjustment"}
	categoryPayout          = category{"payout", "payout"}
	categoryPayoutReversal  = category{"payout_reversal", "payout_failure"}
	categoryFee             = category{"fee", "stripe_fee"}
	categoryReserve         = category{"risk_reserved_funds", "reserve_transaction"}
)

// transaction is one movement of a Stripe balance.
type transaction struct {
	id       string
	category category
	unit
	amount, fee int64
	created     time.Time
	converted   bool
	source      *item   // or nil
	payout      *payout // that carried it, or nil
}

// balanceUnits are the currencies that the account holds. Any other is converted to the first.
func (a *account) balanceUnits() []unit {
	home := strings.ToUpper(a.Currency)
	digits, _ := stripeDigits(home)
	return slices.Compact([]unit{{home, digits}, {"EUR", 2}})
}

func (a *account) settlesIn(u unit) unit {
	held := a.balanceUnits()
	return held[max(slices.Index(held, u), 0)]
}

// rates are millionths of a dollar. A currency that is not here is worth one.
var rates = map[string]int64{"EUR": 1_080_000, "GBP": 1_270_000, "JPY": 6700, "KWD": 3_250_000, "ISK": 7200}

// convert moves the rate a little from day to day, so a refund seldom costs what its payment brought.
func convert(units int64, from, to unit, at time.Time) int64 {
	worth := func(u unit) int64 { return cmp.Or(rates[u.currency], 1_000_000) }
	result := big.NewInt(units)
	result.Mul(result, big.NewInt(worth(from)*to.scale()*(997+int64(at.UTC().Weekday()))))
	return result.Quo(result, big.NewInt(worth(to)*from.scale()*1000)).Int64()
}

// transact moves the balance for a part of the payment. It gives nil if the account has no fees.
func (t *turn) transact(c category, resource, id string, units int64) *transaction {
	a := t.account
	if !a.Fees {
		return nil
	}
	moved := &transaction{category: c, unit: a.settlesIn(t.unit), amount: units, source: a.catalog(resource).byID[id]}
	if moved.unit != t.unit {
		moved.converted, moved.amount = true, convert(units, t.unit, moved.unit, t.at)
	}
	if moved.amount == 0 && resource == disputes { // no bank disputes less than a cent
		moved.amount = int64(cmp.Compare(units, 0))
	}
	percentage, fixed := moved.amount*29/1000, moved.scale()*3/10
	switch c {
	case categoryCharge:
		moved.fee = percentage + fixed
	case categoryChargeFailure:
		moved.fee = percentage - fixed
	case categoryRelease:
		moved.fee = percentage
	case categoryDispute:
		moved.fee = 15 * moved.scale()
	}
	t.record(a, moved)
	return moved
}

func (m moment) record(a *account, moved *transaction) {
	moved.id, moved.created = m.sandbox.newID("txn"), m.at
	a.transactions = append(a.transactions, moved)
	i := m.list(a, transactions, moved.id, moved.render)
	i.has = func(filter, value string) bool {
		if filter == "payout" {
			return moved.payout != nil && moved.payout.id == value
		}
		return moved.source != nil && moved.source.id == value
	}
	if moved.source != nil {
		i.expansions = map[string]renderer{"source": moved.source.render}
	}
}

type stripeTransaction struct {
	stripeHead
	Type              string      `json:"type"`
	ReportingCategory string      `json:"reporting_category"`
	Amount            int64       `json:"amount"`
	Fee               int64       `json:"fee"`
	FeeDetails        []stripeFee `json:"fee_details"`
	Net               int64       `json:"net"`
	AvailableOn       int64       `json:"available_on"`
	Source            *string     `json:"source"`
}

type stripeMoney struct {
	Amount   int64  `json:"amount"`
	Currency string `json:"currency"`
}

type stripeFee struct {
	stripeMoney
	Type string `json:"type"`
}

func (t *transaction) render(string) json.RawMessage {
	object := stripeTransaction{
		stripeHead: t.head(t.id, objectNames[transactions], "available", t.created), Type: t.category.kind, ReportingCategory: t.category.name,
		Amount: t.amount, Fee: t.fee, FeeDetails: []stripeFee{}, Net: t.amount - t.fee, AvailableOn: t.created.Unix(),
	}
	if t.fee != 0 {
		object.FeeDetails = append(object.FeeDetails, stripeFee{stripeMoney{t.fee, object.Currency}, "stripe_fee"})
	}
	if t.source != nil {
		object.Source = &t.source.id
	}
	return encode(object)
}

func (a *account) balance(u unit) (units int64) {
	for _, t := range a.transactions {
		if t.unit == u {
			units += t.amount - t.fee
		}
	}
	return units
}

type stripeBalance struct {
	Object    string        `json:"object"`
	Livemode  bool          `json:"livemode"`
	Available []stripeMoney `json:"available"`
	Pending   []stripeMoney `json:"pending"`
}

func (a *account) renderBalance() json.RawMessage {
	object := stripeBalance{Object: "balance", Livemode: !a.Test, Pending: []stripeMoney{}}
	for _, u := range a.balanceUnits() {
		object.Available = append(object.Available, stripeMoney{a.balance(u), strings.ToLower(u.currency)})
	}
	return encode(object)
}
