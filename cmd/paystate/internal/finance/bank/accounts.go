package bank

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// accountID tells accounts apart without keeping their numbers. It is empty if the file names none.
func accountID(format, account string) string {
	number, _ := squeeze(account)
	if number == "" {
		return ""
	}
	digest := sha256.Sum256([]byte(number))
	return fmt.Sprintf("%s:%x", format, digest[:4])
}

// otherAccount compares only within a format, since one has the IBAN where another has the account's number.
func otherAccount(a, b string) bool {
	formatA, _, _ := strings.Cut(a, ":")
	formatB, _, _ := strings.Cut(b, ":")
	return formatA == formatB && a != b
}

func byAccount(statements []input.StatementDays) map[string][]input.StatementDays {
	groups := map[string][]input.StatementDays{}
	for _, s := range statements {
		groups[s.Account] = append(groups[s.Account], s)
	}
	return groups
}

// markOverdue finds the unmatched payouts whose days are covered by statements of an account that they may have gone to.
//
// A payout does not name its account. It is taken to be that on which its source's last payout in the currency was found,
// or its next one. Until one is found, and wherever a file leaves the account open, any statement counts.
func (m *matching) markOverdue(statements []input.StatementDays) *matching {
	series := map[[2]string][]*payout{}
	for _, p := range m.payouts {
		key := [2]string{p.Source, p.Currency}
		series[key] = append(series[key], p)
	}
	known := map[[2]string]coverage{}
	mark := func(payouts []*payout, last, next *line) {
		accounts := accountsOf(last, next)
		if known[accounts] == nil {
			known[accounts] = coverageOf(without(statements, func(s input.StatementDays) bool {
				return otherAccount(s.Account, accounts[0]) && otherAccount(s.Account, accounts[1])
			}))
		}
		for _, p := range payouts {
			p.overdue = known[accounts].holds(p.Currency, p.day, p.day+limits.BankDaysLate)
		}
	}
	for _, payouts := range series {
		var last *line
		for {
			found := slices.IndexFunc(payouts, func(p *payout) bool { return p.line != nil })
			if found < 0 {
				break
			}
			mark(payouts[:found], last, payouts[found].line)
			last, payouts = payouts[found].line, payouts[found+1:]
		}
		mark(payouts, last, nil)
	}
	return m
}

// accountsOf lets either line stand for the other, if that is nil.
func accountsOf(last, next *line) [2]string {
	if last == nil && next == nil {
		return [2]string{}
	}
	return [2]string{cmp.Or(last, next).Account, cmp.Or(next, last).Account}
}
