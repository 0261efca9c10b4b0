package projection_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/audit"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/record"
)

// literal is an event whose body is its reading.
func literal(id string, r input.Reading) input.Event {
	body, _ := json.Marshal(r) // a reading always encodes
	return input.Event{Source: "shop", ID: id, Origin: input.FromWebhook, Settings: input.Settings{Provider: "test", Started: shopSettings.Started}, Body: body}
}

func operator(id string, c input.Command) input.Event {
	body, _ := json.Marshal(c) // a command always encodes
	return input.Event{Source: "shop", ID: id, Origin: input.FromOperator, Body: body}
}

// misreading is an adapter for literal events, with a fault.
func misreading(fault func(e input.Event, r *input.Reading)) func(input.Event) (input.Reading, error) {
	return func(e input.Event) (r input.Reading, err error) {
		if err = json.Unmarshal(e.Body, &r); err == nil && fault != nil {
			fault(e, &r)
		}
		return r, err
	}
}

func decimal(text string) domain.Amount {
	amount, _ := domain.ParseAmount(text) // the tests' own figures
	return amount
}

func about(kind domain.Kind, id string, s input.Snapshot) input.Reading {
	return input.Reading{Kind: kind, ObjectID: id, Snapshots: []input.Snapshot{s}, Succeeded: s.Status == domain.Paid}
}

func paidFor(charge, order string, aliases ...string) input.Reading {
	return about(domain.Charge, charge, input.Snapshot{Status: domain.Paid, Currency: "EUR", Amount: new(decimal("10")), OrderRef: order, Aliases: aliases})
}

// afterMending folds the events with a faulty adapter, and then repairs with a sound one.
func afterMending(t *testing.T, fault func(input.Event, *input.Reading), how audit.Repairs, events ...input.Event) running {
	t.Helper()
	s := openStore(t)
	for _, e := range events {
		appendAll(t, s, e)
	}
	before := start(t, "", projection.Options{Streams: s, Read: misreading(fault)})
	before.settle(t)
	before.stop()
	mended := start(t, before.dir, projection.Options{Streams: s, Read: misreading(nil)})
	mended.settle(t)
	assert.Equal(t, "differences left", mended.repair(t, how).Differences, 0)
	assert.Equal(t, "differences", mended.differences(t), nil)
	return mended
}

func TestARepairConvergesWhenAnObjectsOnlyEventIsIgnored(t *testing.T) {
	t.Parallel()
	r := afterMending(t, func(_ input.Event, r *input.Reading) { *r = paidFor("ch", "") }, audit.Repairs{},
		literal("e", input.Reading{Ignored: "It is of no interest."}))
	assert.Equal(t, "sales", r.sales(t), "0")
	doubtful, err := r.view.Doubts(t.Context(), "shop", fold.StillOpen, view.Doubtful{}, 1)
	assert.NoError(t, err)
	assert.Equal(t, "charges to poll", len(doubtful), 0)
}

func TestAPaymentFiledUnderAnotherIDDoesNotShipAgain(t *testing.T) {
	t.Parallel()
	r := afterMending(t, func(_ input.Event, r *input.Reading) { *r = paidFor("wrong", "another") }, audit.Repairs{}, literal("e", paidFor("right", "order")))
	facts := journalFacts(t, r.streams)
	assert.Equal(t, "sales", r.sales(t), "10")
	assert.Equal(t, "shipments", [2]int{facts[domain.ChargeFulfill], facts[domain.OrderFulfill]}, [2]int{1, 1})
}

func TestAPaymentThatMustNotShipDoesNotHoweverOftenItIsRefiled(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		// first is where the first adapter files the payment, if it reads it at all.
		first     string
		how       audit.Repairs
		shipments int
	}{
		"it shipped":                    {first: "a", shipments: 1},
		"a repair was told not to ship": {how: audit.Repairs{NoFulfill: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := openStore(t)
			appendAll(t, s, literal("e", input.Reading{Ignored: "Misjudged."}))
			filingUnder := func(dir, id string) running {
				r := start(t, dir, projection.Options{Streams: s, Read: misreading(func(_ input.Event, r *input.Reading) {
					if id != "" {
						*r = paidFor(id, "order_"+id)
					}
				})})
				r.settle(t)
				return r
			}
			r, how := filingUnder("", c.first), c.how
			for _, id := range []string{"b", "c", "d"} {
				r.stop()
				r = filingUnder(r.dir, id)
				assert.Equal(t, "differences left", r.repair(t, how).Differences, 0)
				how = audit.Repairs{}
				facts := journalFacts(t, s)
				assert.Equal(t, "shipments once it is "+id, [2]int{facts[domain.ChargeFulfill], facts[domain.OrderFulfill]}, [2]int{c.shipments, c.shipments})
			}
			assert.Equal(t, "sales", r.sales(t), "10")
		})
	}
}

func TestARepairShipsWhatItFindsUnlessToldNotTo(t *testing.T) {
	t.Parallel()
	for noFulfill, want := range map[bool]int{false: 1, true: 0} {
		r := afterMending(t, func(_ input.Event, r *input.Reading) { r.Ignored = "Misjudged." }, audit.Repairs{NoFulfill: noFulfill}, literal("e", paidFor("ch", "order")))
		facts := journalFacts(t, r.streams)
		assert.Equal(t, "sales", r.sales(t), "10")
		assert.Equal(t, "shipments", [2]int{facts[domain.ChargeFulfill], facts[domain.OrderFulfill]}, [2]int{want, want})
	}
}

