package finance

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/assert"
	_ "github.com/paystate/paystate/internal/fixedseed"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/projection/view"
)

func init() { tuning.TieOutTurn = 3 }

var (
	march = Choice{Month: "2026-03", By: "provider"}
	// soonAfter is half an hour into April.
	soonAfter = time.Date(2026, 4, 1, 0, 30, 0, 0, time.UTC)
	wholeList = listing{time.Unix(1, 0), soonAfter}
)

// soundMonth has two automatic payouts, and every kind of movement.
func (l *ledger) soundMonth() {
	l.enter("opening", "02-01T00:00", `"debit":"provider","credit":"other","amount":"50","opening":true`)
	l.pay("a", "02-27T10:00", "100", "USD")
	l.move(domain.ByPayment, "ch_a", "02-27T10:00", "100", "3", "po_1", "")
	l.pay("b", "03-02T10:00", "1000", "JPY")
	l.move(domain.ByPayment, "ch_b", "03-02T10:00", "6.5", "0.5", "po_1", `,"original":{"amount":"1000","currency":"JPY"}`)
	l.move(domain.ByPayout, "po_1", "03-03T00:00", "-103", "0", "po_1", "")
	l.tell(domain.Payout, "po_1", "03-05T00:00", `"status":"paid","amount":"103","currency":"USD"`)

	l.tell(domain.Charge, "a", "03-06T10:00", `"currency":"USD","refund":{"id":"re","amount":"20","created_at":"`+at("03-06T10:00")+`"}`)
	l.move(domain.ByRefund, "ch_a", "03-06T10:00", "-20", "0", "po;2", "")
	l.tell(domain.Charge, "a", "03-07T10:00", `"currency":"USD","dispute":{"id":"du","amount":"30","withheld":true}`)
	l.move(domain.ByDispute, "a", "03-07T10:00", "-30", "15", "po;2", "")
	l.move(domain.ByFee, "", "03-07T10:00", "-2", "0", "po;2", "")
	l.move(domain.ByOther, "", "03-07T10:00", "-5", "0", "po;2", "")
	l.move(domain.ByPayout, "po;2", "03-08T00:00", "72", "0", "", "")
	l.tell(domain.Payout, "po;2", "03-09T00:00", `"status":"paid","amount":"72","currency":"USD","from_bank":true`)
}

func (l *ledger) tieOut(c Choice, now time.Time) (rows []string, differences map[string]string) {
	l.t.Helper()
	t, err := l.books(c).tieOut(l.t.Context(), wholeList, now)
	assert.NoError(l.t, err)
	for _, row := range t.Rows {
		for _, line := range row.Lines() {
			rows = append(rows, fmt.Sprint(row.Currency, " ", line.Kind, " ", line.Ours, " ", line.Provider))
		}
	}
	differences = map[string]string{}
	for _, d := range append(t.Unexplained, t.Explained...) {
		differences[d.ObjectID] = fmt.Sprint(d.Status, " ", d.Kind, " ", d.Difference)
	}
	return rows, differences
}

func TestASoundMonthTiesOut(t *testing.T) {
	l := newLedger(t)
	l.pay("a", "02-27T10:00", "100", "USD")
	verdict := func(read listing, want string) {
		t.Helper()
		tieOut, err := l.books(march).tieOut(t.Context(), read, soonAfter)
		assert.NoError(t, err)
		got := strings.Join(tieOut.NotCompared, " ")
		assert.Equal(t, fmt.Sprintf("%q says %q", got, want), []bool{tieOut.Tied, strings.Contains(got, want)}, []bool{want == "", true})
	}
	verdict(wholeList, "no transaction has been fetched")

	l.soundMonth()
	verdict(wholeList, "")
	verdict(listing{until: soonAfter.AddDate(0, 0, -2)}, "The end of the period was not compared")
	source := l.config.Sources["shop"]
	l.config.Sources["shop"] = config.Source{}
	verdict(wholeList, "fees may be missing")
	l.config.Sources["shop"] = config.Source{Description: &provider.Description{Estimates: true}}
	verdict(wholeList, "estimates")
	assert.Equal(t, "its balances are marked", l.table("balances", march, "estimate")[0], "true")
	l.config.Sources["shop"] = source
	february, err := l.books(Choice{Month: "2026-02", By: "provider"}).tieOut(t.Context(), listing{soonAfter.AddDate(0, 0, -40), soonAfter}, soonAfter)
	assert.NoError(t, err)
	assert.Equal(t, "a month whose start was not fetched", []any{february.Tied, len(february.NotCompared)}, []any{false, 1})

	l.test = true
	l.pay("trial", "03-10T10:00", "7", "USD")
	l.move(domain.ByFee, "", "03-10T10:00", "-1", "0", "", "")
	rows, differences := l.tieOut(march, soonAfter)
	assert.Equal(t, "the rows", rows, []string{
		"JPY opening 0 0", "JPY payments 1000 1000", "JPY conversion -1000 -1000", "JPY closing 0 0",
		"USD opening 147 147", "USD refunds -20 -20", "USD disputes -30 -30", "USD fees -17.5 -17.5", "USD conversion 6.5 6.5",
		"USD other -5 -5", "USD payouts -31 -31", "USD closing 50 50",
	})
	assert.Equal(t, "the differences", differences, map[string]string{})
}

