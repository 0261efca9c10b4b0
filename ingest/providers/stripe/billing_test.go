package stripe

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

// says is a webhook, and the parts that its whole reading must and must not have.
type says struct {
	name         string
	body         at.Object
	has, hasNone string
}

func checkReadings(t *testing.T, read func([]byte, input.Settings) (input.Reading, error), cases ...says) {
	t.Helper()
	for _, c := range cases {
		text, _ := json.Marshal(at.Must(t)(read([]byte(c.body.String()), input.Settings{})))
		got := strings.NewReplacer(`"`, "", "2026-06-01T12:00:", "").Replace(string(text))
		for part := range strings.FieldsSeq(c.has) {
			if !strings.Contains(got, part) {
				t.Errorf("%s: no %s in %s", c.name, part, got)
			}
		}
		if c.hasNone != "" && strings.Contains(got, c.hasNone) {
			t.Errorf("%s: %s in %s", c.name, c.hasNone, got)
		}
	}
}

func TestWhenAPaymentWasMade(t *testing.T) {
	free := session("complete", "no_payment_required", "payment_intent", "null", "amount_total", "0")
	checkReadings(t, readWebhook,
		says{"a success", hook(7, "charge.succeeded", charge(8000, 0)), "paid_at:07Z", "guessed"},
		says{"a capture", hook(7, "charge.captured", charge(8000, 0)), "paid_at:07Z", "guessed"},
		says{"an authorisation", hook(7, "charge.succeeded", charge(0, 0)), "status:authorized", "paid_at"},
		says{"a refund", hook(7, "charge.refunded", charge(8000, 5)), "paid_at:00Z,paid_at_guessed:true", ""},
		says{"an odd time of creation", hook(7, "charge.refunded", charge(8000, 5, "created", `"soon"`)), "status:paid", "paid_at"},
		says{"a free order", hook(7, completedEvent, free), "object_id:cs_1 status:paid,currency:USD,amount:0, paid_at:07Z", "guessed"},
		says{"a session with no intent yet", hook(7, "any", session("open", "unpaid", lone...)), "cs_1,provisional:true", "paid_at"},
	)
	checkReadings(t, readLookup,
		says{"a free order", lookedUp(free), "status:paid paid_at:00Z,paid_at_guessed:true", ""},
		says{"an intent older than its charge",
			lookedUp(intent("succeeded", 8000)).With("charges", array(charge(8000, 0, "created", at.Unix(9)))), "paid_at:09Z", "paid_at:00Z"},
	)
}

func TestSubscriptionTerms(t *testing.T) {
	updated := func(fields ...string) at.Object {
		return hook(1, "customer.subscription.updated", subscription("active", fields...))
	}
	after := func(previous string) at.Object {
		return updated().With("data", fmt.Sprintf(`{"object":%s,"previous_attributes":%s}`, subscription("active"), previous))
	}
	const small = "{items:[{price:small,quantity:2}],period_end:30Z}"
	checkReadings(t, readWebhook,
		says{"since basil", updated(), "customer_id:cus_1 terms:" + small, "before"},
		says{"with plans", updated("items", `{"data":[{"plan":{"id":"small"},"quantity":2}]}`, "current_period_end", at.Unix(30)), small, ""},
		says{"periods of two lengths", updated("items", `{"data":[`+item("z", 40)+`,`+item("a", 20)+`]}`), "[{price:a, period_end:20Z", ""},
		says{"ending with its period", updated("cancel_at_period_end", "true"), "cancel_at:30Z", ""},
		says{"ending on a date", updated("cancel_at", at.Unix(50), "trial_end", at.Unix(5)), "trial_end:05Z,cancel_at:50Z", ""},
		says{"paused", updated("pause_collection", `{"behavior":"void"}`), "collection_paused:true", ""},
		says{"was trialing", after(`{"status":"trialing"}`), "before:{status:trialing,terms:" + small, ""},
		says{"was dearer", after(`{"items":{"data":[` + item("large", 30) + `]}}`), "before:{status:active,terms:{items:[{price:large", ""},
		says{"only the list's count changed", after(`{"items":{"total_count":3}}`), "before:{status:active,terms:" + small, ""},
		says{"an unknown past", after(`{"status":"odd"}`), "status:active", "before"},
	)
}

