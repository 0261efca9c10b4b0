package mollie

import (
	"cmp"
	"maps"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type payout struct {
	ID          payload.Value `json:"id"`
	Status      payload.Value `json:"status"`
	Amount      money         `json:"amount"`
	CompletedAt payload.Value `json:"completedAt"`
	// BookedAs is attached by the adapter: the id of the settlement that is the same transfer.
	BookedAs payload.Value `json:"_booked_as"`
}

var payoutStatuses = map[string]domain.Status{
	"requested": domain.Requested, "initiated": domain.Requested, "processing-at-bank": domain.Requested,
	"completed": domain.Paid, "failed": domain.Failed, "canceled": domain.Canceled,
}

func (p *payout) read(r *payload.Reader, settings input.Settings) input.Reading {
	completedAt := payload.OptionalTime(p.CompletedAt)
	return input.Reading{Kind: domain.Payout, ObjectID: r.ID("payout id", payload.First(p.BookedAs, p.ID)), Snapshots: []input.Snapshot{{
		Status:    payload.OneOf(r, "status", p.Status, payoutStatuses),
		Currency:  p.Amount.currency(r, settings),
		Amount:    r.Decimal("amount", p.Amount.Value),
		ArrivesAt: completedAt,
		PaidAt:    completedAt,
	}}}
}

// settlement is a transfer to the bank too, but one whose contents and costs can be asked for.
type settlement struct {
	ID        payload.Value `json:"id"`
	Status    payload.Value `json:"status"`
	Amount    money         `json:"amount"`
	Reference payload.Value `json:"reference"`
	CreatedAt payload.Value `json:"createdAt"`
	SettledAt payload.Value `json:"settledAt"`
	// Periods are keyed by year, and then by month.
	Periods map[string]map[string]period `json:"periods"`
	// Lines are a part of its contents, attached by the adapter.
	Lines []line `json:"_lines"`
	// ContentsWanted is attached by the adapter to a settlement whose contents are still to be fetched.
	ContentsWanted bool `json:"_contents_wanted"`
	// BookedAs is attached by the adapter: the id of the payout that is the same transfer.
	BookedAs payload.Value `json:"_booked_as"`
}

type period struct {
	Costs []struct {
		AmountGross money `json:"amountGross"`
	} `json:"costs"`
}

// line is a payment, a capture, a refund or a chargeback in a settlement. Only these fields are stored.
type line struct {
	Resource         payload.Value `json:"resource"`
	ID               payload.Value `json:"id"`
	PaymentID        payload.Value `json:"paymentId"`
	Amount           money         `json:"amount"`
	SettlementAmount money         `json:"settlementAmount"`
	CreatedAt        payload.Value `json:"createdAt"`
	PaidAt           payload.Value `json:"paidAt"`
}

var settlementStatuses = map[string]domain.Status{
	"open": domain.Requested, "pending": domain.Requested, "processing-at-bank": domain.Requested,
	"paidout": domain.Paid, "failed": domain.Failed,
}

func (t *settlement) read(r *payload.Reader, settings input.Settings) input.Reading {
	reading := input.Reading{Kind: domain.Payout, ObjectID: r.ID("settlement id", payload.First(t.BookedAs, t.ID))}
	s := input.Snapshot{
		Status:        payload.OneOf(r, "status", t.Status, settlementStatuses),
		Currency:      t.Amount.currency(r, settings),
		BankReference: payload.Optional().OptionalID("reference", t.Reference),
		ArrivesAt:     payload.OptionalTime(t.SettledAt),
	}
	amount := r.Required("amount", r.SignedDecimal("amount", t.Amount.Value))
	s.Amount, s.FromBank, s.PaidAt = new(amount.Abs()), amount.Sign() < 0, s.ArrivesAt
	createdAt := payload.OptionalTime(t.CreatedAt)
	reading.Snapshots = []input.Snapshot{s}
	// An open settlement still grows, and has taken nothing from the balance.
	if len(t.Lines) == 0 && s.Status != domain.Requested {
		reading.Also = []input.Reading{payload.Withdrawal(reading, cmp.Or(s.ArrivesAt, createdAt))}
	}
	if s.Status != domain.Paid {
		return reading
	}
	for _, l := range t.Lines {
		if transaction, settled := l.read(r, settings); settled {
			reading.Also = append(reading.Also, payload.Carried(reading.ObjectID, transaction))
		}
	}
	if costs := t.costs(r, s.Currency); !costs.IsZero() {
		at := cmp.Or(createdAt, s.ArrivesAt)
		m := input.Movement{Cause: domain.ByFee, Category: "fee", Fee: costs, At: at}
		fee := payload.Transaction(t.ID.Text()+":costs", s.Currency, m)
		reading.Also = append(reading.Also, payload.Carried(reading.ObjectID, fee))
	}
	if t.ContentsWanted {
		reading.Ask = input.Ref{Type: string(domain.Payout), ID: t.ID.Text()}
	}
	return reading
}

// costs are the fees withheld, with their VAT. Mollie counts them to four decimals, and withholds whole cents.
func (t *settlement) costs(r *payload.Reader, currency string) (sum domain.Amount) {
	for _, year := range slices.Sorted(maps.Keys(t.Periods)) {
		for _, month := range slices.Sorted(maps.Keys(t.Periods[year])) {
			for _, cost := range t.Periods[year][month].Costs {
				sum = sum.Add(r.Required("amountGross", r.SignedDecimal("amountGross", cost.AmountGross.Value)))
			}
		}
	}
	return *payload.Times(sum, 1, r.Exponent(currency))
}

var lineCauses = map[string]domain.Cause{
	"payment": domain.ByPayment, "capture": domain.ByPayment, "refund": domain.ByRefund, "chargeback": domain.ByDispute,
}

// read reports false for money that Mollie does not settle, such as PayPal's.
func (l *line) read(r *payload.Reader, settings input.Settings) (transaction input.Reading, settled bool) {
	moved := r.SignedDecimal("settlementAmount", l.SettlementAmount.Value)
	if moved == nil || moved.IsZero() {
		return input.Reading{}, false
	}
	id, currency := r.ID("line id", l.ID), l.SettlementAmount.currency(r, settings)
	m := input.Movement{
		Cause: payload.OneOf(r, "resource", l.Resource, lineCauses), Category: l.Resource.Word(), Amount: *moved,
		ChargeID: cmp.Or(r.OptionalID("paymentId", l.PaymentID), id),
		At:       cmp.Or(payload.OptionalTime(l.PaidAt), payload.OptionalTime(l.CreatedAt)),
	}
	if m.Cause == domain.ByRefund {
		m.RefundID = id
	}
	if own := l.Amount.currency(r, settings); own != currency {
		m.Original = &domain.Money{Amount: r.Required("line amount", r.Decimal("line amount", l.Amount.Value)), Currency: own}
		if moved.Sign() < 0 {
			m.Original.Amount = m.Original.Amount.Neg()
		}
	}
	return payload.Transaction(id, currency, m), true
}
