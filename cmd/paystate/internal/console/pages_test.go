package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/retention"
)

func pagesAreGuardedAndTextStaysText(t *testing.T, pages []page) {
	active := regexp.MustCompile("<script|<style|<img src=x|style=|ZgotmplZ|0x[0-9a-f]{8}|<nil>|[\x00\r\x1b\u202e]")
	paths := map[string]bool{}
	for _, p := range pages {
		path, _, _ := strings.Cut(p.address, "?")
		paths[path] = true
		if found := active.FindString(p.body); found != "" || !utf8.ValidString(p.body) {
			t.Errorf("%s holds %q, or is not UTF-8", p.address, found)
		}
		policy := p.header.Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none';") || strings.Contains(policy, "unsafe") || !strings.Contains(policy, "frame-ancestors 'none'") ||
			p.header.Get("Cache-Control") != "no-store" || p.header.Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s has the headers %v", p.address, p.header)
		}
	}
	for path := range strings.FieldsSeq("/ /search /order /orders /disputes /charge /charges /subscription /subscriptions /payout /payouts /event /events /reviews /deliveries /ledger /balances /customer /customers /held /bank /corrections /tie-out") {
		if !paths[path] {
			t.Errorf("no link leads to %s", path)
		}
	}
}

func TestAnEmptyConsoleSaysWhatWillAppear(t *testing.T) {
	v := start(t, "").stranger()
	for address, phrase := range map[string]string{
		"/": "No webhooks in this period", "/orders": "No orders yet", "/disputes": "No open disputes",
		"/charges": "No charges yet", "/payouts?status=paid": "No payouts match", "/events": "No events yet",
		"/events?outcome=unreadable": "No unreadable events", "/reviews": "Nothing to decide", "/deliveries": "No deliveries were given up",
		"/balances": "Nothing is booked yet", "/ledger": "No entries in this period", "/search?q=+": "an email address",
	} {
		v.get(address).shows(http.StatusOK, phrase)
	}
	for _, address := range []string{"/nothing", "/charge", "/charge?source=kroko&id=x", "/order?ref=x", "/event?seq=-1", "/event/body?seq=9"} {
		v.get(address).shows(http.StatusNotFound, "Not found")
	}
}

func TestSearchGoesStraightToItsOneHit(t *testing.T) {
	w := start(t, "")
	w.charge("ch_1", "1042", "paid", 100)
	w.charge("ch_2", "TWO", "failed", 100)
	w.charge("ch_3", "TWO", "pending", 100)
	w.charge("..", "", "pending", 100)
	w.charge("ch_odd", "", "paid", -1)
	w.Deliver(t, "kroko", kroko("payout", "po_1", "", "paid", 100))
	v := w.stranger()
	for text, want := range map[string]string{
		"ch_1": "/charge?id=ch_1&source=kroko", "\ufeff 1042\u00a0\u200b\r\n": "/order?ref=1042", "#1042": "/order?ref=1042",
		"TWO": "/order?ref=TWO", "evt_ch_2_failed": "/event?seq=2", "..": "/charge?id=..&source=kroko", "po_1": "/payout?id=po_1&source=kroko",
		"ch_odd": "/charge?id=ch_odd&source=kroko",
	} {
		if got := v.search(text).shows(http.StatusOK).address; got != want {
			t.Errorf("%q leads to %s, want %s", text, got, want)
		}
	}
	w.underpay("ch_1")
	v.search("ch_1").shows(http.StatusOK, "Several things match", "kripto", "kroko")
	v.search("ch_odd").shows(http.StatusOK, "Nothing is booked for this id", "Unreadable")
	v.search("three").shows(http.StatusOK, "Nothing was found", "letter case counts", "Ask the provider now")
}

func TestAnOrderOpensWithItsVerdict(t *testing.T) {
	w := start(t, "")
	v := w.stranger()
	w.charge("ch_1", "A", "pending", 4990)
	v.search("A").shows(http.StatusOK, "Not paid yet The provider has reported no payment", "See the charge ch_1")
	w.charge("ch_1", "A", "paid", -1)
	v.search("A").shows(http.StatusOK, "could not be read, so it may be paid after all")
	w.charge("ch_1", "A", "failed", 4990)
	w.kill("ch_2", "A")
	v.search("A").shows(http.StatusOK, "Paid, but your system has not been told", "49.90 BRL", "to “shop” has failed")
	v.search("ch_1").shows(http.StatusOK, "The order A : Paid, but", "Not paid: the payment failed")

	charge := v.search("ch_2").shows(http.StatusOK, "Booked a sale of 49.90 BRL", "Order paid 49.90 BRL Provider Sales", "charge.fulfill shop Given up 2 attempts failed")
	v.submit(charge, "/redrive").shows(http.StatusOK, "Queued to be sent again.")
	eventually(t, "the order shows as told", func() bool { return strings.Contains(v.search("A").text(), "The news was delivered to “shop”.") })
}

