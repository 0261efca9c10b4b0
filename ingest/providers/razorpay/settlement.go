package razorpay

import (
	"cmp"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// settlement is Razorpay's word for a payout to the merchant. Its fees are left out, since they repeat its payments'.
type settlement struct {
	ID        payload.Value `json:"id"`
	Status    payload.Value `json:"status"`
	Amount    payload.Value `json:"amount"`
	UTR       payload.Value `json:"utr"`
	CreatedAt payload.Value `json:"created_at"`
	// Lines are a part of its contents, attached by the adapter.
	Lines []line `json:"_lines"`
	// ContentsWanted is attached by the adapter to a settlement whose contents are still to be fetched.
	ContentsWanted bool `json:"_contents_wanted"`
}

// line is one row of the settlement report. Only these fields are stored, and none of the payer's.
type line struct {
	EntityID     payload.Value `json:"entity_id"`
	Type         payload.Value `json:"type"`
	Debit        payload.Value `json:"debit"`
	Credit       payload.Value `json:"credit"`
	Amount       payload.Value `json:"amount"`
	Fee          payload.Value `json:"fee"`
	Currency     payload.Value `json:"currency"`
	PaymentID    payload.Value `json:"payment_id"`
	DisputeID    payload.Value `json:"dispute_id"`
	SettlementID payload.Value `json:"settlement_id"`
	CreatedAt    payload.Value `json:"created_at"`
}

var settlementStatuses = map[string]domain.Status{
	"created": domain.Requested, "initiated": domain.Requested, "processed": domain.Paid, "failed": domain.Failed,
}

func (t *settlement) read(r *payload.Reader, settings input.Settings) input.Reading {
	reading := input.Reading{Kind: domain.Payout, ObjectID: r.ID("settlement id", t.ID)}
	currency := strings.ToUpper(cmp.Or(settings.Currency, "INR")) // a settlement names none
	s := input.Snapshot{
		Status: payload.OneOf(r, "status", t.Status, settlementStatuses), Currency: currency, BankReference: payload.Optional().OptionalID("", t.UTR),
		Amount: r.MinorUnits("amount", t.Amount, decimals(r, currency)),
	}
	reading.Snapshots = []input.Snapshot{s}
	if len(t.Lines) == 0 && s.Amount != nil {
		reading.Also = []input.Reading{payload.Withdrawal(reading, payload.OptionalTime(t.CreatedAt))}
	}
	for _, l := range t.Lines {
		reading.Also = append(reading.Also, l.read(r, currency, reading.ObjectID))
	}
	if s.Status == domain.Paid && t.ContentsWanted && settings.CanLookUp {
		reading.Ask = input.Ref{Type: string(domain.Payout), ID: reading.ObjectID}
	}
	return reading
}

// read takes the net from the debit and the credit, which are what moved the balance.
func (l *line) read(r *payload.Reader, currency, settlementID string) input.Reading {
	figure := func(field string, v payload.Value, currency string) domain.Amount {
		return r.Required(field, r.MinorUnits(field, v, decimals(r, currency)))
	}
	id := r.ID("entity_id", l.EntityID)
	net := figure("credit", l.Credit, currency).Sub(figure("debit", l.Debit, currency))
	gross := domain.Money{Currency: cmp.Or(r.Currency(l.Currency, input.Settings{}), currency)}
	gross.Amount = figure("amount", l.Amount, gross.Currency)
	if net.Sign() < 0 && l.Type.Word() != "payment" {
		gross.Amount = gross.Amount.Neg()
	}
	m := input.Movement{
		Cause: domain.ByOther, Category: l.Type.Word(), ChargeID: r.OptionalID("payment_id", l.PaymentID),
		Amount: gross.Amount, At: payload.OptionalTime(l.CreatedAt),
	}
	if gross.Currency != currency {
		m.Amount, m.Original = net.Add(figure("fee", l.Fee, currency)), &gross
	}
	m.Fee = m.Amount.Sub(net)
	switch {
	case m.Category == "payment":
		m.Cause, m.ChargeID = domain.ByPayment, id
	case m.Category == "refund":
		m.Cause, m.RefundID = domain.ByRefund, id
	case l.DisputeID.Given():
		m.Cause, m.DisputeID = domain.ByDispute, payload.Optional().OptionalID("", l.DisputeID)
	}
	return payload.Carried(settlementID, payload.Transaction(id, currency, m))
}