func TestAnAliasThatARepairRemovesIsGone(t *testing.T) {
	t.Parallel()
	r := afterMending(t, func(_ input.Event, r *input.Reading) { *r = paidFor("ch", "", "kept", "stray") }, audit.Repairs{}, literal("e", paidFor("ch", "", "kept")))
	_, err := r.view.State(t.Context(), domain.Key{Source: "shop", Kind: domain.Charge, ID: "stray"})
	assert.Equal(t, "the stray alias is unknown", errors.Is(err, view.ErrNotFound), true)
	_, err = r.view.State(t.Context(), domain.Key{Source: "shop", Kind: domain.Charge, ID: "kept"})
	assert.NoError(t, err)
}

func TestARepairTiesAnExpectationToItsPayment(t *testing.T) {
	t.Parallel()
	r := afterMending(t, func(_ input.Event, r *input.Reading) { r.Snapshots[0].Aliases = nil }, audit.Repairs{},
		operator("expect", input.Command{Kind: domain.Charge, ObjectID: "cs", Expect: &input.Expectation{Amount: decimal("99"), Currency: "EUR"}}),
		literal("e", paidFor("pi", "", "cs")))
	charges, err := r.view.Objects(t.Context(), view.ObjectFilter{Kind: domain.Charge}, view.Window{Limit: 9})
	assert.NoError(t, err)
	assert.Equal(t, "charges", len(charges.Items), 1)
	assert.Equal(t, "its status", charges.Items[0].Status, domain.Underpaid)
}

// bodiless is a store in which no event has kept its body or a reading.
type bodiless struct{ projection.Streams }

func (b bodiless) Event(ctx context.Context, seq uint64) (input.Event, record.Position, error) {
	e, at, err := b.Streams.Event(ctx, seq)
	e.Body, e.Archived = nil, &input.Archived{Unreadable: "lost"}
	return e, at, err
}

func TestARereadReversesNothingForWantOfABody(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	r := start(t, "", projection.Options{Streams: bodiless{s}})
	appendAll(t, s, payment("ch"))
	appendAll(t, s, operator("again", input.Command{Kind: domain.Charge, ObjectID: "ch", Reread: &input.Reread{}}))
	assert.Equal(t, "sales", r.sales(t), "10")
	reread, err := r.view.Event(t.Context(), 2)
	assert.NoError(t, err)
	assert.Equal(t, "the reason", reread.Reason, "Left as it is: event 1 counted for it, and can no longer be read.")
}

// tangledEvents are a few charges, checkouts, invoices and fees that all refer to each other.
func tangledEvents(random *rand.Rand) (events []input.Event) {
	for i := range 40 {
		n := random.IntN(5)
		charge, session, order := fmt.Sprint("pi", n), fmt.Sprint("cs", n), fmt.Sprint("order", random.IntN(3))
		checkout := about(domain.Charge, session, input.Snapshot{Status: domain.Pending, FallbackRef: order})
		checkout.Provisional = true
		withFee := paidFor(charge, "")
		withFee.Also = []input.Reading{about(domain.Transaction, fmt.Sprint("txn", n), input.Snapshot{
			Currency: "EUR", Movement: &input.Movement{Cause: domain.ByPayment, Amount: decimal("10"), Fee: decimal("1"), ChargeID: charge},
		})}
		refund := input.Snapshot{Currency: "EUR", Refund: &input.Refund{ID: "re", Amount: decimal("10")}}
		e := literal(fmt.Sprint("e", i), []input.Reading{
			paidFor(charge, order), paidFor(charge, "", session), checkout, withFee, about(domain.Charge, charge, refund),
			about(domain.Invoice, fmt.Sprint("in", n), input.Snapshot{Payments: []string{session}, SubscriptionID: "sub", Recurring: n == 0}),
		}[random.IntN(6)])
		if random.IntN(8) == 0 {
			e = operator(e.ID, input.Command{Kind: domain.Charge, ObjectID: session, Expect: &input.Expectation{Amount: decimal("20"), Currency: "EUR"}})
		}
		events = append(events, e)
	}
	return events
}

func TestWhateverAnAdapterGotWrongOneRepairPutsRight(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 11))
			events, faults := tangledEvents(random), map[string]int{}
			for _, e := range events {
				faults[e.ID] = random.IntN(10)
			}
			r := afterMending(t, func(e input.Event, r *input.Reading) {
				switch s := &r.Snapshots[0]; faults[e.ID] {
				case 0:
					r.Ignored = "Misjudged."
				case 1:
					r.ObjectID += "0"
				case 2:
					s.Aliases, s.Payments, r.Also = nil, nil, nil
				case 3:
					s.OrderRef = "elsewhere"
				}
			}, audit.Repairs{}, events...)
			assert.Equal(t, "rereads of a second repair", r.repair(t, audit.Repairs{}).Rereads, 0)
			shipped, err := r.view.Facts(t.Context(), view.FactFilter{Type: domain.OrderFulfill}, view.Window{Limit: 99})
			assert.NoError(t, err)
			for i, f := range shipped.Items {
				assert.Equal(t, "the first shipment of "+f.ObjectID, slices.IndexFunc(shipped.Items, func(g domain.Fact) bool { return g.ObjectID == f.ObjectID }), i)
			}
		})
	}
}
