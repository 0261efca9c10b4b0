package sandbox_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v85"
	"github.com/stripe/stripe-go/v85/webhook"

	"github.com/paystate/paystate/ingest/internal/foldtest"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
)

func open(t *testing.T, method, url, key, body string) *http.Response {
	t.Helper()
	request := assert.Must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+key)
	return assert.Must(http.DefaultClient.Do(request))
}

func call(t *testing.T, method, url, key, body string) (int, string) {
	t.Helper()
	response := open(t, method, url, key, body)
	defer response.Body.Close()
	return response.StatusCode, string(assert.Must(io.ReadAll(response.Body)))
}

func decode[T any](t *testing.T, method, url, body string) (out T) {
	t.Helper()
	status, reply := call(t, method, url, foldtest.Key, body)
	if err := json.Unmarshal([]byte(reply), &out); err != nil || status != http.StatusOK {
		t.Fatalf("%s %s: %d %s (%v)", method, url, status, reply, err)
	}
	return out
}

// The figures here are worked out from the rules, so they check the sandbox's books as well as its control API.
func TestControlPushesAChargeToAState(t *testing.T) {
	for _, c := range []struct{ provider, order, steps, want string }{
		{"krokopay", `{"amount":"497","currency":"brl"}`, "confirm refund:97", "partially_refunded: provider 400, refunds 97, sales -497"},
		{"krokopay", ``, "decline", "failed: "},
		{"kriptogo", `{"amount":"25"}`, "underpay:20", "underpaid: owed_to_payers -20, provider 20"},
		{"kriptogo", `{"amount":"25"}`, "underpay overpay:1", "paid: owed_to_payers -1, provider 26, sales -25"},
		{"klappay", `{"amount":"49.9"}`, "pay_part:9.9", "partially_paid: "},
		{"klappay", `{"amount":"49.9"}`, "pay_part:9.9 expire fail_settlement settle", "underpaid: bank 9.9, owed_to_payers -9.9"},
		{"klappay", ``, "overpay refund", "refunded: refunds 100, sales -100"},
		{"stripe", `{"currency":"JPY","amount":"500"}`, "decline confirm dispute:200 lose_dispute", "paid: chargebacks 200, provider 300, sales -500"},
		{"stripe", `{"api_version":"2022-11-15"}`, "authorize capture_part:10 capture:50 refund:40 fail_refund refund:5", "partially_refunded: provider 55, refunds 5, sales -60"},
		{"stripe", `{"flow":"charge","api_version":"2019-12-03"}`, "authorize cancel", "canceled: "},
		{"stripe", `{"flow":"checkout"}`, "process confirm inquire dispute win_dispute refund", "refunded: refunds 100, sales -100"},
		{"stripe", `{"flow":"session"}`, "expire", "expired: "},
	} {
		t.Run(c.provider+" "+c.steps, func(t *testing.T) {
			books := foldtest.Start(t, c.provider, sandbox.Config{})
			control := books.URL + "/control/shop/"
			charge := decode[sandbox.Charge](t, "POST", control+"charges", c.order)
			for step := range strings.FieldsSeq(c.steps) {
				action, amount, _ := strings.Cut(step+":0", ":")
				decode[sandbox.Charge](t, "POST", control+"charges/"+charge.ID+"/"+action, `{"amount":"`+strings.TrimSuffix(amount, ":0")+`"}`)
			}
			var balances []string
			for _, b := range decode[sandbox.Totals](t, "GET", control+"totals", "").Balances {
				balances = append(balances, string(b.Account)+" "+b.Balance.String())
			}
			status := decode[sandbox.Charge](t, "GET", control+"charges/"+charge.ID, "").Status
			if got := string(status) + ": " + strings.Join(balances, ", "); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			decode[sandbox.Deliveries](t, "POST", books.URL+"/control/drain", "")
			books.Check(t)
		})
	}
}

