package stripe

import (
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

func TestAThinEventDatesItsPayment(t *testing.T) {
	const cutOver, paid = day, 3 * day
	// All were made at 0, before the cut-over, and are paid by the time of the first lookup.
	checkout := account{intent("succeeded", 8000), charge(8000, 0), session("complete", "paid")}
	loneCharge, free := account{charge(8000, 0, lone...)}, account{session("complete", "no_payment_required", lone...)}
	sent := func(second int, name string, k kind, id string) at.Object {
		return thin("v1."+name, k, id).With("created", at.ISO(second))
	}
	succeeded, completed := sent(paid, "payment_intent.succeeded", kindIntent, "pi_1"), "checkout.session.completed"
	for _, c := range []struct {
		name, id string
		account  account
		events   []at.Object
		paidAt   int
	}{
		{"an intent", "pi_1", checkout, []at.Object{succeeded}, paid},
		{"of some account", "pi_1", checkout, []at.Object{succeeded.With("context", `"acct_1"`)}, paid},
		{"a capture", "ch_1", loneCharge, []at.Object{sent(paid, "charge.captured", kindCharge, "ch_1")}, paid},
		{"a bank debit", "ch_1", loneCharge, []at.Object{sent(paid, "charge.succeeded", kindCharge, "ch_1")}, paid},
		{"a delayed checkout", "pi_1", checkout, []at.Object{sent(paid, "checkout.session.async_payment_succeeded", kindSession, "cs_1")}, paid},
		{"a free checkout", "cs_1", free, []at.Object{sent(paid, completed, kindSession, "cs_1")}, paid},
		{"the authorisation is looked up late", "pi_1", checkout, []at.Object{sent(1, "charge.succeeded", kindCharge, "ch_1"), succeeded}, paid},
		{"so is the checkout", "pi_1", checkout, []at.Object{succeeded, sent(1, completed, kindSession, "cs_1")}, paid},
		{"a later change is no payment", "pi_1", checkout, []at.Object{sent(paid, "charge.updated", kindCharge, "ch_1")}, 0},
		{"an event with no time", "pi_1", checkout, []at.Object{succeeded.With("created", "")}, 0},
		{"a payment before the cut-over", "pi_1", checkout, []at.Object{sent(9, "payment_intent.succeeded", kindIntent, "pi_1")}, 9},
	} {
		t.Run(c.name, func(t *testing.T) {
			l := at.NewLedger(t, Describe(), input.Settings{CanLookUp: true, FulfillFrom: at.At(cutOver)})
			for i, e := range c.events {
				_ = l.Hear(at.Webhook(e))
				body, err := lookUp(t.Context(), at.Serve(t, c.account.serve), l.Asks[i])
				if err != nil {
					t.Fatal(err)
				}
				_ = l.Hear(ingest.Listed{Origin: input.FromLookup, Body: body, StartedAt: at.At(paid + day)})
			}
			got, shipped := l.Object(domain.Charge, c.id).PaidAt, l.Facts[domain.ChargeFulfill] == 1
			if got == nil || !got.Equal(at.At(c.paidAt)) || shipped != (c.paidAt > cutOver) {
				t.Errorf("paid at %v, with facts %v", got, l.Facts)
			}
		})
	}
}
