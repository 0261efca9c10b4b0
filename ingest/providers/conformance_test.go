package providers_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/providers"
)

// sample is a provider's word that the charge $ID was paid 25 USD. Each $NAME stands for a JSON value.
type sample struct {
	// webhook has $EVENT if the provider gives event ids, and $OBJECT.
	webhook string
	// object has $ID and $AMOUNT, and is also the API's answer about the charge.
	object string
	amount string
}

var samples = map[string]sample{
	"klappay": {
		`{"id":$EVENT,"event":"charge.confirmed","createdAt":"2026-06-01T12:00:00Z","data":$OBJECT}`,
		`{"id":$ID,"status":"confirmed","amount":$AMOUNT,"amountReceived":$AMOUNT,"currency":"usd"}`, "25",
	},
	"kriptogo": {`$OBJECT`, `{"invoice_id":$ID,"status":"PAID","paid_amount":$AMOUNT}`, "25"},
	"krokopay": {
		`{"id":$EVENT,"type":"charge.paid","created_at":"2026-06-01T12:00:00Z","data":{"object":$OBJECT}}`,
		`{"id":$ID,"object":"charge","status":"paid","amount":$AMOUNT,"currency":"usd"}`, "2500",
	},
	"stripe": {
		`{"id":$EVENT,"type":"payment_intent.succeeded","created":1780315200,"livemode":true,"data":{"object":$OBJECT}}`,
		`{"id":$ID,"object":"payment_intent","status":"succeeded","amount":$AMOUNT,"amount_received":$AMOUNT,"currency":"usd"}`, "2500",
	},
}

const paid = "paid 25 USD order_paid=25"

type subject struct {
	sample
	name    string
	adapter ingest.Provider
}

// fill puts values, given as pairs of name and JSON text, or else their defaults into a template.
func (s subject) fill(template string, values ...string) string {
	return strings.NewReplacer(append(values, "$EVENT", `"e1"`, "$ID", `"p1"`, "$AMOUNT", s.amount)...).
		Replace(strings.ReplaceAll(template, "$OBJECT", s.object))
}

func (s subject) body(values ...string) string { return s.fill(s.webhook, values...) }

func (s subject) event(origin domain.Origin, body string) domain.Event {
	return domain.Event{Origin: origin, Body: []byte(body), StartedAt: at.At(0), Settings: domain.Settings{Provider: s.name, Currency: "USD"}}
}

func (s subject) mustPay(t *testing.T, e domain.Event, id string) {
	t.Helper()
	var books at.Books
	books.Fold(t, e, at.Must(t)(providers.Read(e)))
	if got := books.State.Object().ID; books.String() != paid || got != id {
		t.Errorf("%.200s: charge %q is %s", e.Body, got, books.String())
	}
}

func (s subject) mustRefuse(t *testing.T, body, cause string) {
	t.Helper()
	got := at.Describe(providers.Read(s.event(domain.FromWebhook, body)))
	if !strings.HasPrefix(got, "unreadable") || !strings.Contains(got, cause) || len(got) > 200 {
		t.Errorf("%.200q: got %.300s, want a short reason with %q", body, got, cause)
	}
}

func TestConformance(t *testing.T) {
	for _, name := range providers.Names() {
		adapter, _ := providers.ByName(name)
		s := subject{samples[name], name, adapter}
		if s.webhook == "" {
			t.Fatalf("%s has no sample", name)
		}
		t.Run(name+"/signs", s.signs)
		t.Run(name+"/reads any layout", s.readsAnyLayout)
		t.Run(name+"/nulls invent nothing", s.nullsInventNothing)
		t.Run(name+"/ids are opaque", s.idsAreOpaque)
		t.Run(name+"/amounts are exact", s.amountsAreExact)
		t.Run(name+"/names what is wrong", s.namesWhatIsWrong)
		t.Run(name+"/tells events apart", s.tellsEventsApart)
		if _, ok := adapter.(ingest.API); ok {
			t.Run(name+"/looks up", s.looksUp)
			t.Run(name+"/takes no bad answer", s.takesNoBadAnswer)
		}
	}
}

func (s subject) signs(t *testing.T) {
	scheme, body, header := s.adapter.Scheme(), []byte(s.body()), http.Header{}
	header.Set(scheme.Header, scheme.Sign(body, "secret", at.At(0)))
	verify := func(body []byte) error { return scheme.Verify(header, body, []string{"secret"}, at.At(0), time.Minute) }
	if good, forged := verify(body), verify(append(body, ' ')); good != nil || forged == nil || scheme.RefusalStatus/100 != 4 {
		t.Errorf("good: %v; forged: %v; refused with %d", good, forged, scheme.RefusalStatus)
	}
}

var (
	// words are the names, statuses and currencies in a sample, and fields all its members but the objects.
	words  = regexp.MustCompile(`:"[a-z_.]+"`)
	fields = regexp.MustCompile(`"\w+":("[^"]*"|[\w.]+)`)
)

