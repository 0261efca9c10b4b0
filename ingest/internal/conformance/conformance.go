// Package conformance is the suite that every provider passes. Each adapter's own test calls Run.
package conformance

import (
	"cmp"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/input"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/provider"
)

// Sample is a provider's word that the charge $ID was paid 25 USD, in the live environment.
// Each $NAME stands for a JSON value. Only the first four fields are required.
type Sample struct {
	Provider provider.Description
	// Webhook has $OBJECT or $ID, and $EVENT if the payload has an event id. Provider.Read can read it as it is.
	Webhook string
	// Object has $ID and $AMOUNT. It is also the API's answer about the charge.
	Object string
	// Amount is 25 USD in the provider's unit.
	Amount string

	// Keys are the source's own, if the defaults will not do.
	Keys provider.Keys
	// Secret signs for the source, and WrongSecret does not.
	Secret, WrongSecret string
	// Paid is how the books end, if not "paid 25 USD order_paid=25". Incomplete lists how else they may end when one
	// field is taken away.
	Paid       string
	Incomplete []string
	// IDField and AmountField end the names that errors give those fields, if not "id" and "amount".
	IDField, AmountField string
	// Lookup, if set, is what API.Lookup returns, with $OBJECT in it. The checks on reading are then made on that, since
	// the provider's webhooks hold no amount.
	Lookup string
	// Serve plays the provider's API, where `object` is Object with the given id. By default a path gives the object that
	// its last segment names, and a request with a limit gives {"data":[]}. Requests for a token are answered beforehand.
	Serve func(w http.ResponseWriter, r *http.Request, object func(id string) string)
	// Skip gives, by a check's name, why it cannot apply to this provider.
	Skip map[string]string
}

type subject struct {
	Sample
	account  provider.Account
	settings input.Settings
	// template is what the checks on reading fill in, and origin is how it is read.
	template string
	origin   input.Origin
}

func open(t testing.TB, sample Sample) subject {
	t.Helper()
	s := subject{Sample: sample, template: sample.Webhook, origin: input.FromWebhook}
	if s.Lookup != "" {
		s.template, s.origin = s.Lookup, input.FromLookup
	}
	if s.Keys == nil {
		s.Keys = s.Provider.Keys()
	}
	s.Secret, s.WrongSecret = cmp.Or(s.Secret, "secret"), cmp.Or(s.WrongSecret, "another")
	s.IDField, s.AmountField = cmp.Or(s.IDField, "id"), cmp.Or(s.AmountField, "amount")
	s.Paid = cmp.Or(s.Paid, "paid 25 USD order_paid=25")
	s.Incomplete = append([]string{"paid review=amount_missing"}, s.Incomplete...)
	s.settings = input.Settings{
		Provider: s.Provider.Name, Currency: "USD", Options: s.Keys.Options().Encode(), CanLookUp: s.Lookup != "",
	}
	source := provider.Source{Tolerance: time.Minute, Settings: s.settings}
	if s.Provider.Secrets != provider.Unused {
		source.Secrets = []string{s.Secret}
	}
	var err error
	if s.account, err = s.Keys.Open(source); err != nil {
		t.Fatal(err)
	}
	return s
}

// Run makes every check that applies.
func Run(t *testing.T, sample Sample) {
	s := open(t, sample)
	run := func(name string, check func(*testing.T)) {
		t.Run(name, func(t *testing.T) {
			if reason := s.Skip[name]; reason != "" {
				t.Skip(reason)
			}
			check(t)
		})
	}
	run("accepts what it signs", s.acceptsWhatItSigns)
	run("refuses forgeries", s.refusesForgeries)
	run("rotates secrets", s.rotatesSecrets)
	run("tells events apart", s.tellsEventsApart)
	run("reads any layout", s.readsAnyLayout)
	run("nulls invent nothing", s.nullsInventNothing)
	run("ids are opaque", s.idsAreOpaque)
	run("amounts are exact", s.amountsAreExact)
	run("names what is wrong", s.namesWhatIsWrong)
	if s.account.API != nil {
		run("looks up", s.looksUp)
		run("takes no bad answer", s.takesNoBadAnswer)
	}
}

// Benchmark times accepting and reading the sample's webhook.
func Benchmark(b *testing.B, sample Sample) {
	s := open(b, sample)
	d := s.sign(b, s.fill(s.Webhook), s.Secret)
	e := s.event(input.FromWebhook, string(s.accept(b, d)[0].Body))
	b.Run("Accept", func(b *testing.B) {
		for b.Loop() {
			s.accept(b, d)
		}
	})
	b.Run("Read", func(b *testing.B) {
		for b.Loop() {
			if _, err := s.Provider.ReadEvent(e); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// fill puts values, given as pairs of name and JSON text, or else their defaults into a template.
func (s subject) fill(template string, values ...string) string {
	return strings.NewReplacer(append(values, "$EVENT", `"e1"`, "$ID", `"p1"`, "$AMOUNT", s.Amount)...).
		Replace(strings.ReplaceAll(template, "$OBJECT", s.Object))
}

func (s subject) body(values ...string) string { return s.fill(s.template, values...) }

func (s subject) event(origin input.Origin, body string) input.Event {
	e := input.Event{Origin: origin, Body: []byte(body), StartedAt: at.At(0), Settings: s.settings}
	if mapper, ok := s.Keys.(provider.Mapper); ok {
		e.Mapping = mapper.Mapping()
	}
	return e
}

func (s subject) mustPay(t *testing.T, e input.Event, id string) {
	t.Helper()
	var books at.Books
	books.Fold(t, e, at.Must(t)(s.Provider.ReadEvent(e)))
	if got := books.State.Object().ID; books.String() != s.Paid || got != id {
		t.Errorf("%.200s: charge %q is %s", e.Body, got, books.String())
	}
}

func (s subject) mustRefuse(t *testing.T, body, cause string) {
	t.Helper()
	got := at.Describe(s.Provider.ReadEvent(s.event(s.origin, body)))
	if !strings.HasPrefix(got, "unreadable") || !strings.Contains(got, cause) || len(got) > 200 {
		t.Errorf("%.200q: got %.300s, want a short reason with %q", body, got, cause)
	}
}
