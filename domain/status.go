package domain

// Status is where an object stands.
type Status string

// A charge's statuses. Payouts share Paid, Failed and Canceled; subscriptions share Canceled and Expired.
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

// Inactive is a customer with no access. One with access is Active.
const Inactive Status = "inactive"

// A cash balance's statuses: it holds money that pays nothing yet, or it is empty.
const (
	Unapplied Status = "unapplied"
	Applied   Status = "applied"
)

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

// Settlements lists them all. Of two reports of the same time, the later in this list wins.
func Settlements() []Settlement {
	return []Settlement{SettlementPending, SettlementBelowMinimum, SettlementFailed, SettlementCompleted}
}
