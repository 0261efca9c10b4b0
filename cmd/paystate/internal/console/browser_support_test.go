package console_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/paystate/paystate/internal/assert"
)

// await waits for a page that loads itself again.
func (c chromium) await(phrase string) {
	c.t.Helper()
	eventually(c.t, "the page shows "+phrase, func() bool {
		text, _ := chromedp.Run(c.ctx, chromedp.Evaluate[string]("document.body.innerText")) // it fails between two loads
		return strings.Contains(text, phrase)
	})
}

func TestADayOfSupportInChromium(t *testing.T) {
	w := startWith(t, "", stripes)
	w.charge("ch_keep", "ORDER-1002", "paid", 6000)
	w.price("ORDER-1002", "60", "BRL")
	w.charge("ch_extra", "ORDER-1002", "paid", 4000)
	w.underpayOrder("inv_1", "ORDER-1002")
	w.Deliver(t, "cards", declinedIntent("pi_1", "ORDER-7", 700))
	c := openChromium(t, w.AdminURL())

	c.follow(chromedp.Navigate(w.AdminURL()+"/orders"), "Surplus")
	c.follow(typeInto("[name=q]", "Order 1002."), "Did you mean")
	c.follow(click(".records a"), "Keep ch_keep at kroko.", "Refund 40.00 BRL of ch_extra at kroko.")
	c.follow(typeInto("[name=q]", "ORDER-7"), "1 attempt to pay 7.00 EUR was declined.")

	// The first click on Dismiss only warns.
	c.follow(chromedp.Navigate(w.AdminURL()+"/reviews?reason=paid_twice"), "ORDER-1002")
	assert.NoError(t, chromedp.Do(c.ctx, click("form > [popovertarget]")))
	c.await("Dismiss this review for good?")
	c.follow(click("[value=dismiss]"), "Dismissed.")

	c.follow(click(`.menu [href="/reviews"]`), "order ORDER-1002", "Another attempt has already paid this order.")
	evaluate[bool](c, `const b = document.querySelector("[value=accept]"); b.click(); setTimeout(() => b.click(), 5); true`)
	c.await("Accepted.")

	w.Deliver(t, "kripto", `{"invoice_id":"inv_over","status":"PAID","amount":"100","paid_amount":"112.5"}`)
	c.follow(typeInto("[name=q]", "inv_over"), "Paid too much", "12.50 USDT is still owed to the payer.")
	w.expectHundred("kroko", "ch_short", "BRL", "")
	w.Deliver(t, "kroko", strings.Replace(kroko("charge", "ch_short", "", "partially_refunded", 6000), `"currency"`, `"amount_refunded":2000,"currency"`, 1))
	c.follow(typeInto("[name=q]", "ch_short"), "fell short", "20.00 BRL went back. 40.00 BRL is still owed to the payer.")

	c.follow(click(`.menu [href="/charges"]`))
	assert.NoError(t, chromedp.Do(c.ctx, click(".more summary")))
	c.follow(typeInto("[name=max]", "7"), "pi_1", "1 decline")
	if rows := evaluate[int](c, `document.querySelectorAll("tbody tr").length`); rows != 1 {
		t.Errorf("%d charges are listed as costing up to 7", rows)
	}

	w.providerSlow.Store(true)
	c.follow(typeInto("[name=q]", "ch_lost"), "Nothing was found")
	// The page that follows reloads itself, so it is not read just once.
	assert.NoError(t, chromedp.Do(c.ctx, click(`[action^="/refresh"] button`)))
	c.await("Waiting for the provider")
	w.providerSlow.Store(false)
	c.await("The provider received 7.00 BRL.")

	c.follow(typeInto("[name=q]", "ch_typo"), "Nothing was found")
	assert.NoError(t, chromedp.Do(c.ctx, click(`[action^="/refresh"] button`)))
	c.await("The provider knows no such charge.")
	c.follow(click(`.menu [href="/"]`))
	c.expectBadge("kroko", "Receiving, good")
	c.follow(typeInto("[name=q]", "ch_typo"), "Nothing was found", "Ask the provider now")
}
