package stripe

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
)

// In a direct charge, the payer pays a seller's connected account. The platform's order ships, and only the application
// fee is the platform's money.

func (r *reader) takesSellers() bool { return provider.Option(r.settings, connectedKey) != "" }

// asSellers keeps what a connected account's event says of purchases, and drops what it says of the seller's balance.
func asSellers(reading input.Reading, o *object) input.Reading {
	switch {
	case reading.Ignored != "":
		return reading
	case o.SourceTransfer.Given() || o.SourceTransferReversal.Given():
		return input.Reading{Ignored: "It is the seller's side of a transfer, and no sale."}
	case o.kind() == kindFee || !slices.Contains([]domain.Kind{domain.Charge, domain.Invoice, domain.Subscription}, reading.Kind):
		return input.Reading{Ignored: "It is about a seller's own balance."}
	}
	for i := range reading.Snapshots {
		reading.Snapshots[i].Unbooked = reading.Kind == domain.Charge
	}
	reading.Also = slices.DeleteFunc(reading.Also, func(other input.Reading) bool { return other.Kind == domain.Transaction })
	reading.Ask = input.Ref{} // the platform's key does not find a seller's objects by their id alone
	return reading
}

// ofDirectCharge is false for the fee of a destination charge, which is the platform's own sale and is booked in full.
func (o *object) ofDirectCharge() bool {
	return o.kind() == kindFee && !o.OriginatingTransaction.Given()
}

func (r *reader) applicationFee(o *object) input.Reading {
	if !r.takesSellers() || !o.ofDirectCharge() {
		return input.Reading{Ignored: "An application fee is a sale only for a direct charge, at a source with connected_accounts."}
	}
	currency, amount := r.itemAmount("amount", o)
	reading := readingOf(domain.Charge, r.ID("application fee id", o.ID), input.Snapshot{
		Status: domain.Paid, NoGoods: true, Currency: currency, Amount: &amount, PaidAt: payload.OptionalTime(o.Created),
		RefundedTotal: nonZero(r.money("amount_refunded", o.AmountRefunded, currency)),
	})
	for _, item := range embedded(o.Refunds) {
		item.Currency = cmp.Or(item.Currency, o.Currency)
		reading.Snapshots = append(reading.Snapshots, r.refund(&item))
	}
	return reading
}

// feeMovement ties a movement of the platform's balance to the application fee that books it, if one does.
func (r *reader) feeMovement(m *input.Movement, source *object, d details) {
	switch {
	case !r.takesSellers():
	case m.Category == "platform_earning" && source.ofDirectCharge():
		m.Cause, m.ChargeID = domain.ByPayment, source.ID.Text()
	case m.Category == "platform_earning_refund" && d.DirectFee:
		m.Cause, m.ChargeID, m.RefundID = domain.ByRefund, link(source.Fee).Text(), source.ID.Text()
	}
}
