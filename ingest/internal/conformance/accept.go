package conformance

import (
	"bytes"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
)

func (s subject) sign(t testing.TB, body, secret string) ingest.Delivery {
	t.Helper()
	now := time.Now()
	d, err := s.account.Sign([]byte(body), secret, now)
	if err != nil {
		t.Fatal(err)
	}
	d.At = now
	return d
}

func (s subject) accept(t testing.TB, d ingest.Delivery) []ingest.Payload {
	t.Helper()
	accepted, err := s.account.Accept(t.Context(), d)
	if err != nil || !accepted.Authentic || len(accepted.Events) != 1 {
		t.Fatalf("%.200s gave %+v and %v, want one authentic event", d.Body, accepted, err)
	}
	return accepted.Events
}

func (s subject) acceptsWhatItSigns(t *testing.T) {
	stored := string(s.accept(t, s.sign(t, s.fill(s.Webhook), s.Secret))[0].Body)
	if s.Lookup == "" {
		s.mustPay(t, s.event(input.FromWebhook, stored), "p1")
		s.mustPay(t, s.event(input.FromBackfill, stored), "p1")
		return
	}
	r := at.Must(t)(s.Provider.ReadEvent(s.event(input.FromWebhook, stored)))
	if r.ObjectID != "p1" && r.Ask.ID != "p1" {
		t.Errorf("the webhook is not about its charge: %+v", r)
	}
}

func (s subject) refusesForgeries(t *testing.T) {
	good := s.sign(t, s.fill(s.Webhook), s.Secret)
	altered, empty, garbled := good, good, good
	altered.Body, empty.Body, garbled.Header = bytes.ReplaceAll(good.Body, []byte("p1"), []byte("p2")), nil, http.Header{}
	garbled.Body = []byte(s.fill(s.Webhook))
	for name := range good.Header {
		garbled.Header.Set(name, ",;=")
	}
	for name, d := range map[string]ingest.Delivery{
		"another secret": s.sign(t, s.fill(s.Webhook), s.WrongSecret), "an altered body": altered, "no body": empty,
		"garbled headers": garbled, "no signature": {Header: http.Header{}, Body: garbled.Body, At: good.At},
	} {
		accepted, err := s.account.Accept(t.Context(), d)
		if _, refused := errors.AsType[signature.Refusal](err); !refused || accepted.Authentic {
			t.Errorf("%s gave %+v and %v, want a refusal", name, accepted, err)
		}
	}
	if status := s.account.RefusalStatus; status != 0 && status/100 != 4 {
		t.Errorf("refuses with %d", status)
	}
}

func (s subject) rotatesSecrets(t *testing.T) {
	if s.Provider.Secrets == provider.Unused {
		t.Skip("it has no secrets")
	}
	var err error
	s.account, err = s.Keys.Open(provider.Source{Secrets: []string{s.WrongSecret, s.Secret}, Tolerance: time.Minute, Settings: s.settings})
	if err != nil {
		t.Fatal(err)
	}
	s.accept(t, s.sign(t, s.fill(s.Webhook), s.Secret))
	s.accept(t, s.sign(t, s.fill(s.Webhook), s.WrongSecret))
}

func (s subject) tellsEventsApart(t *testing.T) {
	id := func(values ...string) string {
		return s.accept(t, s.sign(t, s.fill(s.Webhook, values...), s.Secret))[0].StoredID()
	}
	if first, repeat := id(), id(); first != repeat {
		t.Errorf("an event is %q, and its repeat %q", first, repeat)
	}
	if !strings.Contains(s.Webhook, "$EVENT") {
		if id("$AMOUNT", "1") == id("$AMOUNT", "2") {
			t.Error("two reports about one charge share an id")
		}
		return
	}
	if id() != "e1" || id("$EVENT", "7") != "7" {
		t.Errorf("event ids %q and %q", id(), id("$EVENT", "7"))
	}
	s.origin = input.FromWebhook
	long := strings.Repeat("e", domain.MaxText)
	for cause, pair := range map[string][2]string{
		"event id: longer": {at.Text(long + "1"), at.Text(long + "2")},
		"not UTF-8":        {"\"\xfe\"", "\"\xff\""},
		"surrogate":        {`"\ud800"`, `"\ud801"`},
	} {
		if id("$EVENT", pair[0]) == id("$EVENT", pair[1]) {
			t.Errorf("%s: two events share an id", cause)
		}
		s.mustRefuse(t, s.fill(s.Webhook, "$EVENT", pair[0]), cause)
	}
}