func TestBadRequestsNameTheCauseAndChangeNothing(t *testing.T) {
	books := foldtest.Start(t, "krokopay", sandbox.Config{})
	id := assert.Must(books.Sandbox.Create(foldtest.Source, sandbox.Order{})).ID
	assert.Must(books.Sandbox.Apply(foldtest.Source, id, sandbox.Step{Action: sandbox.Confirm}))
	charge := "/control/shop/charges/" + id
	for _, c := range []struct {
		method, path, body string
		status             int
		says               string
	}{
		{"POST", "/control/other/charges", "", 404, "the sandbox has [shop]"},
		{"POST", "/control/shop/charges/nothing/confirm", "", 404, "nothing"},
		{"POST", "/control/shop/charges", `{"amount":"1.005"}`, 400, "at most 2 decimal places"},
		{"POST", "/control/shop/charges", `{"amount":"-1"}`, 400, "negative"},
		{"POST", "/control/shop/charges", `{"amount":"1e30"}`, 400, "16 digits"},
		{"POST", "/control/shop/charges", `{"amount":25}`, 400, "amount cannot be a JSON number"},
		{"POST", "/control/shop/charges", `{"amout":"1"}`, 400, "amout"},
		{"POST", "/control/shop/charges", `{"currency":"XYZ"}`, 400, "no currency"},
		{"POST", "/control/shop/charges", `{"thin":true}`, 400, "Stripe alone"},
		{"POST", charge + "/settle", "", 400, "it has [confirm decline expire refund]"},
		{"POST", charge + "/expire", "", 400, "a charge that is paid"},
		{"POST", charge + "/refund", `{"amount":"100.01"}`, 400, "at most 100 USD"},
		{"POST", "/control/shop/simulate", `{"count":50001}`, 400, "between 1 and 50000"},
		{"POST", "/control/shop/simulate", `{"count":1,"over":"soon"}`, 400, "over"},
		{"PUT", "/control/faults", `{"drop":30}`, 400, "shares from 0 to 1"},
		{"GET", "/v1/charges", "", 404, "no such object"},
	} {
		if status, reply := call(t, c.method, books.URL+c.path, foldtest.Key, c.body); status != c.status || !strings.Contains(reply, c.says) {
			t.Errorf("%s %s %s: %d %s, want %d and %q", c.method, c.path, c.body, status, reply, c.status, c.says)
		}
	}
	if charges := assert.Must(books.Sandbox.Charges(foldtest.Source)); len(charges) != 1 || len(charges[0].Actions) != 1 || books.Drain(t).Delivered != 2 {
		t.Errorf("refused requests left %+v", charges)
	}
}

func TestFaultsAreSetAsShares(t *testing.T) {
	books := foldtest.Start(t, "krokopay", sandbox.Config{})
	for _, faults := range []string{`{"drop":1}`, `{"repeat":0.999}`} {
		decode[struct{}](t, "PUT", books.URL+"/control/faults", faults)
		assert.Must(books.Sandbox.Create(foldtest.Source, sandbox.Order{}))
	}
	if got := books.Drain(t); got.Dropped != 1 || got.Delivered != 2 {
		t.Errorf("got %+v, want one webhook dropped and one sent twice", got)
	}
}

func TestAWebPageCannotUseTheControlAPI(t *testing.T) {
	request, reply := httptest.NewRequest(http.MethodPost, "/control/shop/charges", nil), httptest.NewRecorder()
	request.Header.Set("Sec-Fetch-Site", "cross-site")
	foldtest.Start(t, "klappay", sandbox.Config{}).Sandbox.ServeHTTP(reply, request)
	if reply.Code != http.StatusForbidden {
		t.Errorf("got %d, want 403", reply.Code)
	}
}

func TestTheAPINeedsItsKeyAndKeepsItsRateLimit(t *testing.T) {
	books := foldtest.Start(t, "klappay", sandbox.Config{PerMinute: 2})
	var statuses []int
	var wait string
	for _, key := range []string{"", "other", foldtest.Key, foldtest.Key, foldtest.Key} {
		response := open(t, "GET", books.URL+"/v1/charges", key, "")
		statuses, wait = append(statuses, response.StatusCode), response.Header.Get("Retry-After")
		response.Body.Close()
	}
	if want := []int{401, 401, 200, 200, 429}; !slices.Equal(statuses, want) || wait == "" {
		t.Errorf("got %v with Retry-After %q, want %v with a wait", statuses, wait, want)
	}
}

