package custom

import (
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // to check the scheme that uses it
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"go.yaml.in/yaml/v3"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/conformance"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
)

const (
	signed = "signature: {header: X-Signature}\n"
	acme   = `
event_id: [$.id]
type: [$.event]
time: [$.at]
charge:
  - {types: [payment.*], id: [$.data.id], status: [$.data.state], statuses: {open: pending, done: paid, noise: ignore},
     amount: [$.data.amount], amount_unit: minor, currency: [$.data.currency], refunded: [$.data.refunded], fee: [$.data.fee]}
refund:
  - {types: [refund], id: [$.data.id], charge_id: [$.data.of], status: [$.data.ok], statuses: {true: succeeded, false: failed},
     amount: [$.data.amount], amount_unit: major, currency: [USD], created_at: [$.data.at]}
dispute:
  - {when: {$.data.case: ["*"]}, id: [$.data.case], charge_id: [$.data.of], status: [$.data.state, open],
     amount: [$.data.amount], amount_unit: minor, decimals: 0, currency: [USD]}
payout:
  - {types: [payout], id: ["$.data.rows[?@.main==true].id"], status: [paid], amount: [$.data.amount], amount_unit: major, currency: [BTC]}
  - {types: [transfer], id: [$.data.id], status: [paid], amount: [$.data.amount], amount_unit: minor, currency: [USD]}
`
)

func parseKeys(t testing.TB, text string) *keys {
	t.Helper()
	k := &keys{}
	if err := yaml.Unmarshal([]byte(text), &k.Custom); err != nil {
		t.Fatal(err)
	}
	return k
}

func TestConformance(t *testing.T) {
	const secret, wrong = "whsec_c2VjcmV0", "whsec_d3Jvbmc="
	for name, scheme := range map[string]string{
		"plain":                 signed,
		"standard webhooks":     "signature: {scheme: standard-webhooks}",
		"a timestamp beside it": `signature: {header: S, algorithm: sha1, prefix: "v1=*:", timestamp_prefix: t=, signed: "{timestamp}:{body}"}`,
		"other headers": `signature: {header: S, algorithm: sha512, encoding: base64, prefix: "HMAC ", timestamp_header: T,
  signed: "{header:Host-Name}\n{timestamp}\n{body}"}`,
	} {
		t.Run(name, func(t *testing.T) {
			conformance.Run(t, conformance.Sample{
				Provider: Describe(), Keys: parseKeys(t, scheme+acme), Secret: secret, WrongSecret: wrong,
				Webhook: `{"id":$EVENT,"event":"payment.done","at":1780315200000,"data":$OBJECT}`,
				Object:  `{"id":$ID,"state":"done","amount":$AMOUNT,"currency":"usd"}`, Amount: "2500",
			})
		})
	}
}

type mapped struct{ mapping []byte }

func (m mapped) Read(body []byte, settings input.Settings) (input.Reading, error) {
	return Describe().ReadMapped(body, m.mapping, settings)
}

func event(second int, name, data string) at.Object {
	return at.Object{"event": at.Text(name), "at": at.ISO(second), "data": data}
}

func TestRead(t *testing.T) {
	payment := func(members string) at.Object { return event(0, "payment.changed", `{"id":"p1",`+members+`}`) }
	at.Read(t, mapped{parseKeys(t, acme).Mapping()}.Read, []at.Case{
		{Name: "yen", Body: payment(`"state":"DONE","amount":500,"currency":"jpy"`), Want: "charge p1 [{status:paid,currency:JPY,amount:500}]"},
		{Name: "no amount yet", Body: payment(`"state":"open","refunded":0`), Want: "charge p1 [{status:pending}]"},
		{Name: "paid with no amount", Body: payment(`"state":"done"`), Want: "unreadable: $.data.amount, the charge amount: missing"},
		{Name: "no currency", Body: payment(`"state":"done","amount":1`), Want: "unreadable: $.data.currency, the charge currency: missing"},
		{Name: "no ISO currency", Body: payment(`"state":"done","amount":1,"currency":"usdt"`), Want: `unreadable: currency: "USDT" is not in ISO`},
		{Name: "our word is not theirs", Body: payment(`"state":"paid"`), Want: `unreadable: $.data.state, the charge status: "paid" is not in`},
		{Name: "an ignored status", Body: payment(`"state":"noise"`), Want: "ignored: The mapping ignores its status."},
		{Name: "another type", Body: event(0, "customer.created", "null"), Want: "ignored: No section"},
		{Name: "a filter", Body: event(0, "payout", `{"rows":[{"id":1},{"id":2,"main":true}],"amount":0.123456789012345678}`),
			Want: "payout 2 [{status:paid,currency:BTC,amount:0.123456789012345678}]"},
		{Name: "a negative payout", Body: event(0, "payout", `{"rows":[{"id":2,"main":true}],"amount":-0.5}`),
			Want: "payout 2 [{status:paid,currency:BTC,amount:0.5,from_bank:true}]"},
		{Name: "a negative payout in minor units", Body: event(0, "transfer", `{"id":3,"amount":"-1250"}`),
			Want: "payout 3 [{status:paid,currency:USD,amount:12.5,from_bank:true}]"},
		{Name: "a negative refund", Body: event(0, "refund", `{"id":"r1","of":"p1","ok":true,"amount":-5}`),
			Want: "unreadable: $.data.amount, the refund amount"},
		{Name: "two values", Body: event(0, "payout", `{"rows":[{"id":1,"main":true},{"id":2,"main":true}]}`),
			Want: "unreadable: $.data.rows[?@.main==true].id, the payout id: finds 2 values"},
	})
}

