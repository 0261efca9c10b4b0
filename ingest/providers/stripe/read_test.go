package stripe

import (
	"testing"

	"github.com/paystate/paystate/domain/input"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

func TestRead(t *testing.T) {
	const paid = "charge pi_1 [{status:paid,currency:USD,amount:80,paid_at:2026-06-01T12:00:00Z,received:80}]"
	succeeded := func(fields ...string) at.Object {
		return hook(0, "payment_intent.succeeded", intent("succeeded", 8000, fields...))
	}
	updated := func(o at.Object) at.Object { return hook(0, "charge.updated", o) }
	key := input.Settings{CanLookUp: true}
	named := input.Settings{CanLookUp: true, Options: "account=acct_1"}
	at.Read(t, readWebhook, []at.Case{
		{Name: "an intent", Body: succeeded(), Want: paid},
		{Name: "a new name and version", Body: succeeded().With("type", `"payment_intent.touched"`, "api_version", `"2040-01-01.zinnia"`), Want: "charge pi_1 [{status:paid,"},
		{Name: "test money for a test source", Body: succeeded().With("livemode", "false"), Settings: input.Settings{Test: true}, Want: paid},
		{Name: "an organisation's own account", Body: succeeded().With("context", `"acct_1"`, "account", "null"), Want: paid},
		{Name: "odd fields", Body: succeeded("charges", "7", "last_payment_error", `"x"`, "reason", "{}", "customer", "[]"), Want: paid},
		{Name: "a session in capitals", Body: updated(session("COMPLETE", "Paid", "mode", `"PAYMENT"`)), Want: "charge pi_1 [{status:paid,"},
		{Name: "a dispute in capitals", Body: updated(dispute("du_1", "LOST", 500)), Want: "charge pi_1 [{currency:USD,aliases:[ch_1],dispute:{id:du_1,amount:5,withheld:true,closed:true,status:lost}}]"},
		{Name: "a new kind of warning", Body: updated(dispute("du_1", "warning_new", 500)), Want: "charge pi_1 [{currency:USD,aliases:[ch_1],dispute:{id:du_1,amount:5,status:inquiry}}]"},
		{Name: "a new intent status", Body: succeeded("status", `"thinking"`), Want: "charge pi_1 [{status:pending,"},
		{Name: "an id says nothing of its kind", Body: succeeded("id", `"po_1"`), Want: "charge po_1 [{status:paid"},
		{Name: "an intent's charges", Body: succeeded("latest_charge", `{"id":"ch_2"}`, "charges", `{"data":[{"id":"ch_1"}]}`), Want: "charge pi_1 [{status:paid,currency:USD,amount:80,aliases:[ch_2,ch_1],"},
		{Name: "a charge", Body: updated(charge(8000, 0)), Want: "charge pi_1 [{status:paid,currency:USD,amount:80,aliases:[ch_1],paid_at:"},
		{Name: "a lone charge", Body: updated(charge(8000, 0, lone...)), Want: "charge ch_1 [{status:paid,currency:USD,amount:80,paid_at:"},
		{Name: "a bank debit under way", Body: updated(charge(8000, 0, "status", `"pending"`)), Want: "charge pi_1 [{status:pending,currency:USD,amount:80,aliases:[ch_1]}]"},
		{Name: "a session", Body: updated(session("complete", "paid")), Want: "charge pi_1 [{status:paid,currency:USD,amount:80,aliases:[cs_1],loose:{field:client_reference_id,value:o1,"},
		{Name: "metadata before the client's reference", Body: updated(session("open", "unpaid", "metadata", `{"ref":"o2"}`)), Settings: input.Settings{OrderKey: "ref"}, Want: "charge pi_1 [{status:pending,currency:USD,amount:80,order_ref:o2,"},
		{Name: "a free session", Body: updated(session("complete", "no_payment_required", lone...)), Want: "charge cs_1 [{status:paid,currency:USD,amount:0,"},
		{Name: "a session of 2019", Body: updated(session("", "", "mode", "", "amount_total", "", "currency", "")), Want: "charge pi_1 [{status:pending,aliases:[cs_1],loose:{field:client_reference_id,value:o1,"},
		{Name: "a dispute with no id", Body: updated(dispute("", "lost", 500).With("id", "", "payment_intent", "")), Want: "charge ch_1 [{currency:USD,dispute:{id:ch_1,amount:5,withheld:true,closed:true,status:lost}}]"},
		{Name: "a renewal before basil", Body: old(0, "invoice.paid", renewal("in_1", "parent", "", "subscription", `"sub_2"`)), Want: "subscription sub_2 [{paid_at:2026-06-01T12:00:00Z,renewal:in_1}]"},
		{Name: "never started", Body: updated(objectOf(kindSubscription, "sub_1", "incomplete_expired")), Want: "subscription sub_1 [{status:canceled"},
		{Name: "a thin intent", Body: thin("v1.payment_intent.succeeded", kindIntent, "pi_1"), Settings: key, Want: "ask charge@payment_intent.succeeded@1780315200 pi_1;   null"},
		{Name: "a thin charge", Body: thin("v1.charge.refunded", kindCharge, "ch_1"), Settings: key, Want: "ask stripe_charge ch_1;"},
		{Name: "thin, of the named account", Body: thin("v1.payout.paid", kindPayout, "po_1").With("context", `"acct_1"`), Settings: named, Want: "ask payout po_1;"},
		{Name: "thin, of some account", Body: thin("v1.payout.paid", kindPayout, "po_1").With("context", `"acct_1"`), Settings: key, Want: "ask payout_if_ours po_1;"},
		{Name: "a thin failure", Body: thin("v1.invoice.payment_failed", kindInvoice, "in_1"), Settings: key, Want: "ask failed_invoice in_1;"},
		{Name: "a thin invoice", Body: thin("v1.invoice.paid", kindInvoice, "in_1"), Settings: key, Want: "ask invoice in_1;"},

		{Name: "test money", Body: succeeded("amount", "{}").With("livemode", "false"), Want: "ignored: It is from the provider's test environment"},
		{Name: "live money", Body: succeeded(), Settings: input.Settings{Test: true}, Want: "ignored: It is from the provider's live environment"},
		{Name: "a connected account", Body: succeeded().With("account", `"acct_1"`), Want: `ignored: It is from the account "acct_1"`},
		{Name: "a thin connected account", Body: thin("v1.payout.paid", kindPayout, "po_1").With("context", `"acct_1/acct_2"`), Settings: key, Want: `ignored: It is from the account "acct_2"`},
		{Name: "another account of the organisation", Body: succeeded().With("context", `"acct_2"`), Settings: named, Want: `ignored: It is from the account "acct_2"`},
		{Name: "a customer", Body: hook(0, "customer.created", objectOf("customer", "cus_1", "")), Want: "ignored: It is about a customer"},
		{Name: "an issued card's dispute", Body: hook(0, "issuing_dispute.closed", objectOf("issuing.dispute", "idp_1", "lost")), Want: "ignored"},
		{Name: "a saved card", Body: updated(session("complete", "no_payment_required", "mode", `"setup"`)), Want: "ignored: A Checkout session in mode"},
		{Name: "a draft", Body: hook(0, "invoice.created", renewal("in_1", "status", `"draft"`)), Want: "ignored: An invoice"},
		{Name: "a returned balance", Body: updated(refund("re_1", 0, 5, "charge", "null", "payment_intent", "null")), Want: "ignored: The refund belongs to no payment"},
		{Name: "a thin ping", Body: thin("v2.core.event_destination.ping", "v2.core.event_destination", "ed_1"), Want: "ignored"},
		{Name: "a thin draft", Body: thin("v1.invoice.created", kindInvoice, "in_1"), Want: "ignored"},

		{Name: "thin with no key", Body: thin("v1.payment_intent.succeeded", kindIntent, "pi_1"), Want: "unreadable: a thin event holds no snapshot, and the source has no API key"},
		{Name: "no object", Body: succeeded().With("data", "{}"), Want: "unreadable: data.object.object: missing"},
		{Name: "no status", Body: succeeded("status", ""), Want: "unreadable: status: missing"},
		{Name: "an empty status", Body: succeeded("status", `""`), Want: "unreadable: status: an empty string is not a status"},
		{Name: "an unclear environment", Body: succeeded().With("livemode", `"false"`), Want: "unreadable: livemode: "},
		{Name: "milliseconds", Body: succeeded().With("created", at.Unix(0)+"000"), Want: "unreadable: created: "},
		{Name: "perhaps not captured", Body: updated(charge(8000, 0, "captured", "")), Want: "unreadable: captured: missing"},
		{Name: "a new refund status", Body: updated(refund("re_1", 0, 5, "status", `"odd"`)), Want: `unreadable: refund status: "odd"`},
		{Name: "a refund with no amount", Body: updated(refund("re_1", 0, 5, "amount", "")), Want: "unreadable: refund amount: missing"},
		{Name: "succeeded but not paid", Body: updated(charge(8000, 0, "paid", "false")), Want: "unreadable: paid: false, though"},
		{Name: "failed but paid", Body: updated(declined("ch_1", "paid", "true")), Want: "unreadable: paid: true, though"},
		{Name: "major units", Body: succeeded("amount", `"10.00"`), Want: `unreadable: amount: "10.00" is not a whole number of minor units`},
		{Name: "a refund in major units", Body: updated(refund("re_1", 0, 5, "amount", `"10.0"`)), Want: "unreadable: refund amount: "},
	})
}

func TestTimes(t *testing.T) {
	read := func(created string) (input.Reading, error) {
		return readWebhook([]byte(succeeded.With("created", created).String()), input.Settings{})
	}
	for _, created := range []string{
		"1780315200", `"1780315200"`, "1780315200.0", "1.7803152e9", `"2026-06-01T09:00:00-03:00"`, `"2026-06-01t12:00:00z"`, `"2026-06-01 12:00:00Z"`,
		`"2026-06-01T17:30:00.000+0530"`,
	} {
		if r, err := read(created); err != nil || !r.At.Equal(at.At(0)) {
			t.Errorf("%s is %s: %v", created, r.At, err)
		}
	}
	for _, created := range []string{`"2026-06-01T12:00:00"`, `"01/06/2026"`, "1.7803152e12", `"5m"`, `""`, "true"} {
		if r, err := read(created); err == nil {
			t.Errorf("%s was taken for %s", created, r.At)
		}
	}
}

func TestExponents(t *testing.T) {
	for currency, want := range map[string]string{"jpy": "8000", "mga": "8000", "isk": "80", "ugx": "80", "huf": "80", "twd": "80", "kwd": "8", "iqd": "80"} {
		body := hook(0, "payment_intent.succeeded", intent("succeeded", 8000, "currency", at.Text(currency)))
		s := at.Must(t)(readWebhook([]byte(body.String()), input.Settings{})).Snapshots[0]
		if s.Amount.String() != want || s.Received.String() != want {
			t.Errorf("8000 %s is %s with %s received, want %s", currency, s.Amount, s.Received, want)
		}
	}
}

func FuzzPayload(f *testing.F) {
	at.Fuzz(f, Describe(),
		old(0, "charge.captured", charge(5000, 3000, "refunds", `{"data":`+array(refund("re_1", 0, 3000))+`}`)),
		old(0, "charge.captured", charge(5000, 3000, "amount_captured", "")),
		old(0, "payment_intent.succeeded", intent("succeeded", 5000, "last_payment_error", `{"charge":"ch_0"}`)),
		hook(0, "checkout.session.expired", session("expired", "unpaid")), hook(0, "invoice.paid", renewal("in_1")),
		hook(0, "charge.dispute.closed", dispute("du_1", "lost", 100)), hook(0, "payout.paid", payout("paid")),
		thin("v1.charge.refunded", kindCharge, "ch_1"), hook(0, "invoice_payment.paid", paying("in_1")),
		hook(0, "customer.subscription.updated", subscription("active")), lookedUp(transaction("txn_1", "charge", 90, 3, charge(8000, 0))),
		at.Object{
			"format": "1", "subject": intent("succeeded", 5000).String(), "charges": array(charge(5000, 3000)), "sessions": array(session("complete", "paid")),
			"refunds": array(refund("re_1", 0, 3000)), "disputes": array(dispute("du_1", "won", 100)), "invoices": `[{"id":"in_1"}]`,
		})
}
