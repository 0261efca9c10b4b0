package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/limits"
)

func (w *world) price(order, amount, currency string) {
	w.t.Helper()
	parsed, err := domain.ParseAmount(amount)
	assert.NoError(w.t, err)
	_, err = w.Commands.ExpectOrder(w.t.Context(), "shop", "", order, input.Expectation{Amount: parsed, Currency: currency})
	assert.NoError(w.t, err)
}

// underpayOrder leaves 90 of 100 USDT on a charge of the order.
func (w *world) underpayOrder(id, order string) {
	w.t.Helper()
	w.expectHundred("kripto", id, "USDT", order)
	w.underpay(id)
}

func (w *world) expectHundred(source, id, currency, order string) {
	w.t.Helper()
	amount, _ := domain.ParseAmount("100")
	_, err := w.Commands.Expect(w.t.Context(), "shop", source, id, input.Expectation{Amount: amount, Currency: currency, OrderRef: order})
	assert.NoError(w.t, err)
}

func TestAnOrderSaysWhatToKeepAndWhatToRefund(t *testing.T) {
	w := start(t, "")
	v := w.stranger()
	w.charge("ch_small", "TWICE", "paid", 4000)
	w.charge("ch_big", "TWICE", "paid", 6000)
	v.search("TWICE").shows(http.StatusOK, "The order has no price").hides("Refund 4")
	w.price("TWICE", "60", "BRL")
	v.search("TWICE").shows(http.StatusOK, "Paid more than once", "Keep ch_big at kroko. Refund 40.00 BRL of ch_small at kroko.")
	v.search("ch_big").shows(http.StatusOK, "Keep this payment")
	v.search("ch_small").shows(http.StatusOK, "Refund 40.00 BRL of this charge at kroko.")

	w.price("TWICE", "90", "BRL")
	v.search("TWICE").shows(http.StatusOK, "ch_small at kroko 30.00 BRL 10.00 BRL")
	w.price("TWICE", "100", "BRL")
	v.search("TWICE").shows(http.StatusOK, "100.00 BRL in 2 payments").hides("Refund 1", "Paid more than once", "What to keep")

	w.charge("ch_big", "TWICE", "refunded", 6000)
	v.search("TWICE").shows(http.StatusOK, "Revoked", "got 60.00 BRL back", "stop it if you still can")
}

func TestAPartlyPaidOrderIsAcceptedOnItsPage(t *testing.T) {
	w := start(t, tokens)
	w.price("PART", "100", "BRL")
	v := w.signIn(writeToken)
	v.search("part").shows(http.StatusOK, "Did you mean", "PART Pending")
	v.search("PART").shows(http.StatusOK, "No provider has reported an attempt")
	w.charge("ch_1", "PART", "paid", 6000)
	w.signIn(readToken).search("PART").shows(http.StatusOK, "a colleague with write access accept").hides("Accept as paid")
	order := v.get(v.get("/reviews?source=@live&reason=underpaid").find(`<a class="id" href="([^"]*)"`))
	order.shows(http.StatusOK, "received 60.00 BRL, and the order costs 100.00 BRL", "Released to ship No")
	v.get("/reviews?reason=conflict").shows(http.StatusOK, "No reviews match")
	v.submit(order, "/resolve", "action", "accept").shows(http.StatusOK, "Accepted.", "Released to ship Yes", "accepted by support")
}

func TestAnOrderWithTooManyAttemptsCountsThemAll(t *testing.T) {
	w := start(t, "")
	var bodies []string
	for i := range limits.Members + 1 {
		bodies = append(bodies, kroko("charge", fmt.Sprint("ch_", i), "MANY", "failed", 100))
	}
	w.Deliver(t, "kroko", append(bodies, kroko("charge", "ch_paid", "MANY", "paid", 100))...)
	w.stranger().search("MANY").shows(http.StatusOK, "Received 1.00 BRL", "102 attempts to pay", "Next page")
}

func TestAcceptingWarnsOfAnOrderThatIsAlreadyPaid(t *testing.T) {
	w := start(t, "")
	w.underpayOrder("inv_1", "A")
	v := w.stranger()
	early := v.get("/reviews").shows(http.StatusOK, "order A").hides("already paid")
	w.charge("ch_1", "A", "paid", 100)
	v.submit(early, "/resolve", "action", "accept").shows(http.StatusConflict, `Another charge has paid the order "A" since`)
	v.search("A").shows(http.StatusOK, "money is owed to the payer", "Refund 90.00 USDT of inv_1 at kripto.")

	warned := v.get("/reviews").shows(http.StatusOK, "order A", "already paid this order", "Accept anyway")
	for range 2 { // a double click
		v.submit(warned, "/resolve", "action", "accept").shows(http.StatusOK, "Accepted.")
	}
}

