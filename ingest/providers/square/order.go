package square

import (
	"cmp"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// order is all that is stored of Square's order, which also holds names and addresses.
type order struct {
	ReferenceID   payload.Value `json:"reference_id,omitempty"`
	Metadata      payload.Value `json:"metadata,omitempty"`
	Total         payload.Value `json:"total_money,omitempty"`
	Tax           payload.Value `json:"total_tax_money,omitempty"`
	Tip           payload.Value `json:"total_tip_money,omitempty"`
	Discount      payload.Value `json:"total_discount_money,omitempty"`
	ServiceCharge payload.Value `json:"total_service_charge_money,omitempty"`
}

// describe adds to a completed payment what only its order tells: the reference, the user, the total and the tax.
func (o *order) describe(s *input.Snapshot, p *payment, settings input.Settings) {
	own := s.OrderRef
	payload.MetadataOf(o.Metadata).Describe(s, settings)
	if own == "" {
		s.OrderRef, s.FallbackRef = "", cmp.Or(o.ReferenceID.Text(), s.OrderRef)
	}
	if s.FallbackRef != "" {
		s.MetadataKeys = nil
	}
	total := optionalMoney(o.Total, s.Currency)
	if total.IsZero() || s.PartOf == nil {
		return
	}
	tip := optionalMoney(o.Tip, s.Currency)
	if tip.IsZero() { // the order has yet to count it
		tip = optionalMoney(p.Tip, s.Currency)
		total = total.Add(tip)
	}
	s.PartOf.Total = &total
	// Of several payments, each has its share of the tax and of the subtotal.
	share := func(figure domain.Amount) *domain.Amount {
		return new(figure.Share(*s.Amount, total, payload.Optional().Exponent(s.Currency)))
	}
	tax := optionalMoney(o.Tax, s.Currency)
	if !tax.IsZero() {
		s.Tax = share(tax)
	}
	added := tax.Add(tip).Add(optionalMoney(o.ServiceCharge, s.Currency)).Sub(optionalMoney(o.Discount, s.Currency))
	if subtotal := total.Sub(added); !added.IsZero() && subtotal.Sign() >= 0 {
		s.Subtotal = share(subtotal)
	}
}

// optionalMoney is 0 for a figure that is absent, cannot be read or is in another currency.
func optionalMoney(m payload.Value, currency string) domain.Amount {
	r := payload.Optional()
	amount := r.MinorUnits("amount", m.Member("amount"), r.Exponent(currency))
	if amount == nil || r.Currency(m.Member("currency"), input.Settings{}) != currency {
		return domain.Amount{}
	}
	return *amount
}
