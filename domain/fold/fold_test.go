package fold_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/paystate/paystate/domain"
	. "github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

func TestRefoldBooksOnlyTheDifference(t *testing.T) {
	paid := hook(1, is(Paid))
	elsewhere := paid
	elsewhere.reading.ObjectID = "y"
	for name, c := range map[string]struct {
		was, now      steps
		facts, ledger string
	}{
		"an unreadable payment": {nil, steps{paid}, "charge.paid ledger.order_paid charge.fulfill", "order_paid 100"},
		"an unreadable refund":  {steps{paid}, steps{paid, hook(2, refund("a", "5", 2))}, "charge.partially_refunded ledger.refund", "order_paid 100, refund 5"},
		"both, so nothing ships": {nil, steps{paid, hook(2, is(Refunded))},
			"charge.refunded ledger.order_paid ledger.refund", "order_paid 100, refund 100"},
		"a misread amount":   {steps{paid}, steps{hook(1, is(Paid, priced("1")))}, "charge.updated ledger.adjustment_reversal", "order_paid 1"},
		"a misread currency": {steps{paid}, steps{hook(1, is(Paid, in("EUR")))}, "charge.updated ledger.adjustment_reversal ledger.adjustment", "order_paid EUR 100"},
		"a misread id":       {steps{paid}, steps{elsewhere}, "charge.pending ledger.adjustment_reversal", ""},
		"nothing known":      {nil, nil, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			r, mended := play(t, c.was...), play(t, c.now...).history
			assert.Same(t, "facts", types(r.refold(mended).Facts), c.facts)
			assert.Same(t, "ledger", r.ledger(), c.ledger)
			assert.Same(t, "a second refold", r.refold(mended).Outcome, input.Unchanged)
			assert.Same(t, "exists", r.state.Exists(), c.facts != "")
		})
	}
}

func TestDifferencesSayHow(t *testing.T) {
	paid := play(t, hook(1, is(Paid))).state
	for want, state := range map[string]State{
		"is missing, and should be paid":                            {},
		"status is failed, and should be paid":                      play(t, hook(1, is(Failed))).state,
		"net booked is [order_paid 9 USD], and should be [order_pa": play(t, hook(1, is(Paid, priced("9")))).state,
		"remembers something else":                                  play(t, hook(1, is(Paid)), hook(2, is(Paid))).state,
	} {
		if got := strings.Join(state.Differences(paid), "; "); !strings.Contains(got, want) {
			t.Errorf("got %q, want it to say %q", got, want)
		}
	}
}

func TestAnEntryHasItsTimesAndItsCause(t *testing.T) {
	for want, s := range map[time.Time]step{
		second(7): hook(7, is(Paid)), second(1001): untimed(hook(7, is(Paid))), second(999): early(lookup(is(Paid))),
	} {
		p := (&run{}).event(s)
		p.Event.StoredAt = p.Event.StoredAt.In(time.FixedZone("", -3*3600))
		entry := foldAlone(State{}, p.Event, p.Reading).Facts[1].Entry
		assert.Same(t, "occurred_at", assert.JSON(entry.OccurredAt), assert.JSON(want))
		assert.Same(t, "booked_at", assert.JSON(entry.BookedAt), assert.JSON(second(1001)))
		assert.Same(t, "event_id", entry.EventID, "evt_1")
	}
}

func many(n int, snapshot func(id string) input.Snapshot) []input.Snapshot {
	all := make([]input.Snapshot, n)
	for i := range all {
		all[i] = snapshot(fmt.Sprint(i + 1))
	}
	return all
}

func TestAnEventBeyondALimitIsUnreadableAndChangesNothing(t *testing.T) {
	long := strings.Repeat("<", MaxText-10)
	for _, c := range []struct {
		kind     Kind
		fits     int
		snapshot func(id string) input.Snapshot
		reason   string
	}{
		{Charge, 1000, func(id string) input.Snapshot { return refund(id, "0.01", 1) }, "more than 1000 refunds"},
		{Charge, 1000, func(id string) input.Snapshot { return is(Paid, total(id)) }, "refund totals"},
		{Charge, 1000, func(id string) input.Snapshot { return dispute(id, "1", lost) }, "more than 1000 disputes"},
		{Charge, 85, func(id string) input.Snapshot { return refund(long+id, "1", 1) }, "more than 262144 bytes"},
		{Subscription, 10_000, func(id string) input.Snapshot { return is("", renewal(id)) }, "more than 10000 renewals"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			snapshots, r := many(c.fits+1, c.snapshot), &run{t: t}
			p := r.event(about(c.kind, 1, snapshots[:c.fits]...))
			full := foldAlone(State{}, p.Event, p.Reading)
			assert.Same(t, "outcome at the limit", full.Outcome, input.Applied)
			p.Reading.Snapshots = snapshots[c.fits:]
			over := foldAlone(full.State, p.Event, p.Reading)
			assert.Same(t, "outcome beyond it", over.Outcome, input.Unreadable)
			assert.Same(t, "state", over.State, full.State)
			assert.Same(t, over.Reason, strings.Contains(over.Reason, c.reason), true)
		})
	}
}

