package paypal

import (
	"strings"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// eventNames decides by the event's name, because a reversal looks just like a refund and resource_type can be wrong.
var eventNames = payload.Table[func(reader, payload.Value) input.Reading]{
	Read: map[string]func(reader, payload.Value) input.Reading{
		"checkout.order.saved":               reader.order,
		"checkout.order.approved":            reader.order,
		"checkout.order.completed":           reader.order,
		"checkout.order.voided":              reader.order,
		"checkout.order.declined":            reader.declinedOrder,
		"checkout.payment-approval.reversed": reader.approvalReversed,

		"payment.authorization.created": reader.authorization,
		"payment.authorization.voided":  reader.authorization,

		"payment.capture.pending":   reader.capture,
		"payment.capture.completed": reader.capture,
		"payment.capture.declined":  reader.capture,
		"payment.capture.denied":    reader.capture,
		"payment.capture.refunded":  reader.refund,
		"payment.capture.reversed":  reader.reversal,

		"payment.sale.pending":   reader.capture,
		"payment.sale.completed": reader.capture,
		"payment.sale.denied":    reader.capture,
		"payment.sale.refunded":  reader.refund,
		"payment.sale.reversed":  reader.reversal,

		"payment.refund.pending":   reader.refund,
		"payment.refund.completed": reader.refund,
		"payment.refund.failed":    reader.refund,
		"payment.refund.denied":    reader.refund,
		"payment.refund.cancelled": reader.refund,

		"customer.dispute.created":  reader.dispute,
		"customer.dispute.updated":  reader.dispute,
		"customer.dispute.resolved": reader.dispute,

		"billing.subscription.created":        reader.subscription,
		"billing.subscription.activated":      reader.subscription,
		"billing.subscription.updated":        reader.subscription,
		"billing.subscription.renewed":        reader.subscription,
		"billing.subscription.suspended":      reader.subscription,
		"billing.subscription.re-activated":   reader.subscription,
		"billing.subscription.cancelled":      reader.subscription,
		"billing.subscription.expired":        reader.subscription,
		"billing.subscription.payment.failed": reader.subscription,

		"customer.payout.pending":   reader.payout,
		"customer.payout.completed": reader.payout,
		"customer.payout.failed":    reader.payout,
	},
	Ignore: map[string][]string{
		"Any payment that comes of it has its own event.": {
			"checkout.order.processed", "checkout.checkout.buyer-approved", "payment.order.*", "payments.payment.created", "invoicing.*",
		},
		"It is about the catalogue of products and plans.":    {"catalog.product.*", "billing.plan.*"},
		"It is about a saved way to pay, and moves no money.": {"vault.*", "billing_agreements.*", "payment_networks.*"},
		"It is about a payment to a third party.": {
			"payment.payoutsbatch.*", "payment.payouts-item.*", "payment.referenced-payout*",
		},
		"It is about an account or a consent, and moves no money.": {
			"merchant.*", "identity.*", "customer.merchant-integration.*", "customer.managed-account.*", "customer.account-*",
		},
		"CUSTOMER.DISPUTE.CREATED has replaced it.": {"risk.dispute.created"},
	},
}

func isCompletion(eventType string) bool {
	return eventType == "PAYMENT.CAPTURE.COMPLETED" || eventType == "PAYMENT.SALE.COMPLETED"
}

// isReturn reports whether an event is about a refund or a reversal.
func isReturn(eventType string) bool {
	return strings.HasPrefix(eventType, "PAYMENT.REFUND.") ||
		strings.HasPrefix(eventType, "PAYMENT.") && (strings.HasSuffix(eventType, ".REFUNDED") || strings.HasSuffix(eventType, ".REVERSED"))
}
