package sandbox

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain"
)

// Totals are a source's books as the provider knows them. They owe nothing to the fold.
type Totals struct {
	// Statuses counts the announced charges.
	Statuses map[domain.Status]int `json:"statuses"`
	// Balances are sorted by account and currency, and leave out those of zero.
	Balances []Balance `json:"balances"`
}

// Balance is an account's debits less its credits.
type Balance struct {
	Account  domain.Account `json:"account"`
	Currency string         `json:"currency"`
	Balance  domain.Amount  `json:"balance"`
}

// Totals adds up a source's charges.
func (s *Sandbox) Totals(source string) (Totals, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a, err := s.account(source)
	if err != nil {
		return Totals{}, err
	}
	totals := Totals{Statuses: make(map[domain.Status]int), Balances: []Balance{}}
	for _, p := range a.payments {
		if p.announced {
			totals.Statuses[p.charge().Status]++
		}
		for account, units := range p.balances() {
			b := totals.balance(account, p.currency)
			b.Balance = b.Balance.Add(p.major(max(units, 0))).Sub(p.major(max(-units, 0)))
		}
	}
	totals.Balances = slices.DeleteFunc(totals.Balances, func(b Balance) bool { return b.Balance.IsZero() })
	return totals, nil
}

func (t *Totals) balance(account domain.Account, currency string) *Balance {
	zero := Balance{Account: account, Currency: currency}
	i, found := slices.BinarySearchFunc(t.Balances, zero, func(a, b Balance) int {
		return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Currency, b.Currency))
	})
	if !found {
		t.Balances = slices.Insert(t.Balances, i, zero)
	}
	return &t.Balances[i]
}

// balances says where the payment's money now is. Transfers to a charge that is still open count nowhere yet.
func (p *payment) balances() map[domain.Account]int64 {
	var sold, banked int64
	switch p.status {
	case domain.Paid:
		sold = min(p.received, p.amount)
	case domain.Underpaid:
	default:
		return nil
	}
	if p.settlement == domain.SettlementCompleted {
		banked = p.received
	}
	// Whatever the merchant keeps above the sale is the payer's; whatever it lacks of the sale was refunded.
	kept := p.received - p.refunded
	return map[domain.Account]int64{
		domain.AccountSales:        -sold,
		domain.AccountOwedToPayers: -max(kept-sold, 0),
		domain.AccountRefunds:      max(sold-kept, 0),
		domain.AccountChargebacks:  p.disputed,
		domain.AccountBank:         banked,
		domain.AccountProvider:     kept - p.disputed - banked,
	}
}