func TestAnOrderShowsWhatIsAmissWithItsCharges(t *testing.T) {
	w := startWith(t, "", stripes)
	w.Deliver(t, "cards", paidIntent("pi_1", "A", "cus_1", 10000, time.Now()), refund("pi_1", "failed", 6000))
	v := w.stranger()
	for _, name := range []string{"A", "pi_1"} {
		v.search(name).shows(http.StatusOK, "Paid, and a refund failed", "A refund of 60.00 EUR failed", "Needs a decision Refund failed pi_1")
	}
	w.charge("ch_late", "A", "expired", 100)
	w.charge("ch_late", "A", "paid", 100)
	v.search("A").shows(http.StatusOK, "Conflicting reports ch_late")
}

func TestTheLatestDecisionComesFirst(t *testing.T) {
	w := start(t, "")
	w.underpay("inv_1")
	w.underpay("inv_2")
	v := w.stranger()
	v.submit(v.search("inv_2"), "/resolve", "action", "dismiss")
	v.submit(v.search("inv_1"), "/resolve", "action", "dismiss")
	closed := v.get("/reviews?show=closed").shows(http.StatusOK, "Open 0 Closed 2")
	if got := closed.findAll(`<a class="id"[^>]*>([^<]*)`); strings.Join(got, " ") != "inv_1 inv_2" {
		t.Errorf("the closed reviews are %v", got)
	}
}

func TestCardPaymentsAreFoundFilteredAndKeptApartFromTests(t *testing.T) {
	w := startWith(t, "", stripes)
	now, march := time.Now(), time.Date(2026, 3, 31, 23, 59, 59, 0, time.UTC)
	w.Deliver(t, "cards", paidIntent("pi_1", "A", "cus_1", 1000, march), paidIntent("pi_2", "B", "cus_2", 2550, now.Add(-time.Hour)),
		declinedIntent("pi_3", "C", 700), subscription("sub_1", "cus_1", now.AddDate(0, 1, 0)))
	w.Deliver(t, "trial", inTestMode(paidIntent("pi_4", "A", "cus_4", 500000, now)))
	v := w.stranger()
	for query, want := range map[string]string{
		"min=10.01&max=+25.5+": "pi_2", "first=2026-03-31&last=2026-03-31": "pi_1", "last=2026-03-30": "", "declined=yes": "pi_3", "customer=cus_2": "pi_2",
	} {
		if got := v.get("/charges?" + query).shows(http.StatusOK).findAll(`>(pi_\d)<`); strings.Join(got, " ") != want {
			t.Errorf("%s lists %v", query, got)
		}
	}
	v.get("/charges?min=1,5").shows(http.StatusUnprocessableEntity, "without commas")
	v.search("C").shows(http.StatusOK, "the payment was declined", "1 attempt to pay 7.00 EUR was declined.")
	v.search("cus_1").shows(http.StatusOK, "customer cus_1", "sub_1", "pi_1").hides("pi_2")
	w.Deliver(t, "cards", strings.Replace(subscription("sub_2", "cus_9", now.AddDate(0, 1, 0)), `"a":"b"`, `"order_id":"TRIAL"`, 1))
	v.search("TRIAL").shows(http.StatusOK, "forms no order", "sub_2")
	v.search("sub_1").shows(http.StatusOK, "Active, and set to end", "price_pro × 3")
	v.search("A").shows(http.StatusOK, "received 10.00 EUR.", "A test order has the same reference", "1 attempt to pay").hides("pi_4")
	v.get("/order?ref=A&source=@live").shows(http.StatusOK, "pi_1").hides("pi_4")
	v.get("/order?ref=B&source=@test").shows(http.StatusNotFound)
	v.get("/order?ref=A&source=@test").shows(http.StatusOK, "received 5,000.00 EUR.", "1 attempt to pay").hides("pi_1")
	for _, span := range []string{"1h", "30d"} {
		v.get("/?span="+span).shows(http.StatusOK, "Booked in EUR Sales 35.50", "Test money in EUR Sales 5,000.00")
	}

	w.Deliver(t, "cards", dispute("pi_1", "needs_response", 1000, now.Add(241*time.Hour)), dispute("pi_2", "needs_response", 2550, now.Add(-time.Hour)))
	if got := v.get("/disputes").shows(http.StatusOK, "Deadline passed", "In 10 days").findAll(`>(pi_\d)<`); strings.Join(got, " ") != "pi_1 pi_2" {
		t.Errorf("the disputes are those of %v", got)
	}
	w.Deliver(t, "cards", dispute("pi_2", "lost", 2550, now))
	v.get("/disputes").shows(http.StatusOK, "pi_1").hides("pi_2")
	v.search("B").shows(http.StatusOK, "Revoked", "A dispute withholds 25.50 EUR.")
}
