package config

import (
	"errors"
	"strings"
	"testing"
)

func TestAChartThatCannotWorkIsRefused(t *testing.T) {
	for _, c := range [][3]string{
		{"shop/provider.EUR", "Assets:Stripe (EUR)", ""}, {"sale", "200", "one of the accounts"}, {"shopp/sales", "200", "not under sources"},
		{"sales.eur", "200", "upper-case"}, {"sales.", "200", "upper-case"}, {"sales", "", "must begin"}, {"sales", "=1+1", "must begin"},
		{"sales", "a  1 USD", "double space"}, {"sales", "a\nb", "must begin"}, {"sales", "a;b", "semicolon"}, {"/\n.", "1", "accounts"},
	} {
		var p problems
		config := Config{Sources: map[string]Source{"shop": {}}, Accounting: Accounting{Accounts: map[string]string{c[0]: c[1]}}}
		config.checkAccounting(&p)
		if err := errors.Join(p...); (err == nil) != (c[2] == "") || err != nil && !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: %q gave %v", c[0], c[1], err)
		}
	}
}

func TestABadMirrorAddressIsNotQuoted(t *testing.T) {
	var p problems
	(&Mirror{Postgres: "postgres://u:hunter2@host:port/db", Schema: "1st"}).check(&p)
	if len(p) != 2 || strings.Contains(errors.Join(p...).Error(), "hunter2") {
		t.Errorf("got %v", p)
	}
}
