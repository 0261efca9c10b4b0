package paypal

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// parameters are those of each list in PayPal's OpenAPI files. A link to the next page may add index_id.
var parameters = map[string][]string{
	"/v1/notifications/webhooks-events": {"page_size", "start_time", "end_time", "transaction_id", "event_type", "index_id"},
	"/v1/customer/disputes": {"page_size", "start_time", "disputed_transaction_id", "update_time_after",
		"next_page_token"},
	"/v1/reporting/transactions": {"page_size", "start_date", "end_date", "page", "fields"},
}

var dateTime = regexp.MustCompile(`^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$`)

// standIn plays PayPal's API, one item to a page.
type standIn struct {
	t *testing.T
	// objects are by path.
	objects                        map[string]at.Object
	events, disputes, transactions []at.Object
	forbidden                      []string
	// perDay is how many other transactions the account has each day.
	perDay int
}

func ago(days int) string { return at.Text(time.Now().AddDate(0, 0, -days).UTC().Format(time.RFC3339)) }

func merchant(t *testing.T) *standIn {
	returned := captured.With("status", `"PARTIALLY_REFUNDED"`, "seller_receivable_breakdown", withFee.String())
	authorized := captured.With("id", `"A1"`, "status", `"CREATED"`)
	withdrawal := func(days int, fields ...string) at.Object {
		return withdrawn.With("transaction_initiation_date", ago(days)).With(fields...)
	}
	return &standIn{
		t: t,
		objects: map[string]at.Object{
			"/v2/payments/captures/C1":       returned,
			"/v2/payments/captures/C2":       captured.With("id", `"C2"`, "status", `"PENDING"`),
			"/v2/checkout/orders/O1":         orderOf("COMPLETED", returned),
			"/v2/payments/authorizations/A1": authorized.With("links", link("up", "v2/checkout/orders/O1")),
			"/v2/payments/authorizations/A2": authorized.With("id", `"A2"`),
			"/v1/payments/sale/S1":           sold.With("id", `"S1"`),
			"/v1/billing/subscriptions/I-1":  subscribed,
			"/v1/customer/disputes/D1":       lost.With("dispute_amount", usd("5")),
		},
		events: []at.Object{
			hook(3, "PAYMENT.CAPTURE.REVERSED", refunded.With("id", `"R2"`, "amount", usd("5"))).With("create_time", ago(1)),
			hook(2, "PAYMENT.CAPTURE.REFUNDED", refunded).With("create_time", ago(2)),
			hook(1, "PAYMENT.CAPTURE.COMPLETED", captured).With("create_time", ago(40)),
			hook(0, "PAYMENT.CAPTURE.PENDING", captured.With("status", `"PENDING"`)).With("create_time", ago(80)),
		},
		disputes: []at.Object{{"dispute_id": `"D1"`}},
		transactions: []at.Object{
			withdrawal(1, "transaction_id", `"C9"`, "transaction_event_code", `"T0006"`), withdrawal(2, "fee_amount", usd("-0.50")),
			withdrawal(45, "transaction_id", `"W2"`, "transaction_status", `"V"`),
		},
	}
}

func (s *standIn) connect() *at.Client {
	return at.Connect(s.t, api(input.Settings{}), "client:secret", s.serve)
}

func (s *standIn) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	switch id, secret, _ := r.BasicAuth(); {
	case r.URL.Path == "/v1/oauth2/token" && id == "client" && secret == "secret" &&
		r.PostFormValue("grant_type") == "client_credentials":
		fmt.Fprint(w, `{"access_token":"A21","token_type":"Bearer","expires_in":32400}`)
	case r.Header.Get("Authorization") != "Bearer A21":
		w.WriteHeader(http.StatusUnauthorized)
	case slices.Contains(s.forbidden, r.URL.Path):
		w.WriteHeader(http.StatusForbidden)
	case r.URL.Path == transactions && s.refuses(r.URL.Query()):
		w.WriteHeader(http.StatusBadRequest)
	case parameters[r.URL.Path] != nil:
		fmt.Fprint(w, s.page(r.URL.Path, r.URL.Query()))
	case s.objects[r.URL.Path] != nil:
		fmt.Fprintln(w, s.objects[r.URL.Path])
	default:
		w.WriteHeader(http.StatusNotFound)
	}
}

// refuses reports whether a search starts within the last three hours, or holds over 10,000 transactions.
func (s *standIn) refuses(query url.Values) bool {
	from, _ := time.Parse(time.RFC3339, query.Get("start_date"))
	to, _ := time.Parse(time.RFC3339, query.Get("end_date"))
	return time.Since(from) < 3*time.Hour || int(to.Sub(from).Seconds())*s.perDay/86400 > 10_000
}

func (s *standIn) page(path string, query url.Values) at.Object {
	for name := range query {
		isTime := strings.Contains(name, "time") || strings.Contains(name, "date")
		if !slices.Contains(parameters[path], name) || isTime && !dateTime.MatchString(query.Get(name)) {
			s.t.Errorf("%s does not take %s=%s", path, name, query.Get(name))
		}
	}
	between := func(all []at.Object, field, from, to string) []at.Object {
		return slices.DeleteFunc(slices.Clone(all), func(o at.Object) bool {
			return o[field] < at.Text(from) || o[field] > at.Text(cmp.Or(to, "9"))
		})
	}
	switch path {
	case events:
		return linked(path, "events", between(s.events, "create_time", query.Get("start_time"), query.Get("end_time")), query,
			"index_id")
	case disputes:
		if cmp.Or(query.Get("disputed_transaction_id"), "C1") != "C1" {
			return at.Object{}
		}
		return linked(path, "items", s.disputes, query, "next_page_token")
	}
	from, _ := time.Parse(time.RFC3339, query.Get("start_date"))
	if to, _ := time.Parse(time.RFC3339, query.Get("end_date")); to.Sub(from) > 31*day {
		s.t.Errorf("%v spans more than 31 days", query)
	}
	all := between(s.transactions, "transaction_initiation_date", query.Get("start_date"), query.Get("end_date"))
	page := at.Object{"total_pages": strconv.Itoa(len(all))}
	if n, _ := strconv.Atoi(query.Get("page")); n <= len(all) {
		page["transaction_details"] = at.Array(at.Object{"transaction_info": all[n-1].String()})
	}
	return page
}

