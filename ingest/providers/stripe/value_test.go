package stripe

import (
	"regexp"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

const ofOrder = `{"order_id":"o1"}`

func heard(events ...at.Object) (listed []ingest.Listed) {
	for _, e := range events {
		listed = append(listed, at.Webhook(e))
	}
	return listed
}

func ships(orders int) map[domain.FactType]int {
	return map[domain.FactType]int{domain.OrderFulfill: orders}
}

func oneOff(fields ...string) at.Object {
	return objectOf(kindInvoice, "in_1", "paid").With("billing_reason", `"manual"`, "metadata", ofOrder, "total", "8000", "amount_due", "8000").With(fields...)
}

func TestValueThatMovesWithNoPayment(t *testing.T) {
	bought := heard(hook(0, "payment_intent.succeeded", intent("succeeded", 8000)), hook(0, "invoice.paid", oneOff("payment_intent", `"pi_1"`)))
	note := objectOf(kindCreditNote, "cn_1", "issued").With("invoice", `"in_1"`, "amount", "8000", "customer_balance_transaction", `"cbtxn_1"`)
	credited := at.Webhook(hook(9, "credit_note.created", note))
	wired := func(second int, balance string) at.Object {
		return hook(second, "customer_cash_balance_transaction.created",
			objectOf(kindCashMovement, "ccsbtxn_1", "").With("customer", `"cus_1"`, "ending_balance", balance))
	}
	const sold = "provider USD=80, sales USD=-80"
	at.RunHistories(t, Describe(), input.Settings{}, []at.History{
		{Name: "paid from credit", Events: heard(hook(0, "invoice.paid", oneOff("amount_due", "0", "starting_balance", "-9000"))),
			Objects: "in_1 paid order=o1", Facts: ships(1)},
		{Name: "credited before it was paid", Events: heard(hook(0, "invoice.paid", oneOff("amount_due", "0", "pre_payment_credit_notes_amount", "8000"))),
			Objects: "in_1 canceled order=o1", Facts: ships(0)},
		{Name: "paid outside Stripe", Events: heard(hook(0, "invoice.paid", oneOff("starting_balance", "-100"))), Facts: ships(0)},
		{Name: "credited to the balance", Events: append(bought[:2:2], credited), Objects: "pi_1 paid order=o1 review=credited", Balances: sold},
		{Name: "the credit is voided", Events: append(bought[:2:2], credited, at.Webhook(hook(20, "credit_note.voided", note.With("status", `"void"`)))),
			Objects: "pi_1 paid order=o1", Balances: sold},
		{Name: "a transfer pays nothing", Events: heard(wired(0, "50000")), Objects: "cus_1:USD unapplied review=unapplied_funds"},
		{Name: "a transfer pays at once", Events: heard(wired(0, "50000"), wired(0, "0"))},
	})
	checkReadings(t, readWebhook, says{name: "part refund and part credit", has: "credit:{id:cn_1,amount:50}",
		body: hook(0, "credit_note.created", note.With("refunds", `[{"refund":"re_1","amount_refunded":3000}]`))})
}

func TestDirectCharges(t *testing.T) {
	sellers := func(second int, name string, o at.Object) at.Object {
		return hook(second, name, o).With("account", `"acct_seller"`)
	}
	sale, fee := sellers(0, "charge.succeeded", charge(8000, 0, "metadata", ofOrder)), objectOf(kindFee, "fee_1", "").With("amount", "800")
	earned := objectOf(kindTransaction, "txn_1", "").With("amount", "800", "reporting_category", `"platform_earning"`, "source", fee.String())
	direct := append(heard(sale, hook(1, "application_fee.created", fee)), at.Lookup(5, lookedUp(earned)))
	at.RunHistories(t, Describe(), input.Settings{Options: "connected_accounts=true"}, []at.History{
		{Name: "only the fee is ours", Events: direct, Objects: "fee_1 paid, pi_1 paid order=o1", Balances: "provider USD=8, sales USD=-8",
			Facts: map[domain.FactType]int{domain.OrderFulfill: 1, domain.ChargeFulfill: 1}},
		{Name: "refunded", Objects: "fee_1 refunded, pi_1 refunded order=o1", Balances: "refunds USD=8, sales USD=-8", Events: heard(
			sale, sellers(9, "refund.created", refund("re_1", 9, 8000)), hook(9, "application_fee.refunded", fee.With("amount_refunded", "800")))},
		{Name: "a destination charge and a seller's payout", Events: heard(
			sellers(0, "charge.succeeded", charge(8000, 0, "source_transfer", `"tr_1"`)), sellers(9, "payout.paid", payout("paid")),
			hook(1, "application_fee.created", fee.With("originating_transaction", `"ch_0"`)))},
	})
	at.RunHistories(t, Describe(), input.Settings{}, []at.History{
		{Name: "off by default", Events: direct, Balances: "other USD=-8, provider USD=8", Facts: ships(0)},
	})
}

func TestTaxAndFees(t *testing.T) {
	paid := hook(0, "payment_intent.succeeded", intent("succeeded", 8000))
	taxed := session("complete", "paid", "amount_subtotal", "6400", "total_details", `{"amount_tax":1600}`)
	const net = "provider USD=80, sales USD=-64, tax USD=-16"
	cost := objectOf(kindTransaction, "txn_1", "").With("amount", "-30", "reporting_category", `"network_cost"`)
	at.RunHistories(t, Describe(), input.Settings{}, []at.History{
		{Name: "a session", Events: heard(paid, hook(0, completedEvent, taxed)), Objects: "pi_1 paid order=o1", Balances: net},
		{Name: "a lookup", Events: []ingest.Listed{at.Lookup(5, lookedUp(intent("succeeded", 8000)).With("sessions", array(taxed)))},
			Objects: "pi_1 paid order=o1", Balances: net},
		{Name: "an invoice", Events: heard(paid, hook(0, "invoice_payment.paid", paying("in_1")),
			hook(0, "invoice.paid", oneOff("total_taxes", `[{"amount":1000},{"amount":600}]`))), Objects: "pi_1 paid order=o1", Balances: net},
		{Name: "an invoice that credit pays half of", Events: heard(paid,
			hook(0, "invoice.paid", oneOff("payment_intent", `"pi_1"`, "total", "16000", "tax", "3200"))), Objects: "pi_1 paid order=o1", Balances: net},
		{Name: "a tax that cannot be read", Events: heard(hook(0, completedEvent, taxed.With("total_details", `{"amount_tax":"n/a"}`))),
			Objects: "pi_1 paid order=o1", Balances: "provider USD=80, sales USD=-80"},
		{Name: "a network cost", Events: []ingest.Listed{at.Lookup(5, lookedUp(cost))}, Balances: "fees USD=0.3, provider USD=-0.3"},
	})
}

func TestWhatASubscriptionCostsAndWhenItWasPaidFor(t *testing.T) {
	priced := func(fields string) string {
		return `{"quantity":3,"price":{"id":"p","recurring":{"interval":"month","interval_count":6},` + fields + `}}`
	}
	with := func(items string) at.Object {
		return hook(0, "customer.subscription.updated", subscription("active", "items", `{"data":[`+items+`]}`, "start_date", at.Unix(7), "ended_at", at.Unix(9)))
	}
	line := func(prorated string) string {
		return `{"data":[{"period":{"end":` + at.Unix(30) + `},"parent":{"subscription_item_details":{"proration":` + prorated + `}}}]}`
	}
	update := renewal("in_2", "billing_reason", `"subscription_update"`, "total", "8000")
	first := renewal("in_1", "billing_reason", `"subscription_create"`)
	checkReadings(t, readWebhook,
		says{name: "two items", body: with(priced(`"unit_amount":1050`) + "," + priced(`"unit_amount":100`)),
			has: "amount:34.5 period:{interval:month,count:6} started_at:07Z ended_at:09Z"},
		says{name: "tiers", body: with(priced(`"unit_amount":null`)), has: "period:", hasNone: "amount:"},
		says{name: "a trial ended early", body: hook(0, "invoice.paid", update.With("lines", line("false"))), has: "renewal:in_2 paid_until:30Z"},
		says{name: "an upgrade", body: hook(0, "invoice.paid", update.With("lines", line("true"))), hasNone: "renewal:"},
		says{name: "a first debit bounces", body: hook(0, "invoice.voided", first.With("status", `"void"`)), has: "first_invoice_voided:true"},
		says{name: "a later invoice is voided", body: hook(0, "invoice.voided", renewal("in_2", "status", `"void"`)), hasNone: "first_invoice_voided"},
	)
	at.RunHistories(t, Describe(), input.Settings{}, []at.History{{
		Name: "a trial ended early, and a later upgrade", Objects: "sub_1 active", Facts: map[domain.FactType]int{domain.SubscriptionRenewed: 1},
		Events: heard(hook(0, "customer.subscription.updated", subscription("active", "trial_end", at.Unix(0))), hook(0, "invoice.paid", update),
			hook(day, "invoice.paid", update.With("id", `"in_3"`, "created", at.Unix(day)))),
	}})
	checkReadings(t, readLookup,
		says{name: "an old renewal", body: lookedUp(subscription("past_due")).With("invoices", `[{"id":"in_2"}]`), has: "paid_at:00Z,renewal:in_2"},
		says{name: "a bank debit", body: lookedUp(intent("succeeded", 8000)).With("paid_at", at.Unix(3*day)), has: "paid_at:2026-06-04", hasNone: "guessed"},
	)
}

func TestEveryEventOfStripesLibraryIsReadOrIgnoredOnPurpose(t *testing.T) {
	names := regexp.MustCompile(`EventType = "(.+)"`).FindAllSubmatch(at.ModuleFile(t, "github.com/stripe/stripe-go/v85", "event.go"), -1)
	for _, name := range names {
		if _, ignored, _ := eventNames.Find(string(name[1])); ignored.IgnoredAs != "" {
			t.Errorf("%s is not in the table", name[1])
		}
	}
	novel := at.Must(t)(readWebhook([]byte(hook(0, "teapot.brewed", objectOf("teapot", "t_1", "")).String()), input.Settings{}))
	if len(names) < 200 || novel.IgnoredAs != input.UnknownName {
		t.Errorf("the library has %d names, and a new one gives %+v", len(names), novel)
	}
}
