package finance

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// Contents is what a payout was made of, in its currency.
type Contents struct {
	Listed bool           `json:"listed" doc:"The provider has said which transactions it carried. It cannot for a manual payout."`
	Lines  []ContentsLine `json:"lines"`
	Net    domain.Amount  `json:"net" doc:"The sum of the lines."`
	Ties   bool           `json:"ties" doc:"That sum is the payout's amount."`
	// Balance stands in for the contents where the provider lists none.
	Balance *RunningBalance `json:"balance" doc:"Null if the payout is listed, or no transaction of its own is known."`
}

// ContentsLine sums the transactions of one cause.
type ContentsLine struct {
	Kind         MovementKind  `json:"kind"`
	Transactions int           `json:"transactions"`
	Gross        domain.Amount `json:"gross"`
	Fee          domain.Amount `json:"fee"`
	Tax          domain.Amount `json:"tax"`
	Net          domain.Amount `json:"net"`
}

// RunningBalance is the provider's balance around a payout.
type RunningBalance struct {
	At     time.Time     `json:"at"`
	Before domain.Amount `json:"before"`
	After  domain.Amount `json:"after"`
}

// IsOwn reports whether a transaction is the payout's own leaving of the balance, which some providers list among its contents.
func IsOwn(t view.Transaction, payoutID string) bool {
	return t.Cause == domain.ByPayout && about(t) == payoutID
}

// Contents sums a payout's transactions. The books' period does not matter.
func (b Books) Contents(ctx context.Context, payout domain.Object) (Contents, error) {
	c, byKind := Contents{Lines: []ContentsLine{}}, map[MovementKind]ContentsLine{}
	err := b.eachCarried(ctx, payout, func(t view.Transaction) error {
		kind := kindOfCause[t.Cause]
		l := byKind[kind]
		byKind[kind] = ContentsLine{kind, l.Transactions + 1, l.Gross.Add(t.Amount), l.Fee.Add(t.Fee), l.Tax.Add(t.Tax), l.Net.Add(t.Net)}
		c.Listed, c.Net = true, c.Net.Add(t.Net)
		return nil
	})
	for _, kind := range movementKinds {
		if line, carried := byKind[kind]; carried {
			c.Lines = append(c.Lines, line)
		}
	}
	c.Ties = c.Listed && payout.Amount != nil && payout.Amount.Equal(c.Net)
	if err == nil && !c.Listed {
		c.Balance, err = b.balanceAround(ctx, payout)
	}
	return c, err
}

func (b Books) balanceAround(ctx context.Context, payout domain.Object) (*RunningBalance, error) {
	named, err := b.View.TransactionsNamed(ctx, payout.Source, payout.ID)
	i := slices.IndexFunc(named, func(t view.Transaction) bool { return IsOwn(t, payout.ID) })
	if err != nil || i < 0 {
		return nil, err
	}
	own := named[i]
	b.Source, b.Environment = own.Source, EnvironmentOf(own.Test)
	balances, err := b.theirBalances(ctx, JustAfter(own.OccurredAt))
	after := balances[own.Currency]
	return &RunningBalance{At: own.OccurredAt, Before: after.Sub(own.Net), After: after}, err
}

var kindOfTax = map[domain.EntryType]MovementKind{
	domain.EntryTaxCollected: Payments, domain.EntryTaxRefunded: Refunds, domain.EntryTaxChargedBack: Disputes,
}

// payoutOf finds the payout that an entry's money went out with, if the provider has said.
func (b Books) payoutOf(ctx context.Context, f domain.Fact) (string, error) {
	m := ourMovement(f)
	if f.Data.Kind == domain.Payout {
		return f.ObjectID, nil
	}
	// Tax does not touch the provider's balance, and goes with the money that it is a part of.
	for taxType, kind := range kindOfTax {
		if e := f.Entry; e.Type == taxType || e.Type == taxType.Reversal() {
			m = &movement{kind: kind, at: e.OccurredAt}
		}
	}
	if m == nil {
		return "", nil
	}
	names := []string{f.ObjectID}
	if f.Data.Kind == domain.Charge {
		// The fact may be older than the alias under which the provider lists the charge.
		state, err := b.View.State(ctx, f.Data.Key())
		if err != nil && !errors.Is(err, view.ErrNotFound) {
			return "", err
		}
		names = append(names, state.Object().Aliases...)
	}
	transactions, err := b.View.TransactionsNamed(ctx, f.Source, names...)
	// A charge's refunds and disputes go out with other payouts than its payment does.
	transactions = slices.DeleteFunc(transactions, func(t view.Transaction) bool {
		if f.Data.Kind == domain.Transaction {
			return t.ID != f.ObjectID
		}
		return kindOfCause[t.Cause] != m.kind
	})
	if err != nil || len(transactions) == 0 {
		return "", err
	}
	nearest := slices.MinFunc(transactions, func(x, y view.Transaction) int {
		return cmp.Or(cmp.Compare(x.OccurredAt.Sub(m.at).Abs(), y.OccurredAt.Sub(m.at).Abs()),
			cmp.Compare(x.Amount.Sign()*-m.amount.Sign(), y.Amount.Sign()*-m.amount.Sign()))
	})
	if nearest.Cause == domain.ByPayout {
		return about(nearest), nil
	}
	return text(nearest.PayoutID), nil
}

// group names the journal entry that a ledger entry of that date belongs in, and its payout if it goes by one.
func (b Books) group(ctx context.Context, f domain.Fact, date time.Time, per string) (name, payout string, err error) {
	switch per {
	case "month":
		return date.Format("2006-01"), "", nil
	case "day":
		return date.Format(time.DateOnly), "", nil
	}
	if payout, err = b.payoutOf(ctx, f); payout == "" {
		return date.Format(time.DateOnly) + " in no payout", "", err
	}
	// An id may hold what would end a line or begin a comment in hledger.
	return "payout " + url.QueryEscape(payout), payout, err
}

// bankReference is empty for a payout that has none, or that the books lack.
func (b Books) bankReference(ctx context.Context, source, payoutID string) (string, error) {
	payout, err := b.View.ObjectAt(ctx, domain.Key{Source: source, Kind: domain.Payout, ID: payoutID}, b.knownBy())
	if errors.Is(err, view.ErrNotFound) {
		return "", nil
	}
	return payout.BankReference, err
}

func text(optional *string) string {
	if optional == nil {
		return ""
	}
	return *optional
}
