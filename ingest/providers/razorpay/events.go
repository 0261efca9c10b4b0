package razorpay

import "github.com/paystate/paystate/ingest/internal/payload"

// meaning is what an event's name adds to the entities that it carries.
type meaning int

const (
	// changed carries its entities as they now stand.
	changed meaning = iota
	// justCaptured is sent when its payment is captured. The payment itself does not hold that time.
	justCaptured
)

var events = payload.Table[meaning]{
	Read: map[string]meaning{
		"payment.captured": justCaptured, "order.paid": justCaptured, "subscription.charged": justCaptured,
		"invoice.paid": justCaptured, "invoice.partially_paid": justCaptured,
		"payment_link.paid": justCaptured, "payment_link.partially_paid": justCaptured,
		"qr_code.credited": justCaptured, "virtual_account.credited": justCaptured,

		"payment.authorized": changed, "payment.failed": changed, "payment.pending": changed,
		"refund.created": changed, "refund.processed": changed, "refund.failed": changed, "refund.speed_changed": changed,
		"payment.dispute.created": changed, "payment.dispute.under_review": changed, "payment.dispute.action_required": changed,
		"payment.dispute.won": changed, "payment.dispute.lost": changed, "payment.dispute.closed": changed,
		"subscription.authenticated": changed, "subscription.activated": changed, "subscription.updated": changed,
		"subscription.pending": changed, "subscription.halted": changed, "subscription.paused": changed,
		"subscription.resumed": changed, "subscription.cancelled": changed, "subscription.completed": changed,
		"settlement.processed": changed,
	},
	Ignore: map[string][]string{
		"It moves no money.": {
			"invoice.expired", "payment_link.cancelled", "payment_link.expired", "qr_code.created", "qr_code.closed",
			"virtual_account.created", "virtual_account.closed", "payment.downtime.*", "order.notification.*", "token.*",
			"account.*", "product.*",
		},
		"A transfer to a seller is booked when a settlement lists it.": {"transfer.processed", "transfer.failed"},
		"It is from RazorpayX, which pays third parties.":              {"payout.*", "payout_link.*", "fund_account.*", "transaction.*"},
	},
}
