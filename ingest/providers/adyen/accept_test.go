package adyen

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
	"github.com/paystate/paystate/internal/limits"
)

func open(t *testing.T, auth basicAuth, secret string) provider.Account {
	t.Helper()
	account, err := (&keys{Capture: automatic, BasicAuth: auth}).Open(provider.Source{Secrets: []string{secret}})
	if err != nil {
		t.Fatal(err)
	}
	return account
}

func sign(t *testing.T, account provider.Account, body at.Object) ingest.Delivery {
	t.Helper()
	d, err := account.Sign([]byte(body.String()), hexKey, at.At(0))
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// testdata/sdk.cjs makes the vectors with Adyen's library.
func TestSignaturesAreThoseOfAdyensLibrary(t *testing.T) {
	text, err := os.ReadFile("testdata/sdk.json")
	var vectors []struct{ Name, Key, Signature, Body string }
	if err := errors.Join(err, json.Unmarshal(text, &vectors)); err != nil || len(vectors) == 0 {
		t.Fatalf("%d vectors: %v", len(vectors), err)
	}
	for _, v := range vectors {
		account := open(t, basicAuth{}, v.Key)
		accepted, err := account.Accept(t.Context(), ingest.Delivery{Body: []byte(v.Body)})
		if err != nil || string(accepted.Events[0].Body) != v.Body || accepted.Reply != "[accepted]" {
			t.Errorf("%s: got %+v and %v", v.Name, accepted, err)
		}
		own, err := account.Sign([]byte(strings.Replace(v.Body, v.Signature, "", 1)), v.Key, at.At(0))
		if err != nil || !bytes.Contains(own.Body, []byte(v.Signature)) {
			t.Errorf("%s: signed as %s, with %v", v.Name, own.Body, err)
		}
	}
}

func TestEveryItemIsVerifiedAndBecomesAnEvent(t *testing.T) {
	account := open(t, basicAuth{}, hexKey)
	second := payment.With("pspReference", `"PAY2"`, "amount", amount(777, "EUR"))
	d := sign(t, account, deliver(payment, second))
	accepted, err := account.Accept(t.Context(), d)
	if err != nil || len(accepted.Events) != 2 {
		t.Fatalf("got %+v and %v", accepted, err)
	}
	got := at.Describe(read(accepted.Events[1].Body, automatically))
	if !strings.HasPrefix(got, "charge PAY2 [{status:paid,currency:EUR,amount:7.77") {
		t.Errorf("the second item is %s", got)
	}
	if alone, _ := account.Accept(t.Context(), sign(t, account, deliver(second))); alone.Events[0].ID != accepted.Events[1].ID {
		t.Error("an item that comes again by itself is not a repeat")
	}
	for name, c := range map[string]struct {
		body []byte
		want error
	}{
		"an altered second item": {bytes.Replace(d.Body, []byte(":777"), []byte(":778"), 1), signature.Wrong},
		"a second amount":        {bytes.Replace(d.Body, []byte(`"value":777`), []byte(`"value":777,"VALUE":9`), 1), signature.Wrong},
		"an unsigned item added": {bytes.Replace(d.Body, []byte(`}]}`), []byte(`},{"NotificationRequestItem":{}}]}`), 1),
			signature.Missing},
		"no items": {[]byte(deliver().String()), signature.Missing},
		"a form":   {[]byte("eventCode=AUTHORISATION"), signature.Malformed},
		"too many items": {sign(t, account, deliver(slices.Repeat([]at.Object{payment}, limits.DeliveryEvents+1)...)).Body,
			signature.Malformed},
	} {
		if accepted, err := account.Accept(t.Context(), ingest.Delivery{Body: c.body}); !errors.Is(err, c.want) || accepted.Events != nil {
			t.Errorf("%s gave %+v and %v, want %v", name, accepted, err, c.want)
		}
	}
}

func TestOnlySignedValuesTellItemsApart(t *testing.T) {
	account := open(t, basicAuth{}, hexKey)
	id := func(body at.Object) string {
		accepted, err := account.Accept(t.Context(), sign(t, account, body))
		if err != nil {
			t.Fatal(err)
		}
		return accepted.Events[0].ID
	}
	if id(deliver(payment.With("success", `"false"`))) == id(authorised) {
		t.Error("a correction passes for a repeat")
	}
	for _, repeat := range []at.Object{
		deliver(payment.With("paymentMethod", `"ideal"`)), deliver(payment.With("eventDate", at.ISO(1))), authorised.With("live", `"false"`),
		deliver(payment.With("additionalData", `{"fraudManualReview":"false"}`)),
	} {
		if id(repeat) != id(authorised) {
			t.Errorf("%s is a new event", repeat)
		}
	}
}

// An earlier release stored the first item under another id, so the rules must drop the second.
func TestAnAuthorisationFromBeforeTheUpgradeKeepsItsMeaning(t *testing.T) {
	upgraded := manually
	upgraded.Started = at.At(500)
	var books at.Books
	for i, settings := range []input.Settings{manually, upgraded} {
		body := deliver(payment.With("paymentMethod", at.Text([]string{"visa", "ideal"}[i]), "eventDate", at.ISO(600*i)))
		books.Fold(t, input.Event{Origin: input.FromWebhook, Settings: settings}, at.Must(t)(read([]byte(body.String()), settings)))
	}
	if got := books.String(); got != "authorized 100 EUR order=o1" {
		t.Error(got)
	}
}

func TestBasicAuthentication(t *testing.T) {
	for _, c := range []struct {
		old                provider.Secret
		username, password string
		want               error
	}{
		{"", "adyen", "pa:ss", nil},
		{"former", "adyen", "former", nil},
		{"", "adyen", "", signature.WrongCredentials},
		{"former", "adyen", "pa:s", signature.WrongCredentials},
		{"", "other", "pa:ss", signature.WrongCredentials},
		{"", "", "", signature.WrongCredentials},
	} {
		account := open(t, basicAuth{Username: "adyen", Password: "pa:ss", OldPassword: c.old}, hexKey)
		d := sign(t, account, authorised)
		if _, err := account.Accept(t.Context(), d); err != nil {
			t.Fatalf("its own delivery: %v", err)
		}
		d.Header = http.Header{}
		if c.username != "" {
			(&http.Request{Header: d.Header}).SetBasicAuth(c.username, c.password)
		}
		if _, err := account.Accept(t.Context(), d); !errors.Is(err, c.want) {
			t.Errorf("%s with %q gave %v, want %v", c.username, c.password, err, c.want)
		}
	}
}

func TestKeysAreChecked(t *testing.T) {
	for want, k := range map[string]keys{
		"capture is required":   {},
		`capture is "later"`:    {Capture: "later"},
		"basic_auth needs both": {Capture: manual, BasicAuth: basicAuth{Password: "p"}},
		"cannot hold a colon":   {Capture: manual, BasicAuth: basicAuth{Username: "a:b", Password: "p"}},
		"secrets: number 2: an": {Capture: manual},
	} {
		_, err := k.Open(provider.Source{Secrets: []string{hexKey, "whsec_1"}})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "whsec") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