// troubledMonth adds each kind of difference.
func (l *ledger) troubledMonth() {
	l.soundMonth()
	l.pay("phantom", "03-10T10:00", "10", "USD")
	l.move(domain.ByPayment, "ch_unheard", "03-11T10:00", "11", "0", "", "")
	l.pay("short", "03-12T10:00", "12", "USD")
	l.move(domain.ByPayment, "ch_short", "03-12T10:00", "11.99", "0", "", "")
	l.move(domain.ByPayout, "po_late", "03-13T00:00", "-13", "0", "", "")
	l.tell(domain.Payout, "po_late", "03-13T00:00", `"status":"requested","amount":"13","currency":"USD"`)
	l.move(domain.ByPayout, "po_moving", "03-30T00:00", "-14", "0", "", "")
	l.tell(domain.Payout, "po_moving", "03-30T00:00", `"status":"requested","amount":"14","currency":"USD"`)
	l.pay("straddles", "03-31T23:59", "15", "USD")
	l.move(domain.ByPayment, "ch_straddles", "04-01T00:00", "15", "0", "", "")
	l.pay("fresh", "03-31T23:45", "16", "USD")
	l.pay("mended", "03-14T10:00", "17", "USD")
	l.enter("fix", "04-01T00:10", `"debit":"sales","credit":"provider","amount":"17","object_id":"mended"`)
	l.enter("loose", "03-15T10:00", `"debit":"fees","credit":"provider","amount":"18"`)
	l.enter("elsewhere", "03-15T10:00", `"debit":"fees","credit":"bank","amount":"19"`)
}

func TestEachDifferenceIsListedWithItsReason(t *testing.T) {
	l := newLedger(t)
	l.troubledMonth()
	want := map[string]string{
		"phantom": "unexplained charge 10", "ch_unheard": "unexplained charge -11", "short": "unexplained charge 0.01",
		"po_late": "unexplained payout 13", "po_moving": "in_transit payout 14", "straddles": "in_transit charge 15",
		"fresh": "too_recent charge 16", "mended": "corrected charge 17", "loose": "corrected transaction -18",
	}
	_, differences := l.tieOut(march, soonAfter)
	assert.Equal(t, "the differences", differences, want)
	later, err := l.books(Choice{By: "provider"}).tieOut(t.Context(), wholeList, soonAfter.Add(time.Hour))
	assert.NoError(t, err)
	assert.Equal(t, "the months an hour later", byMonth(later.Unexplained), []MonthCount{{"2026-03", 5}})
	assert.Equal(t, "the payouts in transit", fmt.Sprint(len(later.InTransit), " ", later.InTransit[0].ObjectID), "1 po_moving")

	source := l.config.Sources["shop"]
	source.Reconcile.Transactions = false
	l.config.Sources["shop"], want["phantom"] = source, "not_reported charge 10"
	_, differences = l.tieOut(march, soonAfter)
	assert.Equal(t, "the differences without the whole list", differences, want)
}

func TestInAnyPeriodTheListedDifferencesAccountForTheClosingOne(t *testing.T) {
	l := newLedger(t)
	l.troubledMonth()
	b, start := l.books(march), time.Date(2026, 2, 26, 0, 0, 0, 0, time.UTC)
	rapid.Check(t, func(r *rapid.T) {
		b.From = start.Add(time.Duration(rapid.IntRange(0, 35*96).Draw(r, "from")) * 15 * time.Minute)
		b.To = b.From.Add(time.Duration(rapid.IntRange(1, 35*96).Draw(r, "length")) * 15 * time.Minute)
		tieOut, err := b.tieOut(t.Context(), wholeList, soonAfter)
		balances, balancesErr := b.Balances(t.Context())
		if err := errors.Join(err, balancesErr); err != nil {
			r.Fatal(err)
		}
		left, held := map[string]domain.Amount{}, map[string]domain.Amount{}
		for _, d := range append(tieOut.Unexplained, tieOut.Explained...) {
			left[d.Currency] = left[d.Currency].Add(d.Difference)
		}
		for _, balance := range balances {
			if balance.Account == domain.AccountProvider {
				held[balance.Currency] = balance.Closing
			}
		}
		for _, row := range tieOut.Rows {
			if !row.Opening.Difference.Add(left[row.Currency]).Equal(row.Closing.Difference) || !row.Closing.Ours.Equal(held[row.Currency]) {
				r.Fatalf("%+v, with %s listed and a balance of %s", row, left[row.Currency], held[row.Currency])
			}
		}
	})
}

