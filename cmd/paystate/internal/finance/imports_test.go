package finance

import (
	"errors"
	"strings"
	"testing"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
)

func TestTestMoneyIsImportedOnlyAloneAndOnRequest(t *testing.T) {
	l := newLedger(t)
	l.config.Accounting.Accounts = map[string]string{"provider": "605", "sales": "200"}
	l.pay("real", "03-02T10:00", "10", "USD")
	l.pay("real_euros", "03-02T10:00", "10", "EUR")
	l.test = true
	l.pay("trial", "03-02T10:00", "7", "USD")
	l.pay("trial_yen", "03-02T10:00", "7", "JPY")
	for _, c := range []struct {
		format, environment, currency string
		refused                       bool
	}{
		{"xero", "all", "USD", true},
		{"quickbooks", "all", "USD", true},
		{"xero", "all", "JPY", true},
		{"xero", "all", "EUR", false},
		{"xero", "live", "USD", false},
		{"quickbooks", "test", "USD", false},
		{"hledger", "all", "USD", false},
	} {
		_, err := l.books(Choice{Environment: c.environment}).Journal(t.Context(), JournalChoice{Format: c.format, Currency: c.currency})
		_, unsuited := errors.AsType[*refusal.Error](err)
		if (err != nil) != c.refused || c.refused && (!unsuited || !strings.Contains(err.Error(), "test money")) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
