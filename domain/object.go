package domain

import (
	"slices"
	"time"
)

// Object is an order, a customer, a charge, a subscription, a payout or a transaction, as the API and subscribers see it.
// Nil means unknown, and a field that is left out does not apply or is not known.
type Object struct {
	Source         string      `json:"source"`
	Kind           Kind        `json:"kind"`
	ID             string      `json:"id"`
	Version        int         `json:"version" doc:"Rises by one with each event that gives facts about this object."`
	Status         Status      `json:"status"`
	Settlement     *Settlement `json:"settlement"`
	Currency       *string     `json:"currency"`
	Amount         *Amount     `json:"amount" doc:"For an order, its price. For a subscription, one period's. For a transaction, the signed gross."`
	AmountReceived *Amount     `json:"amount_received"`
	AmountRefunded *Amount     `json:"amount_refunded,omitempty" doc:"Charges only."`
	AmountDisputed *Amount     `json:"amount_disputed,omitempty" doc:"Charges only: funds now withheld."`
	OrderRef       *string     `json:"order_ref"`
	Aliases        []string    `json:"aliases,omitempty" doc:"The provider's other ids for this object."`
	CustomerID     string      `json:"customer_id,omitempty"`
	Test           bool        `json:"test,omitempty" doc:"It is from a provider's test environment."`

	CustomerRef string            `json:"customer_ref,omitempty" doc:"The merchant's user who bought it."`
	Metadata    map[string]string `json:"metadata,omitempty" doc:"The keys that the source's setting metadata chooses."`
	Hold        Hold              `json:"hold,omitempty" doc:"Orders and charges: why it is paid and has not shipped."`

	Released   *bool     `json:"released,omitempty" doc:"Orders only: it has given order.fulfill."`
	AmountPaid *Amount   `json:"amount_paid,omitempty" doc:"Orders only: the members' net in the order's currency."`
	Surplus    []Surplus `json:"surplus,omitempty" doc:"Orders only: what to refund, and where."`
	Members    []Member  `json:"members,omitempty" doc:"Orders only: the charges with this reference."`

	PaidAt         *time.Time      `json:"paid_at,omitempty" doc:"Charges only: the provider's time of payment."`
	InvoiceID      string          `json:"invoice_id,omitempty" doc:"Charges only."`
	SubscriptionID string          `json:"subscription_id,omitempty" doc:"Charges only."`
	Disputes       []DisputeReport `json:"disputes,omitempty" doc:"Charges only."`
	FraudWarning   bool            `json:"fraud_warning,omitempty" doc:"Charges only: the card's issuer suspects fraud."`
	MergedInto     string          `json:"merged_into,omitempty" doc:"Only in charge.merged: the charge that this id turned out to name."`

	Access      *Access    `json:"access,omitempty" doc:"For a subscription, whether it gives access. For a customer, to what."`
	AccessUntil *time.Time `json:"access_until,omitempty" doc:"Subscriptions only: when access ends, if that is known."`

	Interval         Interval   `json:"interval,omitempty" doc:"Subscriptions only: a period is interval_count of these."`
	IntervalCount    int        `json:"interval_count,omitempty" doc:"Subscriptions only."`
	StartedAt        *time.Time `json:"started_at,omitempty" doc:"Subscriptions only."`
	EndedAt          *time.Time `json:"ended_at,omitempty" doc:"Subscriptions only."`
	Renewals         int        `json:"renewals,omitempty" doc:"Subscriptions only."`
	Items            []Item     `json:"items,omitempty" doc:"Subscriptions only."`
	CurrentPeriodEnd *time.Time `json:"current_period_end,omitempty" doc:"Subscriptions only."`
	TrialEnd         *time.Time `json:"trial_end,omitempty" doc:"Subscriptions only."`
	CancelAt         *time.Time `json:"cancel_at,omitempty" doc:"Subscriptions only: when it will end."`
	CollectionPaused *bool      `json:"collection_paused,omitempty" doc:"Subscriptions only."`

	ArrivesAt     *time.Time `json:"arrives_at,omitempty" doc:"Payouts only."`
	BankReference string     `json:"bank_reference,omitempty" doc:"Payouts only."`
	ReceivedOn    string     `json:"received_on,omitempty" doc:"Payouts only: the date of its line on a bank statement, such as 2026-11-03."`

	Cause      Cause      `json:"cause,omitempty" doc:"Transactions only. A manual entry has none."`
	Category   string     `json:"category,omitempty" doc:"Transactions only: the provider's word for it, manual or opening_balance."`
	Fee        *Amount    `json:"fee,omitempty" doc:"Transactions only."`
	Tax        *Amount    `json:"tax,omitempty" doc:"For a charge, the tax in the sale. For a transaction, what a merchant of record keeps."`
	Net        *Amount    `json:"net,omitempty" doc:"Transactions only: how far the provider's balance moved."`
	Original   *Money     `json:"original,omitempty" doc:"Transactions only: the gross before conversion."`
	ChargeID   string     `json:"charge_id,omitempty" doc:"Transactions only: an id or an alias."`
	PayoutID   string     `json:"payout_id,omitempty" doc:"Transactions only."`
	OccurredAt *time.Time `json:"occurred_at,omitempty" doc:"Transactions only."`
	By         string     `json:"by,omitempty" doc:"Manual entries only."`
	Note       string     `json:"note,omitempty" doc:"Manual entries only."`

	UpdatedAt time.Time `json:"updated_at" doc:"The booking time of this version."`
}

// Member names one of an order's charges.
type Member struct {
	Source string `json:"source"`
	ID     string `json:"id"`
}

// Surplus is money to refund from one of an order's charges.
type Surplus struct {
	Source   string `json:"source"`
	ID       string `json:"id"`
	Amount   Amount `json:"amount"`
	Currency string `json:"currency"`
}

// DisputeReport is a dispute as its charge shows it.
type DisputeReport struct {
	ID        string        `json:"id"`
	Status    DisputeStatus `json:"status"`
	Amount    Amount        `json:"amount"`
	Reason    *string       `json:"reason"`
	RespondBy *time.Time    `json:"respond_by"`
}

// Key identifies the object.
func (o Object) Key() Key { return Key{o.Source, o.Kind, o.ID} }

// HoldsPayment reports whether the object is a charge that was paid and is not fully refunded.
func (o Object) HoldsPayment() bool {
	return o.Kind == Charge && (o.Status == Paid || o.Status == PartiallyRefunded)
}

// InDispute reports whether the charge has an open dispute or inquiry. A refund could then give the payer the same money twice.
func (o Object) InDispute() bool {
	return slices.ContainsFunc(o.Disputes, func(d DisputeReport) bool { return d.Status == DisputeOpen || d.Status == DisputeInquiry })
}