func TestALaterFailureDoesNotHideAContestedAttempt(t *testing.T) {
	w := start(t, "")
	w.charge("ch_1", "A", "expired", 100)
	w.charge("ch_2", "A", "failed", 100)
	w.stranger().search("A").shows(http.StatusOK, "Not paid: the payment failed", "See the charge ch_2")
	w.charge("ch_1", "A", "paid", 100)
	w.stranger().search("A").shows(http.StatusOK, "the provider contradicts itself", "See the charge ch_1")
}

func TestADecisionHoldsOnlyForWhatWasShown(t *testing.T) {
	w := start(t, tokens)
	w.underpay(hostile)
	v := w.signIn(writeToken)
	stale := v.search(hostile).shows(http.StatusOK, "Not paid: the payment fell short Received 90.00 of 100.00 USDT.", `<script>alert(1)</script>\x00\r\n\u202e=é`)
	w.Deliver(t, "kripto", fmt.Sprintf(`{"invoice_id":%s,"status":"PAID","amount":"100","paid_amount":"95"}`, quoted(hostile)))
	v.submit(stale, "/resolve", "action", "accept", "note", "agreed by phone").shows(http.StatusConflict, "The review has changed").
		find(`>(agreed by phone)</textarea>`)

	fresh := v.search(hostile)
	v.submit(fresh, "/resolve", "action", "accept", "note", "<b>5 USDT</b> is the fee").shows(http.StatusOK, "Paid", "Booked a sale of 95.00 USDT", "(<b>5 USDT</b> is the fee)")
	v.submit(fresh, "/resolve", "action", "dismiss").shows(http.StatusConflict, "already accepted by support on", "with the note “<b>5 USDT</b> is the fee”")
	v.get("/reviews?show=closed").shows(http.StatusOK, "Accepted by support <b>5 USDT</b> is the fee")
}

func TestADestinationIsPausedAndResumed(t *testing.T) {
	w := start(t, "")
	v := w.stranger()
	paused := v.submit(v.get("/deliveries"), "/pause").shows(http.StatusOK, "Paused.", "Resume")
	if again := v.get("/deliveries"); strings.Contains(again.text(), "Paused.") {
		t.Error("the notice is shown twice")
	}
	v.submit(paused, "/pause").shows(http.StatusOK, "Resumed.")
	w.charge("ch_1", "A", "paid", 100)
	eventually(t, "the shop is told", func() bool { return w.shipped.Load() == 1 })
}

func TestListsArePagedAndKeepTheirFilter(t *testing.T) {
	w := start(t, "")
	var bodies, want, got []string
	for i := range 55 {
		id := fmt.Sprint("ch_", i)
		bodies, want = append(bodies, kroko("charge", id, "", "failed", 100)), append(want, id)
	}
	w.underpay("inv_1")
	w.Deliver(t, "kroko", bodies...)
	v := w.stranger()
	first := v.get("/charges?status=failed")
	last := v.get(first.find(`href="([^"]*)" rel="next"`)).shows(http.StatusOK, "Previous page")
	for _, p := range []page{first, last} {
		got = append(got, p.findAll(`<a class="id"[^>]*>(ch_[^<]*)`)...)
	}
	slices.Reverse(want)
	if !slices.Equal(got, want) || strings.Contains(last.text(), "Next page") {
		t.Errorf("the two pages list %v", got)
	}
	if back := v.get(last.find(`href="([^"]*)" rel="prev"`)); back.address != first.address {
		t.Errorf("the previous page is %s", back.address)
	}
	if oldest := v.get("/charges?status=failed&sort=oldest").find(`<a class="id"[^>]*>([^<]*)`); oldest != "ch_0" {
		t.Errorf("oldest first begins with %s", oldest)
	}
}

