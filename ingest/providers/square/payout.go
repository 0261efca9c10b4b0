package square

import (
	"cmp"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type payout struct {
	ID          payload.Value `json:"id"`
	Status      payload.Value `json:"status"`
	CreatedAt   payload.Value `json:"created_at"`
	UpdatedAt   payload.Value `json:"updated_at"`
	ArrivalDate payload.Value `json:"arrival_date"`
	EndToEndID  payload.Value `json:"end_to_end_id"`
	Amount      money         `json:"amount_money"`
	Fees        []fee         `json:"payout_fee"`
}

// entry is one movement of the balance that a payout carried.
type entry struct {
	ID          payload.Value `json:"id"`
	PayoutID    payload.Value `json:"payout_id"`
	Type        payload.Value `json:"type"`
	EffectiveAt payload.Value `json:"effective_at"`
	Gross       money         `json:"gross_amount_money"`
	Net         money         `json:"net_amount_money"`
	Charge      details       `json:"type_charge_details"`
	Refund      details       `json:"type_refund_details"`
	Dispute     details       `json:"type_dispute_details"`
	OpenDispute details       `json:"type_open_dispute_details"`
	Fee         details       `json:"type_fee_details"`
	DepositFee  details       `json:"type_deposit_fee_details"`
}

type details struct {
	PaymentID payload.Value `json:"payment_id"`
	RefundID  payload.Value `json:"refund_id"`
	PayoutID  payload.Value `json:"payout_id"`
}

var payoutStatuses = map[string]domain.Status{"sent": domain.Requested, "paid": domain.Paid, "failed": domain.Failed}

// payoutFeeID is the transaction of a payout's own fee, whether the payout or an entry tells of it.
func payoutFeeID(payoutID string) string { return payoutID + ":fee" }

func (r reader) payout(p *payout) input.Reading {
	reading := input.Reading{Kind: domain.Payout, ObjectID: r.ID("payout id", p.ID), At: r.Time("updated_at", p.UpdatedAt)}
	currency, amount := r.signedMoney("amount_money", p.Amount)
	size := amount.Abs()
	s := input.Snapshot{
		Status: payload.OneOf(r.Reader, "status", p.Status, payoutStatuses), Currency: currency, Amount: &size,
		FromBank:  amount.Sign() < 0,
		ArrivesAt: startOfDay(p.ArrivalDate, time.UTC), BankReference: payload.Optional().OptionalID("", p.EndToEndID),
	}
	reading.Snapshots = []input.Snapshot{s}
	own := input.Movement{Cause: domain.ByPayout, Category: "payout", At: payload.OptionalTime(p.CreatedAt)}
	if s.Status != domain.Failed {
		own.Amount = amount.Neg()
	}
	reading.Also = []input.Reading{payload.Transaction(reading.ObjectID, currency, own)}
	if len(p.Fees) > 0 {
		m := input.Movement{Cause: domain.ByFee, Category: "deposit_fee", At: own.At}
		m.Amount = r.fees(currency, p.Fees, "transfer_fee").Neg()
		reading.Also = append(reading.Also, payload.Transaction(payoutFeeID(reading.ObjectID), currency, m))
	}
	return reading
}

// startOfDay is zero for a date that is absent or cannot be read.
func startOfDay(v payload.Value, zone *time.Location) time.Time {
	day, err := time.ParseInLocation(time.DateOnly, v.Text(), zone)
	if err != nil || day.Unix() <= 0 {
		return time.Time{}
	}
	return day
}

// entry takes the fee as gross less net, because Square's own figure comes with either sign. Under gross settlement a
// CHARGE entry has no fee, and replaces the payment's own figure. The fee then has a PROCESSING_FEE entry.
func (r reader) entry(e *entry) input.Reading {
	currency, net := r.signedMoney("net_amount_money", e.Net)
	gross := r.moneyIn(currency, "gross_amount_money", cmp.Or(e.Gross, e.Net))
	m := input.Movement{
		Category: e.Type.Word(), Amount: gross, Fee: gross.Sub(net), At: payload.OptionalTime(e.EffectiveAt),
		ChargeID: payload.First(e.Charge.PaymentID, e.Refund.PaymentID, e.Dispute.PaymentID, e.OpenDispute.PaymentID,
			e.Fee.PaymentID).Text(),
	}
	m.Cause = cause(m.Category, m.ChargeID != "")
	id, payoutID := r.ID("entry id", e.ID), r.ID("payout_id", e.PayoutID)
	switch m.Category {
	case "charge":
		id = cmp.Or(m.ChargeID, id)
	case "refund":
		m.RefundID = e.Refund.RefundID.Text()
		id = cmp.Or(m.RefundID, id)
	case "deposit_fee":
		id = payoutFeeID(cmp.Or(e.DepositFee.PayoutID.Text(), payoutID))
	}
	return payload.Carried(payoutID, payload.Transaction(id, currency, m))
}

// chargeCauses are the types of entry whose gross amount the charge books.
var chargeCauses = map[string]domain.Cause{
	"charge": domain.ByPayment, "refund": domain.ByRefund, "dispute": domain.ByDispute, "open_dispute": domain.ByDispute,
}

func cause(kind string, namesPayment bool) domain.Cause {
	switch {
	case namesPayment && chargeCauses[kind] != "":
		return chargeCauses[kind]
	case kind == "payout" || kind == "returned_payout":
		return domain.ByPayout
	case strings.HasPrefix(kind, "app_fee_"): // a platform's income
		return domain.ByOther
	case strings.Contains(kind, "fee") || kind == "free_processing":
		return domain.ByFee
	}
	return domain.ByOther
}
