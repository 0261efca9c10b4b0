package finance

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
)

// usualNames stand in for accounts that the merchant has not mapped. From the first word hledger knows an account's type.
var usualNames = map[domain.Account]string{
	domain.AccountProvider: "assets:provider", domain.AccountBank: "assets:bank", domain.AccountOther: "assets:other",
	domain.AccountSales: "revenues:sales", domain.AccountRefunds: "revenues:refunds",
	domain.AccountOwedToPayers: "liabilities:owed to payers", domain.AccountConversion: "equity:conversion",
	domain.AccountChargebacks: "expenses:chargebacks", domain.AccountFees: "expenses:fees", domain.AccountTax: "liabilities:tax",
}

// hledgerAccount keeps test money under a root of its own, mapped or not.
func (l importLine) hledgerAccount() string {
	name := cmp.Or(l.mapped, usualNames[l.account]+":"+l.source)
	if l.environment == Test {
		return "test:" + name
	}
	return name
}

// commodity quotes a code with a digit, a point or a hyphen, which would otherwise be read as part of the amount.
func commodity(code string) string {
	if strings.ContainsAny(code, "0123456789.-") {
		return `"` + code + `"`
	}
	return code
}

// writeHLedger declares its accounts and commodities, so that the journal passes hledger's strict checks.
func (j Journal) writeHLedger(w io.Writer) error {
	lines, accounts, places := j.lines(), map[string]bool{}, map[string]int{}
	width := 0
	for _, l := range lines {
		_, fraction, _ := strings.Cut(l.amount().String(), ".")
		accounts[l.hledgerAccount()], places[l.currency] = true, max(places[l.currency], len(fraction))
		width = max(width, len(l.hledgerAccount()))
	}
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "; %s\n", j.scope)
	if j.notice != "" {
		fmt.Fprintf(out, "; %s\n", j.notice)
	}
	fmt.Fprint(out, "\ndecimal-mark .\n\n")
	for _, code := range slices.Sorted(maps.Keys(places)) {
		fmt.Fprintf(out, "commodity 1000.%s %s\n", strings.Repeat("0", places[code]), commodity(code))
	}
	for _, name := range slices.Sorted(maps.Keys(accounts)) {
		fmt.Fprintf(out, "account %s\n", name)
	}
	for i, l := range lines {
		if i == 0 || l.journalKey != lines[i-1].journalKey {
			fmt.Fprintf(out, "\n%s %s\n", l.date.Format(time.DateOnly), l.title())
			if l.bankReference != "" {
				fmt.Fprintf(out, "    ; bank_reference: %s\n", url.QueryEscape(l.bankReference))
			}
		}
		fmt.Fprintf(out, "    %-*s  %14s %s\n", width, l.hledgerAccount(), l.amount(), commodity(l.currency))
	}
	return out.Flush()
}
