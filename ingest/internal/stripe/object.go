package stripe

import (
	"encoding/json"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// kind is Stripe's word for a type of object.
type kind string

const (
	kindIntent       kind = "payment_intent"
	kindCharge       kind = "charge"
	kindSession      kind = "checkout.session"
	kindRefund       kind = "refund"
	kindDispute      kind = "dispute"
	kindSubscription kind = "subscription"
	kindInvoice      kind = "invoice"
	kindPayout       kind = "payout"
)

// collections has the API's path for each kind that is followed.
var collections = map[kind]string{
	kindIntent: "/v1/payment_intents", kindCharge: "/v1/charges", kindSession: "/v1/checkout/sessions",
	kindRefund: "/v1/refunds", kindDispute: "/v1/disputes",
	kindSubscription: "/v1/subscriptions", kindInvoice: "/v1/invoices", kindPayout: "/v1/payouts",
}

func (k kind) followed() bool { return collections[k] != "" }

// refStripeCharge is the type of a Ref to one of Stripe's charges, since "charge" there means one of ours.
const refStripeCharge = "stripe_charge"

// refType is the type of a Ref to an object of this kind.
func (k kind) refType() string {
	switch k {
	case kindIntent:
		return string(domain.Charge)
	case kindCharge:
		return refStripeCharge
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

	// An intent.
	AmountReceived   payload.Value `json:"amount_received,omitempty"`
	LatestCharge     payload.Value `json:"latest_charge,omitempty"`
	LastPaymentError payload.Value `json:"last_payment_error,omitempty"`
	Charges          payload.Value `json:"charges,omitempty"` // before 2022-11-15

	// A charge.
	Captured       payload.Value `json:"captured,omitempty"`
	AmountCaptured payload.Value `json:"amount_captured,omitempty"`
	Refunded       payload.Value `json:"refunded,omitempty"`
	AmountRefunded payload.Value `json:"amount_refunded,omitempty"`
	Refunds        payload.Value `json:"refunds,omitempty"` // before 2022-11-15

	// A refund or a dispute.
	Charge             payload.Value `json:"charge,omitempty"`
	Reason             payload.Value `json:"reason,omitempty"`
	DestinationDetails payload.Value `json:"destination_details,omitempty"`

	// A session.
	Mode               payload.Value `json:"mode,omitempty"`
	PaymentStatus      payload.Value `json:"payment_status,omitempty"`
	AmountTotal        payload.Value `json:"amount_total,omitempty"`
	ClientReferenceID  payload.Value `json:"client_reference_id,omitempty"`
	CurrencyConversion payload.Value `json:"currency_conversion,omitempty"`

	// An invoice.
	BillingReason payload.Value `json:"billing_reason,omitempty"`
	Subscription  payload.Value `json:"subscription,omitempty"`
	Parent        payload.Value `json:"parent,omitempty"` // since 2025-03-31.basil
}

func (o *object) kind() kind { return kind(o.Object.Word()) }

// link is the id in a field that holds either an id or the object itself.
func link(v payload.Value) payload.Value {
	if strings.HasPrefix(string(v), "{") {
		return v.Member("id")
	}
	return v
}

// embedded gives the items of a list inside an object. Such a list only repeats what other events say, so one of an
// unexpected shape is skipped.
func embedded(v payload.Value) []object {
	var list struct {
		Data []object `json:"data"`
	}
	if !v.Given() || json.Unmarshal([]byte(v), &list) != nil {
		return nil
	}
	return list.Data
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
