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
	// Orders counts the references that are paid or revoked, with no expectation and by this source's charges alone.
	Orders map[domain.Status]int `json:"orders,omitempty"`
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
	totals := Totals{Statuses: make(map[domain.Status]int), Orders: a.orders(), Balances: []Balance{}}
	for _, p := range a.payments {
		if p.announced {
			totals.Statuses[p.charge().Status]++
		}
		for account, units := range p.balances() {
			switch {
			case account != domain.AccountProvider || !a.Fees:
				totals.add(account, p.unit, units)
			case a.settlesIn(p.unit) != p.unit:
				totals.add(domain.AccountConversion, p.unit, units)
			}
		}
	}
	totals.addBalance(a)
	totals.Balances = slices.DeleteFunc(totals.Balances, func(b Balance) bool { return b.Balance.IsZero() })
	return totals, nil
}

// addBalance takes the provider account from the balance's own movements, and not from the payments.
func (t *Totals) addBalance(a *account) {
	for _, moved := range a.transactions {
		t.add(domain.AccountProvider, moved.unit, moved.amount-moved.fee)
		t.add(domain.AccountFees, moved.unit, moved.fee)
		switch {
		case moved.converted:
			t.add(domain.AccountConversion, moved.unit, -moved.amount)
		case moved.category == categoryFee:
			t.add(domain.AccountFees, moved.unit, -moved.amount)
		case moved.category == categoryReserve:
			t.add(domain.AccountOther, moved.unit, -moved.amount)
		}
	}
	for _, p := range a.payouts {
		switch p.status {
		case "paid":
			t.add(domain.AccountBank, p.unit, p.amount)
		case "in_transit":
			t.add(domain.AccountProvider, p.unit, p.amount)
		}
	}
}

func (a *account) orders() map[domain.Status]int {
	statuses := map[string]domain.Status{}
	for _, p := range a.payments {
		takenBack := p.received > 0 && p.refunded+p.disputed >= p.received
		switch ref := p.charge().OrderRef; {
		case ref == "" || p.status != domain.Paid:
		case !takenBack:
			statuses[ref] = domain.Paid
		case statuses[ref] == "":
			statuses[ref] = domain.Revoked
		}
	}
	counts := map[domain.Status]int{}
	for _, status := range statuses {
		counts[status]++
	}
	return counts
}

func (t *Totals) add(account domain.Account, u unit, units int64) {
	zero := Balance{Account: account, Currency: u.currency}
	i, found := slices.BinarySearchFunc(t.Balances, zero, func(a, b Balance) int {
		return cmp.Or(cmp.Compare(a.Account, b.Account), cmp.Compare(a.Currency, b.Currency))
	})
	if !found {
		t.Balances = slices.Insert(t.Balances, i, zero)
	}
	t.Balances[i].Balance = t.Balances[i].Balance.Add(u.major(units))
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
	refunded, collected := max(sold-kept, 0), p.share(p.tax, sold, p.amount)
	returned := p.share(collected, refunded, sold)
	return map[domain.Account]int64{
		domain.AccountSales:        collected - sold,
		domain.AccountTax:          returned - collected,
		domain.AccountOwedToPayers: -max(kept-sold, 0),
		domain.AccountRefunds:      refunded - returned,
		domain.AccountChargebacks:  p.disputed,
		domain.AccountBank:         banked,
		domain.AccountProvider:     kept - p.disputed - banked,
	}
}
