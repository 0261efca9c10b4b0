package square

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

// standIn plays Square's API, one object to a page. It takes only the requests and parameters of Square's library.
type standIn struct {
	// lists are by the last segment of their path.
	lists     map[string][]at.Object
	forbidden []string
}

func seller() *standIn {
	old := at.ISO(-3600)
	return &standIn{lists: map[string][]at.Object{
		"locations": {{"id": `"L1"`}, {"id": `"L2"`}},
		"orders":    {{"id": `"O2"`, "reference_id": `"o2"`, "fulfillments": `[{"recipient":"Jo Doe"}]`}},
		"payments": {
			completed.With("refund_ids", `["R1"]`, "processing_fee", feeList("INITIAL", 320), "created_at", `"2020-01-01T00:00:00Z"`),
			completed.With("id", `"P0"`, "updated_at", old),
			completed.With("id", `"P2"`, "location_id", `"L2"`, "reference_id", "", "order_id", `"O2"`),
		},
		"refunds": {refunded},
		"disputes": {
			disputed.With("id", `"D0"`, "disputed_payment", `{"payment_id":"P0"}`, "updated_at", old, "location_id", `"L1"`),
			disputed.With("amount_money", usd(500), "location_id", `"L1"`),
		},
		"payouts": {paidOut.With("location_id", `"L2"`)},
		"payout-entries": {
			payoutEntry("e1", "CHARGE", 10000, 9680).With("type_charge_details", `{"payment_id":"P1"}`), payoutEntry("e2", "OTHER", 1, 1),
		},
		"subscriptions": {subscribed, subscribed.With("id", `"S2"`)},
	}}
}

func (s *standIn) connect(t *testing.T) *at.Client {
	mux := http.NewServeMux()
	for pattern, parameters := range loadSDK(t).Requests {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			for name := range r.URL.Query() {
				if !slices.Contains(parameters, name) {
					t.Errorf("%s has no parameter %s", pattern, name)
				}
			}
			if r.Header.Get("Authorization") != "Bearer token" || r.Header.Get("Square-Version") == "" {
				t.Errorf("%s came with %v", pattern, r.Header)
			}
			s.serve(w, r)
		})
	}
	return at.Connect(t, api(false), "token", mux.ServeHTTP)
}

func (s *standIn) serve(w http.ResponseWriter, r *http.Request) {
	segments, query := strings.Split(r.URL.Path, "/"), r.URL.Query()
	name := segments[2]
	switch {
	case slices.Contains(s.forbidden, name):
		w.WriteHeader(http.StatusForbidden)
		return
	case name == "locations":
		fmt.Fprint(w, at.Object{name: at.Array(s.lists[name]...)})
		return
	case r.Method == http.MethodPost:
		var search struct{ Cursor string }
		_ = json.NewDecoder(r.Body).Decode(&search)
		query.Set("cursor", search.Cursor)
	case len(segments) == 5:
		name = segments[4]
	case len(segments) == 4:
		i := slices.IndexFunc(s.lists[name], func(o at.Object) bool { return o["id"] == at.Text(segments[3]) })
		if i < 0 {
			w.WriteHeader(http.StatusNotFound)
			return
		}
		fmt.Fprint(w, at.Object{strings.TrimSuffix(name, "s"): s.lists[name][i].String()})
		return
	}
	matches := slices.DeleteFunc(slices.Clone(s.lists[name]), func(o at.Object) bool { return !listed(name, o, query) })
	page := at.Object{}
	n, _ := strconv.Atoi(query.Get("cursor"))
	if n < len(matches) {
		page[strings.ReplaceAll(name, "-", "_")] = at.Array(matches[n])
	}
	if n+1 < len(matches) {
		page["cursor"] = at.Text(strconv.Itoa(n + 1))
	}
	fmt.Fprint(w, page)
}

// listed has Square's defaults: the main location for payments and payouts, and a year back.
func listed(name string, o at.Object, query url.Values) bool {
	location := query.Get("location_id")
	if name == "payments" || name == "payouts" {
		location = cmp.Or(location, "L1")
	}
	before := func(field, bound string) bool { return o[field] != "" && o[field] < at.Text(bound) }
	return (location == "" || o["location_id"] == at.Text(location)) && !before("updated_at", query.Get("updated_at_begin_time")) &&
		!before("created_at", cmp.Or(query.Get("begin_time"), at.At(0).AddDate(-1, 0, 0).Format(time.RFC3339)))
}