// nullsInventNothing takes each field away in turn. What is left may be refused, but books no other figure.
func (s subject) nullsInventNothing(t *testing.T) {
	body := s.body()
	for _, field := range fields.FindAllStringSubmatchIndex(body, -1) {
		var readings [2]string
		for i, without := range []string{body[:field[2]] + "null" + body[field[3]:], body[:field[0]] + `"gone":0` + body[field[1]:]} {
			e := s.event(domain.FromWebhook, without)
			r, err := providers.Read(e)
			if readings[i] = at.Describe(r, err); err != nil || r.Ignored != "" {
				continue
			}
			var books at.Books
			if books.Fold(t, e, r); books.String() != paid && books.String() != "paid review=amount_missing" {
				t.Errorf("%s is %s", without, books.String())
			}
		}
		if readings[0] != readings[1] {
			t.Errorf("with %s null: %s; absent: %s", body[field[0]:field[1]], readings[0], readings[1])
		}
	}
}

func (s subject) readsAnyLayout(t *testing.T) {
	var indented bytes.Buffer
	if err := json.Indent(&indented, []byte(s.body()), "", "\t"); err != nil {
		t.Fatal(err)
	}
	for _, body := range []string{
		s.body(),
		"\r\n\r\n" + strings.ReplaceAll(indented.String(), "\n", " \r\n\r\n") + "\r\n",
		strings.ReplaceAll(s.body(), "{", `{"new":[null,{"id":1e999}],"metadata":null,`),
		strings.ReplaceAll(s.body(), "{", `{"metadata":{"order_id":{"a":1},"n":2.5},`),
		s.body("$ID", `"\u0070\u0031"`),
		s.body("$AMOUNT", at.Text(s.amount)),
		s.body("$AMOUNT", s.amount+".00"),
		s.body("$AMOUNT", s.amount+"0E-1"),
		s.body("$AMOUNT", at.Text(s.amount+"e+0")),
		words.ReplaceAllStringFunc(s.body(), strings.ToUpper),
	} {
		s.mustPay(t, s.event(domain.FromWebhook, body), "p1")
		s.mustPay(t, s.event(domain.FromBackfill, body), "p1")
	}
}

var oddIDs = []string{".", "..", "a/b", "a?b=c#d", "100%", " a\r\n", `"`, "ação₹😀", "\uFFFD", strings.Repeat("x", domain.MaxText)}

func (s subject) idsAreOpaque(t *testing.T) {
	for _, id := range oddIDs {
		s.mustPay(t, s.event(domain.FromWebhook, s.body("$ID", at.Text(id))), id)
	}
	s.mustPay(t, s.event(domain.FromWebhook, s.body("$ID", "12345678901234567891")), "12345678901234567891")
	s.mustPay(t, s.event(domain.FromWebhook, s.body("$ID", `"\ud83d\ude00"`)), "😀")
}

func (s subject) amountsAreExact(t *testing.T) {
	r := at.Must(t)(providers.Read(s.event(domain.FromWebhook, s.body("$AMOUNT", "123456789012345678901"))))
	if got := strings.ReplaceAll(at.Describe(r, nil), ".", ""); !strings.Contains(got, ":123456789012345678901") {
		t.Errorf("digits were lost: %s", got)
	}
}

func (s subject) namesWhatIsWrong(t *testing.T) {
	long := at.Text(strings.Repeat("9", domain.MaxText+1))
	for body, cause := range map[string]string{
		"":                            "not a JSON object",
		"null":                        "not a JSON object",
		"[" + s.body() + "]":          "not a JSON object",
		"{}":                          "missing",
		s.body()[:20]:                 "not JSON",
		s.body() + s.body():           "not JSON",
		"\uFEFF" + s.body():           "byte order mark",
		s.body("$ID", "\"\xff\""):     "not UTF-8",
		s.body("$ID", `"\ud800"`):     "surrogate",
		s.body("$ID", `""`):           "id: missing",
		s.body("$ID", "[]"):           "id: ",
		s.body("$ID", long):           "longer than 512 bytes",
		s.body("$AMOUNT", long):       "longer than 512 bytes",
		s.body("$AMOUNT", "1e999"):    "longer than 512 bytes",
		s.body("$AMOUNT", "-1"):       "amount: ",
		s.body("$AMOUNT", `"NaN"`):    "amount: ",
		s.body("$AMOUNT", "true"):     "amount: ",
		s.body("$AMOUNT", `{"v":25}`): "amount: ",
		s.body("$AMOUNT", at.Text(strings.Repeat("x", 400))): "amount: ",
	} {
		s.mustRefuse(t, body, cause)
	}
	r, err := providers.Read(s.event(domain.FromWebhook, s.body("$AMOUNT", "-1")))
	if err == nil || r.Type == "" || r.Kind != domain.Charge || r.ObjectID != "p1" || r.Snapshots != nil {
		t.Errorf("an unreadable event keeps its type and object, and no more: %+v, %v", r, err)
	}
}

