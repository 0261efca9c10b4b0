package console_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/paystate/paystate/internal/assert"
)

// fillIn types into fields by keyboard alone, and then presses a button. It takes selectors and text in turn.
func (c chromium) fillIn(button string, pairs ...string) chromedp.Action[chromedp.Void] {
	c.t.Helper()
	evaluate[bool](c, `document.querySelector(".skip").click(), true`)
	for ; len(pairs) > 0; pairs = pairs[2:] {
		c.tabTo(pairs[0])
		assert.NoError(c.t, chromedp.Do(c.ctx, chromedp.KeyEvent(pairs[1])))
	}
	c.tabTo(button)
	return chromedp.KeyEvent(kb.Enter)
}

// With PAYSTATE_SCREENSHOTS set, this makes order-1280.png, which is docs/console.png.
func TestSupportAndFinanceFinishTheirWorkInChromium(t *testing.T) {
	w := startWith(t, tokens+"plans: {pro: [price_pro]}", stripes)
	now := time.Now()
	w.Deliver(t, "cards", ofUser("user_7", subscription("sub_1", "cus_1", now.Add(10*day))),
		ofUser("user_7", paidIntent("pi_first", "ORDER-1002", "cus_1", 10000, now)),
		ofUser("user_7", paidIntent("pi_second", "ORDER-1002", "cus_1", 10000, now.Add(time.Second))),
		ofUser("user_7", cardCharge("pi_mug", "ORDER-1003", "ana@example.com", "4242")))
	w.holdOld("ch_old", "ORDER-17")
	w.price("ORDER-1002", "100", "EUR")
	statement := filepath.Join(t.TempDir(), "statement.csv")
	assert.NoError(t, os.WriteFile(statement, []byte(w.payOut()), 0o600))
	c := openChromium(t, w.AdminURL())
	c.follow(chromedp.Navigate(w.AdminURL()), "Sign in")
	c.follow(typeInto("[name=token]", writeToken), "Overview")
	c.photograph("overview")

	c.follow(typeInto("[name=q]", "ORDER-1002"), "Paid more than once", "Refund 100.00 EUR of pi_second")
	c.photograph("order")
	c.follow(typeInto("[name=q]", "ana@example.com"), "pi_mug")
	c.photograph("search")
	c.follow(click(`main [href^="/customer?"]`), "Has access", "What they are owed")
	c.photograph("customer")
	w.moveClock(11 * day)
	c.follow(chromedp.Reload(), "No access", "Access ended on")
	c.follow(c.fillIn(`[action^="/grant"] button`, "[name=product]", "pro", "[name=note]", "an apology"), "Access is granted.", "Granted by support")

	c.follow(click(`.menu [href="/held"]`), "before paystate took over")
	c.photograph("held")
	c.follow(c.fillIn(`[action^="/release"] button`, "[name=note]", "never shipped"), "Released.", "No held orders")
	w.moveClock(-11 * day)

	c.follow(click(`.menu [href="/bank"]`), "No statement")
	assert.NoError(t, chromedp.Do(c.ctx, chromedp.SetUploadFiles(chromedp.CSS("[type=file]"), []string{statement})))
	c.follow(click(`[action^="/bank/import"] .primary`), "1 payout matched, 1 missing, and 1 line in doubt")
	c.photograph("bank")
	c.follow(c.fillIn(`.doubt .primary`), "Matched.")
	c.follow(c.fillIn(`[action*="id=po_1"] button`), "Set apart")

	c.follow(typeInto("[name=q]", "pi_first"))
	c.follow(click(`main [href^="/corrections"]`))
	c.follow(c.fillIn("form.card button", "[name=direction]", "L", "[name=amount]", "1,50", "[name=account]", "F", "[name=note]", "A fee on the invoice"),
		"That was not done")
	c.photograph("corrections")
	c.follow(c.fillIn("form.card button", "[name=amount]", "1.50"), "The correction is booked.", "A fee on the invoice")
	c.follow(click(`.menu [href^="/balances"]`), "What we owe payers now", "Payouts in transit")
	c.photograph("balances")

	// A month later, the page opens on the new month, and the menu keeps the one that is chosen.
	w.moveClock(now.AddDate(0, 1, 15-now.Day()).Sub(now))
	c.follow(click(`.menu [href^="/ledger"]`), "No entries in this period")
	c.follow(click(".months button:nth-child(2)"), "This period has ended", "Sales")
	c.follow(click(`.menu [href^="/tie-out"]`), now.UTC().Format("Jan 2006"), "not tied out")
	c.photograph("tie-out")
}
