package finance

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/bojanz/currency"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
)

// importLine is one account's part of a journal entry.
type importLine struct {
	journalEntry
	account domain.Account
	// mapped is the account in the merchant's chart.
	mapped, taxRate string
}

type (
	xeroRow       struct{ importLine }
	quickBooksRow struct{ importLine }
)

func (j Journal) lines() (lines []importLine) {
	for _, e := range j.entries {
		for _, account := range e.accounts() {
			lines = append(lines, importLine{e, account, j.mapped(e, account), j.scope.config.Accounting.TaxRateFor(account)})
		}
	}
	return lines
}

func importRows[R xeroRow | quickBooksRow](j Journal) (rows []R) {
	for _, line := range j.lines() {
		rows = append(rows, R{line})
	}
	return rows
}

// checkImportable refuses what Xero or QuickBooks would refuse, would round, or would add to live money.
func (j Journal) checkImportable() error {
	if j.program == HLedger {
		return nil
	}
	if j.scope.Environment == Both && slices.ContainsFunc(j.entries, func(e journalEntry) bool { return e.environment == Test }) {
		return unsuitable("%s would post test money to the same accounts as live money: choose the environment live, "+
			"or test for a trial company", j.program)
	}
	if len(j.entries) == 0 && j.notice != "" {
		return unsuitable("%s", j.notice)
	}
	for _, file := range j.byCurrency() {
		if err := file.checkFile(); err != nil {
			return err
		}
	}
	return nil
}

func (j Journal) checkFile() error {
	lines := j.lines()
	var unmapped []string
	for _, l := range lines {
		if l.mapped == "" && !slices.Contains(unmapped, string(l.account)) {
			unmapped = append(unmapped, string(l.account))
		}
		if _, rated := j.scope.config.Accounting.TaxRates[string(l.account)]; rated && j.program == Xero &&
			l.account == domain.AccountSales && l.netOfTax {
			return unsuitable("these sales are net of tax, which has a line of its own, so xero must not add any: " +
				"remove sales from accounting.tax_rates")
		}
		places, _ := currency.GetDigits(l.currency)
		_, fraction, _ := strings.Cut(l.amount().String(), ".")
		if len(fraction) > max(2, int(places)) {
			return unsuitable("%s would round %s %s: the format hledger keeps every digit", j.program, l.amount(), l.currency)
		}
	}
	switch {
	case len(unmapped) > 0:
		return unsuitable("%s needs your own accounts: in the configuration, add %s under accounting.accounts",
			j.program, strings.Join(unmapped, ", "))
	case j.program == Xero && len(lines) > limits.XeroLines:
		return unsuitable("xero imports %d lines at a time, and this journal has %d: choose a shorter period, one source, or per month",
			limits.XeroLines, len(lines))
	}
	return nil
}

func (l importLine) amount() domain.Amount { return l.moved[l.account] }

func (l importLine) description() string {
	if l.account == domain.AccountBank && l.bankReference != "" {
		return "bank, reference " + l.bankReference
	}
	return strings.ReplaceAll(string(l.account), "_", " ")
}

func (xeroRow) columns() []string {
	return []string{
		"*Narration", "*Date", "Description", "*AccountCode", "*TaxRate", "*Amount",
		"TrackingName1", "TrackingOption1", "TrackingName2", "TrackingOption2",
	}
}

// cells spells the month out, so that no region can take it for the day.
func (r xeroRow) cells() []string {
	return []string{r.title(), r.date.Format("02 Jan 2006"), r.description(), r.mapped, r.taxRate, r.amount().String(), "", "", "", ""}
}

func (quickBooksRow) columns() []string {
	return []string{"Journal No.", "Journal Date", "Account Name", "Description", "Debits", "Credits", "Currency"}
}

// cells gives an entry the same number in every export, so that QuickBooks can warn of a second import.
func (r quickBooksRow) cells() []string {
	sum := sha256.Sum256([]byte(r.title()))
	number := fmt.Sprintf("PS%s-%x", r.date.Format("060102"), sum[:5])
	debit, credit := r.amount().String(), ""
	if r.amount().Sign() < 0 {
		debit, credit = "", r.amount().Neg().String()
	}
	return []string{number, r.date.Format("01/02/2006"), r.mapped, r.title() + ": " + r.description(), debit, credit, r.currency}
}
