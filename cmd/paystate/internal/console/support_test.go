package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/retention"
)

func TestAnOrderSaysAllThatCameInAndAllThatWentBack(t *testing.T) {
	w := startWith(t, "", stripes)
	v, now := w.stranger(), time.Now()
	w.Deliver(t, "cards", paidIntent("pi_1", "A", "cus_1", 10000, now), paidIntent("pi_2", "A", "cus_1", 10000, now.Add(time.Second)),
		refund("pi_2", "succeeded", 10000), refund("pi_1", "succeeded", 3000))
	v.search("A").shows(http.StatusOK, "Received 200.00 EUR", "Refunded 130.00 EUR", "got 130.00 EUR back")

	w.Deliver(t, "cards", paidIntent("pi_3", "B", "cus_1", 10000, now), paidIntent("pi_4", "B", "cus_1", 10000, now.Add(time.Second)),
		dispute("pi_4", "warning_needs_response", 10000, now.Add(day)))
	v.search("B").shows(http.StatusOK, "dp_pi_4 of pi_4 Inquiry 100.00 EUR")
	for _, address := range []string{"/search?q=B", "/search?q=pi_4", "/reviews", "/balances", "/customer?id=cards~cus_1"} {
		v.get(address).shows(http.StatusOK).hides("Refund 1", "Refund that", "Refund it", "refund it")
	}
}

func TestADismissedOverpaymentShowsItsDecisionAndNoAdvice(t *testing.T) {
	w := startWith(t, "", disputable)
	w.receive("ch_over", "OVER", 150)
	v := w.stranger()
	v.get("/reviews").shows(http.StatusOK, "Overpaid ch_over").hides("Paid twice ch_", "Paid twice OVER")
	v.get("/balances").shows(http.StatusOK, "What we owe payers now 50.00 EUR")
	v.submit(v.search("OVER").shows(http.StatusOK, "Refund 50.00 EUR"), "/resolve", "action", "dismiss", "note", "sent back by bank transfer")
	for _, address := range []string{"/search?q=OVER", "/search?q=ch_over", "/balances"} {
		v.get(address).shows(http.StatusOK, "50.00 EUR", "Dismissed by local sent back by bank transfer").
			hides("Refund 5", "Refund that", "now 50.00 EUR")
	}
}

func TestAskingAboutAnOrderAsksAboutEveryOpenAttempt(t *testing.T) {
	w := start(t, "")
	w.charge("ch_lost", "A", "pending", 700)
	w.charge("ch_newer", "A", "pending", 700)
	v := w.stranger()
	w.providerStatus.Store(http.StatusInternalServerError)
	waiting := v.until(v.submit(v.search("A"), "/refresh-order"), "could not be asked")
	if strings.Contains(waiting.body, "<input") {
		t.Error("a page that loads itself again has a field, which would be wiped")
	}
	v.search("A").shows(http.StatusOK, "asked about ch_lost", "asked about ch_newer", "the question failed")
	w.providerStatus.Store(0)
	v.until(waiting, "The provider received 7.00 BRL")
}

func TestAPayerIsFoundByEmailOrCardUntilErased(t *testing.T) {
	w := startWith(t, "admin: {tokens: [{name: desk, role: write, hide_bodies: true, token: "+writeToken+"}]}", stripes)
	w.Deliver(t, "cards", cardCharge("pi_ana", "ORDER-1", "Ana@Example.com", "4242"), cardCharge("pi_bo", "ORDER-4242", "bo@example.com", "1881"),
		dispute("pi_bo", "needs_response", 100, time.Now().Add(day)), stripePayout("po_1", "paid", 100, "TRACE-77", time.Now()))
	v := w.signIn(writeToken)
	eventually(t, "the address is found", func() bool { return strings.Contains(v.search(" ana@example.COM ").text(), "pi_ana") })
	v.search("4242").shows(http.StatusOK, "card that ends in 4242", "pi_ana").hides("pi_bo", "ORDER-4242")
	v.search("dp_pi_bo").shows(http.StatusOK, "pi_bo")
	v.search("TRACE-77").shows(http.StatusOK, "po_1")

	before := *w.status().Events
	nobody := v.search("cy@example.com").shows(http.StatusOK, "Nothing was found").hides("Ask the provider", "open their page")
	v.post("/refresh?source=kroko&id=cy%40example.com", url.Values{"csrf": {v.get("/corrections").formToken()}}).shows(http.StatusUnprocessableEntity)
	if v.get("/customer?id=cy%40example.com").address != nobody.address || *w.status().Events != before {
		t.Error("an email address was stored, or was offered a grant")
	}

	_, err := w.Erasure.Erase(t.Context(), "desk", retention.ErasureRequest{Order: "ORDER-1", Confirm: true})
	assert.NoError(t, err)
	eventually(t, "the address is forgotten", func() bool { return strings.Contains(v.search("ana@example.com").text(), "Nothing was found") })
}

