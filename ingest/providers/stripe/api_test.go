package stripe

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/limits"
)

// account serves objects and events as Stripe does, in the order given, which should be newest first.
type account []at.Object

func (a account) serve(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	var list []string
	started := !query.Has("starting_after")
	for _, o := range a {
		k, id := kind(strings.Trim(o["object"], `"`)), strings.Trim(o["id"], `"`)
		path := collections[k]
		if k == "event" {
			path = "/v1/events"
		}
		differs := func(field string) bool { return query.Has(field) && o[field] != at.Text(query.Get(field)) }
		switch {
		case r.URL.Path == path+"/"+id:
			fmt.Fprint(w, o)
			return
		case r.URL.Path != path || differs("payment_intent") || differs("charge") || o["created"] < query.Get("created[gte]"):
		case k == kindSession && differs("subscription"):
		case k == kindSubscription && o["status"] == `"canceled"` && query.Get("status") != "all":
		case started:
			list = append(list, o.String())
		default:
			started = id == query.Get("starting_after")
		}
	}
	limit, err := strconv.Atoi(query.Get("limit"))
	if err != nil {
		http.NotFound(w, r)
		return
	}
	fmt.Fprintf(w, `{"data":[%s],"has_more":%t}`, strings.Join(list[:min(limit, len(list))], ","), len(list) > limit)
}

// refusing answers one path with a status, and leaves the rest to the account.
func (a account) refusing(path string, status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == path {
			w.WriteHeader(status)
			return
		}
		a.serve(w, r)
	}
}

func foldLookup(t *testing.T, client provider.Client, books *at.Books, refType, id string) string {
	t.Helper()
	body, err := lookUp(t.Context(), client, input.Ref{Type: refType, ID: id})
	if err != nil {
		return err.Error()
	}
	r := at.Must(t)(readLookup(body, input.Settings{}))
	books.Fold(t, input.Event{Origin: input.FromLookup, StartedAt: at.At(100)}, r)
	return r.ObjectID + " " + books.String()
}

func TestLookupFindsAPaymentByAnyOfItsParts(t *testing.T) {
	client := at.Serve(t, account{
		intent("succeeded", 8000), charge(8000, 300), declined("ch_0"), session("complete", "paid"),
		refund("re_2", 2, 300), refund("re_1", 1, 900, "status", `"failed"`), dispute("du_1", "lost", 2000),
	}.serve)
	const want = "pi_1 partially_refunded 80 USD order=o1 chargeback=20 order_paid=80 refund=3 review=refund_failed"
	for _, ref := range [][2]string{
		{"charge", "pi_1"}, {"charge", "ch_1"}, {"charge", "cs_1"},
		{refStripeCharge, "ch_0"}, {"checkout.session", "cs_1"}, {"refund", "re_1"}, {"dispute", "du_1"},
	} {
		var books at.Books
		if got := foldLookup(t, client, &books, ref[0], ref[1]); got != want {
			t.Errorf("%v:\n got %s\nwant %s", ref, got, want)
		}
		if got := books.State.Object().Aliases; !slices.Equal(got, []string{"ch_0", "ch_1", "cs_1"}) {
			t.Errorf("%v: aliases %v", ref, got)
		}
	}
}