func TestARawBodyIsShownAsTextAndDownloadedExactly(t *testing.T) {
	w := start(t, "")
	body, nested := "<script>alert(1)</script>\xff\x00\r\n", strings.Repeat("[", 9000)+strings.Repeat("1,", 200_000)+"1"+strings.Repeat("]", 9000)
	w.Deliver(t, "kripto", body, nested)
	v := w.stranger()
	v.get("/event?seq=1").shows(http.StatusOK, "Unreadable", `<script>alert(1)</script>�\x00\r`)
	if got := v.get("/event/body?seq=1"); got.body != body || !strings.HasPrefix(got.header.Get("Content-Disposition"), "attachment") {
		t.Errorf("the download is %q with %v", got.body, got.header)
	}
	v.get("/event?seq=2").shows(http.StatusOK, "[[[[1,1,", "Only the start is shown")
}

func TestMoneyIsAddedUpByCurrency(t *testing.T) {
	w := start(t, tokens)
	w.charge("ch_1", "=SUM(A1)", "paid", 123456)
	w.charge("ch_2", "B", "refunded", 10)
	w.Deliver(t, "kripto", `{"invoice_id":"inv_1","status":"PAID","amount":"0.000001","paid_amount":"0.000001"}`)
	v := w.signIn(readToken)
	for _, span := range []string{"", "1h", "24h", "7d", "30d"} {
		v.get("/?span="+span).shows(http.StatusOK, "Applied 3 Nothing new 0", "Booked in BRL Sales 1,234.66 Refunds and chargebacks −0.10", "Booked in USDT Sales 0.000001")
	}
}

func TestTheOverviewShowsASourceThatIsRefusing(t *testing.T) {
	w := start(t, "")
	w.charge("ch_1", "A", "pending", 100)
	v := w.stranger()
	v.get("/").shows(http.StatusOK, "live Receiving just now 1 None", "Nothing booked yet")
	provider := &visitor{t, w.WebhookURL(), v.client}
	provider.post("/webhooks/kroko", url.Values{"not": {"signed"}}).shows(http.StatusBadRequest)
	eventually(t, "the refusal shows", func() bool { return strings.Contains(v.get("/").text(), "live Refusing") })
	provider.post("/webhooks/korko", nil).shows(http.StatusNotFound)
	v.get("/").shows(http.StatusOK, "It was not signed", "This node has refused 1 since it started", "korko Not configured")
}

func TestWithoutNATSAChargeStillShowsAndSaysThatItMayBeStale(t *testing.T) {
	w := start(t, "")
	w.charge("ch_1", "A", "paid", 100)
	w.Store.Close()
	v := w.stranger()
	v.search("A").shows(http.StatusOK, "This node may be behind", "The provider received 1.00 BRL.", "cannot be read just now")
	v.get("/").shows(http.StatusOK, "Webhooks cannot be stored")
}

func TestRetryingDeliveriesOpenFirstAndAreRedrivenTogether(t *testing.T) {
	w := start(t, "")
	w.shopWantsAnHour.Store(true)
	v := w.stranger()
	v.get("/deliveries").shows(http.StatusOK, "Untried")

	w.shopDown.Store(true)
	w.charge("ch_1", "A", "paid", 100)
	w.charge("ch_2", "B", "paid", 100)
	eventually(t, "both fail", func() bool { return strings.Contains(v.get("/deliveries").text(), "Given up 0 Will retry 2") })
	v.get("/").find(`<a class="button" href="(/deliveries)">`)
	failing := v.get("/deliveries").shows(http.StatusOK, "HTTP 503 Service Unavailable Failing", "ch_2", "Retry all now")
	w.shopDown.Store(false)
	v.submit(failing, "/redrive").shows(http.StatusOK, "Queued to be sent again.")
	eventually(t, "both arrive", func() bool { return w.shipped.Load() == 2 })
}

func TestAnErasedBodySaysWhoErasedIt(t *testing.T) {
	w := start(t, "")
	w.charge("ch_1", "A", "paid", 100)
	_, err := w.Erasure.Erase(t.Context(), "ana", retention.ErasureRequest{Order: "A", Confirm: true})
	assert.NoError(t, err)
	v := w.stranger()
	eventually(t, "the body is gone", func() bool { return v.get("/event/body?seq=1").status == http.StatusGone })
	v.get("/event?seq=1").shows(http.StatusOK, "erased", "ana", "Booked a sale of 1.00 BRL").hides("Download")
	v.get("/event/body?seq=1").shows(http.StatusGone, "No longer kept")
}
