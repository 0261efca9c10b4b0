package mollie

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/assert"
)

// account plays Mollie's API. Its lists are keyed by path and newest first, and `from` is the first id of a page.
type account map[string][]at.Object

func (a account) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	name, key := strings.TrimPrefix(r.URL.Path, "/v2/"), "live_key"
	if strings.HasPrefix(name, "settlements") {
		key = "access_token"
	}
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	index := func(rows []at.Object, id string) int {
		return slices.IndexFunc(rows, func(o at.Object) bool { return o["id"] == at.Text(id) })
	}
	rows := a[name]
	switch i := index(a[path.Dir(name)], path.Base(name)); {
	case r.Header.Get("Authorization") != "Bearer "+key:
		w.WriteHeader(http.StatusForbidden)
	case i >= 0 && r.FormValue("embed") == "refunds,chargebacks":
		fmt.Fprint(w, a[path.Dir(name)][i])
	case i >= 0:
		fmt.Fprint(w, a[path.Dir(name)][i].With("_embedded", ""))
	case strings.Contains(path.Base(name), "_"):
		w.WriteHeader(http.StatusNotFound)
	case limit < 1 || limit > 250:
		w.WriteHeader(http.StatusBadRequest)
	default:
		rows = slices.Clone(rows[max(0, index(rows, r.FormValue("from"))):])
		next := "null"
		if len(rows) > limit {
			next = fmt.Sprintf(`{"href":"http://%s/v2/%s?from=%s&limit=%d"}`, r.Host, name, strings.Trim(rows[limit]["id"], `"`),
				limit)
			rows = rows[:limit]
		}
		for i := range rows {
			rows[i] = rows[i].With("_embedded", "")
		}
		fmt.Fprintf(w, `{"count":%d,"_embedded":{%q:%s},"_links":{"next":%s}}`, len(rows), path.Base(name), at.Array(rows...), next)
	}
}

func (a account) connect(t *testing.T, k keys) (*provider.API, *at.Client, *at.Ledger) {
	source, err := k.Open(asking)
	if err != nil {
		t.Fatal(err)
	}
	settings := input.Settings{CanLookUp: true, Options: k.Options().Encode()}
	return source.API, at.Connect(t, source.API, "live_key", a.ServeHTTP), at.NewLedger(t, Describe(), settings)
}

func month() account {
	old := withRefunds("5.00", refunded).With("createdAt", at.ISO(-9000), "settlementAmount", euros("20.00"))
	a := account{
		"refunds": {refunded}, "subscriptions": {active}, "payouts": {paidOut},
		"settlements":               {settled.With("amount", euros("6011.85"))},
		"settlements/stl_1/refunds": {refunded.With("settlementAmount", euros("-5.00"))},
	}
	for n := range 300 {
		a["payments"] = append(a["payments"], paid.With("id", fmt.Sprintf(`"tr_n%d"`, n), "metadata", "null", "settlementAmount",
			euros("20.00")))
	}
	a["settlements/stl_1/payments"] = append(slices.Clone(a["payments"]), old)
	for n := range 600 {
		a["payments"] = append(a["payments"], paid.With("id", fmt.Sprintf(`"tr_old%d"`, n), "createdAt", at.ISO(-8000)))
	}
	a["payments"] = append(a["payments"], old)
	return a
}

func TestBackfillBooksATransferOnce(t *testing.T) {
	for token, want := range map[provider.Secret]string{
		"":             "bank EUR=20, provider EUR=5995, refunds EUR=5, sales EUR=-6020",
		"access_token": "bank EUR=6011.85, fees EUR=3.15, refunds EUR=5, sales EUR=-6020",
	} {
		api, client, l := month().connect(t, keys{token})
		if err := api.List(t.Context(), client, at.At(-60), l.Hear); err != nil {
			t.Fatal(err)
		}
		if l.Balances() != want || l.Object(domain.Subscription, "sub_1").Status != domain.Active || len(client.Asked) > 12 {
			t.Errorf("got %s, want %s, after %v", l.Balances(), want, client.Asked)
		}
	}
}

// withBooks is a client like the reconciler's.
type withBooks struct {
	*at.Client
	*at.Ledger
}