func TestLookups(t *testing.T) {
	for _, c := range []struct {
		ref       input.Ref
		forbidden []string
		want      string
		requests  int
	}{
		{input.Ref{Type: "charge", ID: "P1"}, nil, "partially_refunded 100 USD order=o1 chargeback=5 order_paid=100 refund=25", 4},
		{input.Ref{Type: "charge", ID: "P1"}, []string{"disputes"}, "partially_refunded 100 USD order=o1 order_paid=100 refund=25", 3},
		{input.Ref{Type: "payment", ID: "P2"}, nil, "paid 100 USD order=o2 order_paid=100", 2},
		{input.Ref{Type: "payment", ID: "P2"}, []string{"orders"}, "paid 100 USD order_paid=100", 2},
		{input.Ref{Type: "payout", ID: "PO1"}, nil, "paid 96.8 USD payout=96.8", 1},
		{input.Ref{Type: "subscription", ID: "S1"}, nil, "active", 1},
	} {
		s := seller()
		s.forbidden = c.forbidden
		client := s.connect(t)
		body, err := lookup(t.Context(), client, c.ref)
		if err != nil {
			t.Fatalf("%v: %v", c.ref, err)
		}
		var books at.Books
		books.Fold(t, input.Event{Origin: input.FromLookup, StartedAt: at.At(9)}, at.Must(t)(readLookup(body, withToken)))
		if books.String() != c.want || len(client.Asked) != c.requests || strings.Contains(string(body), "Jo Doe") {
			t.Errorf("%v is %s after %v, from %s", c.ref, books.String(), client.Asked, body)
		}
	}
}

func collect(t *testing.T, names *[]string) func(ingest.Listed) error {
	return func(item ingest.Listed) error {
		r := at.Must(t)(readLookup(item.Body, withToken))
		if item.Origin != input.FromLookup || item.StartedAt.IsZero() {
			t.Errorf("listed as %+v", item)
		}
		name := string(r.Kind) + " " + r.ObjectID
		switch s := r.Snapshots[0]; {
		case s.Refund != nil:
			name = "refund " + s.Refund.ID
		case s.Dispute != nil:
			name = "dispute " + s.Dispute.ID
		case s.FallbackRef != "":
			name += " for " + s.FallbackRef
		}
		*names = append(*names, name)
		return nil
	}
}

func TestBackfillCoversEveryLocationAndPage(t *testing.T) {
	var got []string
	if err := list(t.Context(), seller().connect(t), at.At(-60), collect(t, &got)); err != nil {
		t.Fatal(err)
	}
	want := []string{
		"refund R1", "dispute D1", "charge P1", "charge P2 for o2", "payout PO1", "transaction P1", "transaction e2",
		"subscription S1", "subscription S2",
	}
	if !slices.Equal(got, want) {
		t.Errorf(" got %q\nwant %q", got, want)
	}
}

func TestOnlyAPayoutHasContents(t *testing.T) {
	var got []string
	client := seller().connect(t)
	for _, ref := range []input.Ref{{Type: paymentWithOrder, ID: "P1"}, {Type: "payout", ID: "PO1"}} {
		if err := contents(t.Context(), client, ref, collect(t, &got)); err != nil {
			t.Fatal(err)
		}
	}
	if !slices.Equal(got, []string{"transaction P1", "transaction e2"}) || len(client.Asked) != 2 {
		t.Errorf("got %q after %q", got, client.Asked)
	}
}

func TestAPartNeverPassesForTheWhole(t *testing.T) {
	denied := seller()
	denied.forbidden = []string{"payouts"}
	for want, client := range map[string]*at.Client{
		"list of payouts: the provider answered 403": denied.connect(t),
		`reports the error "INTERNAL"`:               at.Answer(t, `{"errors":[{"code":"INTERNAL"}]}`),
		"repeats the cursor":                         at.Answer(t, `{"cursor":"c"}`),
		"not a list":                                 at.Answer(t, `{"refunds":{}}`),
		"not a JSON object":                          at.Answer(t, `<html>`),
	} {
		if err := list(t.Context(), client, time.Time{}, collect(t, new([]string))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
