package fold_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	. "github.com/paystate/paystate/domain"
	. "github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

func paidAt(t int) change { return func(s *input.Snapshot) { s.PaidAt = second(t) } }
func createdAt(t int) change {
	return func(s *input.Snapshot) { s.PaidAt, s.PaidAtGuessed = second(t), true }
}
func alias(id string) change      { return func(s *input.Snapshot) { s.Aliases = append(s.Aliases, id) } }
func tentative(s *input.Snapshot) { s.Tentative = true }

func capture(id, figure string, failed bool) input.Snapshot {
	return is(Paid, func(s *input.Snapshot) {
		s.Capture, s.PartialCapture = &input.Capture{ID: id, Amount: *amount(figure), Failed: failed}, true
	})
}

func stamp(t int) string { return second(t).Format(time.RFC3339) }

func TestPayments(t *testing.T) {
	inEuros := dispute("d", "5", contested)
	inEuros.Currency, inEuros.Aliases = "EUR", []string{"ch"}
	reversed := dispute("r", "100", lost)
	reversed.Dispute.Reversal = true
	partlyBack := dispute("d", "80", lost)
	partlyBack.Dispute.Movements, partlyBack.Dispute.Taken = 2, *amount("77")
	runStories(t, []story{
		{name: "a dispute in another currency", contested: true, events: steps{hook(0, is(Paid)), hook(9, inEuros), hook(5, refund("re", "10", 5))},
			shows: shows{"charge x": "status=partially_refunded currency=USD amount_disputed=0 reviews=conflict"}, balances: "provider 90, refunds 10, sales -100"},
		{name: "accepting a conflict accepts no shortfall", first: steps{hook(1, is(Expired)), hook(2, is(Paid, got("1"))), decide(Accept, ReviewConflict)},
			shows: shows{"charge x": "status=underpaid reviews=underpaid"}, facts: facts{"x charge.fulfill": 0}},
		{name: "the exact time of payment beats a guess", events: steps{hook(9, is(Paid, createdAt(1))), hook(5, is(Paid, paidAt(5))), hook(7, is(Paid))},
			shows: shows{"charge x": "paid_at=" + stamp(5)}},
		{name: "a payment from before the cut-over", settings: input.Settings{FulfillFrom: second(50)}, events: steps{hook(99, is(Paid, createdAt(1), total("5"), ref("o")))},
			shows: shows{"order o": "status=paid"}, facts: facts{"x charge.fulfill": 0, "o order.fulfill": 0}},
		{name: "one begun before it and captured after", settings: input.Settings{FulfillFrom: second(50)},
			events: steps{hook(99, is(Paid, createdAt(1), ref("o"))), hook(60, is(Paid, paidAt(60)))}, facts: facts{"x charge.fulfill": 1, "o order.fulfill": 1}},
		{name: "a routine failure", events: steps{hook(0, is(Pending)), hook(1, is(Failed, tentative, declined("a"))), hook(2, is(Failed, tentative, declined("a")))},
			shows: shows{"charge x": "status=failed"}, facts: facts{"x charge.declined": 1}},
		{name: "which payment overrules", events: steps{hook(1, is(Failed, tentative)), hook(2, is(Authorized)), hook(3, is(Paid))},
			shows: shows{"charge x": "status=paid reviews="}, facts: facts{"x charge.fulfill": 1}},
		{name: "as does another outcome", events: steps{hook(1, is(Failed, tentative)), hook(2, is(Canceled))}, shows: shows{"charge x": "status=canceled reviews="}},
		{name: "captures add up", events: steps{hook(1, capture("a", "60", false)), hook(2, capture("b", "40", false))},
			shows: shows{"charge x": "status=paid amount_received=100 reviews="}},
		{name: "a failed capture is withheld", events: steps{hook(1, capture("a", "60", false)), hook(2, capture("b", "40", false)), hook(3, capture("a", "60", true))},
			shows: shows{"charge x": "status=paid amount_received=100 amount_disputed=60"}},
		{name: "until another takes its place", events: steps{hook(1, capture("a", "60", false)), hook(2, capture("a", "60", true)), hook(3, capture("b", "60", false))},
			shows: shows{"charge x": "amount_received=60 amount_disputed=0"}, balances: "provider 60, sales -60"},
		{name: "one loss told twice", events: steps{hook(1, is(Paid)), hook(2, dispute("d", "100", lost)), hook(2, reversed)},
			shows: shows{"charge x": "amount_disputed=100 disputes=[{id:d,status:lost,amount:100,reason:null,respond_by:null}]"}},
		{name: "a dispute's movements count", events: steps{hook(1, is(Paid)), hook(2, dispute("d", "80", contested)), hook(3, partlyBack)},
			shows: shows{"charge x": "amount_disputed=77"}, facts: facts{"x charge.dispute_lost": 1}},
		{name: "a dispute's facts", first: steps{hook(1, is(Paid)), hook(2, dispute("d", "9", warning)), hook(3, dispute("d", "9", contested)),
			hook(4, dispute("d", "9", lost)), hook(5, dispute("d", "9", contested)), hook(6, dispute("d", "9", lost)), hook(7, dispute("d", "9", won))},
			facts: facts{"x charge.dispute_opened": 1, "x charge.dispute_lost": 2, "x charge.dispute_won": 1}},
		{name: "a fraud warning", events: steps{hook(1, is(Paid)), hook(2, input.Snapshot{FraudWarning: "w"})},
			shows: shows{"charge x": "fraud_warning=true"}, facts: facts{"x charge.fraud_warning": 1}},
	})
}