func TestAddingOrRemovingTheTokenBooksNoTransferAgain(t *testing.T) {
	const day = 86400
	// The same amount goes to the bank every day, and the third transfer comes after the change.
	days := func(n int) account {
		a := account{}
		for d := n; d > 0; d-- {
			a["payouts"] = append(a["payouts"],
				paidOut.With("id", fmt.Sprintf(`"payout_%d"`, d), "createdAt", at.ISO(d*day), "completedAt", at.ISO(d*day+7200)))
			a["settlements"] = append(a["settlements"],
				settled.With("id", fmt.Sprintf(`"stl_%d"`, d), "amount", euros("20.00"), "createdAt", at.ISO(d*day), "settledAt", at.ISO(d*day+60)))
		}
		return a
	}
	for name, c := range map[string]struct {
		before, after     keys
		objects, balances string
	}{
		"added":   {keys{}, keys{"access_token"}, "payout_1 paid, payout_2 paid, stl_3 paid", "bank EUR=60, fees EUR=9.45, provider EUR=-69.45"},
		"removed": {keys{"access_token"}, keys{}, "payout_3 paid, stl_1 paid, stl_2 paid", "bank EUR=60, fees EUR=6.3, provider EUR=-66.3"},
	} {
		t.Run(name, func(t *testing.T) {
			api, client, l := days(2).connect(t, c.before)
			assert.NoError(t, api.List(t.Context(), withBooks{client, l}, at.At(0), l.Hear))
			api, client, _ = days(3).connect(t, c.after)
			for range 2 {
				assert.NoError(t, api.List(t.Context(), withBooks{client, l}, at.At(0), l.Hear))
				if api.Transactions != nil {
					assert.NoError(t, api.Transactions(t.Context(), withBooks{client, l}, at.At(0), at.At(9*day), l.Hear))
				}
			}
			for _, ref := range l.Asks {
				lookUp(t, api, withBooks{client, l}, l, ref)
			}
			l.Expect(c.objects, c.balances)
		})
	}
}

func TestATransferIsNotTakenForAnEarlierOneThatWasCanceled(t *testing.T) {
	api, client, l := account{"payouts": {paidOut.With("status", `"canceled"`, "completedAt", "")}}.connect(t, keys{})
	assert.NoError(t, api.List(t.Context(), withBooks{client, l}, at.At(0), l.Hear))
	again := settled.With("amount", euros("20.00"), "createdAt", at.ISO(at.Now), "settledAt", at.ISO(at.Now+3600))
	api, client, _ = account{"settlements": {again}}.connect(t, keys{"access_token"})
	assert.NoError(t, api.List(t.Context(), withBooks{client, l}, at.At(0), l.Hear))
	l.Expect("payout_1 canceled, stl_1 paid", "bank EUR=20, fees EUR=3.15, provider EUR=-23.15")
}

func TestALaterStartIsATrialUnlessItWasPaidFor(t *testing.T) {
	waiting := active.With("startDate", `"2026-07-01"`)
	for first, want := range map[string]domain.Status{"0.00": domain.Trialing, "1.00": domain.Trialing, "20.00": domain.Active} {
		api, client, l := account{
			"subscriptions":            {waiting},
			"customers/cst_1/payments": {paid.With("status", `"failed"`), paid.With("amount", euros(first))},
		}.connect(t, keys{})
		lookUp(t, api, client, l, input.Ref{Type: "subscription", ID: "sub_1"})
		assert.Same(t, "after a first payment of "+first, l.Object(domain.Subscription, "sub_1").Status, want)
		assert.NoError(t, api.List(t.Context(), client, at.At(0), l.Hear))
		assert.Same(t, "after a backfill", l.Object(domain.Subscription, "sub_1").Status, want)
		assert.Same(t, "requests for the customer's payments", strings.Count(fmt.Sprint(client.Asked), "/customers/"), 1)
	}
	trial := at.Lookup(1, waiting.With("_trial", "true"))
	renewed := hook(30*86400, "payment.paid", renewal.With("paidAt", at.ISO(30*86400)))
	at.ExpectAccess(t, Describe(), input.Settings{}, "sub_1", []ingest.Listed{trial}, "trialing")
	at.ExpectAccess(t, Describe(), input.Settings{}, "sub_1", []ingest.Listed{trial, renewed}, "active")
}

