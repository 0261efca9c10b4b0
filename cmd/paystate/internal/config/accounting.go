package config

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// Accounting maps the ledger's accounts to the merchant's chart.
type Accounting struct {
	// Accounts gives a name or a code for ACCOUNT, ACCOUNT.CURRENCY, SOURCE/ACCOUNT or SOURCE/ACCOUNT.CURRENCY.
	Accounts map[string]string `yaml:"accounts"`
	// TaxRate is Xero's name for no tax, which differs by country.
	TaxRate string `yaml:"tax_rate"`
	// TaxRates are Xero's names for the accounts that have a rate of their own.
	TaxRates map[string]string `yaml:"tax_rates"`
}

// Account gives the merchant's name or code for an account, by the most specific key. It is empty if there is none.
func (a Accounting) Account(source string, account domain.Account, currency string) string {
	own, code := source+"/"+string(account), "."+currency
	return cmp.Or(a.Accounts[own+code], a.Accounts[own], a.Accounts[string(account)+code], a.Accounts[string(account)])
}

// TaxRateFor is what Xero is told of an account's lines.
func (a Accounting) TaxRateFor(account domain.Account) string {
	return cmp.Or(a.TaxRates[string(account)], a.TaxRate, "Tax Exempt")
}

// FollowingTransactions names the sources whose books can be tied to their provider's whole list of transactions.
func (c *Config) FollowingTransactions() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.Sources)), func(name string) bool { return !c.Sources[name].Reconcile.Transactions })
}

var (
	chartKey = regexp.MustCompile(`^(?:([^/]+)/)?([^.]*)(?:\.(.*))?$`)
	// A chartName is no formula in a spreadsheet, and in hledger neither a comment nor more than one field.
	chartName = regexp.MustCompile(`^[\pL\pN](?: ?[^\pC\pZ;]){0,199}$`)
)

func (c *Config) checkAccounting(p *problems) {
	name := func(key, value string) {
		p.require(chartName.MatchString(value), key,
			"is %.40q, and must begin with a letter or digit, have at most 200, and hold no semicolon, double space or invisible character", value)
	}
	account := func(key, value string) {
		p.require(slices.Contains(domain.Accounts(), domain.Account(value)), key, "must name one of the accounts %s", domain.Accounts())
	}
	a := c.Accounting
	for _, key := range slices.Sorted(maps.Keys(a.Accounts)) {
		at, parts := "accounting.accounts."+key, chartKey.FindStringSubmatch(strings.ReplaceAll(key, "\n", " "))
		_, configured := c.Sources[parts[1]]
		p.require(parts[1] == "" || configured, at, "names the source %.80q, which is not under sources", parts[1])
		account(at, parts[2])
		if strings.Contains(key, ".") {
			p.add(at, input.CheckCurrency(parts[3]))
		}
		name(at, a.Accounts[key])
	}
	name("accounting.tax_rate", a.TaxRateFor(""))
	for _, key := range slices.Sorted(maps.Keys(a.TaxRates)) {
		account("accounting.tax_rates."+key, key)
		name("accounting.tax_rates."+key, a.TaxRates[key])
	}
}
