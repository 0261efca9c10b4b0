package stripe

import (
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

const (
	paidInFull = "paid 80 USD order_paid=80"
	paidInPart = "paid 80 USD order_paid=50"
)

var (
	succeeded  = hook(0, "charge.succeeded", charge(8000, 0))
	authorized = old(0, "charge.succeeded", charge(0, 0))
)

func declines(n int) map[domain.FactType]int {
	return map[domain.FactType]int{domain.ChargeDeclined: n, domain.ChargeFulfill: 0}
}

func run(t *testing.T, scenarios ...at.Scenario) {
	t.Helper()
	at.Run(t, at.ReaderOf(Describe()), input.Settings{}, scenarios)
}

func scenario(name, want string, facts map[domain.FactType]int, events ...at.Object) at.Scenario {
	return at.Scenario{Name: name, Want: want, Facts: facts, Events: events}
}

func TestPayments(t *testing.T) {
	failed := func(second int, fields ...string) at.Object {
		return hook(second, "payment_intent.payment_failed", intent("requires_payment_method", 0, fields...))
	}
	debitFailed := hook(9, "checkout.session.async_payment_failed", session("complete", "unpaid"))
	paid := hook(5, "payment_intent.succeeded", intent("succeeded", 8000))
	run(t,
		scenario("session, intent and charge in one second", "paid 80 USD order=o1 order_paid=80", at.Shipped,
			hook(0, "payment_intent.created", intent("requires_payment_method", 0)), paid.With("created", at.Unix(0)), succeeded,
			hook(0, "checkout.session.completed", session("complete", "paid"))),
		scenario("declined, then paid", paidInFull, at.Shipped, failed(1), hook(1, "charge.failed", declined("ch_0")), paid),
		scenario("one decline in three events", "pending 80 USD", declines(1),
			hook(1, "charge.failed", declined("ch_0")), failed(2, "last_payment_error", `{"charge":"ch_0"}`), failed(2, "latest_charge", `"ch_0"`)),
		scenario("a decline, then a failed authentication", "pending 80 USD", declines(2),
			hook(1, "charge.failed", declined("ch_0")), failed(7, "latest_charge", `"ch_0"`, "last_payment_error", `{"code":"x"}`)),
		scenario("a lone charge fails", "failed 80 USD", declines(0), hook(1, "charge.failed", declined("ch_0", lone...))),
		scenario("complete is not paid", "pending 80 USD order=o1", declines(0),
			hook(0, "checkout.session.completed", session("complete", "unpaid")), hook(0, "payment_intent.processing", intent("processing", 0))),
		scenario("paid days later", "paid 80 USD order=o1 order_paid=80", at.Shipped,
			hook(0, "checkout.session.completed", session("complete", "unpaid")), hook(9, "checkout.session.async_payment_succeeded", session("complete", "paid"))),
		scenario("failed days later", "failed 80 USD order=o1", declines(1), hook(0, completedEvent, session("complete", "unpaid")),
			hook(9, "charge.failed", declined("ch_1")), failed(9, "last_payment_error", `{"charge":"ch_1"}`), debitFailed),
		scenario("failed days later, and paid after all", "paid 80 USD order=o1 order_paid=80", at.Shipped, debitFailed, paid.With("created", at.Unix(20))),
		scenario("failed days later, and canceled", "canceled 80 USD order=o1", at.NotShipped, debitFailed, hook(20, "payment_intent.canceled", intent("canceled", 0))),
		scenario("a session expires with its intent", "canceled 80 USD order=o1", declines(0),
			hook(9, "checkout.session.expired", session("expired", "unpaid")), hook(9, "payment_intent.canceled", intent("canceled", 0))),
		scenario("a lone session expires", "expired 80 USD order=o1", declines(0), hook(9, "checkout.session.expired", session("expired", "unpaid", lone...))),
		scenario("shown in the payer's currency", "paid 80 USD order=o1 order_paid=80", at.Shipped, paid,
			hook(5, "checkout.session.completed", session("complete", "paid", "presentment_details", `{"presentment_amount":12000,"presentment_currency":"jpy"}`))),
		scenario("a session with two currencies", "paid 80 USD order=o1 order_paid=80", at.Shipped, paid,
			hook(5, "checkout.session.completed", session("complete", "paid", "currency", `"jpy"`, "amount_total", "12000", "currency_conversion", `{"source_currency":"usd"}`))),
	)
}

func TestCaptures(t *testing.T) {
	release, captured := old(1, "refund.created", refund("re_0", 1, 3000)), old(1, "charge.captured", charge(5000, 3000))
	partly := old(1, "payment_intent.succeeded", intent("succeeded", 5000))
	const refundedInPart = "partially_refunded 80 USD order_paid=50 refund=30"
	noFigure := []string{"amount_captured", "", "payment_intent", "null"}
	run(t,
		scenario("authorised", "authorized 80 USD", at.NotShipped, authorized, hook(0, "payment_intent.amount_capturable_updated", intent("requires_capture", 0))),
		scenario("released before basil", "canceled 80 USD", at.NotShipped, authorized, old(1, "charge.refunded", charge(0, 8000, "amount_captured", "null")),
			old(1, "refund.created", refund("re_0", 1, 8000)), old(1, "payment_intent.canceled", intent("canceled", 0))),
		scenario("expired since basil", "canceled 80 USD", at.NotShipped, hook(0, "charge.succeeded", charge(0, 0, lone...)), hook(9, "charge.expired", charge(0, 0, lone...))),
		scenario("in part before basil", paidInPart, at.Shipped, authorized, captured, release, partly),
		scenario("in part, heard only from the intent", paidInPart, at.Shipped, release, partly),
		scenario("in part, heard only from an update", paidInPart, at.Shipped, release, old(2, "charge.updated", charge(5000, 3000))),
		scenario("less taken than released", "paid 80 USD order_paid=10", at.Shipped,
			hook(1, "refund.created", refund("re_0", 1, 7000)), hook(1, "charge.refunded", charge(1000, 7000))),
		scenario("in part, then a refund as large as the release", refundedInPart, nil, captured, release, partly,
			old(5, "refund.created", refund("re_1", 5, 3000)), old(5, "charge.refunded", charge(5000, 6000))),
		scenario("in part, then all refunded", "refunded 80 USD order_paid=50 refund=50", nil, captured, release, old(5, "charge.refunded", charge(5000, 8000))),
		scenario("in part since basil, then refunded", refundedInPart, at.Shipped, hook(1, "payment_intent.succeeded", intent("succeeded", 5000)),
			hook(5, "refund.created", refund("re_1", 5, 3000)), hook(5, "charge.refunded", charge(5000, 3000))),
		scenario("an old call with new events", paidInPart, at.Shipped, hook(1, "charge.captured", charge(5000, 3000)),
			hook(1, "refund.created", refund("re_0", 1, 3000)), hook(1, "payment_intent.succeeded", intent("succeeded", 5000))),
		scenario("a new call with old events", refundedInPart, at.Shipped, old(1, "charge.captured", charge(5000, 0)), partly,
			old(5, "refund.created", refund("re_1", 5, 3000)), old(5, "charge.refunded", charge(5000, 3000))),
		scenario("a total too small to hold a release", "partially_refunded 80 USD order_paid=50 refund=10", at.Shipped, partly, old(5, "charge.refunded", charge(5000, 1000))),
		scenario("all refunded short of the amount", "refunded 80 USD order_paid=50 refund=50", nil, partly, old(5, "charge.refunded", charge(5000, 5000, "refunded", "true"))),
		scenario("with no amount_captured", "partially_refunded 80 USD order_paid=50 refund=5", at.Shipped,
			old(1, "charge.captured", charge(5000, 3000, noFigure...)), old(5, "charge.refunded", charge(5000, 3500, noFigure...))),
		scenario("in full with no amount_captured", paidInFull, at.Shipped, old(0, "charge.succeeded", charge(8000, 0, noFigure...))),
		scenario("a paid session, captured in part", "paid 80 USD order=o1 order_paid=50", at.Shipped, partly, old(0, "checkout.session.completed", session("complete", "paid"))),
		scenario("between captures", "authorized 80 USD", at.NotShipped, authorized, hook(1, "charge.updated", charge(2000, 500, "captured", "false")),
			hook(1, "payment_intent.amount_capturable_updated", intent("requires_capture", 2000))),
		scenario("two captures", paidInFull, at.Shipped, hook(1, "charge.updated", charge(2000, 0, "captured", "false")),
			hook(1, "payment_intent.amount_capturable_updated", intent("requires_capture", 2000)), hook(2, "charge.captured", charge(8000, 0))),
		scenario("two captures and a release", paidInPart, at.Shipped, old(0, "charge.captured", charge(2000, 0)), captured, release, partly),
		scenario("two captures, the last heard only from the intent", paidInPart, at.Shipped, old(0, "charge.captured", charge(2000, 0)), release, partly),
		scenario("succeeded with nothing taken", "underpaid 80 USD review=underpaid", at.NotShipped, hook(1, "payment_intent.succeeded", intent("succeeded", 0))),
		scenario("a refund between captures", "partially_refunded 80 USD order_paid=50 refund=5", at.Shipped,
			hook(1, "charge.captured", charge(2000, 0)), hook(2, "refund.created", refund("re_1", 2, 500)), hook(3, "charge.captured", charge(5000, 500))),
		scenario("more than was authorised", "paid 92 USD order_paid=92", at.Shipped, authorized,
			hook(1, "charge.captured", charge(9200, 0)), hook(1, "payment_intent.succeeded", intent("succeeded", 9200))),
	)
}

func TestRefundsAndDisputes(t *testing.T) {
	created := func(id string, second, amount int) at.Object {
		return hook(second, "refund.created", refund(id, second, amount))
	}
	total := func(second, amount int) at.Object { return hook(second, "charge.refunded", charge(8000, amount)) }
	fails := func(amount int) at.Object {
		return hook(6, "refund.failed", refund("re_1", 1, amount, "status", `"failed"`))
	}
	disputed := func(second int, id, status string, amount int) at.Object {
		return hook(second, "charge.dispute.updated", dispute(id, status, amount))
	}
	run(t,
		scenario("totals and items", "partially_refunded 80 USD order_paid=80 refund=6", at.Shipped,
			succeeded, total(1, 300), created("re_1", 1, 300), total(2, 600), created("re_2", 2, 300)),
		scenario("all refunded, with no figure", "refunded 80 USD order_paid=80 refund=80", at.NotShipped,
			hook(1, "charge.refunded", charge(8000, 8000, "amount_refunded", "null"))),
		scenario("a refund fails", paidInFull+" review=refund_failed", at.Shipped, succeeded, created("re_1", 1, 8000), total(1, 8000), fails(8000)),
		scenario("it fails and is made again", "refunded 80 USD order_paid=80 refund=80 review=refund_failed", nil,
			total(1, 8000), fails(8000), total(9, 8000), created("re_2", 9, 8000)),
		scenario("a failure known only from an old charge's list", paidInFull+" review=refund_failed", at.Shipped, total(1, 300),
			old(6, "charge.updated", charge(8000, 0, "refunds", `{"data":[`+refund("re_1", 1, 300, "status", `"canceled"`).String()+`]}`))),
		scenario("lost, then won", paidInFull, at.Shipped, succeeded,
			disputed(1, "du_1", "needs_response", 8000), disputed(2, "du_1", "lost", 8000), disputed(3, "du_1", "won", 8000)),
		scenario("one of two is won", "paid 80 USD chargeback=15 order_paid=80", at.Shipped, succeeded,
			disputed(1, "du_1", "needs_response", 2500), disputed(1, "du_2", "under_review", 1500), disputed(1, "du_1", "won", 2500)),
		scenario("an inquiry", paidInFull, at.Shipped, succeeded, disputed(1, "du_1", "warning_needs_response", 8000), disputed(1, "du_2", "prevented", 8000)),
		scenario("refunded and lost", "refunded 80 USD chargeback=80 order_paid=80 refund=80", nil, total(1, 8000), disputed(2, "du_1", "lost", 8000)),
	)
}

func TestSubscriptionsAndPayouts(t *testing.T) {
	subscription := func(second int, status string) at.Object {
		return hook(second, "customer.subscription.updated", objectOf(kindSubscription, "sub_1", status))
	}
	run(t,
		scenario("started in a second, and renewed twice", "active", map[domain.FactType]int{domain.SubscriptionRenewed: 2},
			subscription(0, "incomplete"), subscription(0, "active"),
			hook(5, "invoice.paid", renewal("in_1")), hook(6, "invoice.payment_succeeded", renewal("in_1")), hook(9, "invoice.paid", renewal("in_2"))),
		scenario("a late renewal revives nothing", "past_due", nil, subscription(1, "past_due"), hook(5, "invoice.paid", renewal("in_1"))),
		scenario("paid out", "paid 80 USD payout=80", nil, hook(0, "payout.updated", payout("in_transit")), hook(0, "payout.paid", payout("paid"))),
		scenario("a paid payout fails", "failed 80 USD review=payout_failed", nil,
			hook(0, "payout.created", payout("pending")), hook(1, "payout.paid", payout("paid")), hook(2, "payout.failed", payout("failed"))),
	)
}

func TestASessionsLooseReferenceYieldsToItsIntentsOrder(t *testing.T) {
	completed := at.Webhook(hook(at.Now, "checkout.session.completed", session("complete", "paid", "client_reference_id", `"user_7"`)))
	paid := func(metadata string) ingest.Listed {
		return at.Webhook(hook(at.Now, "payment_intent.succeeded", intent("succeeded", 8000, "metadata", metadata)))
	}
	const sold = "provider USD=80, sales USD=-80"
	once := map[domain.FactType]int{domain.OrderPaid: 1, domain.OrderFulfill: 1, domain.ReviewOpened: 0}
	at.RunHistories(t, Describe(), input.Settings{Started: at.At(0)}, []at.History{{
		Name: "the intent names it", Events: []ingest.Listed{completed, paid(`{"order_id":"A"}`)},
		Objects: "pi_1 paid order=A", Balances: sold, Facts: once,
	}, {
		Name: "the intent names none", Events: []ingest.Listed{completed, paid(`{}`)},
		Objects: "pi_1 paid order=user_7", Balances: sold, Facts: once,
	}})
}