func TestAnEntryIsDatedWhenItsMoneyMoved(t *testing.T) {
	taken := dispute("d", "5", lost)
	taken.Dispute.MovedAt = second(40)
	r := play(t, lookup(is(Paid, createdAt(1), total("35")), refund("b", "20", 30), refund("a", "10", 20), taken), hook(90, refund("c", "6", 10)))
	var entries []string
	for _, f := range r.facts {
		if e := f.Entry; e != nil {
			entries = append(entries, fmt.Sprint(e.Type, " ", e.Amount, " at ", int(e.OccurredAt.Sub(epoch).Seconds())))
		}
	}
	assert.Same(t, "entries", strings.Join(entries, ", "), "order_paid 100 at 1, refund 10 at 20, refund 20 at 30, refund 5 at 1000, chargeback 5 at 40, refund 1 at 10")
}

func TestAliases(t *testing.T) {
	session := named("cs", hook(0, is(Pending, func(s *input.Snapshot) { s.FallbackRef, s.CustomerID = "o", "cus" })))
	session.reading.Provisional = true
	expected := commandTo(Charge, "cs", input.Command{Expect: &input.Expectation{Amount: *amount("500"), Currency: "USD"}})
	tie := hook(1, is(Paid, alias("cs")))
	runStories(t, []story{
		{name: "a checkout turns out to be its payment", events: steps{session, tie},
			shows: shows{"charge cs": "nothing", "charge x": "status=paid customer_id=cus", "order o": "members=[{source:shop,id:x}]"}, facts: ships},
		{name: "its expectation follows", first: steps{expected}, events: steps{session, tie},
			shows: shows{"charge cs": "nothing", "charge x": "status=underpaid"}, facts: facts{"cs charge.merged": 1, "x charge.fulfill": 0}},
		{name: "and is late if the payment came first", first: steps{expected, hook(1, is(Paid)), tie},
			shows: shows{"charge cs": "nothing", "charge x": "status=paid reviews=mismatch"}},
		{name: "one registered after the tie", first: steps{hook(0, is(Pending, alias("cs"))), expected, tie},
			shows: shows{"charge cs": "nothing", "charge x": "status=underpaid"}},
		{name: "a real charge is never merged", events: steps{named("cs", hook(0, is(Paid))), tie},
			shows: shows{"charge cs": "status=paid", "charge x": "status=paid"}},
	})
}