func (s subject) tellsEventsApart(t *testing.T) {
	id := func(values ...string) string { return ingest.EventID(s.adapter, []byte(s.body(values...))) }
	if !strings.Contains(s.webhook, "$EVENT") {
		if id("$AMOUNT", "1") == id("$AMOUNT", "2") {
			t.Error("two reports about one charge share an id")
		}
		return
	}
	if id() != "e1" || id("$EVENT", "7") != "7" {
		t.Errorf("event ids %q and %q", id(), id("$EVENT", "7"))
	}
	long := strings.Repeat("e", domain.MaxText)
	for cause, pair := range map[string][2]string{
		"event id: longer": {at.Text(long + "1"), at.Text(long + "2")},
		"not UTF-8":        {"\"\xfe\"", "\"\xff\""},
		"surrogate":        {`"\ud800"`, `"\ud801"`},
	} {
		if id("$EVENT", pair[0]) == id("$EVENT", pair[1]) {
			t.Errorf("%s: two events share an id", cause)
		}
		s.mustRefuse(t, s.body("$EVENT", pair[0]), cause)
	}
}

func (s subject) looksUp(t *testing.T) {
	api := s.adapter.(ingest.API)
	if e := api.Endpoint(); !strings.HasPrefix(e.URL, "https://") || e.PerMinute <= 0 {
		t.Errorf("endpoint %+v", e)
	}
	mux := http.NewServeMux() // it would redirect a path with dots or slashes left unescaped
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("limit") {
			fmt.Fprint(w, `{"data":[]}`)
			return
		}
		path := r.URL.EscapedPath()
		id, _ := url.PathUnescape(path[strings.LastIndex(path, "/")+1:])
		fmt.Fprint(w, s.fill(s.object, "$ID", at.Text(id)))
	})
	client := at.Serve(t, mux.ServeHTTP)
	for _, id := range oddIDs {
		body, err := api.Lookup(t.Context(), client, domain.Ref{Type: "charge", ID: id})
		if err != nil {
			t.Fatalf("%q: %v", id, err)
		}
		s.mustPay(t, s.event(domain.FromLookup, string(body)), id)
	}
}

func (s subject) takesNoBadAnswer(t *testing.T) {
	lookup := func(client ingest.Client, refType, id string) error {
		_, err := s.adapter.(ingest.API).Lookup(t.Context(), client, domain.Ref{Type: refType, ID: id})
		return err
	}
	for _, body := range []string{s.fill(s.object, "$ID", `"other"`), "<html>", "{}", ""} {
		if lookup(at.Answer(t, body), "charge", "p1") == nil {
			t.Errorf("took %q for an answer", body)
		}
	}
	for _, status := range []int{http.StatusUnauthorized, http.StatusNotFound, http.StatusTooManyRequests} {
		err := lookup(at.Serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }), "charge", "p1")
		if refusal, ok := errors.AsType[*ingest.StatusError](err); !ok || refusal.Status != status {
			t.Errorf("%d became %v", status, err)
		}
	}
	client := at.Answer(t, s.fill(s.object))
	if noType, noID := lookup(client, "teapot", "p1"), lookup(client, "charge", ""); !errors.Is(noType, errors.ErrUnsupported) || noID == nil || client.Asked != nil {
		t.Errorf("got %v and %v after asking %v", noType, noID, client.Asked)
	}
}

func TestRegistry(t *testing.T) {
	if names := providers.Names(); !slices.IsSorted(names) || !providers.Knows("stripe") || providers.Knows("Stripe") {
		t.Errorf("names %v", names)
	}
	for want, e := range map[string]domain.Event{
		`no provider "nobody"`: {Origin: domain.FromWebhook, Settings: domain.Settings{Provider: "nobody"}},
		`origin "lookup"`:      {Origin: domain.FromLookup, Settings: domain.Settings{Provider: "kriptogo"}},
		"type is longer":       {Origin: domain.FromWebhook, Settings: domain.Settings{Provider: "stripe"}, Body: []byte(`{"type":"` + strings.Repeat("x", 600) + `"}`)},
	} {
		if r, err := providers.Read(e); err == nil || !strings.Contains(err.Error(), want) || r.Type != "" {
			t.Errorf("got %+v and %v, want %s", r, err, want)
		}
	}
}

func BenchmarkAdapters(b *testing.B) {
	for _, name := range providers.Names() {
		adapter, _ := providers.ByName(name)
		s := subject{samples[name], name, adapter}
		e := s.event(domain.FromWebhook, s.body())
		b.Run(name+"/EventID", func(b *testing.B) {
			for b.Loop() {
				ingest.EventID(adapter, e.Body)
			}
		})
		b.Run(name+"/Read", func(b *testing.B) {
			for b.Loop() {
				if _, err := providers.Read(e); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