func TestKlappayStreamsUntilDoneAndHoldsTwenty(t *testing.T) {
	books := foldtest.Start(t, "klappay", sandbox.Config{})
	id := assert.Must(books.Sandbox.Create(foldtest.Source, sandbox.Order{})).ID
	url := books.URL + "/v1/charges/" + id + "/events"
	var streams []*bufio.Reader
	for range 20 {
		response := open(t, "GET", url, foldtest.Key, "")
		defer response.Body.Close()
		streams = append(streams, bufio.NewReader(response.Body))
	}
	if status, _ := call(t, "GET", url, foldtest.Key, ""); status != http.StatusServiceUnavailable {
		t.Errorf("the 21st stream got %d, want 503", status)
	}
	assert.Must(books.Sandbox.Apply(foldtest.Source, id, sandbox.Step{Action: sandbox.Expire}))
	for _, stream := range streams {
		first, rest, _ := strings.Cut(string(assert.Must(io.ReadAll(stream))), "\n\n")
		if !strings.HasPrefix(first, "event: charge\ndata: ") || !strings.Contains(first, `"pending"`) || !strings.Contains(rest, `"expired"`) {
			t.Fatalf("the stream gave %q, then %q", first, rest)
		}
	}
}

// Stripe's own library is the judge of the signature, the shapes and the paging.
func TestStripesLibraryReadsTheSandbox(t *testing.T) {
	var mu sync.Mutex
	refusedOnce, accepted := map[string]bool{}, 0
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		options := webhook.ConstructEventOptions{IgnoreAPIVersionMismatch: true}
		event, err := webhook.ConstructEventWithOptions(assert.Must(io.ReadAll(r.Body)), r.Header.Get("Stripe-Signature"), foldtest.Secret, options)
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			t.Error(err)
		} else if refusedOnce[event.ID] {
			accepted++
			return
		}
		refusedOnce[event.ID] = true
		w.WriteHeader(http.StatusServiceUnavailable)
	}))
	defer receiver.Close()
	box := assert.Must(sandbox.New(sandbox.Config{Target: receiver.URL, Sources: []sandbox.Source{{Name: "shop", Provider: "stripe", Secret: foldtest.Secret, APIKey: foldtest.Key}}}))
	go box.Run(t.Context())
	api := httptest.NewServer(box)
	defer api.Close()
	if err := box.Simulate(t.Context(), "shop", sandbox.Simulation{Count: 40, Over: 20 * 24 * time.Hour}); err != nil {
		t.Fatal(err)
	}
	deliveries := assert.Must(box.Drain(t.Context()))
	mu.Lock()
	defer mu.Unlock()
	if deliveries.Delivered != accepted || deliveries.Retried != accepted || deliveries.GivenUp > 0 {
		t.Errorf("%d webhooks were refused once and then accepted, but the sandbox counts %+v", accepted, deliveries)
	}

	backends := stripe.NewBackendsWithConfig(&stripe.BackendConfig{URL: &api.URL, EnableTelemetry: new(false)})
	client, listed := stripe.NewClient(foldtest.Key, stripe.WithBackends(backends)), 0
	for event, err := range client.V1Events.List(t.Context(), &stripe.EventListParams{}).All(t.Context()) {
		listed++
		if err != nil || !refusedOnce[event.ID] {
			t.Fatalf("listed %+v, %v", event, err)
		}
	}
	if listed != accepted {
		t.Errorf("listed %d events, want %d", listed, accepted)
	}
	for charge, err := range client.V1Charges.List(t.Context(), &stripe.ChargeListParams{}).All(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		if charge.PaymentIntent != nil && charge.Captured {
			if intent := assert.Must(client.V1PaymentIntents.Retrieve(t.Context(), charge.PaymentIntent.ID, nil)); intent.AmountReceived != charge.AmountCaptured {
				t.Errorf("%s received %d, but its charge captured %d", intent.ID, intent.AmountReceived, charge.AmountCaptured)
			}
		}
	}
}

func TestNewRefusesABadConfiguration(t *testing.T) {
	good := sandbox.Source{Name: "a", Provider: "stripe", Secret: "s", APIKey: "k"}
	const target = "http://127.0.0.1:8080" // never called: nothing is run
	for says, config := range map[string]sandbox.Config{
		"not an address":   {Target: "127.0.0.1:8080"},
		"is not one of":    {Target: target, Sources: []sandbox.Source{{Name: "a", Provider: "paypal"}}},
		"the same API key": {Target: target, Sources: []sandbox.Source{good, {Name: "b", Provider: "klappay", Secret: "s", APIKey: "k"}}},
		"delay":            {Target: target, Faults: sandbox.Faults{Delay: -time.Second}},
	} {
		if _, err := sandbox.New(config); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want an error with %q", err, says)
		}
	}
}