func TestInvoicesTieChargesToSubscriptions(t *testing.T) {
	invoice := func(s input.Snapshot) step { return named("in", about(Invoice, 1, s)) }
	paidBy := invoice(input.Snapshot{Payments: []string{"ch"}})
	payment := hook(1, is(Paid, alias("ch")))
	runStories(t, []story{
		{name: "the first payment takes the checkout's reference", facts: ships,
			events: steps{payment, paidBy, invoice(input.Snapshot{SubscriptionID: "sub", CustomerID: "cus"}), invoice(input.Snapshot{FallbackRef: "o"})},
			shows:  shows{"charge x": "invoice_id=in subscription_id=sub customer_id=cus order_ref=o", "charge ch": "nothing", "invoice in": "nothing"}},
		{name: "a renewal pays no order", events: steps{payment, paidBy, invoice(input.Snapshot{SubscriptionID: "sub", Recurring: true, OrderRef: "o"})},
			shows: shows{"charge x": "subscription_id=sub order_ref=o", "order o": "nothing"}},
		{name: "a link alone shows no charge", events: steps{paidBy}, shows: shows{"charge ch": "nothing"}},
	})
}

func TestSubscriptionTerms(t *testing.T) {
	stage := func(status Status, price string) *input.Stage {
		return &input.Stage{Status: status, Terms: input.Terms{Items: []Item{{Price: price, Quantity: 1}}, PeriodEnd: second(900)}}
	}
	becomes := func(at int, now, before *input.Stage) step {
		return about(Subscription, at, input.Snapshot{Status: now.Status, Terms: &now.Terms, Before: before})
	}
	small, large, overdue := stage(Active, "small"), stage(Active, "large"), stage(PastDue, "small")
	failed := func(id string) step {
		return about(Subscription, 5, input.Snapshot{FailedPayment: id, Recurring: true})
	}
	runStories(t, []story{
		{name: "an upgrade", first: steps{becomes(1, small, nil), becomes(2, large, small)}, facts: facts{"x subscription.updated": 1},
			shows: shows{"subscription x": "items=[{price:large,quantity:1}] collection_paused=false current_period_end=" + stamp(900)}},
		{name: "one second's changes are chained", events: steps{becomes(1, overdue, nil), becomes(1, large, overdue), becomes(1, small, large)},
			shows: shows{"subscription x": "status=active items=[{price:small,quantity:1}]"}},
		{name: "also there and back", events: steps{becomes(1, small, nil), becomes(1, overdue, small), becomes(1, small, overdue)},
			shows: shows{"subscription x": "status=active"}},
		{name: "a cancellation is final", events: steps{becomes(1, stage(Canceled, "small"), nil), becomes(2, large, nil)},
			shows: shows{"subscription x": "status=canceled items=[{price:small,quantity:1}]"}},
		{name: "a lookup does not outrank a webhook of its own second", shows: shows{"subscription x": "status=active"},
			events: steps{lookupAt(Subscription, second(10).Add(200*time.Millisecond), is(Incomplete)), about(Subscription, 10, is(Active))}},
		{name: "each failed attempt", events: steps{failed("1"), failed("2")},
			shows: shows{"subscription x": "status=past_due"}, facts: facts{"x subscription.payment_failed": 2}},
	})

	s := newShop(t)
	s.settings.CanLookUp = true
	assert.Same(t, "asks after a chained change", len(s.deliver(becomes(1, small, nil), becomes(1, large, small)).Asks), 0)
	assert.Same(t, "asks after a tie", fmt.Sprint(s.deliver(becomes(1, overdue, nil)).Asks), "[{subscription x}]")
}

