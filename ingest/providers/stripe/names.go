package stripe

import (
	"strings"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// eventNames gives the kind of object in each event that is read. The object decides what an event means, so one of
// these kinds is read under a new name too.
var eventNames = payload.Table[kind]{
	Read: byName(map[kind][]string{
		kindIntent: {
			"payment_intent.amount_capturable_updated", "payment_intent.canceled", "payment_intent.created",
			"payment_intent.partially_funded", "payment_intent.payment_failed", "payment_intent.processing",
			"payment_intent.requires_action", "payment_intent.succeeded",
		},
		kindCharge: {
			"charge.captured", "charge.expired", "charge.failed", "charge.pending", "charge.refunded", "charge.succeeded", "charge.updated",
		},
		kindSession: {
			"checkout.session.async_payment_failed", "checkout.session.async_payment_succeeded", "checkout.session.completed",
			"checkout.session.expired",
		},
		kindRefund: {"charge.refund.updated", "refund.created", "refund.failed", "refund.updated"},
		kindDispute: {
			"charge.dispute.closed", "charge.dispute.created", "charge.dispute.funds_reinstated", "charge.dispute.funds_withdrawn",
			"charge.dispute.updated",
		},
		kindFraudWarning: {"radar.early_fraud_warning.created", "radar.early_fraud_warning.updated"},
		kindSubscription: {
			"customer.subscription.created", "customer.subscription.deleted", "customer.subscription.paused",
			"customer.subscription.pending_update_applied", "customer.subscription.pending_update_expired",
			"customer.subscription.resumed", "customer.subscription.trial_will_end", "customer.subscription.updated",
		},
		kindInvoice: {
			"invoice.finalized", "invoice.marked_uncollectible", "invoice.overdue", "invoice.overpaid", "invoice.paid",
			"invoice.payment_action_required", "invoice.payment_attempt_required", "invoice.payment_failed",
			"invoice.payment_succeeded", "invoice.sent", "invoice.updated", "invoice.voided", "invoice.will_be_due",
		},
		kindInvoicePayment: {"invoice_payment.paid"},
		kindCreditNote:     {"credit_note.created", "credit_note.updated", "credit_note.voided"},
		kindCashMovement:   {"customer_cash_balance_transaction.created"},
		kindFee:            {"application_fee.created", "application_fee.refunded"},
		kindPayout: {
			"payout.canceled", "payout.created", "payout.failed", "payout.paid", "payout.reconciliation_completed", "payout.updated",
		},
	}),
	Ignore: map[string][]string{
		"The invoice has not been issued.": {
			"invoice.created", "invoice.deleted", "invoice.finalization_failed", "invoice.upcoming", "invoiceitem.*", "quote.*",
		},
		"Another event tells of the same change.": {
			"application_fee.refund.updated", "cash_balance.funds_available", "subscription_schedule.*", "entitlements.*", "source.*",
			"terminal.*",
		},
		"Its money is booked from the balance transactions.":                         {"balance.available", "reserve.*", "topup.*", "transfer.*", "climate.*"},
		"It is about a balance other than the one that payments reach.":              {"issuing_*", "treasury.*", "capital.*", "billing.*"},
		"Stripe has taken the payment, and a review that rejects it makes a refund.": {"review.*"},
		"It is about a customer or a means of payment, and moves no money.": {
			"customer.*", "mandate.*", "payment_method.*", "setup_intent.*", "billing_portal.*", "financial_connections.*", "identity.*",
		},
		"It is about the catalogue, and moves no money.": {
			"coupon.*", "payment_link.*", "plan.*", "price.*", "product.*", "promotion_code.*", "tax.*", "tax_rate.*",
		},
		"It is about the account, and moves no money.": {
			"account.*", "balance_settings.*", "capability.*", "file.*", "person.*", "reporting.*", "sigma.*", "test_helpers.*", "v2.core.*",
		},
	},
}

func byName(names map[kind][]string) map[string]kind {
	kinds := map[string]kind{}
	for k, list := range names {
		for _, name := range list {
			kinds[name] = k
		}
	}
	return kinds
}

// notRead is the reading of an event whose object is not followed.
func notRead(name string) input.Reading {
	if _, ignored, read := eventNames.Find(strings.TrimPrefix(name, "v1.")); !read {
		ignored.Type = name
		return ignored
	}
	return input.Reading{Type: name, Ignored: "Other events tell all that this one does."}
}
