package finance

import (
	"archive/zip"
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/view"
)

func (l *ledger) refund(charge, id, when, heard, amount, more string) {
	l.t.Helper()
	l.tell(domain.Charge, charge, heard, fmt.Sprintf(`"currency":"USD","refund":{"id":%q,"amount":%q,"created_at":%q%s}`, id, amount, at(when), more))
}

// refundsHeardLate books 30 refunded in May, and only then tells of the two refunds, which were in January and February.
func (l *ledger) refundsHeardLate() (before []string) {
	l.pay("late", "01-02T10:00", "100", "USD")
	l.tell(domain.Charge, "late", "05-20T10:00", `"status":"paid","currency":"USD","refunded_total":"30"`)
	before = l.table("ledger", Choice{}, "occurred_at", "type", "amount")
	l.refund("late", "re_1", "01-10T10:00", "01-10T10:00", "10", "")
	l.refund("late", "re_2", "02-05T10:00", "02-05T10:00", "20", "")
	return before
}

func TestProviderTimeFollowsABetterTimeAndBookingTimeNeverChanges(t *testing.T) {
	l := newLedger(t)
	before := l.refundsHeardLate()
	assert.Equal(t, "by booking time", l.table("ledger", Choice{}, "occurred_at", "type", "amount"), before)
	assert.Equal(t, "the days", l.table("daily", Choice{By: "provider"}, "day", "sales", "refunds"),
		[]string{"2026-01-02 100 0", "2026-01-10 0 10", "2026-02-05 0 20"})
	assert.Equal(t, "February", l.table("summary", Choice{By: "provider", Month: "2026-02"}, "account", "opening", "change"),
		[]string{"provider 90 -20", "refunds -10 -20", "sales 100 0"})
	assert.Equal(t, "May", l.table("ledger", Choice{By: "provider", Month: "2026-05"}, "amount"), nil)
}

func TestLiveMoneyStaysLiveWhenItsSourceTurnsToTest(t *testing.T) {
	l := newLedger(t)
	l.pay("real", "03-02T10:00", "10", "USD")
	l.test, l.config.Sources["shop"] = true, config.Source{Environment: "test"}
	l.pay("trial", "03-02T10:00", "7", "USD")
	for environment, want := range map[string][]string{"": {"live 10"}, "test": {"test 7"}, "all": {"live 10", "test 7"}} {
		assert.Equal(t, "the environment "+environment, l.table("daily", Choice{Environment: environment}, "environment", "sales"), want)
	}
	listed, err := l.books(Choice{}).BalancesBySource(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "the list of balances", fmt.Sprint(len(listed), " ", listed[0].Closing), "2 10")
}

func TestImportedHistoryIsInItsOwnMonthsJournalAndInNoOther(t *testing.T) {
	l := newLedger(t)
	l.config.Accounting.Accounts = map[string]string{"provider": "605", "sales": "200", "tax": "821"}
	l.tell(domain.Charge, "old", "03-02T10:00", `"status":"paid","amount":"120","tax":"20","currency":"USD"`)
	l.pay("old_euros", "03-03T10:00", "5", "EUR")
	l.append("webhook", `{"kind":"charge","object_id":"new","snapshots":[{"status":"paid","amount":"7","currency":"USD"}]}`)
	journal := func(c Choice, currency string) (Journal, string) {
		j, err := l.books(c).Journal(t.Context(), JournalChoice{Format: "xero", Currency: currency})
		assert.NoError(t, err)
		var lines []string
		for _, line := range j.lines() {
			lines = append(lines, fmt.Sprint(line.mapped, " ", line.amount()))
		}
		return j, strings.Join(lines, ", ")
	}
	_, lines := journal(Choice{Month: "2026-03"}, "usd")
	assert.Equal(t, "March, with tax apart", lines, "605 120, 200 -100, 821 -20")
	now, lines := journal(Choice{From: time.Now().AddDate(0, 0, -2).Format(time.DateOnly)}, "usd")
	assert.Equal(t, "the present", []any{lines, strings.HasPrefix(now.Notice(), "3 entries were")}, []any{"605 7, 200 -7", true})

	all, _ := journal(Choice{Month: "2026-03"}, "All")
	var file bytes.Buffer
	assert.NoError(t, all.Write(&file))
	archive, err := zip.NewReader(bytes.NewReader(file.Bytes()), int64(file.Len()))
	assert.NoError(t, err)
	assert.Equal(t, "all currencies", fmt.Sprintf("%d %.8s %.8s", len(archive.File), archive.File[0].Name, archive.File[1].Name), "2 xero-EUR xero-USD")

	notice, err := l.books(Choice{Month: "2026-03"}).Notice(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "the notice", notice, "This period has no entries by booking time, and 3 entries by provider time: choose by provider.")

	l.config.Accounting.TaxRates = map[string]string{"sales": "20% (VAT on Income)"}
	_, err = l.books(Choice{Month: "2026-03"}).Journal(t.Context(), JournalChoice{Format: "xero"})
	assert.Equal(t, "tax on sales that are net of it is refused", strings.Contains(fmt.Sprint(err), "net of tax"), true)
}

