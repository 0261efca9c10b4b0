package sandbox_test

import (
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
	_ "github.com/paystate/paystate/internal/fixedseed"
)

// life is one payment taken forward in time, with all that could be heard of it.
type life struct {
	truth             sandbox.Charge
	balances          []sandbox.Balance
	webhooks, lookups []input.Event
	// last is a lookup made after the last step.
	last input.Event
}

var nextActions = map[domain.Status][]sandbox.Action{
	domain.Pending:    {sandbox.Authorize, sandbox.Confirm, sandbox.Decline, sandbox.Process, sandbox.Cancel, sandbox.Expire},
	domain.Failed:     {sandbox.Confirm},
	domain.Authorized: {sandbox.Capture, sandbox.CapturePart, sandbox.Cancel, sandbox.Expire},
}

var afterPayment = []sandbox.Action{
	sandbox.Refund, sandbox.Capture, sandbox.FailRefund, sandbox.Dispute, sandbox.WinDispute, sandbox.LoseDispute, sandbox.Inquire, sandbox.CapturePart,
}

func drawLife(t *rapid.T) (l life) {
	box, began := newShop(false, 0), time.Now()
	l.truth = assert.Must(box.Create("shop", sandbox.Order{
		Currency:   rapid.SampledFrom([]string{"USD", "JPY", "KWD"}).Draw(t, "currency"),
		Flow:       rapid.SampledFrom([]sandbox.Flow{sandbox.IntentFlow, sandbox.CheckoutFlow, sandbox.ChargeFlow}).Draw(t, "flow"),
		APIVersion: rapid.SampledFrom([]string{"2026-03-25.dahlia", "2024-12-18.acacia", "2022-11-15", "2020-08-27", "2019-12-03"}).Draw(t, "version"),
	}))
	lookUp := func() (input.Event, error) {
		time.Sleep(time.Second)
		defer time.Sleep(time.Second)
		body, err := box.api.Lookup(t.Context(), box, input.Ref{Type: "charge", ID: l.truth.ID})
		return input.Event{Origin: input.FromLookup, Settings: settings, Body: body, StartedAt: time.Now()}, err
	}
	for range rapid.IntRange(1, 20).Draw(t, "tries") {
		actions := nextActions[l.truth.Status]
		if actions == nil {
			actions = afterPayment
		}
		// Few amounts make figures coincide, and few waits put steps into one second.
		step := sandbox.Step{Action: rapid.SampledFrom(actions).Draw(t, "action")}
		if slices.Contains(afterPayment, step.Action) {
			step.Amount = assert.Must(domain.ParseAmount(rapid.SampledFrom([]string{"0", "0", "25", "50", "75"}).Draw(t, "amount")))
		}
		time.Sleep(rapid.SampledFrom([]time.Duration{0, 0, time.Second, 24 * time.Hour}).Draw(t, "wait"))
		if charge, err := box.Apply("shop", l.truth.ID, step); err == nil {
			l.truth = charge
			if rapid.IntRange(0, 3).Draw(t, "look up") == 3 {
				l.lookups = append(l.lookups, assert.Must(lookUp()))
			}
		}
	}
	if len(l.truth.Actions) == 0 {
		t.Skip("Stripe allowed none of the steps")
	}
	l.last, l.balances = assert.Must(lookUp()), assert.Must(box.Totals("shop")).Balances
	l.webhooks = box.history(t, began)
	return l
}

// check folds the events in any order, some of them twice, and compares the end with the sandbox's own books.
func (l life) check(t *rapid.T, events []input.Event) {
	var b books
	b.foldShuffled(t, events)
	b.checkBalances(t, l.balances)
	o, sales, fulfilments := b.object(domain.Charge, l.truth.ID), b.counts[domain.EntryOrderPaid.Fact()], b.counts[domain.ChargeFulfill]
	mustShip := o.HoldsPayment() && l.truth.AmountDisputed.Add(l.truth.AmountRefunded).Cmp(l.truth.AmountReceived) < 0
	if o.Status != l.truth.Status || sales > 1 || fulfilments > sales || mustShip && fulfilments == 0 {
		t.Fatalf("after %v it is %s, with %d sales and %d fulfilments; want %s", l.truth.Actions, o.Status, sales, fulfilments, l.truth.Status)
	}
}

func TestAnyStripePaymentEndsInStripesOwnTotals(t *testing.T) {
	for name, heard := range map[string]func(*rapid.T, life) []input.Event{
		"every webhook":             func(_ *rapid.T, l life) []input.Event { return l.webhooks },
		"every webhook and lookups": func(_ *rapid.T, l life) []input.Event { return append(l.webhooks, l.lookups...) },
		"lookups alone":             func(_ *rapid.T, l life) []input.Event { return append(l.lookups, l.last) },
		"some webhooks and a last lookup": func(t *rapid.T, l life) []input.Event {
			return append(slices.DeleteFunc(l.webhooks, func(input.Event) bool { return rapid.Bool().Draw(t, "lost") }), l.last)
		},
	} {
		t.Run(name, rapid.MakeCheck(func(t *rapid.T) {
			rapid.SyncTest(t, func(t *rapid.T) {
				l := drawLife(t)
				l.check(t, heard(t, l))
			})
		}))
	}
}
