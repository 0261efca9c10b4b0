package api_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/view"
)

func describeShares(shares []query.Share) string {
	var parts []string
	for _, s := range shares {
		parts = append(parts, fmt.Sprintf("%s %s %s", s.Next, s.ChargeID, s.Owed))
	}
	return strings.Join(parts, ", ")
}

func TestAnOrderAndItsChargesGiveOneAdvice(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, shopWithPlans)
	twice := func(order string) []string {
		return []string{payment(order+"1", order, 10000), payment(order+"2", order, 10000)}
	}
	for order, c := range map[string]struct {
		events        []string
		price         string
		dismiss       bool
		title, shares string
		says          []string
	}{
		"twice": {events: twice("twice"), title: "Paid more than once", shares: "keep twice1 0, refund twice2 100",
			says: []string{"Refund 100.00 USD of twice2 at stripe."}},
		"returned": {events: append(twice("returned"), refund("returned2", 10000, "succeeded"), refund("returned1", 3000, "succeeded")),
			title: "Paid, and partly refunded", says: []string{"received 200.00 USD in 2 payments", "got 130.00 USD back"}},
		"failed": {events: append(twice("failed"), refund("failed2", 10000, "succeeded"), refund("failed2", 10000, "failed")),
			title: "Paid, and a refund failed", shares: "keep failed1 0, refund failed2 100"},
		"inquiry": {events: append(twice("inquiry"), dispute("inquiry2", "warning_needs_response", time.Hour)),
			title: "Paid, but disputed", says: []string{"A dispute is open", "Refund nothing"}},
		"above": {events: []string{payment("above1", "above", 12000)}, price: "100", title: "Paid too much", shares: "refund above1 20"},
		"dismissed": {events: []string{payment("dismissed1", "dismissed", 12000)}, price: "100", dismiss: true,
			title: "Paid", shares: "decided dismissed1 20", says: []string{"dismissed by local", "sent back by bank transfer"}},
		"deposit": {events: []string{payment("deposit1", "deposit", 3000), payment("deposit2", "deposit", 7000)}, title: "Paid, but it needs a look"},
	} {
		t.Run(order, func(t *testing.T) {
			t.Parallel()
			if c.price != "" {
				write(t, n, http.MethodPut, "/v1/orders/"+order+"/expectation", `{"amount":"`+c.price+`","currency":"USD"}`)
			}
			n.Deliver(t, "stripe", c.events...)
			story := get[query.Order](t, n, "/v1/orders/"+order)
			if c.dismiss {
				assert.Equal(t, "the review's title", story.Reviews[0].Title, "Paid too much")
				write(t, n, http.MethodPost, "/v1/reviews/"+story.Reviews[0].ID+"/resolve", `{"action":"dismiss","note":"sent back by bank transfer"}`)
				story = get[query.Order](t, n, "/v1/orders/"+order)
				assert.Equal(t, "the closed review's words", story.Reviews[0].Text, "Paid 20.00 USD too much.")
			}
			assert.Equal(t, "the title", story.Verdict.Title, c.title)
			assert.Equal(t, "the shares", describeShares(story.Shares), c.shares)
			expectText(t, story.Verdict.Reason+" "+story.Verdict.Advice, c.says...)
			advises := func(v query.Verdict) bool {
				return strings.Contains(strings.ReplaceAll(v.Advice, "Refund nothing", ""), "Refund")
			}
			assert.Equal(t, "the order advises a refund", advises(story.Verdict), strings.Contains(c.shares, "refund"))
			for _, m := range story.Members {
				charge := get[query.Story](t, n, "/v1/charges/stripe/"+m.ID+"/story")
				assert.Equal(t, m.ID+" advises a refund", advises(*charge.Verdict), strings.Contains(c.shares, "refund "+m.ID))
			}
		})
	}
}

func TestADoubtfulPurchaseIsAQuestion(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, shopWithPlans)
	for _, id := range []string{"a", "b"} {
		n.Deliver(t, "stripe", stripeEvent("checkout.session.completed", `"id":"cs_%s","object":"checkout.session","mode":"payment",`+
			`"status":"complete","payment_intent":"pi_%[1]s","payment_status":"paid","amount_total":10000,"client_reference_id":"user_7"`, id))
	}
	order := get[query.Order](t, n, "/v1/orders/user_7")
	assert.Equal(t, "the title", order.Verdict.Title, "Paid twice, or a new purchase")
	assert.Equal(t, "the button", order.Reviews[0].AcceptLabel, "It is a new purchase")
	second := get[query.Story](t, n, "/v1/charges/stripe/pi_b/story")
	if advice := describeShares(order.Shares) + order.Verdict.Advice + second.Verdict.Advice; strings.Contains(strings.ToLower(advice), "refund") {
		t.Errorf("a guess gave advice to refund: %s", advice)
	}
}

