package domain

import "slices"

// Kind is the sort of thing that an object is.
type Kind string

// The kinds of object that users see.
const (
	// Order is all the charges with one reference, which is its id.
	Order Kind = "order"
	// Customer is one of the merchant's users, across providers.
	Customer     Kind = "customer"
	Charge       Kind = "charge"
	Subscription Kind = "subscription"
	Payout       Kind = "payout"
	// Transaction is one movement of a provider's balance, or a manual entry.
	Transaction Kind = "transaction"
	// CashBalance is money that a payer has sent to the provider by bank transfer, until it pays for something.
	CashBalance Kind = "cash_balance"
)

// The kinds that only the rules use. They give no facts.
const (
	// Invoice ties charges to their subscription.
	Invoice Kind = "invoice"
	// ProviderOrder is the provider's own order, which gives a total to the order with its reference.
	ProviderOrder Kind = "provider_order"
	// ProviderCustomer is a provider's customer id, and the user that it is linked to.
	ProviderCustomer Kind = "provider_customer"
	// Reference is a loose reference, which may name an order or a user. It gives each payment its order.
	Reference Kind = "reference"
	// Statement is the days that a bank statement covers, and BankLine one of its lines that may be a payout.
	Statement Kind = "statement"
	BankLine  Kind = "bank_line"
	// Store is what holds for the whole history, such as the last restore. There is one, at StoreKey.
	Store Kind = "store"
)

// The sources of the objects that span providers, such as orders and customers. No configured source can have such a name.
const (
	LiveOrders = "@live"
	TestOrders = "@test"
)

// kindRow describes a kind. Routes, menus, lists and fact types all follow from these rows.
type kindRow struct {
	kind Kind
	// plural names the kind in routes. A kind that users do not see has none.
	plural string
	// spansSources says that its source is LiveOrders or TestOrders.
	spansSources bool
	statuses     []Status
}

var kindTable = []kindRow{
	{Order, "orders", true, []Status{Pending, PartiallyPaid, Paid, Revoked}},
	{Customer, "customers", true, []Status{Active, Inactive}},
	{Charge, "charges", false, []Status{
		Pending, Authorized, PartiallyPaid, Paid, Failed, Expired, Canceled, Underpaid, PartiallyRefunded, Refunded,
	}},
	{Subscription, "subscriptions", false, []Status{Incomplete, Trialing, Active, PastDue, Unpaid, Paused, Expired, Canceled}},
	{Payout, "payouts", false, []Status{Requested, Paid, Canceled, Failed}},
	{Transaction, "transactions", false, []Status{Posted}},
	{CashBalance, "cash_balances", false, []Status{Unapplied, Applied}},
	{kind: Invoice},
	{kind: ProviderOrder},
	{kind: ProviderCustomer},
	{kind: Reference, spansSources: true},
	{kind: Statement, spansSources: true},
	{kind: BankLine, spansSources: true},
	{kind: Store, spansSources: true},
}

func (k Kind) row() kindRow {
	if i := slices.IndexFunc(kindTable, func(r kindRow) bool { return r.kind == k }); i >= 0 {
		return kindTable[i]
	}
	return kindRow{}
}

// Kinds lists those that users see.
func Kinds() (shown []Kind) {
	for _, r := range kindTable {
		if r.plural != "" {
			shown = append(shown, r.kind)
		}
	}
	return shown
}

// Known reports whether this release has such a kind.
func (k Kind) Known() bool { return k.row().kind != "" }

// Plural names the kind in routes, such as "orders". It is empty for a kind that users do not see.
func (k Kind) Plural() string { return k.row().plural }

// SpansSources reports whether objects of this kind belong to no one provider. Their source is LiveOrders or TestOrders.
func (k Kind) SpansSources() bool { return k.row().spansSources }

// Statuses lists every status that an object of this kind can show.
func (k Kind) Statuses() []Status { return slices.Clone(k.row().statuses) }

// Key identifies an object.
type Key struct {
	Source string `json:"source"`
	Kind   Kind   `json:"kind"`
	ID     string `json:"id"`
}

// SpanningKey identifies the live or the test object of a kind that spans sources, such as an order.
func SpanningKey(kind Kind, id string, test bool) Key {
	if test {
		return Key{TestOrders, kind, id}
	}
	return Key{LiveOrders, kind, id}
}

// OrderKey identifies the live or the test order with a reference.
func OrderKey(ref string, test bool) Key { return SpanningKey(Order, ref, test) }

// StoreKey identifies the one object of the kind Store.
func StoreKey() Key { return Key{LiveOrders, Store, "store"} }
