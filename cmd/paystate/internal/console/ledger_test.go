package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/internal/assert"
)

const march = "?by=provider&first=2026-03-01&last=2026-03-31"

// startBooks has a live source and a test one, and sales on each day of March 2026 by the provider's time.
func startBooks(t *testing.T) *world {
	t.Parallel()
	w := &world{t: t, Node: nodetest.Start(t, `
accounting: {accounts: {sales: 200, refunds: 200, provider: 605, bank: 855}}
sources:
  kroko: {provider: krokopay, secrets: [whsec_1]}
  trial: {provider: krokopay, secrets: [whsec_1], environment: test}
`)}
	bodies := []string{kroko("charge", "ch_back", "=SUM(A1)", "refunded", 10), kroko("payout", "po_1", "", "paid", 5000)}
	for day := 1; day <= 31; day++ {
		body := kroko("charge", fmt.Sprint("ch_", day), "", "paid", 123456789)
		bodies = append(bodies, strings.Replace(body, "2026-03-02", fmt.Sprintf("2026-03-%02d", day), 1))
	}
	w.Deliver(t, "kroko", bodies...)
	w.Deliver(t, "trial", kroko("charge", "ch_trial", "", "paid", 700))
	return w
}

func TestAMonthsBooks(t *testing.T) {
	w := startBooks(t)
	theLedgerShowsAPeriodAndDownloadsTheSame(t, w.stranger())
	balancesSayWhatEachProviderOwes(w.stranger())
	theFormNamesWhatIsWrongWithIt(w.stranger())
	aBackfilledMonthPointsToItsEntriesAndTheMenuKeepsIt(t, w)
}

func theLedgerShowsAPeriodAndDownloadsTheSame(t *testing.T, v *visitor) {
	const total = "BRL 34 entries Sales 38,271,604.69 Refunds −0.10 To the bank −50.00 Change at the provider 38,271,554.59"
	p := v.get("/ledger"+march).shows(http.StatusOK, "1 Mar 2026 to 31 Mar 2026 (UTC), by provider time: live money at all sources", total)
	v.get("/ledger"+march+"&environment=all").shows(http.StatusOK, total, "BRL Test 1 entry Sales 7.00")
	v.get("/ledger"+march+"&source=trial").shows(http.StatusOK, "test money at trial", "Sales 7.00")

	// 09:00 UTC on 1 March is still February in Honolulu.
	v.get("/ledger"+march+"&zone=pacific/honolulu").shows(http.StatusOK, "(Pacific/Honolulu)", "BRL 33 entries")
	v.get("/ledger?by=provider&month=2026-02").shows(http.StatusOK, "1 Feb 2026 to 28 Feb 2026 (Pacific/Honolulu)", "BRL 1 entry")

	// The first page's links still give what it showed, though another zone is remembered since.
	links := p.findAll(`href="(/ledger/download[^"]*)"`)
	for i, route := range []string{"export?format=csv", "export?format=jsonl"} {
		got, want := v.get(links[i]), v.get("/v1/ledger/"+route+"&by=provider&month=2026-03").shows(http.StatusOK, "2026-03-31")
		name := got.header.Get("Content-Disposition")
		if got.body != want.body || strings.Contains(got.body, "trial") || name != want.header.Get("Content-Disposition") ||
			!strings.Contains(name, "_all_live_2026-03-01_2026-03-31_UTC_provider-time.") {
			t.Errorf("the download, %s, is\n%s\nand the API's is\n%s", name, got.body, want.body)
		}
	}
}

func aBackfilledMonthPointsToItsEntriesAndTheMenuKeepsIt(t *testing.T, w *world) {
	w.Deliver(t, "kroko", strings.Replace(kroko("charge", "ch_dollars", "", "paid", 100), "BRL", "USD", 1))
	v := w.stranger()
	empty := v.get("/ledger?month=2026-03").shows(http.StatusOK, "no entries by booking time, and 35 entries by provider time")
	ledger := v.get(empty.find(`href="([^"]*)">Show it by provider time`)).shows(http.StatusOK, "BRL 34 entries")
	v.get(ledger.find(`href="([^"]*changes.csv[^"]*)"`)).shows(http.StatusOK, ",-0.1,", ",-50,")
	v.get(ledger.find(`<a href="(/balances[^"]*)"`)).shows(http.StatusOK, "1 Mar 2026 to 31 Mar 2026 (UTC), by provider time")
	if zip := v.get("/ledger/download" + march + "&file=journal&format=xero&per=day&currency="); !strings.HasPrefix(zip.body, "PK") {
		t.Errorf("the journal for Xero in all currencies is %d: %.300s", zip.status, zip.text())
	}
}