func TestAHeldOrderSaysWhyAndIsReleasedOnce(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, shopWithPlans)
	n.Deliver(t, "stripe", oldRefund("pi_old", "old"), oldRefund("pi_lone", ""), payment("pi_new", "new", 100))
	write(t, n, http.MethodPut, "/v1/orders/unpaid/expectation", `{"amount":"1","currency":"USD"}`)
	order := get[query.Order](t, n, "/v1/orders/old")
	assert.Equal(t, "the hold", order.Hold, domain.HoldBeforeStart)
	expectText(t, order.Verdict.Reason+order.Verdict.Advice, "before paystate took over", "release it")
	assert.Equal(t, "held before the start", listed(t, n, "/v1/orders?hold=before_start"), "old")
	assert.Equal(t, "held as imported", listed(t, n, "/v1/orders?hold=imported"), "")
	assert.Equal(t, "held charges", listed(t, n, "/v1/charges?hold=any&newest_first=true"), "pi_lone pi_old")
	if _, text := call(t, n, http.MethodGet, "/v1/orders?hold=", ""); !strings.Contains(text, `"old"`) || strings.Contains(text, `"new"`) {
		t.Errorf("an empty hold lists %s", text)
	}
	counts := func() view.Counts {
		v, err := n.Query.View(t.Context())
		assert.NoError(t, err)
		c, err := v.Counts(t.Context(), time.Now())
		assert.NoError(t, err)
		return c
	}
	assert.Equal(t, "the counts", counts().HeldOrders, map[domain.Hold]int64{domain.HoldBeforeStart: 1, view.AnyHold: 1})

	const note = `{"note":"never sent"}`
	write(t, n, http.MethodPost, "/v1/orders/old/release", note)
	write(t, n, http.MethodPost, "/v1/charges/stripe/ch_pi_lone/release", note)
	for request, want := range map[string]string{
		"old " + note: "409 already been released", "unpaid " + note: "409 is pending", "none " + note: "404 no order", `old {"note":" "}`: "422 note",
	} {
		ref, body, _ := strings.Cut(request, " ")
		status, text := call(t, n, http.MethodPost, "/v1/orders/"+ref+"/release", body)
		code, cause, _ := strings.Cut(want, " ")
		expectText(t, fmt.Sprint(status, text), code, cause)
	}
	for fact, id := range map[string]string{"order.fulfill": "old", "charge.fulfill": "pi_lone"} {
		assert.Equal(t, fact, len(get[struct{ Data []domain.Fact }](t, n, "/v1/facts?type="+fact+"&object_id="+id).Data), 1)
	}
	assert.Equal(t, "the counts afterwards", counts().HeldOrders, map[domain.Hold]int64{})
}

func TestStatusCountsWhatHasLasted(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, shopWithPlans)
	unreferenced := func(id string) string { return strings.Replace(payment(id, "1", 100), "order_id", "cart", 1) }
	n.Deliver(t, "stripe", unreferenced("pi_1"), unreferenced("pi_2"), unreferenced("pi_3"), payment("pi_3", "learnt", 100),
		payment("pi_4", "ana@example.com", 100), subscription("sub_1", "cus_1", ""), stripeEvent("never.heard_of", `"id":"x"`))
	v, err := n.Query.View(t.Context())
	assert.NoError(t, err)
	early, err := v.Counts(t.Context(), time.Now().Add(-time.Hour))
	assert.NoError(t, err)
	assert.Equal(t, "early counts", len(early.Unreferenced)+len(early.SilentSubscriptions), 0)
	late, err := v.Counts(t.Context(), time.Now().AddDate(0, 2, 0))
	assert.NoError(t, err)
	assert.Equal(t, "no reference, an email address, silent", []int64{
		late.Unreferenced["stripe"], late.EmailReferences["stripe"], late.SilentSubscriptions["stripe"],
	}, []int64{2, 1, 1})
	assert.Equal(t, "the metadata keys", late.MetadataKeys["stripe"], []string{"cart"})
	assert.Equal(t, "the ignored", fmt.Sprint(late.Ignored[0].Code, " ", late.Ignored[0].Type), "unknown_name never.heard_of")
}

func TestListsPutFirstWhatSupportLooksFor(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, shopWithPlans)
	declined := func(id string) string {
		return stripeEvent("payment_intent.payment_failed", `"id":%q,"object":"payment_intent","status":"requires_payment_method","amount":100,`+
			`"latest_charge":"ch_%[1]s"`, id)
	}
	n.Deliver(t, "stripe", declined("pi_declined"), declined("pi_retried"), payment("pi_retried", "r", 100),
		payment("late", "a", 5000), payment("answered", "b", 5000), payment("far", "c", 5000), payment("near", "d", 5000),
		dispute("late", "needs_response", -time.Hour), dispute("answered", "under_review", time.Minute),
		dispute("far", "needs_response", 48*time.Hour), dispute("near", "needs_response", time.Hour))
	assert.Equal(t, "failed or declined", listed(t, n, "/v1/charges?status=failed&or_declined=true"), "pi_declined")
	var order []string
	for _, d := range get[struct{ Data []view.OpenDispute }](t, n, "/v1/disputes").Data {
		order = append(order, fmt.Sprint(d.Charge.ID, " ", d.NeedsAnswer))
	}
	assert.Equal(t, "disputes", order, []string{"near true", "far true", "late false", "answered false"})

	for id, cents := range map[string]int{"po_in": 5000, "po_small": -500, "po_large": -5000} {
		n.Deliver(t, "stripe", stripeEvent("payout.paid", `"id":%q,"object":"payout","status":"paid","amount":%d`, id, cents))
	}
	for bounds, want := range map[string]int{
		"min_amount=50": 2, "max_amount=-5": 2, "min_amount=-5": 2, "min_amount=-60&max_amount=-40": 1, "min_amount=-5&max_amount=5": 1,
	} {
		assert.Equal(t, bounds, len(strings.Fields(listed(t, n, "/v1/payouts?"+bounds))), want)
	}
}