func TestACustomersPageSaysWhatTheyMayUseAndTakesAGrant(t *testing.T) {
	w := startWith(t, tokens+"plans: {pro: [price_pro]}", stripes)
	now := time.Now()
	ends := now.Add(10 * day).Truncate(time.Second)
	w.Deliver(t, "cards", ofUser("user_7", subscription("sub_1", "cus_1", ends)),
		ofUser("user_7", paidIntent("pi_1", "A", "cus_1", 1000, now)), ofUser("user_7", paidIntent("pi_2", "A", "cus_1", 1000, now.Add(time.Second))))
	v, until := w.signIn(writeToken), ends.UTC().Format("2 Jan 2006, 15:04:05")
	v.search("user_7").shows(http.StatusOK, "Has access", "pro until "+until, "From the subscription sub_1", "Orders", "What they are owed",
		"Refund 10.00 EUR of pi_2")
	v.get("/customers?status=active").shows(http.StatusOK, "user_7 Active price_pro")

	w.moveClock(11 * day)
	v.search("sub_1").shows(http.StatusOK, "No access", "Access ended on "+until).hides("good standing")
	v.get("/subscriptions").shows(http.StatusOK, "sub_1 Active No access")
	page := v.search("user_7").shows(http.StatusOK, "No access")

	refused := v.submit(page, "/grant", "product", "pro", "until", "2020-01-01", "note", "an apology").shows(http.StatusUnprocessableEntity, "has passed")
	refused.find(`name="note" value="(an apology)"`)
	last := now.Add(20 * day).UTC()
	page = v.submit(refused, "/grant", "product", "pro", "until", last.Format(time.DateOnly), "note", "an apology").
		shows(http.StatusOK, "Access is granted.", "Has access", "Granted by support", last.Add(day).Format("2 Jan 2006")+", 00:00:00")
	v.submit(page, `/grant[^"]*withdraw`).shows(http.StatusOK, "The grant is withdrawn.", "No access")
	v.get("/customer?id=reviewer").shows(http.StatusOK, "never heard of this id", "Grant access")
}

func TestAHeldOrderSaysWhyAndIsReleasedWithANote(t *testing.T) {
	w := start(t, tokens)
	w.holdOld("ch_old", "OLD")
	w.signIn(readToken).get("/held").shows(http.StatusOK, "OLD", "before paystate took over").hides("Release to ship")
	v := w.signIn(writeToken)
	held := v.get("/held?hold=before_start").shows(http.StatusOK, "Held orders 1", "Before start 1")
	v.search("OLD").shows(http.StatusOK, "Paid, and held", "Released to ship No", "Release to ship")
	v.submit(held, "/release", "note", " ").shows(http.StatusUnprocessableEntity, "needs a note")
	for range 2 { // a double click
		v.submit(held, "/release", "note", "never shipped").shows(http.StatusOK, "No held orders")
	}
	v.search("OLD").shows(http.StatusOK, "Released to ship Yes", "never shipped")
}

func TestListsFindDeclinedCardsAndDisputesThatNeedAnAnswer(t *testing.T) {
	w := startWith(t, "", stripes)
	v, now := w.stranger(), time.Now()
	w.Deliver(t, "cards", declinedIntent("pi_declined", "C", 700), paidIntent("pi_answered", "A", "cus_1", 1000, now),
		paidIntent("pi_due", "B", "cus_1", 1000, now), dispute("pi_answered", "under_review", 1000, now.Add(-day)),
		dispute("pi_due", "needs_response", 1000, now.Add(5*day)), stripePayout("po_back", "paid", -500, "", now), stripePayout("po_out", "paid", 500, "", now))
	v.get("/charges?status=failed").shows(http.StatusOK, "pi_declined").hides("pi_due")
	v.get("/payouts?max=-1").shows(http.StatusOK, "po_back").hides("po_out")
	disputes := v.get("/disputes").shows(http.StatusOK, "No deadline You have answered").hides("Overdue")
	if got := fmt.Sprint(disputes.findAll(`>(pi_\w+)<`)); got != "[pi_due pi_answered]" {
		t.Errorf("the disputes are those of %s", got)
	}
}
