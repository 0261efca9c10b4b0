package paddle

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/PaddleHQ/paddle-go-sdk/v4"

	"github.com/paystate/paystate/domain/input"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

// account plays Paddle's API, with pages of two. Each list is newest first.
type account map[string][]at.Object

func (a account) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer key" {
		w.WriteHeader(http.StatusForbidden)
		return
	}
	name, id, single := strings.Cut(r.URL.Path[1:], "/")
	query := r.URL.Query()
	var rows, ids []string
	for _, o := range a[name] {
		if from := query.Get("updated_at[GTE]"); from != "" && o["updated_at"] < at.Text(from) {
			continue
		}
		if query.Get("include") != "adjustments" {
			o = o.With("adjustments", "")
		}
		rows, ids = append(rows, o.String()), append(ids, strings.Trim(cmp.Or(o["event_id"], o["id"]), `"`))
	}
	if query.Get("order_by") == "id[ASC]" {
		slices.Reverse(rows)
		slices.Reverse(ids)
	}
	switch i := slices.Index(ids, id); {
	case single && i < 0:
		w.WriteHeader(http.StatusNotFound)
	case single:
		fmt.Fprintf(w, `{"data":%s,"meta":{}}`, rows[i])
	default:
		start := slices.Index(ids, query.Get("after")) + 1
		end := min(start+2, len(rows))
		if end > 0 {
			query.Set("after", ids[end-1])
		}
		fmt.Fprintf(w, `{"data":[%s],"meta":{"pagination":{"per_page":2,"next":"http://%s/%s?%s","has_more":%t}}}`,
			strings.Join(rows[start:end], ","), r.Host, name, query.Encode(), end < len(rows))
	}
}

func ago(days int) string { return at.Text(time.Now().UTC().AddDate(0, 0, -days).Format(time.RFC3339)) }

func history() account {
	event := func(n, days int, name string, data at.Object) at.Object {
		return notification(n, name, data).With("occurred_at", ago(days))
	}
	sale := func(n, days int) at.Object {
		return completed.With("id", fmt.Sprintf(`"txn_%d"`, n), "updated_at", ago(days), "custom_data", "null", "invoice_number",
			"null")
	}
	late := refunded.With("created_at", ago(100))
	return account{
		"events": {
			event(9, 1, "payout.paid", payout.With("status", `"paid"`)), event(8, 2, "price.created", at.Object{}),
			event(7, 3, "transaction.completed", sale(5, 3)), event(6, 20, "transaction.completed", sale(4, 20)),
			event(5, 21, "subscription.created", active),
		},
		"transactions": {sale(5, 3), sale(4, 20), sale(3, 110), sale(2, 300),
			sale(1, 400).With("adjustments", "["+late.String()+"]")},
		"adjustments":   {late},
		"subscriptions": {active},
	}
}

func TestPaddlesLibraryCanWalkTheStandIn(t *testing.T) {
	server := httptest.NewServer(history())
	defer server.Close()
	client, err := sdk.New("key", sdk.WithBaseURL(server.URL))
	if err != nil {
		t.Fatal(err)
	}
	transactions, err := client.ListTransactions(t.Context(), &sdk.ListTransactionsRequest{})
	if err != nil {
		t.Fatal(err)
	}
	var totals []string
	err = transactions.Iter(t.Context(), func(v *sdk.Transaction) (bool, error) {
		totals = append(totals, v.Details.Totals.GrandTotal)
		return true, nil
	})
	if err != nil || !slices.Equal(totals, slices.Repeat([]string{"12000"}, 5)) {
		t.Errorf("got %v, %v", totals, err)
	}
}

func TestBackfill(t *testing.T) {
	for days, want := range map[int]struct{ objects, balances string }{
		10: {"payout_1 paid, txn_5 paid", "bank USD=93.5, fees USD=6.5, sales USD=-100"},
		200: {"payout_1 paid, sub_1 active, txn_1 partially_refunded, txn_3 paid, txn_4 paid, txn_5 paid",
			"bank USD=93.5, fees USD=26, provider USD=255.5, refunds USD=25, sales USD=-400"},
	} {
		l, client := at.NewLedger(t, Describe(), input.Settings{}), at.Connect(t, api(false), "key", history().ServeHTTP)
		if err := list(t.Context(), client, time.Now().AddDate(0, 0, -days), l.Hear); err != nil {
			t.Fatal(err)
		}
		l.Expect(want.objects, want.balances)
		if days == 10 && len(client.Asked) != 2 {
			t.Errorf("a recent backfill asked %v", client.Asked)
		}
	}
}

func TestAPartOfAListNeverPassesForTheWhole(t *testing.T) {
	for _, body := range []string{
		`{"data":[]}`, `{"meta":{"pagination":{"has_more":false}}}`, `{"data":[],"meta":{"pagination":{"has_more":true}}}`,
		`{"data":[],"meta":{"pagination":{"has_more":true,"next":"/events?after=1"}}}`,
	} {
		if list(t.Context(), at.Answer(t, body), time.Now(), nil) == nil {
			t.Errorf("took %s", body)
		}
	}
}

func TestATestSourceAsksTheSandbox(t *testing.T) {
	if api(true).URL != sdk.SandboxBaseURL || api(false).URL != sdk.ProductionBaseURL {
		t.Errorf("got %s and %s", api(true).URL, api(false).URL)
	}
}