func TestHistories(t *testing.T) {
	paid := event(1, "payment.done", `{"id":"p1","state":"done","amount":2500,"currency":"usd"}`)
	refund := func(second int, ok string) at.Object {
		return event(second, "refund", `{"id":"r1","of":"p1","ok":`+ok+`,"amount":"5.50","at":`+at.Unix(2)+`}`)
	}
	dispute := func(second int, state string) at.Object {
		return event(second, "case", `{"case":7,"of":"p1","amount":25,"state":`+state+`}`)
	}
	at.Run(t, mapped{parseKeys(t, acme).Mapping()}, input.Settings{}, []at.Scenario{
		{Name: "refunded", Events: []at.Object{paid, refund(2, "true")}, Want: "partially_refunded 25 USD order_paid=25 refund=5.5", Facts: at.Shipped},
		{Name: "a refund fails", Events: []at.Object{paid, refund(2, "true"), refund(3, "false")}, Want: "paid 25 USD order_paid=25 review=refund_failed"},
		{Name: "disputed", Events: []at.Object{paid, dispute(2, "null")}, Want: "paid 25 USD chargeback=25 order_paid=25"},
		{Name: "won", Events: []at.Object{paid, dispute(2, "null"), dispute(3, `"won"`)}, Want: "paid 25 USD order_paid=25"},
	})
}