func TestAListedSettlementAsksForItsContentsOnce(t *testing.T) {
	api, client, l := month().connect(t, keys{"access_token"})
	if err := api.Transactions(t.Context(), client, at.At(3600), at.At(7200), l.Hear); err != nil || len(l.Asks) != 1 {
		t.Fatalf("got %v and %v", l.Asks, err)
	}
	if err := api.Contents(t.Context(), client, l.Asks[0], l.Hear); err != nil {
		t.Fatal(err)
	}
	lookUp(t, api, client, l, l.Asks[0])
	for _, id := range []string{"tr_n0", "tr_n299", "tr_1", "re_1", "stl_1:costs"} {
		if o := l.Object(domain.Transaction, id); o.PayoutID != "stl_1" {
			t.Errorf("%s is %+v", id, o)
		}
	}
	if slices.Contains(l.Asks[1:], l.Asks[0]) {
		t.Error("it asks again")
	}
}

func lookUp(t *testing.T, api *provider.API, client provider.Client, l *at.Ledger, ref input.Ref) {
	t.Helper()
	body, err := api.Lookup(t.Context(), client, ref)
	if err != nil {
		t.Fatal(err)
	}
	_ = l.Hear(remote.Answer(body, time.Now()))
}

func TestLookupBringsTheSubscriptionIfItsCustomerRemains(t *testing.T) {
	api, client, l := account{
		"payments": {renewal,
			renewal.With("id", `"tr_3"`, "customerId", `"cst_gone"`, "subscriptionId", `"sub_2"`)},
		"customers/cst_1/subscriptions": {active.With("status", `"completed"`)},
	}.connect(t, keys{})
	for _, id := range []string{"tr_2", "tr_3"} {
		lookUp(t, api, client, l, input.Ref{Type: "charge", ID: id})
	}
	l.Expect("sub_1 active, sub_2 active, tr_2 paid order=o1, tr_3 paid order=o1", "provider EUR=40, sales EUR=-40")
	if end := l.Object(domain.Subscription, "sub_1").CancelAt; end == nil || end.Format(time.DateOnly) != "2026-07-01" {
		t.Errorf("the completed subscription ends at %v", end)
	}
}

func TestAnObjectIsFoundInItsListWithoutItsParent(t *testing.T) {
	api, client, l := account{
		"payments": {paid}, "refunds": {refunded.With("id", `"re_0"`, "paymentId", `"tr_0"`), refunded}, "subscriptions": {active},
	}.connect(t, keys{})
	for _, ref := range []input.Ref{{Type: "charge", ID: "tr_1"}, {Type: refundRef, ID: "re_1"}, {Type: "subscription", ID: "sub_1"}} {
		lookUp(t, api, client, l, ref)
	}
	l.Expect("sub_1 active, tr_1 partially_refunded order=o1", "provider EUR=15, refunds EUR=5, sales EUR=-20")
	if _, err := api.Lookup(t.Context(), client, input.Ref{Type: refundRef, ID: "re_9"}); !remote.Answered(err, http.StatusNotFound) {
		t.Errorf("an unknown refund gave %v", err)
	}
}

func TestIdentify(t *testing.T) {
	for text, want := range map[string]string{"tr_WDqYK6vllg": "charge", "sub_rVKGtNd6s3": "subscription", "cst_1": "", "tr_../x": ""} {
		if ref, ok := identify(text); ref.Type != want || ok != (want != "") {
			t.Errorf("%s is %+v, %t", text, ref, ok)
		}
	}
}

func TestAPartOfAListNeverPassesForTheWhole(t *testing.T) {
	for _, body := range []string{`{}`, `{"_embedded":{"chargebacks":[]},"_links":{"next":{"href":"/v2/chargebacks"}}}`} {
		if walk(t.Context(), at.Answer(t, body), "/v2/chargebacks", time.Time{}, nil) == nil {
			t.Errorf("took %s", body)
		}
	}
}
