package square

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

func tender(id, brand string, cents int) at.Object {
	return completed.With("id", at.Text(id), "order_id", `"O1"`, "tip_money", "", "amount_money", usd(cents), "total_money", usd(cents),
		"card_details", `{"card":{"card_brand":`+at.Text(brand)+`}}`)
}

func TestSplitTenders(t *testing.T) {
	gift, card := tender("P1", "SQUARE_GIFT_CARD", 3000), tender("P2", "VISA", 7000)
	heard := func(p at.Object) ingest.Listed { return at.Webhook(hook(1, "payment", p)) }
	asked := func(p at.Object, order string) ingest.Listed {
		return at.Lookup(2, at.Object{"payment": p.String(), "order": order})
	}
	total := `{"total_money":` + usd(10000) + `}`
	const both = "P1 paid order=o1, P2 paid order=o1"
	at.RunHistories(t, Describe(), input.Settings{}, []at.History{{
		Name: "a spent gift card brings no money, and is no surplus", Events: []ingest.Listed{heard(gift), heard(card)},
		Objects: both, Balances: "provider USD=70, sales USD=-70", Facts: at.Shipments(1),
	}, {
		Name: "a part stays approved until the order is covered", Events: []ingest.Listed{heard(gift.With("status", `"APPROVED"`))},
		Objects: "P1 authorized order=o1", Facts: at.Shipments(0),
	}, {
		Name: "two halves are no double payment", Events: []ingest.Listed{heard(tender("P1", "VISA", 5000)), heard(tender("P2", "VISA", 5000))},
		Objects: both, Balances: "provider USD=100, sales USD=-100", Facts: at.Shipments(1),
	}})
	at.RunHistories(t, Describe(), withToken, []at.History{{
		Name: "a gift card's part ships nothing", Events: []ingest.Listed{heard(gift), asked(gift, total)},
		Objects: "P1 paid order=o1, o1 partially_paid review=underpaid", Facts: at.Shipments(0),
	}, {
		Name: "the rest ships it", Events: []ingest.Listed{heard(gift), asked(gift, total), heard(card), asked(card, total)},
		Objects: both, Balances: "provider USD=70, sales USD=-70", Facts: at.Shipments(1),
	}, {
		Name:    "the order tells the tax",
		Events:  []ingest.Listed{heard(card), asked(card, `{"total_money":`+usd(7000)+`,"total_tax_money":`+usd(1000)+`}`)},
		Objects: "P2 paid order=o1", Balances: "provider USD=70, sales USD=-60, tax USD=-10", Facts: at.Shipments(1),
	}, {
		Name:    "a tip that the order lacks is no surplus",
		Events:  []ingest.Listed{asked(completed.With("order_id", `"O1"`), `{"total_money":`+usd(9000)+`}`)},
		Objects: "P1 paid order=o1", Balances: "provider USD=100, sales USD=-100", Facts: at.Shipments(1),
	}})
}

func TestGrossSettlementBooksAFeeOnce(t *testing.T) {
	withFee := completed.With("processing_fee", feeList("INITIAL", 320))
	entry := func(e at.Object) ingest.Listed { return at.Lookup(50, at.Object{"payout_entry": e.String()}) }
	at.RunHistories(t, Describe(), withToken, []at.History{{
		Name: "with an edit of the payment afterwards",
		Events: []ingest.Listed{
			at.Webhook(hook(1, "payment", withFee)), at.Webhook(hook(99, "payment", withFee)),
			entry(payoutEntry("e1", "CHARGE", 10000, 10000).With("type_charge_details", `{"payment_id":"P1"}`)),
			entry(payoutEntry("e2", "PROCESSING_FEE", -320, -320)),
		},
		Objects: "P1 paid order=o1", Balances: "fees USD=3.2, provider USD=96.8, sales USD=-100",
	}})
}

func TestAnOrderThatIsNotYetReadableIsAskedForAgain(t *testing.T) {
	s := seller()
	s.lists["orders"] = nil
	client := s.connect(t)
	body, err := lookup(t.Context(), client, input.Ref{Type: "charge", ID: "P2"})
	r := at.Must(t)(readLookup(body, withToken))
	if want := (input.Ref{Type: paymentWithOrder, ID: "P2"}); err != nil || r.Ask != want || r.Snapshots[0].Status != domain.Paid {
		t.Fatalf("the payment must be stored and ask for its order: %+v, %v", r, err)
	}
	if _, err := lookup(t.Context(), client, r.Ask); !remote.Answered(err, http.StatusNotFound) {
		t.Errorf("only a 404 is retried, but got %v", err)
	}
}