func TestRenewalsBeyondOneEventsShareFollowWithTheNext(t *testing.T) {
	r := play(t, about(Subscription, 1, many(MaxFactsPerEvent+1, func(id string) input.Snapshot { return is(Active, renewal(id)) })...))
	r.deliver(about(Subscription, 2, is(Active)))
	assert.Same(t, "renewals", r.count(SubscriptionRenewed), MaxFactsPerEvent+1)
}

func TestTheSameAliasesAreKeptInAnyOrder(t *testing.T) {
	snapshots := many(70, func(id string) input.Snapshot { return input.Snapshot{Aliases: []string{id}} })
	forward := play(t, hook(1, snapshots...)).state.Object().Aliases
	slices.Reverse(snapshots)
	assert.Same(t, "aliases", assert.JSON(play(t, hook(1, snapshots...)).state.Object().Aliases), assert.JSON(forward))
	assert.Same(t, "count", len(forward), 64)
}

func TestCheckNamesTheCause(t *testing.T) {
	long := strings.Repeat("x", MaxText+1)
	negative := amount("1").Sub(*amount("2"))
	if err := hook(1, is(Paid, ref(long[1:]))).reading.Check(); err != nil {
		t.Errorf("a reference at the limit: %v", err)
	}
	for cause, reading := range map[string]input.Reading{
		"not a kind of object":         {Kind: "coupon", ObjectID: "x"},
		"the charge has no id":         {Kind: Charge},
		"object id is longer than 512": {Kind: Charge, ObjectID: long},
		"object id is not UTF-8":       {Kind: Charge, ObjectID: "\xff"},
		"outside 1970 to 9999":         {Kind: Charge, ObjectID: "x", At: time.Unix(1<<40, 0)},
		"order reference is longer":    hook(1, is(Paid, ref(long))).reading,
		"refund id is longer":          hook(1, refund(long, "1", 1)).reading,
		"the dispute has no id":        hook(1, dispute("", "1", won)).reading,
		"not a status of a charge":     hook(1, is(Active)).reading,
		"not a settlement status":      hook(1, is(Paid, settled("done"))).reading,
		"an amount has no currency":    hook(1, is(Paid, in(""))).reading,
		`currency "usd"`:               expect("1", "usd").reading,
		"amount -1 is negative":        hook(1, input.Snapshot{Release: &input.Release{Amount: negative}}).reading,
		"not a non-negative decimal":   command(input.Command{Expect: &input.Expectation{Amount: negative, Currency: "USD"}}).reading,
		"note is longer":               command(input.Command{Decide: &input.Decision{Note: strings.Repeat(long, 32)}}).reading,
	} {
		assert.ErrorSays(t, reading.Check(), cause)
	}
}

// lifeOfACharge is created, paid and settled: the commonest events.
func lifeOfACharge() []Past {
	r := &run{}
	return []Past{
		r.event(hook(0, is(Pending, ref("order_8421")))),
		r.event(hook(1, is(Paid, ref("order_8421"), got("100"), settled(SettlementPending)))),
		r.event(hook(2, is(Paid, ref("order_8421"), got("100"), settled(SettlementCompleted)))),
	}
}

// BenchmarkFold folds one event in each round.
func BenchmarkFold(b *testing.B) {
	life, state := lifeOfACharge(), State{}
	b.ReportAllocs()
	for i := 0; b.Loop(); i = (i + 1) % len(life) {
		if i == 0 {
			state = State{}
		}
		state = foldAlone(state, life[i].Event, life[i].Reading).State
	}
}

func BenchmarkState(b *testing.B) {
	var state State
	for _, p := range lifeOfACharge() {
		state = foldAlone(state, p.Event, p.Reading).State
	}
	data := []byte(encode(b, state))
	b.Run("Encode", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := state.Encode(nil); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("Decode", func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			if _, err := DecodeState(data); err != nil {
				b.Fatal(err)
			}
		}
	})
}
