package api_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
)

func describeCustomer(c query.Customer) string {
	return fmt.Sprint(c.Status, " ", len(c.Access.Entitlements), " ", c.Plans)
}

func TestACustomerIsRightToTheSecond(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, shopWithPlans)
	end := time.Now().Add(time.Hour).Truncate(time.Second)
	before := time.Now().UTC().Format(time.RFC3339Nano)
	n.Deliver(t, "stripe", subscription("sub_1", "cus_1", `"user_id":"ana"`, fmt.Sprint(`,"cancel_at":`, end.Unix())))
	assert.Equal(t, "now", describeCustomer(get[query.Customer](t, n, "/v1/customers/ana")), "active 1 [pro]")
	assert.Equal(t, "before", describeCustomer(get[query.Customer](t, n, "/v1/customers/ana?as_of="+before)), "inactive 0 []")
	assert.Equal(t, "with test money", describeCustomer(get[query.Customer](t, n, "/v1/customers/ana?source=@test")), "inactive 0 []")
	_, unknown := call(t, n, http.MethodGet, "/v1/customers/nobody", "")
	expectText(t, unknown, `"status":"inactive"`, `"access":[]`, `"plans":[]`, `"updated_at":null`)
	assert.Equal(t, "the active", listed(t, n, "/v1/customers?status=active"), "ana")
	assert.Equal(t, "by the provider's id", listed(t, n, "/v1/customers?customer_id=cus_1"), "ana")

	later := *n.Query
	for at, want := range map[time.Time]string{end.Add(-time.Second): "active 1 [pro] Active, and set to end", end: "inactive 0 [] No access: ended"} {
		later.Now = func() time.Time { return at }
		story, err := later.CustomerStory(t.Context(), "", "ana")
		assert.NoError(t, err)
		assert.Equal(t, at.String(), describeCustomer(story.Customer)+" "+story.Subscriptions[0].Verdict.Title, want)
	}
}

func TestAccessIsGrantedAndWithdrawn(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, shopWithPlans)
	const grant = "/v1/customers/ana/grants/pro"
	status, _ := call(t, n, http.MethodPut, grant, `{"until":"2020-01-01T00:00:00Z"}`)
	assert.Equal(t, "a grant that has ended", status, http.StatusUnprocessableEntity)
	write(t, n, http.MethodPut, grant, `{"until":null,"note":"goodwill"}`)
	story := get[query.CustomerStory](t, n, "/v1/customers/ana/story")
	assert.Equal(t, "granted", describeCustomer(story.Customer)+" "+story.Rights[0].Why, "active 1 [pro] Granted by local: “goodwill”.")
	write(t, n, http.MethodDelete, grant, "")
	assert.Equal(t, "withdrawn", describeCustomer(get[query.Customer](t, n, "/v1/customers/ana")), "inactive 0 []")
}

func TestPastPurchasesFollowALink(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, shopWithPlans)
	const ofCustomer = `,"customer":"cus_1"`
	n.Deliver(t, "stripe", payment("pi_1", "A", 100, ofCustomer), payment("pi_twice", "A", 100, ofCustomer), payment("pi_other", "C", 100),
		strings.Replace(payment("pi_gift", "B", 100, ofCustomer), `"order_id"`, `"user_id":"bob","order_id"`, 1),
		payment("pi_renewal", "", 100, `,"invoice":"in_1"`),
		stripeEvent("invoice.paid", `"id":"in_1","object":"invoice","status":"paid","billing_reason":"subscription_cycle","amount_paid":100,`+
			`"subscription":"sub_1","payment_intent":"pi_renewal"`),
		subscription("sub_1", "cus_1", ""))
	of := func(ref string) string {
		return listed(t, n, "/v1/orders?customer_ref="+ref) + "; " + listed(t, n, "/v1/charges?customer_ref="+ref)
	}
	assert.Equal(t, "before the link", of("stripe~cus_1"), "A; pi_1 pi_twice pi_renewal")
	write(t, n, http.MethodPut, "/v1/customers/ana/links/stripe/cus_1", "")
	assert.Equal(t, "after it", []string{of("stripe~cus_1"), of("ana"), of("bob")}, []string{"; ", "A; pi_1 pi_twice pi_renewal", "B; pi_gift"})
	assert.Equal(t, "the order's customer", get[query.Order](t, n, "/v1/orders/A").CustomerRef, "ana")
	assert.Equal(t, "the renewal's", get[domain.Object](t, n, "/v1/charges/stripe/pi_renewal").CustomerRef, "ana")
	story := get[query.CustomerStory](t, n, "/v1/customers/ana/story")
	assert.Equal(t, "the story", describeCustomer(story.Customer)+" "+describeShares(story.Owed), "active 1 [pro] refund pi_twice 1")
}

func confirm(t *testing.T, n *nodetest.Node, id string) (query.Purchase, error) {
	return client.Send[query.Purchase](t.Context(), n.API, http.MethodPost, "/v1/sources/stripe/confirm", struct {
		ID string `json:"id"`
	}{id})
}

func TestConfirmWaitsForTheWebhookWhenItCannotAsk(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, shopWithPlans)
	answered := make(chan query.Purchase)
	go func() {
		purchase, _ := confirm(t, n, "pi_1")
		answered <- purchase
	}()
	n.Deliver(t, "stripe", payment("pi_1", "A", 100, `,"customer":"cus_1"`))
	if p := <-answered; p.Order == nil || !*p.Order.Released || p.Charge.ID != "pi_1" || p.Subscription != nil || p.Customer.ID != "stripe~cus_1" {
		t.Errorf("confirm gave %+v", p)
	}
}

func TestOnlyWhatCouldBeAnIDReachesTheProviderOrTheLog(t *testing.T) {
	t.Parallel()
	var leaks atomic.Int64
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.RequestURI, "ana") {
			leaks.Add(1)
		}
		http.NotFound(w, r)
	}))
	defer provider.Close()
	n := nodetest.Start(t, `sources: {stripe: {provider: stripe, secrets: [whsec_test], api: {key: sk_live_1, url: "`+provider.URL+`"},
  reconcile: {transactions: false, backfill_every: 0}}}`)
	for _, text := range []string{"ana@example.com", "ana lopez", "ana", "pi_1/../ana"} {
		status, _ := call(t, n, http.MethodPost, client.Path("v1", "charges", "stripe", text, "refresh"), "")
		assert.Equal(t, "refreshing "+text, status, http.StatusUnprocessableEntity)
		_, err := confirm(t, n, text)
		expectText(t, fmt.Sprint(err), "does not have the form")
	}
	purchase, err := confirm(t, n, "pi_3QxKunknown")
	assert.NoError(t, err)
	assert.Equal(t, "an unknown id gives nothing", purchase == query.Purchase{}, true)
	_, events := call(t, n, http.MethodGet, "/v1/events", "")
	assert.Equal(t, "the text was sent or stored", leaks.Load() > 0 || strings.Contains(events, "ana"), false)
}