func balancesSayWhatEachProviderOwes(v *visitor) {
	p := v.get("/balances?by=provider&first=2026-03-02&last=2026-03-02").shows(http.StatusOK,
		"at the end of 2 Mar 2026", "kroko owes us 2,469,085.78 BRL", "At the provider 1,234,567.89 1,234,517.89 2,469,085.78")
	v.get(p.find(`href="(/ledger/download[^"]*)"`)).shows(http.StatusOK, "kroko,provider,BRL,live,1234567.89,1234517.89,2469085.78",
		"kroko,sales,BRL,live,1234567.89,1234567.99,2469135.88", "kroko,bank,BRL,live,0,-50,-50")
	v.get("/balances?source=trial").shows(http.StatusOK, "trial owes us Test 7.00 BRL")
	v.get("/balances?month=2020-01").shows(http.StatusOK, "Nothing is booked yet")
}

func theFormNamesWhatIsWrongWithIt(v *visitor) {
	for query, phrase := range map[string]string{
		"zone=Mars": "not an IANA name", "first=2026-02-30&last=2026-03-01": "a first and a last day",
		"first=2026-03-02&last=2026-03-01": "in that order", "by=moon": "booking provider", "environment=real": "live test all",
	} {
		v.get("/ledger?"+query).shows(http.StatusUnprocessableEntity, phrase, "First day")
		v.get("/balances?"+query).shows(http.StatusUnprocessableEntity, phrase, "First day")
		v.get("/ledger/download?file=ledger.csv&"+query).shows(http.StatusUnprocessableEntity, phrase)
	}
	v.get("/ledger?first=2020-01-01&last=2026-01-01").shows(http.StatusUnprocessableEntity, "at most 366 days", "Entries (CSV)")
	v.get("/ledger/download?file=ledger.xls").shows(http.StatusUnprocessableEntity, ".csv or .jsonl")
	v.get("/ledger/download?file=ledger.csv&source="+url.QueryEscape("no\r\nsuch")).shows(http.StatusNotFound, "no source")
}

func TestTheLedgerInChromium(t *testing.T) {
	w := startBooks(t)
	c := openChromium(t, w.AdminURL())
	choose := func(name, value string) {
		evaluate[string](c, fmt.Sprintf(`document.querySelector(".period [name=%s]").value = %q`, name, value))
	}

	c.follow(chromedp.Navigate(w.AdminURL() + "/ledger" + march))
	directory := t.TempDir()
	_, err := chromedp.Call(c.ctx, browser.SetDownloadBehavior,
		browser.SetDownloadBehaviorParams{
			Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: directory, BrowserContextID: chromedp.FromContext(c.ctx).BrowserContextID,
		})
	assert.NoError(t, err)
	choose("first", "2026-03-30")
	choose("zone", "Asia/Tokyo")
	assert.NoError(t, chromedp.Do(c.ctx, click(`[href*="changes.csv"]`)))
	eventually(t, "the days that are shown are downloaded", func() bool {
		csv, _ := os.ReadFile(filepath.Join(directory, "changes_all_live_2026-03-01_2026-03-31_UTC_provider-time.csv"))
		return strings.Count(string(csv), "kroko,BRL") == 31
	})

	c.follow(chromedp.Navigate(w.AdminURL()+"/balances?by=provider&first=2026-03-02&last=2026-03-02"), "kroko owes us", "Opening", "2,469,085.78")
	assert.NoError(t, chromedp.Do(c.ctx, click(`[href*="summary.csv"]`)))
	eventually(t, "the balances that are shown are downloaded", func() bool {
		csv, _ := os.ReadFile(filepath.Join(directory, "summary_all_live_2026-03-02_2026-03-02_UTC_provider-time.csv"))
		return strings.Contains(string(csv), "1234567.89,1234517.89,2469085.78")
	})

	c.follow(click(`.menu [href^="/ledger"]`))
	choose("by", "provider")
	choose("zone", "Asia/Tokyo")
	choose("source", "kroko")
	c.follow(click(".months button:last-child"), "(Asia/Tokyo), by provider time: live money at kroko")
	c.follow(click(`.menu [href^="/balances"]`), "(Asia/Tokyo)")

	// Going back must not leave the form as it was typed, above the figures of before.
	c.follow(chromedp.Navigate(w.AdminURL() + "/ledger" + march + "&zone=UTC"))
	choose("environment", "all")
	choose("first", "2026-03-30")
	c.follow(click(".period .primary"), "30 Mar 2026 to 31 Mar 2026")
	evaluate[bool](c, "history.back(), true")
	c.await("1 Mar 2026 to 31 Mar 2026")
	if first := evaluate[string](c, `document.querySelector("[name=first]").value`); first != "2026-03-01" {
		t.Errorf("after going back to the whole of March, the form begins on %s", first)
	}
	choose("environment", "all")
	c.follow(click(".period .primary"), "38,271,604.69", "Test", "7.00")

	for _, width := range []int64{360, 820, 1280} {
		assert.NoError(t, chromedp.Do(c.ctx, chromedp.EmulateViewport(width, 740)))
		for _, page := range []string{"/balances", "/ledger"} {
			c.follow(chromedp.Navigate(w.AdminURL() + page + march))
			c.expectToFit(page, width)
			if !evaluate[bool](c, `document.querySelector("main dl").getBoundingClientRect().bottom < innerHeight`) {
				t.Errorf("the totals of %s need scrolling at %d px", page, width)
			}
		}
	}
}
