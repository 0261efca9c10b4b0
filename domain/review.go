package domain

import "time"

// Reason is why a person must look at an object.
type Reason string

// The reasons for a review.
const (
	ReviewConflict      Reason = "conflict"
	ReviewUnderpaid     Reason = "underpaid"
	ReviewOverpaid      Reason = "overpaid"
	ReviewMismatch      Reason = "mismatch"
	ReviewAmountMissing Reason = "amount_missing"
	ReviewRefundFailed  Reason = "refund_failed"
	ReviewPayoutFailed  Reason = "payout_failed"
	ReviewPaidTwice     Reason = "paid_twice"
	// ReviewPriceUnknown is an order with no price that has payments of different amounts.
	ReviewPriceUnknown Reason = "price_unknown"
	// ReviewCredited is a payment whose invoice was credited to the customer's balance, so no money went back.
	ReviewCredited Reason = "credited"
	// ReviewUnappliedFunds is a bank transfer that reached the provider and pays nothing.
	ReviewUnappliedFunds Reason = "unapplied_funds"
	// ReviewRefundedButActive is a subscription that still renews although its latest payment was refunded in full.
	ReviewRefundedButActive Reason = "refunded_but_active"
	// ReviewCaptureUnknown is a charge that stays authorised, by a payment method that may never send a capture.
	ReviewCaptureUnknown Reason = "capture_unknown"
	// ReviewAccountUnknown is a payout that may belong to another account, such as a seller's.
	ReviewAccountUnknown Reason = "account_unknown"
	// ReviewUnacknowledged is a purchase that the app store will refund unless the shop acknowledges it.
	ReviewUnacknowledged Reason = "unacknowledged"
	// ReviewUnknownRow is a row of a provider's report whose type is not understood.
	ReviewUnknownRow Reason = "unknown_row"
)

// Reasons lists them all.
func Reasons() []Reason {
	return []Reason{
		ReviewConflict, ReviewUnderpaid, ReviewOverpaid, ReviewMismatch, ReviewAmountMissing, ReviewRefundFailed, ReviewPayoutFailed,
		ReviewPaidTwice, ReviewPriceUnknown, ReviewCredited, ReviewUnappliedFunds, ReviewRefundedButActive, ReviewCaptureUnknown,
		ReviewAccountUnknown, ReviewUnacknowledged, ReviewUnknownRow,
	}
}

// Action is how a review ended.
type Action string

// The ends of a review.
const (
	// Accept takes a short charge or order as paid, or a contested report of payment as true.
	Accept Action = "accept"
	// Dismiss changes nothing else.
	Dismiss Action = "dismiss"
	// Cleared means that the cause went away. No person chooses it.
	Cleared Action = "cleared"
)

// Review is something that a person must decide.
type Review struct {
	ID         string      `json:"id"`
	Reason     Reason      `json:"reason"`
	Source     string      `json:"source"`
	Kind       Kind        `json:"kind"`
	ObjectID   string      `json:"object_id"`
	Detail     string      `json:"detail"`
	Cause      string      `json:"cause" doc:"Opaque. It changes when the situation does, and a decision holds for one cause."`
	CanAccept  bool        `json:"can_accept" doc:"The review withholds payment, so accept is allowed."`
	OpenedAt   time.Time   `json:"opened_at"`
	Resolution *Resolution `json:"resolution,omitempty"`
}

// Resolution says who ended a review, when and why.
type Resolution struct {
	Action Action    `json:"action"`
	By     string    `json:"by,omitempty"`
	Note   string    `json:"note,omitempty"`
	At     time.Time `json:"at"`
}
