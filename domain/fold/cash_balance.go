package fold

import (
	"fmt"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// cashBalance is money that a payer has wired to the provider. It is not the merchant's until it pays for something, so
// it books nothing.
type cashBalance struct{ common }

func (b *cashBalance) clone() knowledge { return new(*b) }

func (b *cashBalance) observe(_ *input.Event, snapshots []input.Snapshot, at instant) news {
	for i := range snapshots {
		// A transfer that pays at once is funded and applied in the same second, so on a tie the empty balance wins.
		s, held := &snapshots[i], b.Price
		b.describe(s, 0, at)
		if held != nil && s.Amount != nil && held.At == at {
			b.Price = &price{Amount: lesser(held.Amount, *s.Amount), Currency: held.Currency, At: at}
		}
	}
	return news{}
}

func (b *cashBalance) standing(in *situation) standing {
	st := standing{object: b.described(in.key, domain.Applied)}
	if b.Price == nil || b.Price.Amount.IsZero() {
		return st
	}
	st.object.Status = domain.Unapplied
	if b.Concern.lasts() && in.clock.reached(max(b.Concern.From, 1)) {
		held := b.Price.Amount.String() + " " + b.Price.Currency
		detail := fmt.Sprintf("A bank transfer has reached the provider, and %s of it pays for nothing. "+
			"Apply it to a payment at the provider, or send it back.", held)
		st.causes = []cause{{domain.ReviewUnappliedFunds, held, detail, false}}
	}
	return st
}