func TestStoredSumsAreThoseOfTheEntries(t *testing.T) {
	l := newLedger(t)
	l.troubledMonth()
	l.refundsHeardLate()
	var entries []*domain.Entry
	assert.NoError(t, l.books(Choice{By: "provider"}).eachEntry(t.Context(), func(f domain.Fact) error {
		entries = append(entries, f.Entry)
		return nil
	}))
	rapid.Check(t, func(r *rapid.T) {
		b := Books{Scope: Scope{Zone: time.UTC, Range: view.Range{ProviderTime: rapid.Bool().Draw(r, "provider time")}}}
		bound := func(name string) time.Time {
			if rapid.IntRange(0, 4).Draw(r, name+" is open") == 0 {
				return time.Time{}
			}
			near := rapid.SampledFrom([]time.Duration{0, 1, time.Microsecond, -time.Microsecond, 30 * time.Minute, time.Hour, -3 * time.Hour})
			return b.timeOf(rapid.SampledFrom(entries).Draw(r, name)).Add(near.Draw(r, name+" offset"))
		}
		b.From, b.To = bound("from"), bound("to")
		got, want := Accounts{}, Accounts{}
		for _, e := range entries {
			if at := b.timeOf(e); !at.Before(b.From) && (b.To.IsZero() || at.Before(b.To)) {
				want.post(e.Debit, e.Credit, e.Amount)
			}
		}
		totals, err := l.view.Totals(t.Context(), b.Range)
		for _, total := range totals {
			got.post(total.Debit, total.Credit, total.Amount)
		}
		if err != nil || !maps.EqualFunc(got, want, domain.Amount.Equal) {
			r.Fatalf("got %v, %v; want %v", got, err, want)
		}
	})
}

func TestAJournalPerPayoutClearsTheProvidersAccount(t *testing.T) {
	l := newLedger(t)
	l.soundMonth()
	journal, err := l.books(Choice{By: "provider"}).Journal(t.Context(), JournalChoice{Per: "payout", Currency: "USD"})
	assert.NoError(t, err)
	var got []string
	for _, line := range journal.lines() {
		got = append(got, fmt.Sprint(line.date.Format("01-02 "), line.about, " ", line.account, " ", line.amount()))
	}
	assert.Equal(t, "the lines", got, []string{
		"02-01 2026-02-01 in no payout provider 50", "02-01 2026-02-01 in no payout other -50",
		"03-05 payout po_1 sales -100", "03-05 payout po_1 bank 103", "03-05 payout po_1 fees 3.5", "03-05 payout po_1 conversion -6.5",
		"03-09 payout po%3B2 refunds 20", "03-09 payout po%3B2 chargebacks 30", "03-09 payout po%3B2 bank -72",
		"03-09 payout po%3B2 fees 17", "03-09 payout po%3B2 other 5",
	})
}

func TestAPayoutHasItsContentsOrTheBalanceAroundIt(t *testing.T) {
	l := newLedger(t)
	l.troubledMonth()
	b := l.books(march)
	contents := func(id string) Contents {
		payout, err := find(t.Context(), l.view, "shop", id)
		assert.NoError(t, err)
		c, err := b.Contents(t.Context(), payout)
		assert.NoError(t, err)
		return c
	}
	assert.Equal(t, "po_1", fmt.Sprint(contents("po_1")), "{true [{payments 2 106.5 3.5 0 103}] 103 true <nil>}")
	assert.Equal(t, "the negative one", fmt.Sprint(contents("po;2").Net, contents("po;2").Ties), "-72 true")
	manual := contents("po_late")
	assert.Equal(t, "a manual one", fmt.Sprint(manual.Listed, manual.Balance.Before, manual.Balance.After), "false 72.99 59.99")

	var text strings.Builder
	assert.NoError(t, b.writeTransactions(t.Context(), &text, CSV))
	lines := strings.Split(text.String(), "\n")
	assert.Equal(t, "the first transaction", lines[1], "2026-03-02T10:00:00Z,shop,txn_4,payment,payment,USD,6.5,0.5,0,6,153,1000,JPY,b,po_1,")
	assert.Equal(t, "the last", lines[len(lines)-2], "2026-03-30T00:00:00Z,shop,txn_21,payout,payout,USD,-14,0,0,-14,45.99,,,po_moving,,")
}

func TestAListedPaymentThatIsStillPendingIsInTransitForATime(t *testing.T) {
	l := newLedger(t)
	for id, status := range map[string]domain.Status{"debit": domain.Pending, "bounced": domain.Failed, "refunded": domain.Pending} {
		l.tell(domain.Charge, id, "03-02T10:00", fmt.Sprintf(`"status":%q,"amount":"40","currency":"USD","aliases":["py_%s"]`, status, id))
		l.move(domain.ByPayment, "py_"+id, "03-02T10:00", "40", "0.35", "", "")
	}
	l.move(domain.ByRefund, "py_refunded", "03-02T10:00", "-10", "0", "", "")
	end := time.Date(2026, 3, 27, 10, 0, 0, 0, time.UTC)
	want := map[string]string{"debit": "in_transit charge -40", "bounced": "unexplained charge -40", "refunded": "unexplained charge -30"}
	_, differences := l.tieOut(march, end.Add(-time.Second))
	assert.Equal(t, "just within 25 days", differences, want)
	want["debit"] = "unexplained charge -40"
	_, differences = l.tieOut(march, end)
	assert.Equal(t, "after them", differences, want)
}
