package console

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
)

// maxShownDays bounds the page. A download has no such limit.
const maxShownDays = 366

// account is one of the ledger's, under the name that the pages give it.
type account struct {
	domain.Account
	Name string
}

// accounts are in the order of the sum that ends with what the provider owes.
var accounts = []account{
	{domain.AccountSales, "Sales"}, {domain.AccountOwedToPayers, "Owed to payers"}, {domain.AccountRefunds, "Refunds"},
	{domain.AccountChargebacks, "Chargebacks"}, {domain.AccountFees, "Fees"}, {domain.AccountTax, "Tax"},
	{domain.AccountConversion, "Conversion"}, {domain.AccountOther, "Other"}, {domain.AccountBank, "To the bank"},
	{domain.AccountProvider, "At the provider"},
}

// Effect is what a balance of the account adds to the provider's, so that a page's figures add up as they stand.
func (a account) Effect(balance domain.Amount) domain.Amount {
	return finance.Balance{BalanceKey: finance.BalanceKey{Account: a.Account}, Closing: balance}.Usual().Closing
}

type ledgerFigures struct {
	Currencies []*currencyDays
	// Final says that the same download will always give the same bytes.
	Final bool
}

// currencyDays never holds live money together with test money.
type currencyDays struct {
	Currency string
	Test     bool
	Entries  int
	Days     []finance.Day
	Total    finance.Accounts
}

// Accounts are those that had an entry.
func (c *currencyDays) Accounts() []account {
	return slices.DeleteFunc(slices.Clone(accounts), func(a account) bool {
		_, moved := c.Total[a.Account]
		return !moved
	})
}

func showLedger(v *visit) error {
	return showReport(v, "ledger", heading{Title: "Ledger", Section: "/ledger"}, "booking", v.dailyTotals)
}

func (v *visit) dailyTotals(ctx context.Context, books finance.Books) (ledgerFigures, error) {
	if books.To.After(books.From.AddDate(0, 0, maxShownDays)) {
		return ledgerFigures{}, refusal.New(refusal.Invalid, "totals are shown for at most %d days; the downloads take any range", maxShownDays)
	}
	days, err := books.Days(ctx)
	byCurrency := map[finance.DayKey]*currencyDays{}
	for _, d := range days {
		key := finance.DayKey{Currency: d.Currency, Environment: d.Environment}
		if byCurrency[key] == nil {
			byCurrency[key] = &currencyDays{Currency: d.Currency, Test: d.Environment == finance.Test, Total: finance.Accounts{}}
		}
		c := byCurrency[key]
		c.Days, c.Entries = append(c.Days, d), c.Entries+d.Entries
		c.Total.Add(d.Moved)
	}
	figures := ledgerFigures{Final: !books.ProviderTime && books.To.Before(v.now())}
	for _, key := range slices.SortedFunc(maps.Keys(byCurrency), func(a, b finance.DayKey) int {
		busiest := cmp.Compare(byCurrency[b].Entries, byCurrency[a].Entries)
		return cmp.Or(cmp.Compare(a.Environment, b.Environment), busiest, cmp.Compare(a.Currency, b.Currency))
	}) {
		figures.Currencies = append(figures.Currencies, byCurrency[key])
	}
	return figures, err
}