func TestLookup(t *testing.T) {
	partly := intent("succeeded", 5000)
	many := account{intent("succeeded", 8000), charge(8000, 250)}
	for i := range 250 {
		many = append(many, refund(fmt.Sprint("re_", i), 1, 2, "metadata", `{"note":"`+strings.Repeat("n", 5000)+`"}`))
	}
	for _, c := range []struct {
		name, refType, id, want string
		account                 account
	}{
		{"a lone charge by its refund", "refund", "re_1", "ch_1 partially_refunded 80 USD order_paid=80 refund=3", account{charge(8000, 300, lone...), refund("re_1", 1, 300, lone...)}},
		{"a lone session", "charge", "cs_1", "cs_1 expired 80 USD order=o1", account{session("expired", "unpaid", lone...)}},
		{"a released authorisation", "charge", "pi_1", "pi_1 canceled 80 USD", account{intent("canceled", 0), charge(0, 8000), refund("re_0", 1, 8000)}},
		{"a release", "charge", "pi_1", "pi_1 " + paidInPart, account{partly, charge(5000, 3000), refund("re_0", 1, 3000)}},
		{"a lone charge's release", "charge", "ch_1", "ch_1 " + paidInPart, account{charge(5000, 3000, lone...), refund("re_0", 1, 3000, lone...)}},
		{"a release and a refund", "charge", "pi_1", "pi_1 partially_refunded 80 USD order_paid=50 refund=5", account{partly, charge(5000, 3500), refund("re_1", 2, 500), refund("re_0", 1, 3000)}},
		{"a refund with a reason", "charge", "pi_1", "pi_1 partially_refunded 80 USD order_paid=50 refund=30", account{partly, charge(5000, 3000), refund("re_1", 1, 3000, "reason", `"duplicate"`)}},
		{"a credit to the card", "charge", "pi_1", "pi_1 partially_refunded 80 USD order_paid=50 refund=30", account{partly, charge(5000, 3000), refund("re_1", 1, 3000, "destination_details", `{"card":{"type":"refund"}}`)}},
		{"refunds that only add up to the rest", "charge", "pi_1", "pi_1 partially_refunded 80 USD order_paid=50 refund=30", account{partly, charge(5000, 3000), refund("re_2", 2, 1000), refund("re_1", 1, 2000)}},
		{"three pages of bulky refunds", "charge", "pi_1", "pi_1 partially_refunded 80 USD order_paid=80 refund=5", many},
		{"a payout", "payout", "po_1", "po_1 paid 80 USD payout=80", account{payout("paid")}},
		{"an invoice", "invoice", "in_1", "sub_1 active", account{renewal("in_1")}},
		{"nothing", "charge", "pi_1", "the provider answered 404", nil},
		{"too large", "charge", "pi_1", `what Stripe holds on "pi_1" takes`, account{intent("processing", 0, "metadata", at.Text(strings.Repeat("n", limits.Body)))}},
	} {
		if got := foldLookup(t, at.Serve(t, c.account.serve), &at.Books{}, c.refType, c.id); got != c.want && (strings.Contains(c.want, "USD") || !strings.HasPrefix(got, c.want)) {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestLookupDefersToTheCaptureEvent(t *testing.T) {
	var books at.Books
	body := hook(1, "charge.captured", charge(5000, 0)).String()
	books.Fold(t, input.Event{Origin: input.FromWebhook}, at.Must(t)(readWebhook([]byte(body), input.Settings{})))
	client := at.Serve(t, account{intent("succeeded", 5000), charge(5000, 3000), refund("re_1", 5, 3000)}.serve)
	if got := foldLookup(t, client, &books, "charge", "pi_1"); got != "pi_1 partially_refunded 80 USD order_paid=50 refund=30" {
		t.Error(got)
	}
}

func TestLookupFindsMissedRenewals(t *testing.T) {
	var books at.Books
	client := at.Serve(t, account{
		objectOf(kindSubscription, "sub_1", "past_due"), renewal("in_3"), renewal("in_2"), renewal("in_1", "billing_reason", `"subscription_create"`),
	}.serve)
	if got := foldLookup(t, client, &books, "subscription", "sub_1"); got != "sub_1 past_due" || books.Facts[domain.SubscriptionRenewed] != 2 {
		t.Errorf("%s with %v", got, books.Facts)
	}
}

func TestLookupGivesAllOrNothing(t *testing.T) {
	a := account{intent("succeeded", 8000), charge(8000, 0), refund("re_9", 1, 8000, "payment_intent", `"pi_9"`, "charge", `"ch_9"`)}
	for want, handler := range map[string]http.HandlerFunc{
		"pi_1 " + paidInFull: a.refusing("/v1/checkout/sessions", http.StatusForbidden),
		"/v1/checkout/sessions: the provider answered 500": a.refusing("/v1/checkout/sessions", http.StatusInternalServerError),
		"/v1/charges: the provider answered 403":           a.refusing("/v1/charges", http.StatusForbidden),
		`/v1/refunds: asked about "pi_1", but the list holds an item of "pi_9"`: func(w http.ResponseWriter, r *http.Request) {
			r.URL.RawQuery = strings.ReplaceAll(r.URL.RawQuery, "payment_intent", "unheeded")
			a.serve(w, r)
		},
	} {
		if got := foldLookup(t, at.Serve(t, handler), &at.Books{}, "charge", "pi_1"); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestReadLookup(t *testing.T) {
	at.Read(t, readLookup, []at.Case{
		{Name: "a later format", Body: at.Object{"format": "2"}, Want: "unreadable: format: this build reads lookups of format 1, not 2"},
		{Name: "a test key", Body: at.Object{"format": "1", "subject": intent("succeeded", 8000, "livemode", "false").String()}, Want: "ignored: It is from the provider's test"},
	})
}

func TestListGivesRecentEventsAlone(t *testing.T) {
	now := strconv.FormatInt(time.Now().Unix(), 10)
	a := account{intent("succeeded", 8000, "created", now), hook(0, "customer.created", objectOf("customer", "cus_1", "")).With("created", now)}
	var want, got []string
	for i := range 150 {
		a = append(a, succeeded.With("id", at.Text(fmt.Sprint("e", i)), "created", now))
		want = append(want, "backfill "+a[len(a)-1].String())
	}
	client := at.Serve(t, append(a, succeeded.With("created", "1000000000")).serve)
	err := listSince(t.Context(), client, time.Now().AddDate(0, 0, -29), func(l ingest.Listed) error {
		got = append(got, fmt.Sprintf("%s %s", l.Origin, l.Body))
		return nil
	})
	if diff := cmp.Diff(want, got); err != nil || diff != "" || len(client.Asked) != 2 {
		t.Errorf("%v after %v\n%s", err, client.Asked, diff)
	}
}

func TestListJoinsOlderObjects(t *testing.T) {
	const longAgo = -400 * 24 * 3600
	when := func(second int) string { return at.Unix(longAgo + second) }
	var a account
	want := map[string]string{
		"ch_lone": "partially_refunded 80 USD order_paid=80 refund=3", "cs_lone": "expired 80 USD order=o1",
		"pi_1": "paid 80 USD chargeback=80 order_paid=80", "sub_1": "canceled", "in_0": "", "po_1": "paid 80 USD payout=80",
	}
	for i := 250; i > 0; i-- {
		name := func(prefix string) string { return at.Text(fmt.Sprint(prefix, "_x", i)) }
		own := []string{"payment_intent", name("pi"), "charge", ""}
		a = append(a,
			intent("succeeded", 8000, "id", name("pi"), "created", when(i*3600)),
			charge(8000, 8000, own...).With("id", name("ch"), "created", when(i*3600+9000)),
			session("complete", "paid", own...).With("id", name("cs"), "created", when(i*3600-3000)),
			refund("", 0, 8000, own...).With("id", name("re"), "created", when(i*3600+90000)))
		want[fmt.Sprint("pi_x", i)] = "refunded 80 USD order=o1 order_paid=80 refund=80"
	}
	for _, o := range []at.Object{
		charge(8000, 300, lone...).With("id", `"ch_lone"`), refund("re_1", 0, 300, lone...).With("charge", `"ch_lone"`),
		session("expired", "unpaid", lone...).With("id", `"cs_lone"`), session("open", "unpaid", lone...), dispute("du_1", "lost", 8000),
		objectOf(kindSubscription, "sub_1", "canceled"), renewal("in_1"), renewal("in_0", "billing_reason", `"manual"`), payout("paid"),
	} {
		a = append(a, o.With("created", when(0)))
	}
	a = append(a, intent("succeeded", 8000, "created", when(-9)), charge(8000, 0, "created", when(-9)))

	client, began := at.Serve(t, a.serve), time.Now()
	books, got, count := map[string]*at.Books{}, map[string]string{}, 0
	err := listSince(t.Context(), client, at.At(longAgo), func(l ingest.Listed) error {
		r := at.Must(t)(readLookup(l.Body, input.Settings{}))
		count++
		if books[r.ObjectID] == nil {
			books[r.ObjectID] = &at.Books{}
		}
		b := books[r.ObjectID]
		b.Fold(t, input.Event{Origin: l.Origin, StartedAt: l.StartedAt}, r)
		got[r.ObjectID] = b.String()
		if l.StartedAt.Before(began) || b.Facts[domain.ChargeFulfill] > 0 && r.ObjectID != "ch_lone" {
			t.Errorf("%s: started at %s, with facts %v", r.ObjectID, l.StartedAt, b.Facts)
		}
		return nil
	})
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
	// Three pages of four lists, one of five others, and five requests for the payment that is older than the walk.
	if renewals := books["sub_1"].Facts[domain.SubscriptionRenewed]; len(client.Asked) != 22 || count != len(want)+1 || renewals != 1 {
		t.Errorf("%d requests gave %d items and %d renewals", len(client.Asked), count, renewals)
	}
}

func TestListEnds(t *testing.T) {
	enough := errors.New("enough")
	a := account{intent("succeeded", 8000), charge(8000, 0, lone...)}
	if err := listSince(t.Context(), at.Serve(t, a.serve), time.Time{}, func(ingest.Listed) error { return enough }); !errors.Is(err, enough) {
		t.Errorf("the caller's error became %v", err)
	}
	for want, client := range map[string]*at.Client{
		"repeats the cursor":                     at.Answer(t, `{"data":[{"id":"e1"}],"has_more":true}`),
		"gives no cursor":                        at.Answer(t, `{"data":[],"has_more":true}`),
		"not a list":                             at.Answer(t, `{}`),
		"/v1/charges: the provider answered 429": at.Serve(t, a.refusing("/v1/charges", http.StatusTooManyRequests)),
	} {
		err := listSince(t.Context(), client, time.Time{}, func(ingest.Listed) error { return nil })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnOpenChargeCostsOneRequest(t *testing.T) {
	failure := func(method string) []string {
		return []string{"last_payment_error", `{"charge":"ch_0","payment_method":{"type":"` + method + `","billing_details":{"name":"Ada"}}}`}
	}
	for _, c := range []struct {
		id, want string
		requests int
		account  account
	}{
		{"pi_1", "pending", 1, account{intent("requires_payment_method", 0)}},
		{"pi_1", "pending", 1, account{intent("requires_payment_method", 0, failure("card")...), declined("ch_0")}},
		{"pi_1", "authorized", 1, account{intent("requires_capture", 0), charge(0, 0)}},
		{"ch_1", "authorized", 1, account{charge(0, 0, lone...)}},
		{"cs_1", "pending", 1, account{session("open", "unpaid", lone...)}},
		{"pi_1", "failed", 2, account{intent("requires_payment_method", 0, failure("sepa_debit")...), session("complete", "unpaid")}},
	} {
		client := at.Serve(t, c.account.serve)
		body, err := lookUp(t.Context(), client, input.Ref{Type: "charge", ID: c.id})
		if err != nil {
			t.Fatal(err)
		}
		s := at.Must(t)(readLookup(body, input.Settings{})).Snapshots[0]
		wasDeclined := c.account[0]["last_payment_error"] != ""
		if string(s.Status) != c.want || len(client.Asked) != c.requests || wasDeclined != (s.Declined == "ch_0") {
			t.Errorf("%s is %s, declined by %q, after %v", c.account[0], s.Status, s.Declined, client.Asked)
		}
		if strings.Contains(string(body), "Ada") {
			t.Errorf("the payer's name is stored: %s", body)
		}
	}
}

func TestAThinEventsKeyTellsWhoseTheObjectIs(t *testing.T) {
	client := at.Serve(t, account{payout("paid")}.serve)
	for id, want := range map[string]string{"po_1": "payout po_1 [{status:paid", "po_2": "ignored: The object is not in the account"} {
		body, err := lookUp(t.Context(), client, input.Ref{Type: "payout" + ifOurs, ID: id})
		if got := at.Describe(readLookup(body, input.Settings{})); err != nil || !strings.HasPrefix(got, want) {
			t.Errorf("%s: %s, %v", id, got, err)
		}
	}
}

func TestListFindsOlderObjectsThatChangedSince(t *testing.T) {
	const since = -400 * day
	earlier, later, yearBefore := at.Unix(since-9*day), at.Unix(since+9*day), at.Unix(since-365*day)
	a := account{
		subscription("canceled", "created", yearBefore, "ended_at", later),
		subscription("canceled", "id", `"sub_gone"`, "created", yearBefore, "ended_at", earlier),
		renewal("in_1", "created", earlier, "billing_reason", `"manual"`, "status_transitions", `{"paid_at":`+later+`}`),
		renewal("in_0", "created", earlier, "billing_reason", `"manual"`, "status_transitions", `{"paid_at":`+earlier+`}`),
		payout("paid").With("created", earlier, "arrival_date", later),
		payout("paid").With("id", `"po_0"`, "created", earlier, "arrival_date", earlier),
		intent("succeeded", 8000, "created", yearBefore),
		dispute("du_1", "won", 8000).With("created", yearBefore,
			"balance_transactions", array(transaction("txn_1", "dispute_reversal", 8000, 0, nil, "created", later))),
		dispute("du_0", "lost", 8000).With("created", yearBefore, "payment_intent", `"pi_0"`),
	}
	var got []string
	err := listSince(t.Context(), at.Serve(t, a.serve), at.At(since), func(l ingest.Listed) error {
		got = append(got, at.Must(t)(readLookup(l.Body, input.Settings{})).ObjectID)
		return nil
	})
	if want := []string{"sub_1", "in_1", "pi_1", "po_1"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}