func TestTransactions(t *testing.T) {
	txn := func(id string, s input.Snapshot) step { return named(id, about(Transaction, 1, s)) }
	converted := moved(ByPayment, "108", "4")
	converted.Movement.Original = &Money{Amount: *amount("100"), Currency: "EUR"}
	withFee := hook(1, is(Paid))
	withFee.reading.Also = []input.Reading{txn("t", moved(ByPayment, "100", "3")).reading}
	opening := commandTo(Transaction, "m", input.Command{Enter: &input.ManualEntry{Debit: AccountProvider, Credit: AccountOther, Amount: *amount("7"), Currency: "USD", Note: "opening"}})
	runStories(t, []story{
		{name: "a fee is booked once", events: steps{withFee, txn("t", moved(ByPayment, "100", "3")), txn("t", input.Snapshot{PayoutID: "po"})},
			shows: shows{"transaction t": "net=97 payout_id=po occurred_at=" + stamp(-50)}, balances: "fees 3, provider 97, sales -100"},
		{name: "a fee on its own, and one given back", events: steps{txn("a", moved(ByFee, "-5", "0")), txn("b", moved(ByFee, "2", "0"))},
			facts: facts{"a ledger.fee": 1, "b ledger.fee_reversal": 1}, balances: "fees 3, provider -3"},
		{name: "a conversion", events: steps{txn("t", converted)}, facts: facts{"t ledger.conversion_out": 1, "t ledger.conversion_in": 1}},
		{name: "a reserve", events: steps{txn("a", moved(ByOther, "-9", "0")), txn("b", moved(ByOther, "4", "0"))}, balances: "other 5, provider -5"},
		{name: "a negative payout", events: steps{about(Payout, 1, is(Paid, func(s *input.Snapshot) { s.FromBank = true }))},
			shows: shows{"payout x": "amount=-100"}, balances: "bank -100, provider 100"},
		{name: "a manual entry counts once", events: steps{opening, opening}, shows: shows{"transaction m": "by=ops note=opening"}, balances: "other -7, provider 7"},
		{name: "a payout's id alone shows nothing", events: steps{txn("t", input.Snapshot{PayoutID: "po"})}, shows: shows{"transaction t": "nothing"}},
	})
}

func TestATransactionThatTheBooksLackCausesALookup(t *testing.T) {
	about := func(id string, cause Cause, gross string) step {
		s := moved(cause, gross, "0")
		s.Movement.ChargeID = "ch"
		return named(id, about(Transaction, 1, s))
	}
	s := newShop(t)
	s.settings.CanLookUp = true
	assert.Same(t, "asks for an unknown payment", fmt.Sprint(s.deliver(imported(about("1", ByPayment, "100"))).Asks), "[{charge ch}]")
	s.deliver(lookup(is(Paid, alias("ch"), ref("o")), refund("re", "10", -50)))
	assert.Same(t, "shipments of imported history", s.count("x", ChargeFulfill)+s.count("o", OrderFulfill), 0)
	assert.Same(t, "asks for a known refund", len(s.deliver(about("2", ByRefund, "-10")).Asks), 0)
	assert.Same(t, "asks for an unknown refund", fmt.Sprint(s.deliver(about("3", ByRefund, "-11")).Asks), "[{charge x}]")
	assert.Same(t, "asks for a repeat", len(s.deliver(about("3", ByRefund, "-11")).Asks), 0)
}

func TestADebitThatWasListedButOpenAtTheImportShips(t *testing.T) {
	listed := moved(ByPayment, "100", "0")
	listed.Movement.ChargeID = "a"
	runStories(t, []story{{
		name:  "once it is paid",
		first: steps{imported(named("a", hook(1, is(Pending, ref("o"))))), imported(named("txn", about(Transaction, 1, listed)))},
		last:  steps{pays("a", 2, "100")}, facts: ships,
	}})
}

func BenchmarkAChargeWithManyFailedRefunds(b *testing.B) {
	for _, n := range []int{100, 1000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			snapshots := []input.Snapshot{is(Paid)}
			for i := range n {
				snapshots = append(snapshots, failedRefund(fmt.Sprint(i), "0.01", i), is(Paid, total(cents(i+1))))
			}
			all, last := (&run{}).event(hook(n, snapshots...)), (&run{}).event(hook(n, is(Paid)))
			state := foldAlone(State{}, all.Event, all.Reading).State
			for b.Loop() {
				foldAlone(state, last.Event, last.Reading)
			}
		})
	}
}
