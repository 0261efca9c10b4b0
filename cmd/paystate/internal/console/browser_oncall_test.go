package console_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// expectBadge checks the words and the colour of the first badge in the row that begins with a name.
func (c chromium) expectBadge(name, want string) {
	c.t.Helper()
	got := evaluate[string](c, `(b => b.innerText + ", " + b.classList[1])([...document.querySelectorAll("tbody tr")]
		.find(row => row.innerText.startsWith("`+name+`")).querySelector(".badge"))`)
	if got != want {
		c.t.Errorf("%s is %q, want %q", name, got, want)
	}
}

func TestANightOnCallInChromium(t *testing.T) {
	w := startWith(t, "", stripes)
	w.shopWantsAnHour.Store(true)
	w.shopDown.Store(true)
	w.charge("ch_1", "A", "paid", 100)
	w.underpay("inv_1")
	w.Deliver(t, "trial", paidIntent("pi_live", "B", "cus_1", 100, time.Now()))
	outsider := func() *visitor { return &visitor{t, w.WebhookURL(), w.API.HTTP} }
	outsider().post("/webhooks/kroko", url.Values{"not": {"signed"}}).shows(http.StatusBadRequest)
	eventually(t, "the delivery fails", func() bool { return strings.Contains(w.stranger().get("/deliveries").text(), "Will retry 1") })

	w.Node = w.Restart(t)
	outsider().get("/webhooks/kripto").shows(http.StatusMethodNotAllowed)
	outsider().post("/webhooks/korko", nil).shows(http.StatusNotFound)
	v := w.stranger()
	eventually(t, "the refusal is read back", func() bool { return strings.Contains(v.get("/").text(), "Refusing") })
	c := openChromium(t, w.AdminURL())
	c.follow(chromedp.Navigate(w.AdminURL()), "It was not signed")
	for name, want := range map[string]string{
		"kroko": "Refusing, bad", "trial": "Wrong environment, bad", "kripto": "Receiving, good", "cards": "Nothing booked yet, neutral",
		"korko": "Not configured, warning",
	} {
		c.expectBadge(name, want)
	}

	c.follow(click(`main .button[href="/deliveries"]`), "1 attempt failed", "ch_1")
	c.expectBadge("shop", "Failing, bad")
	w.shopDown.Store(false)
	c.follow(click(`[action*="state=retrying"] button`), "Queued to be sent again.")
	eventually(t, "the shop works", func() bool { return strings.Contains(v.get("/deliveries").text(), "Working") })
	c.follow(chromedp.Reload())
	c.expectBadge("shop", "Working, good")

	w.charge("ch_2", "", "pending", 100)
	c.follow(click(`.menu [href="/"]`))
	c.expectBadge("kroko", "Receiving, good")
}
