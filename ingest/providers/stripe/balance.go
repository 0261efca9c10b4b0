package stripe

import (
	"cmp"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

var payoutStatuses = map[string]domain.Status{
	"pending": domain.Requested, "in_transit": domain.Requested, "paid": domain.Paid, "failed": domain.Failed, "canceled": domain.Canceled,
}

func (r *reader) payout(o *object) input.Reading {
	id, s := r.ID("payout id", o.ID), r.describe(o, "", "")
	s.Status = payload.OneOf(r.Reader, "payout status", o.Status, payoutStatuses)
	if o.Amount.Given() {
		s.Currency = r.Currency(o.Currency, r.settings, o.Amount)
		amount := r.signedMoney("amount", o.Amount, s.Currency)
		s.Amount, s.FromBank = new(amount.Abs()), amount.Sign() < 0
	}
	s.ArrivesAt, s.BankReference = payload.OptionalTime(o.ArrivalDate), payload.Optional().OptionalID("", o.TraceID.Member("value"))
	switch {
	case s.Status != domain.Paid:
	case r.event == "payout.paid":
		s.PaidAt = r.at
	case !s.ArrivesAt.IsZero():
		s.PaidAt, s.PaidAtGuessed = s.ArrivesAt, true
	}
	return readingOf(domain.Payout, id, s)
}

// reconciled reports whether Stripe can list what a payout carried, which it never can for a manual one.
func (o *object) reconciled() bool {
	return o.Automatic == "true" && o.ReconciliationStatus.Word() == "completed"
}

// contentsOf is the question for what a payout carried, or none if that cannot be answered.
func (r *reader) contentsOf(payout *object) input.Ref {
	if !r.settings.CanLookUp || !payout.reconciled() {
		return input.Ref{}
	}
	return input.Ref{Type: refPayoutContents, ID: payout.ID.Text()}
}

// causes sorts Stripe's reporting categories. The rest, such as reserves, transfers and top-ups, are ByOther.
var causes = map[string]domain.Cause{
	"charge": domain.ByPayment, "charge_failure": domain.ByPayment, "partial_capture_reversal": domain.ByPayment,
	"refund": domain.ByRefund, "refund_failure": domain.ByRefund,
	"dispute": domain.ByDispute, "dispute_reversal": domain.ByDispute,
	"payout": domain.ByPayout, "payout_reversal": domain.ByPayout,
	"fee": domain.ByFee, "tax": domain.ByFee, "network_cost": domain.ByFee,
}

// details are what a balance transaction does not say of itself.
type details struct {
	// PayoutID is the payout in whose list it was found.
	PayoutID string `json:"payout_id,omitempty"`
	// Multicapture marks a capture of a payment that can have several.
	Multicapture bool `json:"multicapture,omitempty"`
	// LaterCapture marks a converted payment's transactions after its first.
	LaterCapture bool `json:"later_capture,omitempty"`
	// DirectFee marks the refund of an application fee on a direct charge.
	DirectFee bool `json:"direct_fee,omitempty"`
}

type feeDetail struct {
	Type   payload.Value `json:"type"`
	Amount payload.Value `json:"amount"`
}

func (r *reader) transaction(o *object, d details) input.Reading {
	if balance := o.BalanceType.Word(); balance == "issuing" || balance == "risk_reserved" {
		return input.Reading{Ignored: "It moves the " + payload.Quote(balance) + " balance, which is not the one that is paid out."}
	}
	source := expanded(o.Source)
	reading := r.movement(o, &source, d)
	// A charge that has heard of one capture cannot tell that it has missed another.
	if charge := source.bookedBy().Text(); d.Multicapture && charge != "" {
		reading.Ask = input.Ref{Type: string(domain.Charge), ID: charge}
	}
	// A payout's events may be lost, and its transactions are the last word on it.
	if source.kind() == kindPayout {
		reading.Also = []input.Reading{r.payout(&source)}
		if d.PayoutID == "" {
			reading.Ask = r.contentsOf(&source)
		}
	}
	return reading
}

// disputeTransactions are those that a dispute holds, which bring its fee.
func (r *reader) disputeTransactions(dispute *object) (readings []input.Reading) {
	for _, t := range elements[object](dispute.BalanceTransactions) {
		if t.ID.Given() && t.Amount.Given() {
			t.ReportingCategory = cmp.Or(t.ReportingCategory, `"dispute"`) // old versions have none
			readings = append(readings, r.movement(&t, dispute, details{}))
		}
	}
	return readings
}

func (r *reader) movement(o, source *object, d details) input.Reading {
	id, currency := r.ID("balance transaction id", o.ID), r.Currency(o.Currency, r.settings, o.Amount)
	if !o.Amount.Given() {
		r.Fail("amount", "missing")
	}
	category := cmp.Or(o.ReportingCategory.Word(), o.Type.Word())
	m := input.Movement{
		Cause: cmp.Or(causes[category], domain.ByOther), Category: category, At: r.Time("created", o.Created),
		Amount: r.signedMoney("amount", o.Amount, currency), Fee: r.signedMoney("fee", o.Fee, currency),
	}
	if o.Net.Given() && !r.signedMoney("net", o.Net, currency).Equal(m.Amount.Sub(m.Fee)) {
		r.Refuse("net", o.Net, "the amount less the fee")
	}
	for _, part := range elements[feeDetail](o.FeeDetails) {
		if part.Type.Word() == "withheld_tax" {
			m.Tax = m.Tax.Add(r.signedMoney("fee_details.amount", part.Amount, currency))
		}
	}
	m.Fee = m.Fee.Sub(m.Tax)
	m.ChargeID = r.OptionalID("source", source.bookedBy())
	r.feeMovement(&m, source, d)
	switch {
	case m.Cause == domain.ByFee, m.Cause == domain.ByOther:
		if source.kind() == kindPayout {
			m.ChargeID = ""
		}
	case m.ChargeID == "": // no payment or payout would book it, as with a customer's balance that is returned
		m.Cause = domain.ByOther
	default:
		m.Original = r.original(m, source, currency, d)
		if m.Cause == domain.ByRefund && source.kind() == kindRefund {
			m.RefundID = source.ID.Text()
		}
		if m.Cause == domain.ByDispute && source.kind() == kindDispute {
			m.DisputeID = source.ID.Text()
		}
	}
	return readingOf(domain.Transaction, id, input.Snapshot{Currency: currency, Movement: &m, PayoutID: d.PayoutID})
}

// bookedBy names the charge or payout of ours that a transaction's source belongs to.
func (o *object) bookedBy() payload.Value {
	switch k := o.kind(); {
	case k == kindPayout, k == kindCharge && !o.PaymentIntent.Given():
		return o.ID
	case k == kindCharge, k == kindRefund, k == kindDispute:
		return o.paymentID()
	}
	return ""
}

// original is what the charge books for a converted transaction. It is never worked out from the rate: where several
// transactions make one booking, one stands for all of it and the others for nothing.
func (r *reader) original(m input.Movement, source *object, currency string, d details) *domain.Money {
	own := r.Currency(source.Currency, r.settings)
	if own == "" || own == currency {
		return nil
	}
	amount := r.signedMoney("source.amount", source.Amount, own).Abs()
	captured := nonZero(r.money("source.amount_captured", source.AmountCaptured, own))
	givenBackInPart := source.kind() == kindDispute && m.Amount.Sign() > 0 && disputeStates[source.Status.Word()].Withheld
	switch {
	// A dispute's fee can come alone. Any other 0 is a tiny amount, rounded.
	case m.Amount.IsZero() && m.Cause == domain.ByDispute, m.Category == "partial_capture_reversal", d.LaterCapture, givenBackInPart:
		amount = domain.Amount{}
	case captured != nil:
		amount = *captured
	}
	if m.Amount.Sign() < 0 || m.Amount.IsZero() && m.Category == "refund" {
		amount = amount.Neg()
	}
	return &domain.Money{Amount: amount, Currency: own}
}