func TestAllThatPayersAreOwedIsListedOnce(t *testing.T) {
	l := newLedger(t)
	const paid = `"status":"paid","amount":"50","currency":"USD"`
	l.tell(domain.Charge, "over", "03-02T10:00", paid+`,"received":"53"`)
	l.tell(domain.Charge, "short", "03-02T10:00", `"status":"underpaid","amount":"50","currency":"USD","received":"4"`)
	for _, order := range []string{"A", "B"} {
		l.tell(domain.Charge, order+"1", "03-02T10:00", paid+`,"order_ref":"`+order+`"`)
		l.tell(domain.Charge, order+"2", "03-02T10:05", paid+`,"order_ref":"`+order+`"`)
	}
	l.refund("A1", "re_1", "03-03T10:00", "03-04T10:00", "6", `,"failed":true`)
	l.refund("B2", "re_2", "03-03T10:00", "03-04T10:00", "50", `,"failed":true`)
	want := []string{"over overpaid 3", "short underpaid 4", "A1 refund_failed 6", "A2 paid_twice 50", "B2 paid_twice 50"}
	assert.Equal(t, "the debts", l.table("owed", Choice{}, "charge_id", "reason", "amount"), want)
	l.refund("over", "re_3", "03-05T10:00", "03-05T10:00", "3", "")
	l.refund("B2", "re_4", "03-05T10:00", "03-05T10:00", "50", "")
	assert.Equal(t, "after two refunds", l.table("owed", Choice{}, "charge_id", "reason", "amount"), want[1:4])
}

func TestADoublePaymentIsOwedOnlyOnceItsInquiryHasEnded(t *testing.T) {
	l := newLedger(t)
	const paid = `"status":"paid","amount":"50","currency":"USD","order_ref":"A"`
	l.tell(domain.Charge, "first", "03-02T10:00", paid)
	l.tell(domain.Charge, "second", "03-02T10:05", paid)
	l.tell(domain.Charge, "second", "03-03T10:00", `"currency":"USD","dispute":{"id":"dp_1","amount":"50"}`)
	assert.Same(t, "debts during the inquiry", len(l.table("owed", Choice{}, "charge_id")), 0)
	l.tell(domain.Charge, "second", "03-04T10:00", `"currency":"USD","dispute":{"id":"dp_1","amount":"50","closed":true}`)
	assert.Equal(t, "debts after it", l.table("owed", Choice{}, "charge_id", "reason", "amount"), []string{"second paid_twice 50"})
}

func TestAPayoutsTransactionsAreSortedAndCarryItsReference(t *testing.T) {
	l := newLedger(t)
	l.move(domain.ByFee, "", "03-03T10:00", "-2", "0", "po", "")
	l.move(domain.ByPayout, "po", "03-04T10:00", "-8", "0", "po", "")
	l.move(domain.ByPayment, "ch", "03-01T10:00", "10", "0", "po", "")
	l.tell(domain.Payout, "po", "03-05T00:00", `"status":"paid","amount":"8","currency":"USD"`)
	l.tell(domain.Payout, "po", "03-09T00:00", `"status":"paid","bank_reference":"=TRACE"`)
	b := l.books(Choice{})
	payout, err := find(t.Context(), l.view, "shop", "po")
	assert.NoError(t, err)
	var text strings.Builder
	assert.NoError(t, b.WritePayoutTransactions(t.Context(), &text, CSV, payout))
	assert.Equal(t, "the rows", strings.Split(text.String(), "\n")[1:], []string{
		"2026-03-01T10:00:00Z,shop,txn_2,payment,payment,USD,10,0,0,10,10,,,ch,po,'=TRACE",
		"2026-03-03T10:00:00Z,shop,txn_0,fee,fee,USD,-2,0,0,-2,8,,,,po,'=TRACE", "",
	})
	var paged []string
	for w := (view.Window{Limit: 1}); len(paged) == 0 || w.After != 0; {
		page, err := l.view.PayoutTransactions(t.Context(), "shop", "po", w)
		assert.NoError(t, err)
		paged, w.After = append(paged, page.Items[0].ID), page.Next
	}
	assert.Equal(t, "a page at a time", paged, []string{"txn_2", "txn_0", "txn_1"})
	assert.Equal(t, "the entries", l.table("ledger", Choice{}, "type", "bank_reference"), []string{"fee ", "payout '=TRACE"})
}