func TestInvoiceLinks(t *testing.T) {
	first := renewal("in_1", "billing_reason", `"subscription_create"`,
		"parent", `{"subscription_details":{"subscription":"sub_1","metadata":{"order_id":"o1"}}}`)
	signUp := session("complete", "paid", "mode", `"subscription"`, "payment_intent", "null", "subscription", `"sub_1"`, "invoice", `"in_1"`)
	failing := renewal("in_1", "status", `"open"`, "attempt_count", "2")
	const also = "also:[{kind:invoice,object_id:in_1,snapshots:[{"
	checkReadings(t, readWebhook,
		says{"a renewal", hook(0, "invoice.paid", renewal("in_1")), "renewal:in_1 " + also + "subscription_id:sub_1,recurring:true}", ""},
		says{"a renewal before basil", old(0, "invoice.paid", renewal("in_1", "payment_intent", `"pi_1"`, "charge", `"ch_1"`)), "payments:[pi_1]", ""},
		says{"a first invoice", hook(0, "invoice.paid", first), "kind:invoice order_ref:o1,subscription_id:sub_1}", "renewal"},
		says{"an upgrade", hook(0, "invoice.paid", first.With("billing_reason", `"subscription_update"`)), "recurring:true", "o1"},
		says{"a failure", hook(0, "invoice.payment_failed", failing), "kind:subscription failed_payment:in_1/2 " + also, "renewal"},
		says{"its payment", hook(0, "invoice_payment.paid", paying("in_1")), "kind:invoice,object_id:in_1 payments:[pi_1]", ""},
		says{"a charge before basil", old(0, "charge.succeeded", charge(8000, 0, "invoice", `"in_1"`, "customer", `"cus_1"`)),
			"customer_id:cus_1 invoice_id:in_1 " + also + "payments:[pi_1]", ""},
		says{"a sign-up", hook(0, completedEvent, signUp),
			"object_id:sub_1 snapshots:[{loose:{field:client_reference_id,value:o1,checkout_at:00Z}}] " + also + "loose:{field:client_reference_id,value:o1,checkout_at:00Z},subscription_id:sub_1}", "status"},
	)
	checkReadings(t, readLookup,
		says{"a thin failure", lookedUp(failing).With("failed", "true"), "failed_payment:in_1/2", ""},
		says{"a thin failure, paid since", lookedUp(renewal("in_1", "attempt_count", "3")).With("failed", "true"), "failed_payment:in_1/2", ""},
	)
}

func TestALateLookupDatesEachEntryAtItsOwnMovement(t *testing.T) {
	body := lookedUp(intent("succeeded", 8000)).With(
		"charges", array(charge(8000, 300, "created", at.Unix(10))), "refunds", array(refund("re_1", 20, 300)),
		"disputes", array(dispute("du_1", "lost", 500).With("created", at.Unix(30))))
	e := input.Event{Source: "shop", Origin: input.FromLookup, Body: []byte(body.String()), StartedAt: at.At(9000), StoredAt: at.At(9000)}
	got := map[domain.EntryType]int{}
	for _, f := range (fold.Objects{}).Apply(e, at.Must(t)(new(Describe()).ReadEvent(e))).Facts {
		if f.Entry != nil {
			got[f.Entry.Type] = int(f.Entry.OccurredAt.Unix() - at.At(0).Unix())
		}
	}
	if want := (map[domain.EntryType]int{domain.EntryOrderPaid: 10, domain.EntryRefund: 20, domain.EntryChargeback: 30}); !maps.Equal(got, want) {
		t.Errorf("got the seconds %v, want %v", got, want)
	}
}
