package square

import "github.com/paystate/paystate/ingest/internal/payload"

// meaning is what an event's name says of how to read it.
type meaning int

const (
	// objectChanged carries a payment, a refund, a dispute, a payout or a subscription as it now stands.
	objectChanged meaning = iota
	invoicePaid
	invoiceChargeFailed
)

var events = payload.Table[meaning]{
	Read: map[string]meaning{
		"payment.created": objectChanged, "payment.updated": objectChanged,
		"refund.created": objectChanged, "refund.updated": objectChanged,
		"dispute.created": objectChanged, "dispute.state.updated": objectChanged, "dispute.state.changed": objectChanged,
		"payout.sent": objectChanged, "payout.paid": objectChanged, "payout.failed": objectChanged,
		"subscription.created": objectChanged, "subscription.updated": objectChanged,
		"invoice.payment_made": invoicePaid, "invoice.scheduled_charge_failed": invoiceChargeFailed,
	},
	Ignore: map[string][]string{
		"Evidence does not change a dispute's state.": {"dispute.evidence.*"},
		"Any money that it moves has a payment or a refund event of its own.": {
			"invoice.created", "invoice.published", "invoice.updated", "invoice.canceled", "invoice.deleted", "invoice.refunded",
			"order.*", "terminal.*", "gift_card.*",
		},
		"It is not about money.": {
			"bank_account.*", "booking.*", "card.*", "catalog.*", "customer.*", "device.*", "inventory.*", "job.*", "labor.*",
			"location.*", "loyalty.*", "merchant.*", "oauth.*", "online_checkout.*", "team_member.*", "transfer_order.*", "vendor.*",
		},
		"It was sent by the webhook's test button.": {"webhooks.*"},
	},
}
