package paypal

import (
	"fmt"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/remote"
)

// billedUntil is a subscription whose next billing is on that day, with more of billing_info.
func billedUntil(next string, fields ...string) at.Object {
	billing := at.Object{"next_billing_time": at.Text(next + "T10:00:00Z"), "last_payment": `{"amount":` + usd("9.99") + `,"time":` + at.ISO(0) + `}`}
	return subscribed.With("billing_info", billing.With(fields...).String())
}

func cycles(trials, trialsLeft, regular int) string {
	return fmt.Sprintf(`[{"tenure_type":"TRIAL","cycles_completed":%d,"cycles_remaining":%d},{"tenure_type":"REGULAR","cycles_completed":%d}]`,
		trials, trialsLeft, regular)
}

func TestAccess(t *testing.T) {
	const tenDays = 10 * 24 * 3600
	activated := func(o at.Object) ingest.Listed { return at.Webhook(hook(1, "BILLING.SUBSCRIPTION.ACTIVATED", o)) }
	cancelled := at.Webhook(hook(tenDays+60, "BILLING.SUBSCRIPTION.CANCELLED", subscribed.With("status", `"CANCELLED"`)))
	sale := func(second int) ingest.Listed { return at.Webhook(hook(second, "PAYMENT.SALE.COMPLETED", sold)) }
	back := func(name string) ingest.Listed {
		return at.Webhook(hook(9, name, refunded.With("amount", in("EUR", "9.99"))))
	}
	year, trial := activated(billedUntil("2027-06-01")), billedUntil("2026-06-20", "last_payment", "", "cycle_executions", cycles(1, 0, 0))
	notBilled := billedUntil("2026-06-20", "last_payment", "", "cycle_executions", `[{"tenure_type":"REGULAR","cycles_completed":0}]`)
	failed := at.Webhook(hook(tenDays, "BILLING.SUBSCRIPTION.PAYMENT.FAILED", billedUntil("2026-07-08", "failed_payments_count", "1")))
	failedAgain := at.Webhook(hook(tenDays, "BILLING.SUBSCRIPTION.PAYMENT.FAILED", billedUntil("2026-07-08", "failed_payments_count", "2")))
	for _, c := range []struct {
		name, want string
		events     []ingest.Listed
	}{
		{"a paid year", "active until 2027-06-01", []ingest.Listed{year, sale(2), cancelled}},
		{"a trial", "trialing", []ingest.Listed{activated(trial)}},
		{"a trial that is cancelled", "active until 2026-06-20", []ingest.Listed{activated(trial), cancelled}},
		{"a later start", "trialing", []ingest.Listed{activated(notBilled.With("create_time", at.ISO(0), "start_time", `"2026-06-20T10:00:00Z"`))}},
		{"the first payment after a trial", "active", []ingest.Listed{activated(billedUntil("2026-06-11", "cycle_executions", cycles(1, 0, 0))), sale(tenDays)}},
		{"never paid", "canceled without access", []ingest.Listed{activated(notBilled), cancelled}},
		{"a failed renewal pays for nothing", "canceled without access", []ingest.Listed{activated(billedUntil("2026-06-08")), failed, cancelled}},
		{"a renewal adds the last known week", "active until 2026-06-18", []ingest.Listed{activated(billedUntil("2026-06-08")), sale(tenDays), cancelled}},
		{"payments keep failing", "past_due until 2026-06-25", []ingest.Listed{year, failedAgain}},
		{"a chargeback", "active without access", []ingest.Listed{year, sale(2), back("PAYMENT.SALE.REVERSED")}},
		{"a refund", "canceled without access", []ingest.Listed{year, sale(2), back("PAYMENT.SALE.REFUNDED"), cancelled}},
	} {
		t.Run(c.name, func(t *testing.T) { at.ExpectAccess(t, Describe(), input.Settings{}, "I-1", c.events, c.want) })
	}
}

func TestARenewalFetchesTheNewPeriodAndThePlan(t *testing.T) {
	plan := `{"billing_cycles":[{"tenure_type":"REGULAR","frequency":{"interval_unit":"MONTH","interval_count":3},` +
		`"pricing_scheme":{"fixed_price":` + usd("10.50") + `}}]}`
	s := standIn{t: t, objects: map[string]at.Object{
		sales + "/C1": sold, subscriptions + "/I-1": billedUntil("2026-09-01").With("plan", plan, "quantity", `"2"`),
	}}
	for _, options := range []string{"", "confirm_by_lookup=true"} {
		l := at.NewLedger(t, Describe(), input.Settings{CanLookUp: true, Options: options})
		_ = l.Hear(at.Webhook(hook(1, "PAYMENT.SALE.COMPLETED", sold)))
		body, err := lookup(t.Context(), s.connect(), l.Asks[0])
		if err != nil {
			t.Fatal(err)
		}
		_ = l.Hear(remote.Answer(body, at.At(5)))
		o := l.Object(domain.Subscription, "I-1")
		got := fmt.Sprintln(o.CurrentPeriodEnd.Format(time.DateOnly), o.Amount, o.IntervalCount, o.Interval, l.Facts[domain.SubscriptionRenewed])
		if got != "2026-09-01 21 3 month 1\n" {
			t.Errorf("with %q: %s", options, got)
		}
	}
}

func TestIdentify(t *testing.T) {
	for text, want := range map[string]string{"5O190127TN364715T": "charge", "I-BW452GLLEP1G": "subscription", "../x": "", "a@b.c": ""} {
		if ref, ok := identify(text); ok != (want != "") || ok && ref.Type != want {
			t.Errorf("%s is %+v, %t", text, ref, ok)
		}
	}
}
