package stripe

import (
	"strconv"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// kind is Stripe's word for a type of object.
type kind string

const (
	kindIntent         kind = "payment_intent"
	kindCharge         kind = "charge"
	kindSession        kind = "checkout.session"
	kindRefund         kind = "refund"
	kindDispute        kind = "dispute"
	kindFraudWarning   kind = "radar.early_fraud_warning"
	kindSubscription   kind = "subscription"
	kindInvoice        kind = "invoice"
	kindInvoicePayment kind = "invoice_payment"
	kindPayout         kind = "payout"
	kindTransaction    kind = "balance_transaction"
	kindCreditNote     kind = "credit_note"
	kindCashMovement   kind = "customer_cash_balance_transaction"
	kindFee            kind = "application_fee"
	kindFeeRefund      kind = "fee_refund"
)

// collections has the API's path for each kind that can be looked up.
var collections = map[kind]string{
	kindIntent:         "/v1/payment_intents",
	kindCharge:         "/v1/charges",
	kindSession:        "/v1/checkout/sessions",
	kindRefund:         "/v1/refunds",
	kindDispute:        "/v1/disputes",
	kindFraudWarning:   "/v1/radar/early_fraud_warnings",
	kindSubscription:   "/v1/subscriptions",
	kindInvoice:        "/v1/invoices",
	kindInvoicePayment: "/v1/invoice_payments",
	kindPayout:         "/v1/payouts",
	kindTransaction:    "/v1/balance_transactions",
	kindCreditNote:     "/v1/credit_notes",
	kindFee:            "/v1/application_fees",
}

func (k kind) followed() bool { return collections[k] != "" || k == kindCashMovement }

// refStripeCharge is the type of a Ref to one of Stripe's charges, since "charge" there means one of ours.
const refStripeCharge = "stripe_charge"

// refType is the type of a Ref to an object of this kind.
func (k kind) refType() string {
	switch k {
	case kindIntent:
		return string(domain.Charge)
	case kindCharge:
		return refStripeCharge
	case kindTransaction:
		return string(domain.Transaction)
	default:
		return string(k)
	}
}

// object has the fields that are read of any kind, so that a body is parsed once. It is also what a lookup stores.
type object struct {
	ID            payload.Value `json:"id,omitempty"`
	Object        payload.Value `json:"object,omitempty"`
	Created       payload.Value `json:"created,omitempty"`
	Livemode      payload.Value `json:"livemode,omitempty"`
	Status        payload.Value `json:"status,omitempty"`
	Currency      payload.Value `json:"currency,omitempty"`
	Amount        payload.Value `json:"amount,omitempty"`
	Metadata      payload.Value `json:"metadata,omitempty"`
	PaymentIntent payload.Value `json:"payment_intent,omitempty"`
	Customer      payload.Value `json:"customer,omitempty"`
	Invoice       payload.Value `json:"invoice,omitempty"` // on an intent or a charge, before 2025-03-31.basil

	// An intent.
	AmountReceived   payload.Value `json:"amount_received,omitempty"`
	LatestCharge     payload.Value `json:"latest_charge,omitempty"`
	LastPaymentError payload.Value `json:"last_payment_error,omitempty"`
	Charges          payload.Value `json:"charges,omitempty"` // before 2022-11-15

	// A charge.
	Paid           payload.Value `json:"paid,omitempty"`
	Captured       payload.Value `json:"captured,omitempty"`
	AmountCaptured payload.Value `json:"amount_captured,omitempty"`
	Refunded       payload.Value `json:"refunded,omitempty"`
	AmountRefunded payload.Value `json:"amount_refunded,omitempty"`
	Refunds        payload.Value `json:"refunds,omitempty"` // before 2022-11-15

	// SourceTransfer marks the second charge, or its refund, that a transfer makes on a seller's account.
	SourceTransfer         payload.Value `json:"source_transfer,omitempty"`
	SourceTransferReversal payload.Value `json:"source_transfer_reversal,omitempty"`

	// An application fee.
	OriginatingTransaction payload.Value `json:"originating_transaction,omitempty"`

	// A refund or a dispute.
	Charge              payload.Value `json:"charge,omitempty"`
	Reason              payload.Value `json:"reason,omitempty"`
	DestinationDetails  payload.Value `json:"destination_details,omitempty"`
	EvidenceDetails     payload.Value `json:"evidence_details,omitempty"`
	BalanceTransactions payload.Value `json:"balance_transactions,omitempty"`

	// A session.
	Mode               payload.Value `json:"mode,omitempty"`
	PaymentStatus      payload.Value `json:"payment_status,omitempty"`
	AmountTotal        payload.Value `json:"amount_total,omitempty"`
	AmountSubtotal     payload.Value `json:"amount_subtotal,omitempty"`
	TotalDetails       payload.Value `json:"total_details,omitempty"`
	ClientReferenceID  payload.Value `json:"client_reference_id,omitempty"`
	CurrencyConversion payload.Value `json:"currency_conversion,omitempty"`

	// An invoice.
	BillingReason       payload.Value `json:"billing_reason,omitempty"`
	Subscription        payload.Value `json:"subscription,omitempty"`
	Parent              payload.Value `json:"parent,omitempty"`               // since 2025-03-31.basil
	SubscriptionDetails payload.Value `json:"subscription_details,omitempty"` // before it
	AttemptCount        payload.Value `json:"attempt_count,omitempty"`
	StatusTransitions   payload.Value `json:"status_transitions,omitempty"`
	Payments            payload.Value `json:"payments,omitempty"` // only if asked for
	Lines               payload.Value `json:"lines,omitempty"`
	Subtotal            payload.Value `json:"subtotal,omitempty"`
	Total               payload.Value `json:"total,omitempty"`
	AmountDue           payload.Value `json:"amount_due,omitempty"`
	TotalTaxes          payload.Value `json:"total_taxes,omitempty"` // since 2025-03-31.basil
	Tax                 payload.Value `json:"tax,omitempty"`         // before it
	StartingBalance     payload.Value `json:"starting_balance,omitempty"`
	CreditedUnpaid      payload.Value `json:"pre_payment_credit_notes_amount,omitempty"`

	// A credit note.
	PostPaymentAmount          payload.Value `json:"post_payment_amount,omitempty"`
	OutOfBandAmount            payload.Value `json:"out_of_band_amount,omitempty"`
	CustomerBalanceTransaction payload.Value `json:"customer_balance_transaction,omitempty"`

	// A movement of a customer's cash balance.
	EndingBalance payload.Value `json:"ending_balance,omitempty"`

	// A payment of an invoice.
	Payment payload.Value `json:"payment,omitempty"`

	// A subscription.
	Items             payload.Value `json:"items,omitempty"`
	CurrentPeriodEnd  payload.Value `json:"current_period_end,omitempty"` // on its items since 2025-03-31.basil
	TrialEnd          payload.Value `json:"trial_end,omitempty"`
	CancelAt          payload.Value `json:"cancel_at,omitempty"`
	CancelAtPeriodEnd payload.Value `json:"cancel_at_period_end,omitempty"`
	PauseCollection   payload.Value `json:"pause_collection,omitempty"`
	StartDate         payload.Value `json:"start_date,omitempty"`
	EndedAt           payload.Value `json:"ended_at,omitempty"`

	// A payout.
	ArrivalDate          payload.Value `json:"arrival_date,omitempty"`
	TraceID              payload.Value `json:"trace_id,omitempty"`
	Automatic            payload.Value `json:"automatic,omitempty"`
	ReconciliationStatus payload.Value `json:"reconciliation_status,omitempty"`

	// A balance transaction.
	Type              payload.Value `json:"type,omitempty"`
	ReportingCategory payload.Value `json:"reporting_category,omitempty"`
	BalanceType       payload.Value `json:"balance_type,omitempty"`
	Fee               payload.Value `json:"fee,omitempty"` // on a fee's refund, the fee
	FeeDetails        payload.Value `json:"fee_details,omitempty"`
	Net               payload.Value `json:"net,omitempty"`
	Source            payload.Value `json:"source,omitempty"`
}

func (o *object) kind() kind { return kind(o.Object.Word()) }

// link is the id in a field that holds either an id or the object itself.
func link(v payload.Value) payload.Value {
	if strings.HasPrefix(string(v), "{") {
		return v.Member("id")
	}
	return v
}

// expanded is the object in a field that holds either an id or the object itself. Given an id, it has nothing else.
func expanded(v payload.Value) object {
	o := object{ID: v}
	if strings.HasPrefix(string(v), "{") {
		o.ID = ""
		_ = json.Unmarshal([]byte(v), &o) // every field takes any value
	}
	return o
}

// elements gives the objects in an array. Such an array only repeats what other events say, so one of an unexpected
// shape is skipped.
func elements[T any](v payload.Value) []T {
	var list []T
	if !v.Given() || json.Unmarshal([]byte(v), &list) != nil {
		return nil
	}
	return list
}

// embedded gives the items of a list inside an object.
func embedded(v payload.Value) []object { return elements[object](v.Member("data")) }

// unix is a time in Unix seconds, and 0 for any other value.
func unix(v payload.Value) int64 {
	seconds, _ := strconv.ParseInt(string(v), 10, 64)
	return seconds
}

// digits is how many decimal places Stripe gives a currency. It is not ISO 4217: ISK and UGX have two, and MGA none.
func digits(currency string) uint8 {
	switch currency {
	case "BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF":
		return 0
	case "BHD", "JOD", "KWD", "OMR", "TND":
		return 3
	}
	return 2
}