func TestAMappingThatIsMissingOrNewerIsNotGuessedAt(t *testing.T) {
	if _, err := (mapped{}).Read([]byte("{}"), input.Settings{}); err == nil || !strings.Contains(err.Error(), "lacks its mapping") {
		t.Errorf("with none: %v", err)
	}
	if _, err := (mapped{[]byte(`{"invoice":[]}`)}).Read([]byte("{}"), input.Settings{}); !errors.Is(err, input.ErrNewerFormat) {
		t.Errorf("with an unknown key: %v", err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	charge := func(keys string) string { return signed + "charge: [{id: [$.id], status: [paid], " + keys + "}]\n" }
	sign := func(keys string) string { return "signature: {" + keys + "}" + acme }
	for text, want := range map[string]string{
		"null":                                   "custom is required",
		signed:                                   "custom needs a section",
		sign(""):                                 "signature.header must name",
		sign("header: S, algorithm: md5"):        "signature.algorithm is",
		sign("header: S, signed: '{header:A}'"):  "must have {body}",
		sign("header: S, signed: '{body}{url}'"): `has "{url}"`,
		sign("header: S, signed: '{timestamp}{body}'"):  "must say where that is",
		sign("header: S, timestamp_header: T"):          "checking it proves nothing",
		sign("header: S, id_header: Id"):                "id_header must be signed",
		sign("header: S, secret_encoding: hex"):         "secrets[0] is not hex",
		sign("scheme: standard-webhooks, header: S"):    "takes no other key",
		charge("order_ref: [data.ref]"):                 "must be a path that begins with $",
		charge("order_ref: ['$.a[']"):                   "is no RFC 9535 path",
		charge("amount: [$.a], currency: [USD]"):        "amount_unit must be minor",
		charge("amount: [$.a], amount_unit: major"):     "charge.currency is required",
		charge("currency: [currency]"):                  "or a code in upper case",
		charge("decimals: 2"):                           "needs amount_unit: minor",
		charge("charge_id: [$.a]"):                      "charge_id is no key of a charge",
		charge("statuses: {a: succeeded}"):              `statuses["a"] is "succeeded"`,
		charge("statuses: {a: paid, A: failed}"):        "twice",
		charge("types: [a]"):                            "needs custom.type",
		charge("") + "event_id: [$.id]":                 "would be dropped as repeats",
		charge("") + "subscription: [{id: [$.a]}]":      "needs types or when",
		signed + "refund: [{id: [$.id]}]":               "refund.charge_id is required",
		signed + "charge: [{id: [$.a], status: [.ok]}]": "or one of: ",
	} {
		_, err := parseKeys(t, text).Open(provider.Source{Secrets: []string{"private"}})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "private") {
			t.Errorf("%s\ngave %v, want %s", text, err, want)
		}
	}
}

func open(t testing.TB, text, secret string) provider.Account {
	t.Helper()
	account, err := parseKeys(t, text).Open(provider.Source{Secrets: []string{secret}, Tolerance: time.Minute})
	if err != nil {
		t.Fatal(err)
	}
	return account
}

func TestStandardWebhooksAgreeWithTheirLibrary(t *testing.T) {
	const secret, body = "whsec_+/+/c2VjcmV0IQ==", `{"a": 1}`
	library, err := standardwebhooks.NewWebhook(secret)
	if err != nil {
		t.Fatal(err)
	}
	account, now := open(t, "signature: {scheme: standard-webhooks}\ncharge: [{id: [$.a], status: [paid]}]", secret), time.Now()
	for age, want := range map[time.Duration]error{0: nil, 2 * time.Minute: signature.Untimely, -2 * time.Minute: signature.Untimely} {
		theirs, _ := library.Sign("msg_1", now.Add(-age), []byte(body))
		header := http.Header{
			"Webhook-Id": {"msg_1"}, "Webhook-Timestamp": {strconv.FormatInt(now.Add(-age).Unix(), 10)},
			"Webhook-Signature": {"v1a,AAAA v1,AAAA " + theirs},
		}
		accepted, err := account.Accept(t.Context(), ingest.Delivery{Header: header, Body: []byte(body), At: now})
		if !errors.Is(err, want) || err == nil && accepted.Events[0].ID != "msg_1" {
			t.Errorf("at the age of %s: %+v, %v", age, accepted, err)
		}
	}
	ours, _ := account.Sign([]byte(body), secret, now)
	if err := library.Verify(ours.Body, ours.Header); err != nil {
		t.Error(err)
	}
}

func TestATimestampIsSignedAsItWasSent(t *testing.T) {
	account := open(t, `signature: {header: S, algorithm: sha1, encoding: base64, timestamp_header: T, signed: "{timestamp}|{body}"}
reply: OK`+acme, "k")
	now := time.Now()
	for _, timestamp := range []string{fmt.Sprint(now.UnixMilli()), now.Format(time.RFC3339Nano)} {
		h := hmac.New(sha1.New, []byte("k"))
		h.Write([]byte(timestamp + "|{}"))
		header := http.Header{"T": {timestamp}, "S": {base64.URLEncoding.EncodeToString(h.Sum(nil))}}
		if accepted, err := account.Accept(t.Context(), ingest.Delivery{Header: header, Body: []byte("{}"), At: now}); accepted.Reply != "OK" {
			t.Errorf("%s gave %+v, %v", timestamp, accepted, err)
		}
	}
}

func FuzzPayload(f *testing.F) {
	described, mapping := Describe(), parseKeys(f, acme).Mapping()
	described.Read = func(body []byte, settings input.Settings) (input.Reading, error) {
		return described.ReadMapped(body, mapping, settings)
	}
	at.Fuzz(f, described, event(1, "payment.done", `{"id":"p1","state":"done","amount":2500,"fee":1,"currency":"usd","case":1,"of":"p2"}`),
		event(1, "refund", `{"id":"r1","of":"p1","ok":true,"amount":"5.50"}`), event(0, "payout", `{"rows":[{"id":2,"main":true}],"amount":1}`))
}

// FuzzConfig checks that whatever passes the check accepts only what it signs, and can read.
func FuzzConfig(f *testing.F) {
	f.Add(`signature: {header: S, prefix: "v1=*:", timestamp_prefix: t=, signed: "{timestamp}.{header:A}.{body}"}`+acme, "t=1,v1=0:00")
	f.Fuzz(func(t *testing.T, text, header string) {
		k := &keys{}
		if yaml.Unmarshal([]byte(text), &k.Custom) != nil {
			return
		}
		account, err := k.Open(provider.Source{Secrets: []string{"00"}, Tolerance: time.Minute})
		if err != nil {
			return
		}
		d, _ := account.Sign([]byte(`{"event":"payment.done"}`), "00", time.Now())
		if _, err := (mapped{k.Mapping()}).Read(d.Body, input.Settings{}); errors.Is(err, input.ErrNewerFormat) {
			t.Fatal(err)
		}
		d.Body = []byte("forged")
		d.Header.Add(k.Custom.Signature.Header, header)
		if accepted, err := account.Accept(t.Context(), d); err == nil {
			t.Fatalf("accepted %+v", accepted)
		}
	})
}
