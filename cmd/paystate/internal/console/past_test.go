package console_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/clocktest"
)

const (
	day = 24 * time.Hour
	// pastDays reach back over the whole of the last month, on any date.
	pastDays = 63
)

// startPast has booked, on each of the last days, a sale of as many BRL as that was days ago. It gives the time at which
// those days end, and is not one of them.
func startPast(t *testing.T) (w *world, today time.Time) {
	w = start(t, "")
	var sales []string
	for age := pastDays; age > 0; age-- {
		sales = append(sales, kroko("charge", fmt.Sprint("ch_age_", age), "", "paid", 100*age))
	}
	w.Deliver(t, "kroko", sales...)
	w.Stop()
	now, ageOf := time.Now().UTC(), regexp.MustCompile(`ch_age_([0-9]+)`)
	today = now.Truncate(day)
	assert.NoError(t, clocktest.Shift(string(w.Config().DataDir), func(record []byte) time.Duration {
		age, err := strconv.Atoi(string(ageOf.FindSubmatch(record)[1]))
		assert.NoError(t, err)
		noon := today.Add(day/2).AddDate(0, 0, -age)
		return noon.Sub(now)
	}))
	w.Node = w.Restart(t)
	assert.NoError(t, w.Projector.CatchUp(t.Context()))
	return w, today
}

// soldBetween adds up startPast's sales from one midnight to another.
func soldBetween(today, from, to time.Time) (sum int) {
	for age := int(today.Sub(from) / day); age > int(today.Sub(to)/day); age-- {
		sum += age
	}
	return sum
}

func TestThePast(t *testing.T) {
	w, today := startPast(t)
	chartsPutEachDaysMoneyOnThatDay(t, w, today)
	anEndedMonthHoldsItsEntriesAndNeverChanges(t, w, today)
}

func anEndedMonthHoldsItsEntriesAndNeverChanges(t *testing.T, w *world, today time.Time) {
	end := today.AddDate(0, 0, 1-today.Day())
	begin := end.AddDate(0, -1, 0)
	month, days := "?month="+begin.Format("2006-01"), int(end.Sub(begin)/day)
	opening, sold := soldBetween(today, today.AddDate(0, 0, -pastDays), begin), soldBetween(today, begin, end)
	v := w.stranger()
	figures := func(p page) string { return strings.ReplaceAll(p.text(), ",", "") }

	ledger := v.get("/ledger"+month).shows(http.StatusOK, "by booking time", "This period has ended")
	if want := fmt.Sprintf("BRL %d entries Sales %d.00", days, sold); !strings.Contains(figures(ledger), want) {
		t.Errorf("the month does not show %q: %s", want, ledger.text())
	}
	balances := v.get("/balances" + month)
	if want := fmt.Sprintf("At the provider %d.00 %d.00 %d.00", opening, sold, opening+sold); !strings.Contains(figures(balances), want) {
		t.Errorf("the balances do not show %q: %s", want, balances.text())
	}

	download := ledger.find(`href="(/ledger/download[^"]*)"`)
	before := v.get(download).body
	w.charge("ch_age_40", "", "refunded", 4000)
	if after := v.get(download).body; after != before || strings.Count(after, ",order_paid,") != days {
		t.Errorf("the month's file was\n%s\nand after a refund today is\n%s", before, after)
	}
	v.get("/ledger").shows(http.StatusOK, "Refunds −40.00", "This period has not ended")
}

func chartsPutEachDaysMoneyOnThatDay(t *testing.T, w *world, today time.Time) {
	v := w.stranger()
	month := v.get("/?span=30d")
	if !time.Now().Truncate(day).Equal(today) {
		t.Skip("midnight has passed since the sales were dated")
	}
	month.shows(http.StatusOK, "Applied 29 ", "Booked in BRL Sales 435.00")
	var want []string
	for age := 29; age > 0; age-- {
		want = append(want, fmt.Sprintf(`%s</td><td class="number">%d.00`, today.AddDate(0, 0, -age).Format("2 Jan"), age))
	}
	if got := month.findAll(`<tr><td>([^<]*</td><td class="number">[1-9][0-9]*\.00)`); !slices.Equal(got, want) {
		t.Errorf("the chart's figures are %q, want %q", got, want)
	}
	if bars := month.findAll(`<rect class="(sales)"`); len(bars) != len(want) {
		t.Errorf("the chart has %d bars", len(bars))
	}
	v.get("/?span=1h").shows(http.StatusOK, "No money booked")
}

func TestASourceThatWasLastHeardDaysAgoIsSilentInChromium(t *testing.T) {
	w := start(t, "")
	w.charge("ch_1", "A", "paid", 100)
	w.Stop()
	assert.NoError(t, clocktest.Shift(string(w.Config().DataDir), func([]byte) time.Duration { return -3 * day }))
	// The nodes also share the time of each source's latest webhook, which Shift does not move.
	assert.NoError(t, os.RemoveAll(filepath.Join(string(w.Config().DataDir), "nats/jetstream/paystate/streams/KV_paystate_shared")))
	w.Node = w.Restart(t)
	c := openChromium(t, w.AdminURL())
	c.follow(chromedp.Navigate(w.AdminURL()), "3 days ago")
	c.expectBadge("kroko", "Silent, warning")
}
