package fold

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// payoutOrder never goes back. Canceled and Failed both end a payout; Failed, which needs a person, wins over the other.
var payoutOrder = []domain.Status{domain.Requested, domain.Paid, domain.Canceled, domain.Failed}

// payout is what is known of one transfer between the provider and the merchant's bank.
type payout struct {
	common
	FromBank      bool            `json:"from_bank,omitempty"`
	PaidAt        *claim[instant] `json:"paid_at,omitempty"`
	ArrivesAt     *claim[instant] `json:"arrives_at,omitempty"`
	BankReference *claim[string]  `json:"bank_reference,omitempty"`
	Bank          *bankMatch      `json:"bank,omitempty"`
	Account       string          `json:"account,omitempty"`
}

func (p *payout) clone() knowledge { return new(*p) }

func (p *payout) observe(_ *input.Event, snapshots []input.Snapshot, at instant) (news news) {
	for i := range snapshots {
		s := &snapshots[i]
		rank := slices.Index(payoutOrder, s.Status) + 1
		p.describe(s, rank, at)
		p.Status = stronger(p.Status, claim[domain.Status]{s.Status, rank, at})
		if s.Status == domain.Paid {
			p.PaidAt = paidTime(p.PaidAt, s, at)
		}
		p.FromBank, p.Account = p.FromBank || s.FromBank, max(p.Account, s.Account)
		p.ArrivesAt = stronger(p.ArrivesAt, claim[instant]{instantOf(s.ArrivesAt), rank, at})
		p.BankReference = stronger(p.BankReference, claim[string]{s.BankReference, rank, at})
		news.behind = news.behind || s.Status != "" && s.Status != p.Status.Value
	}
	return news
}

func (p *payout) standing(in *situation) standing {
	st := standing{object: p.described(in.key, cmp.Or(p.Status.value(), domain.Requested))}
	o, entryType := &st.object, domain.EntryPayout
	o.ArrivesAt, o.BankReference = p.ArrivesAt.value().orNull(), p.BankReference.value()
	o.ReceivedOn = p.Bank.receivedOn()
	if p.FromBank && o.Amount != nil {
		o.Amount, entryType = new(o.Amount.Neg()), domain.EntryBankDebit
	}
	doubt := p.Concern
	if ours := in.store.Accounts[in.key.Source]; doubt == nil && ours != "" && p.Account != "" && p.Account != ours {
		doubt = &concern{Reason: domain.ReviewAccountUnknown, About: p.Account}
	}
	switch {
	case doubt.lasts(): // it may be another account's money
		st.causes = doubt.causes(&in.clock)
	case o.Status == domain.Paid && o.Amount == nil:
		st.causes = []cause{{domain.ReviewAmountMissing, "payout", "Paid out, but no event gives the amount, so nothing is booked.", false}}
	case o.Status == domain.Paid:
		st.bookings = nonZero(figure(entryType, p.currency(), o.Amount.Abs()))
	case o.Status == domain.Failed:
		st.causes = []cause{{domain.ReviewPayoutFailed, "failed", "The payout failed: the money is still with the provider.", false}}
	}
	return st
}

func (p *payout) accept(*step, *draft, domain.Reason) {
	p.Concern = cmp.Or(p.Concern, &concern{Reason: domain.ReviewAccountUnknown}).accepted()
}

func (p *payout) moves(change booking, _ knowledge) []move {
	if change.Amount.Sign() < 0 {
		return nil
	}
	return []move{{at: p.PaidAt.value()}}
}