func linked(path, name string, all []at.Object, query url.Values, cursor string) at.Object {
	n, _ := strconv.Atoi(query.Get(cursor))
	page := at.Object{name: at.Array(all[n:min(n+1, len(all))]...)}
	if n+1 < len(all) {
		query.Set(cursor, strconv.Itoa(n+1))
		page["links"] = link("next", path[1:]+"?"+query.Encode())
	}
	return page
}

func TestLookups(t *testing.T) {
	const whole = "C1 partially_refunded 100 USD order=o1 chargeback=5 order_paid=100 refund=25"
	const sale = "S1 paid 9.99 EUR order=o1 order_paid=9.99"
	for _, c := range []struct{ kind, id, want string }{
		{"charge", "C1", whole}, {"charge", "O1", whole}, {"charge", "A1", whole}, {"charge", "A2", "A2 authorized 100 USD order=o1"},
		{"charge", "C2", "C2 pending 100 USD order=o1"}, {"charge", "S1", sale}, {"sale", "S1", sale},
		{"subscription", "I-1", "I-1 active"},
	} {
		client := merchant(t).connect()
		body, err := lookup(t.Context(), client, input.Ref{Type: c.kind, ID: c.id})
		if err != nil {
			t.Fatalf("%s: %v", c.id, err)
		}
		r := at.Must(t)(readLookup(body, input.Settings{}))
		var books at.Books
		books.Fold(t, input.Event{Origin: input.FromLookup, StartedAt: at.At(9)}, r)
		if got := r.ObjectID + " " + books.String(); got != c.want {
			t.Errorf("%s is %s after %v", c.id, got, client.Asked)
		}
		if got := at.Transactions(r); c.want == whole && got != "C1 payment 100 USD fee=3.98 charge=C1" {
			t.Errorf("%s has the transactions %s", c.id, got)
		}
		if c.id == "C2" && len(client.Asked) != 1 {
			t.Errorf("a poll that finds nothing asked %v", client.Asked)
		}
	}
}

func backfill(t *testing.T, client *at.Client, since time.Time, options string) ([]string, error) {
	var found []string
	err := history{input.Settings{CanLookUp: true, Options: options}}.list(t.Context(), client, since, func(item ingest.Listed) error {
		name := payload.ID(item.Body)
		if item.Origin == input.FromLookup {
			r := at.Must(t)(readLookup(item.Body, input.Settings{}))
			name = strings.TrimSpace(fmt.Sprintln(r.Kind, r.ObjectID, r.Snapshots[0].Status, at.Transactions(r)))
		}
		found = append(found, name)
		return nil
	})
	return found, err
}

func TestBackfill(t *testing.T) {
	want := []string{"WH-3", "WH-2", "WH-1", "charge C1", "payout W1 paid W1 payout -50 USD fee=0.5", "payout W2 failed W2 payout 0 USD"}
	s, since := merchant(t), time.Now().AddDate(0, 0, -60)
	if got, err := backfill(t, s.connect(), since, ""); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v\nwant %q", got, err, want)
	}
	s.perDay = 3000
	got, err := backfill(t, s.connect(), since, "")
	if err != nil || !slices.Equal(slices.Compact(got), want) { // both halves of a range list what lies on their border
		t.Errorf("a busy account got %q and %v", got, err)
	}
	if got, err := backfill(t, s.connect(), time.Now().Add(-time.Minute), ""); err != nil || len(got) != 1 {
		t.Errorf("the last minute, which has only a dispute, gave %q and %v", got, err)
	}
	s.perDay = 1 << 30
	if _, err := backfill(t, s.connect(), since, ""); err == nil {
		t.Error("a search that is always refused passed for an empty one")
	}
	s = merchant(t)
	s.forbidden = []string{disputes, transactions}
	if got, err := backfill(t, s.connect(), since, ""); err != nil || !slices.Equal(got, want[:3]) {
		t.Errorf("an app with payments alone got %q and %v", got, err)
	}
	if got, err := backfill(t, merchant(t).connect(), time.Time{}, ""); err != nil || len(got) != len(want)+1 {
		t.Errorf("from the beginning it got %q and %v", got, err)
	}
	want[2] = "charge C1 paid"
	if got, err := backfill(t, merchant(t).connect(), since, "confirm_by_lookup=true"); err != nil || !slices.Equal(got, want) {
		t.Errorf("a listed payment still waits for a lookup: %q and %v", got, err)
	}
}

func TestAPartNeverPassesForTheWhole(t *testing.T) {
	denied := merchant(t)
	denied.forbidden = []string{events}
	for want, client := range map[string]*at.Client{
		"list of events: the provider answered 403": denied.connect(),
		"gives no cursor":      at.Answer(t, `{"links":`+link("next", "")+`}`),
		"repeats the cursor":   at.Answer(t, `{"links":`+link("next", "?a=1")+`}`),
		"does not belong here": at.Answer(t, `{"events":{}}`),
		"not a JSON object":    at.Answer(t, `<html>`),
	} {
		if _, err := backfill(t, client, time.Now().Add(-day), ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