func TestConfirmTakesAPaymentLinksOrderID(t *testing.T) {
	s := seller()
	s.lists["orders"][0]["tenders"] = `[{"id":"P2","payment_id":"P2"}]`
	ref, _ := identify("O2")
	body, err := lookup(t.Context(), s.connect(t), ref)
	if r := at.Must(t)(readLookup(body, withToken)); err != nil || r.ObjectID != "P2" || r.Snapshots[0].FallbackRef != "o2" {
		t.Errorf("got %+v, %v", r, err)
	}
	if _, ok := identify("jo@shop.example"); ok {
		t.Error("an email address passed for an id")
	}
}

func TestOnlyAPaymentsCompletionIsItsSuccess(t *testing.T) {
	for name, c := range map[string]struct {
		body at.Object
		want bool
	}{
		"completed":       {hook(1, "payment", completed), true},
		"approved":        {hook(1, "payment", completed.With("status", `"APPROVED"`)), false},
		"refunded":        {hook(9, "payment", completed.With("refund_ids", `["R1"]`)), false},
		"edited next day": {hook(86400, "payment", completed), false},
	} {
		if got := at.Must(t)(read([]byte(c.body.String()), withToken)).Succeeded; got != c.want {
			t.Errorf("%s: Succeeded is %v", name, got)
		}
	}
}

func TestASubscriptionsPaymentIsLinkedByItsInvoice(t *testing.T) {
	l := at.NewLedger(t, Describe(), input.Settings{})
	invoice := at.Object{"id": `"I1"`, "status": `"PAID"`, "subscription_id": `"S1"`, "order_id": `"O1"`}
	for _, e := range []at.Object{
		hook(0, "subscription", subscribed), hook(1, "invoice", invoice).With("type", `"invoice.payment_made"`),
		hook(2, "payment", tender("P1", "VISA", 10000).With("reference_id", "")),
	} {
		_ = l.Hear(at.Webhook(e))
	}
	before := l.Access("shop~C1")
	_ = l.Hear(at.Webhook(hook(3, "dispute", disputed)))
	if before != "V1" || l.Access("shop~C1") != "" {
		t.Errorf("access is %q before the chargeback, and %q after it", before, l.Access("shop~C1"))
	}
}

func TestOAuthTokens(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := make([]byte, r.ContentLength)
		_, _ = r.Body.Read(body)
		switch grant := payload.Of(body); {
		case r.Header.Get("Authorization") == "Bearer personal":
			fmt.Fprint(w, `{"scopes":[]}`)
		case r.URL.Path == "/oauth2/token/status":
			fmt.Fprint(w, `{"expires_at":"2026-07-01T00:00:00Z"}`)
		case grant.Member("refresh_token").Text() == "refresh" && grant.Member("client_secret").Text() == "secret":
			fmt.Fprint(w, `{"access_token":"fresh","expires_at":"2026-07-01T00:00:00Z"}`)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer server.Close()
	for want, c := range map[string]struct{ id, key, refresh string }{
		"personal until 0001": {key: "personal"}, "fresh until 2026": {"app", "secret", "refresh"},
		"OAuth token, which expires on 1 July 2026": {key: "oauth"}, "use refresh_token: the provider answered 401": {"app", "secret", "revoked"},
	} {
		k := &keys{PublicURL: publicURL, RefreshToken: provider.Secret(c.refresh)}
		account, err := k.Open(provider.Source{API: provider.Credentials{URL: server.URL, ID: c.id, Key: c.key}})
		if err != nil {
			t.Fatal(err)
		}
		token, err := account.API.Auth.Token(t.Context(), server.Client())
		got := fmt.Sprint(err)
		if err == nil {
			got = token.AccessToken + token.Expiry.Format(" until 2006")
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestEveryEventOfSquaresLibraryIsInTheTable(t *testing.T) {
	names := loadSDK(t).Events
	for _, name := range names {
		if _, ignored, _ := events.Find(name); ignored.IgnoredAs == input.UnknownName {
			t.Errorf("%s is not in the table", name)
		}
	}
	if len(names) < 100 {
		t.Errorf("only %d names", len(names))
	}
}
