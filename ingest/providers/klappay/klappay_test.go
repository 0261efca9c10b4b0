package klappay

import (
	"strings"
	"testing"

	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

func bare(status, received, settlement string, fields ...string) at.Object {
	c := at.Object{
		"id": `"c1"`, "status": at.Text(status), "amount": "30.5", "amountExact": `"30.5"`, "currency": `"USD"`,
		"environment": `"live"`, "amountReceived": "null", "settlementStatus": "null",
	}
	if received != "" {
		c = c.With("amountReceived", "1", "amountReceivedExact", at.Text(received))
	}
	if settlement != "" {
		c = c.With("settlementStatus", at.Text(settlement))
	}
	return c.With(fields...)
}

func hook(second int, name, status, received, settlement string, fields ...string) at.Object {
	return at.Object{"id": `"e1"`, "event": at.Text("charge." + name), "createdAt": at.ISO(second), "data": bare(status, received, settlement, fields...).String()}
}

func confirmed(fields ...string) at.Object {
	return hook(2, "confirmed", "confirmed", "30.5", "", fields...)
}

func TestAPaymentWithNoSettlementStatusIsPolledUntilItSettles(t *testing.T) {
	var books at.Books
	books.Fold(t, input.Event{Origin: input.FromWebhook}, at.Must(t)(readWebhook([]byte(confirmed().String()), input.Settings{})))
	for i, settlement := range []string{"", "pending", "failed", "completed"} {
		if doubt, _ := books.State.Doubt(); doubt != fold.StillOpen {
			t.Fatalf("%s is not polled, and would never be found %q", books.String(), settlement)
		}
		answer := at.Must(t)(readLookup([]byte(bare("confirmed", "30.5", settlement).String()), input.Settings{}))
		books.Fold(t, input.Event{Origin: input.FromLookup, StartedAt: at.At(10 + i)}, answer)
	}
	if doubt, _ := books.State.Doubt(); doubt != fold.NoDoubt {
		t.Errorf("%s is still polled", books.String())
	}
}

func TestRead(t *testing.T) {
	const paid = "charge c1 [{status:paid,currency:USD,amount:30.5,received:30.5,settles:true}]"
	const dated = "charge c1 [{status:paid,currency:USD,amount:30.5,paid_at:"
	unavailable := confirmed("paymentUnavailable", "true", "settlementStatus", `"completed"`)
	at.Read(t, readWebhook, []at.Case{
		{Name: "the exact figures win", Body: confirmed("amount", "2"), Want: paid},
		{Name: "numbers alone", Body: confirmed("amountExact", "", "amountReceivedExact", "null", "amountReceived", "30.5"), Want: paid},
		{Name: "odd fields", Body: confirmed("metadata", "7", "escrow", "false", "txHash", "[]"), Want: paid},
		{Name: "an escrow that is held", Body: confirmed("escrow", `{"refundedAt":null}`), Want: paid},
		{Name: "a new name", Body: hook(0, "touched", "confirmed", "30.5", ""), Want: paid},
		{Name: "a new family with a charge", Body: confirmed().With("event", `"payment.seen"`), Want: paid},
		{Name: "the test environment", Body: confirmed("environment", `"test"`), Settings: input.Settings{Test: true}, Want: paid},
		{Name: "externalRef first", Body: confirmed("externalRef", `"a"`, "metadata", `{"order_id":"b"}`), Want: "charge c1 [{status:paid,currency:USD,amount:30.5,order_ref:a,"},
		{Name: "then metadata", Body: confirmed("externalRef", "null", "metadata", `{"order_id":"b"}`), Want: "charge c1 [{status:paid,currency:USD,amount:30.5,order_ref:b,"},
		{Name: "paid when it is confirmed", Body: confirmed("createdAt", at.ISO(0)), Want: dated + at.ISO(2)[1:20] + "Z,received"},
		{Name: "not when it settles", Body: hook(9, "settled", "confirmed", "30.5", "", "createdAt", at.ISO(0)), Want: dated + at.ISO(0)[1:20] + "Z,paid_at_guessed:true"},
		{Name: "unavailable", Body: unavailable, Want: "charge c1 [{status:pending,currency:USD,amount:30.5,settles:true}]"},
		{Name: "unavailable, with a key", Body: unavailable, Settings: input.Settings{CanLookUp: true}, Want: "ask charge c1; charge c1 [{status:pending,"},

		{Name: "test money", Body: confirmed("environment", `"test"`, "amountExact", `"x"`), Want: "ignored: It is from the provider's test environment"},
		{Name: "live money", Body: confirmed(), Settings: input.Settings{Test: true}, Want: "ignored: It is from the provider's live environment"},
		{Name: "about the endpoint", Body: confirmed().With("event", `"webhook.endpoint_unhealthy"`, "data", "null"), Want: "ignored"},
		{Name: "another object that is confirmed", Body: confirmed().With("event", `"refund.confirmed"`, "data", `{"id":"r","status":"confirmed","amount":3}`), Want: "ignored"},

		{Name: "a bad exact figure", Body: confirmed("amountExact", `"30,5"`), Want: `unreadable: amountExact: amount "30,5"`},
		{Name: "a new status", Body: confirmed("status", `"overpaid"`), Want: `unreadable: status: "overpaid"`},
		{Name: "a new settlement", Body: confirmed("settlementStatus", `"held"`), Want: `unreadable: settlementStatus: "held"`},
		{Name: "a new environment", Body: confirmed("environment", `"staging"`), Want: `unreadable: environment: "staging"`},
		{Name: "an unclear flag", Body: confirmed("paymentUnavailable", `"yes"`), Want: `unreadable: paymentUnavailable: "yes"`},
		{Name: "no name", Body: at.Object{}, Want: "unreadable: event: missing"},
	})
}

func TestReadLookup(t *testing.T) {
	at.Read(t, readLookup, []at.Case{
		{Name: "it never asks again itself", Body: bare("confirmed", "9", "", "paymentUnavailable", "true"), Settings: input.Settings{CanLookUp: true}, Want: "charge c1 [{status:pending,"},
		{Name: "test money", Body: bare("confirmed", "9", "", "environment", `"test"`), Want: "ignored"},
		{Name: "an error", Body: at.Object{"error": `{"code":"x"}`}, Want: "unreadable: charge id: missing"},
	})
}

func TestTheFeeIsTakenFromAConfirmedPaymentThatIsNotInEscrow(t *testing.T) {
	const escrow = `{"refundedAt":null}`
	for want, hooks := range map[string][]at.Object{
		"0.305": {confirmed(), confirmed("escrow", escrow, "settlementStatus", `"completed"`)},
		"":      {confirmed("escrow", escrow), confirmed("paymentUnavailable", "true"), hook(0, "created", "pending", "", "")},
	} {
		for _, hook := range hooks {
			body := strings.Replace(hook.String(), `"data":{`, `"data":{"feeAmount":0.305,`, 1)
			var got string
			for _, also := range at.Must(t)(readWebhook([]byte(body), input.Settings{})).Also {
				got += also.Snapshots[0].Movement.Fee.String()
			}
			if got != want {
				t.Errorf("%s has the fee %q, want %q", body, got, want)
			}
		}
	}
}

func TestHistories(t *testing.T) {
	created, part := hook(0, "created", "pending", "", ""), hook(1, "partially_paid", "partially_paid", "12", "")
	settled := hook(4, "settled", "confirmed", "30.5", "completed")
	const done = "paid 30.5 USD settling=completed order_paid=30.5 settlement=30.5"
	returned := func(status, received string) at.Object {
		return hook(5, "escrow_refunded", status, received, "", "escrow", `{"refundedAt":`+at.ISO(5)+`}`)
	}
	at.Run(t, at.ReaderOf(Describe()), input.Settings{}, []at.Scenario{
		{Name: "two transfers, settled", Events: []at.Object{created, part, confirmed("settlementStatus", `"pending"`), settled}, Want: done, Facts: at.Shipped},
		{
			Name: "settled less its fee", Want: "paid 30.5 USD settling=completed order_paid=30.5 settlement=30.195", Facts: at.Shipped,
			Events: []at.Object{created, confirmed("feeAmount", "0.305"), settled},
		},
		{Name: "two endpoints", Events: []at.Object{confirmed(), confirmed().With("id", `"e2"`)}, Want: "paid 30.5 USD order_paid=30.5", Facts: at.Shipped},
		{
			Name: "overpaid by 18 places", Want: "paid 30.5 USD order_paid=30.5 overpayment=0.000000000000000001 review=overpaid", Facts: at.Shipped,
			Events: []at.Object{hook(1, "confirmed", "confirmed", "30.500000000000000001", ""), hook(1, "overpaid", "confirmed", "30.500000000000000001", "")},
		},
		{
			Name: "underpaid and settled", Want: "underpaid 30.5 USD settling=completed settlement=12 underpayment=12 review=underpaid", Facts: at.NotShipped,
			Events: []at.Object{part, hook(2, "underpaid", "underpaid", "12", "pending"), hook(3, "settled", "underpaid", "12", "completed")},
		},
		{Name: "expired", Events: []at.Object{created, hook(9, "expired", "expired", "", "")}, Want: "expired 30.5 USD", Facts: at.NotShipped},
		{Name: "settlement fails first", Events: []at.Object{confirmed(), hook(3, "settlement_failed", "confirmed", "30.5", "failed"), settled}, Want: done},
		{
			Name: "an overpaid escrow goes back", Want: "refunded 30.5 USD order_paid=30.5 overpayment=9.5 refund=30.5 repayment=9.5",
			Events: []at.Object{hook(1, "confirmed", "confirmed", "40", ""), returned("confirmed", "40")},
		},
		{Name: "an underpaid escrow goes back", Events: []at.Object{part, returned("underpaid", "12")}, Want: "underpaid 30.5 USD repayment=12 underpayment=12", Facts: at.NotShipped},
		{Name: "never to be trusted", Events: []at.Object{confirmed("paymentUnavailable", "true")}, Want: "pending 30.5 USD", Facts: at.NotShipped},
		{Name: "wrong while unavailable", Events: []at.Object{hook(9, "expired", "expired", "99", "", "paymentUnavailable", "true"), settled}, Want: done},
	})
}

func FuzzPayload(f *testing.F) {
	at.Fuzz(f, Describe(), confirmed("escrow", `{"refundedAt":"x"}`, "externalRef", `"o"`), confirmed("paymentUnavailable", "true"), bare("underpaid", "3", "completed"))
}
