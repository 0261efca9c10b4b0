package fold_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/paystate/paystate/domain"
	. "github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

// today is a source with nothing set, which started at second 0.
var today = input.Settings{Started: second(0), Grace: input.DefaultGrace}

const lastYear = -365 * 24 * 3600

func succeeded(s step) step  { s.reading.Succeeded = true; return s }
func backfilled(s step) step { s.origin = input.FromBackfill; return s }

func releases(ref string) step {
	return commandTo(Order, ref, input.Command{Release: &input.Note{Note: "checked"}})
}

func decidesOrder(ref string, action Action, reason Reason) step {
	return commandTo(Order, ref, input.Command{Decide: &input.Decision{Reason: reason, Action: action}})
}

func TestAPaymentFromBeforeTheStartIsHeld(t *testing.T) {
	old := pays("a", 5, "100", paidAt(lastYear), total("5"))
	open := named("a", hook(4, is(Pending, ref("o"))))
	held := shows{"order o": "status=paid hold=before_start released=false", "charge a": "hold=before_start"}
	free := shows{"order o": "hold= released=true", "charge a": "hold="}
	thin := succeeded(named("a", hook(6)))
	stories := []story{
		{name: "a refund of last year's order", events: steps{old}, shows: held, facts: shipsNot, balances: "provider 95, refunds 5, sales -100"},
		{name: "an edit with no time of payment", events: steps{pays("a", 5, "100")}, shows: held},
		{name: "a lookup with none", events: steps{named("a", lookup(is(Paid, ref("o"))))}, shows: held},
		{name: "history, open and then paid", shows: held, events: steps{
			backfilled(named("a", hook(lastYear, is(Pending, ref("o"))))), backfilled(succeeded(pays("a", lastYear+1, "100"))),
		}},
		{name: "paid since the start", events: steps{pays("a", 5, "100", paidAt(1), total("5"))}, shows: free, facts: ships},
		{name: "a backfilled success since the start", events: steps{backfilled(succeeded(pays("a", 5, "100")))}, shows: free},
		{name: "the webhook of its success", events: steps{old, succeeded(pays("a", lastYear, "100"))}, shows: free, facts: ships},
		{name: "which may only cause a lookup", events: steps{old, thin}, shows: free, facts: ships},
		{name: "seen open by a webhook", events: steps{old, open}, shows: free, facts: ships},
		{name: "released", first: steps{old, releases("o"), releases("o")}, shows: free, facts: facts{"o order.fulfill": 1, "a charge.fulfill": 1}},
	}
	for i := range stories {
		stories[i].settings = today
	}
	runStories(t, stories)
}

func TestNoSettingAndNoRepairLiftsAHold(t *testing.T) {
	cutOver, settles := today, today
	cutOver.FulfillFrom, settles.FulfillOnSettled = second(50), true
	early := today
	early.FulfillFrom = second(2 * lastYear)
	for name, c := range map[string]struct {
		then, now input.Settings
		paid      step
		hold      string
	}{
		"fulfill_from is removed":    {cutOver, today, succeeded(pays("a", 5, "100", paidAt(5))), "before_start"},
		"fulfill_from is set early":  {today, early, pays("a", 5, "100", paidAt(lastYear)), "before_start"},
		"fulfill_on is made earlier": {settles, today, succeeded(pays("a", 5, "100")), "awaiting_settlement"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t)
			s.settings = c.then
			s.deliver(c.paid)
			s.settings, s.history[0].Event.Settings = c.now, c.now
			s.rework(Key{Source: "shop", Kind: Charge, ID: "a"}, input.Reread{WithSettings: true})
			s.deliver(refunds("a", 60, "1"))
			story{shows: shows{"order o": "hold=" + c.hold}, facts: facts{"o order.fulfill": 0, "a charge.fulfill": 0}}.check(s)
		})
	}
}

func TestEachHoldLiftsWhenItsCauseEnds(t *testing.T) {
	risk := func(at int, r input.Risk) step { return named("a", hook(at, input.Snapshot{Risk: r})) }
	checked := pays("a", 1, "100", func(s *input.Snapshot) { s.Risk = input.RiskPending })
	settles := input.Settings{FulfillOnSettled: true}
	settlement := pays("a", 3, "100", settled(SettlementCompleted))
	runStories(t, []story{
		{name: "a check for fraud", events: steps{checked}, shows: shows{"order o": "hold=risk_review"}},
		{name: "accepted", events: steps{checked, risk(2, input.RiskAccepted)}, facts: ships},
		{name: "rejected", events: steps{checked, risk(2, input.RiskRejected)}, shows: shows{"order o": "hold=risk_review"}, facts: shipsNot},
		{name: "another payment covers the order", events: steps{checked, pays("b", 2, "100")}, facts: ships},
		{name: "two reasons show the first", settings: settles, first: steps{checked}, shows: shows{"order o": "hold=awaiting_settlement"}},
		{name: "and then the other", settings: settles, first: steps{checked, settlement}, shows: shows{"order o": "hold=risk_review"}},
		{name: "a price that rises during a hold", settings: settles, first: steps{pays("a", 1, "100"), orderCosts("o", "200", "USD"), settlement},
			shows: shows{"order o": "status=paid hold=short_of_price"}, facts: shipsNot},
		{name: "a payment that has shipped another order", first: steps{pays("a", 1, "100"), pays("a", 2, "100", ref("p"))},
			shows: shows{"order p": "hold=already_shipped"}},
		{name: "or has resumed one", shows: shows{"order p": "hold=already_shipped"},
			first: steps{pays("a", 1, "100"), refunds("a", 2, "100"), pays("b", 3, "100"), pays("b", 4, "100", ref("p"))}},
		{name: "an order that is not paid cannot be released", first: steps{orderCosts("o", "200", "USD"), pays("a", 1, "100"), releases("o")},
			facts: shipsNot},
	})
}

func restores(stage input.RestoreStage, at time.Time) step {
	st := commandTo(Store, StoreKey().ID, input.Command{Restore: stage})
	st.storedAt = at
	return st
}

func TestARestoreHoldsWhatMayHaveLostItsPrice(t *testing.T) {
	restored := steps{orderCosts("first", "100", "USD"), restores(input.Restored, second(900)), pays("a", 1, "100")}
	finished := steps{restores(input.Finished, second(2000)), wakes(Order, "o", second(2001))}
	runStories(t, []story{
		{name: "no price", first: restored, shows: shows{"order o": "hold=restored"}, facts: shipsNot},
		{name: "the price comes", first: restored, last: steps{orderCosts("o", "100", "USD")}, facts: ships},
		{name: "a higher one comes", first: slices.Concat(restored, steps{orderCosts("o", "1000", "USD")}, finished), facts: shipsNot,
			shows: shows{"order o": "status=partially_paid reviews=underpaid"}},
		{name: "the restore is finished", first: restored, last: finished, facts: ships},
		{name: "a store that never had a price", first: restored[1:], facts: ships},
	})
}

func TestVersionsAndIDsAfterARestoreAreNew(t *testing.T) {
	seen, greatest := map[string]bool{}, 0
	for _, restoredAt := range []int{0, 2000, 2002} { // the same backup is restored twice
		s := newShop(t)
		s.deliver(pays("a", 1, "100"))
		if restoredAt != 0 {
			s.deliver(restores(input.Restored, second(restoredAt)))
		}
		revoked := s.deliver(refunds("a", 2, "100")).Others[0].Facts[0]
		if v := revoked.Data.Version; v <= greatest || v >= 1<<31 || seen[revoked.ID] {
			t.Fatalf("%s has version %d after %d, or an id that was sent before", revoked.Type, v, greatest)
		}
		seen[revoked.ID], greatest = true, revoked.Data.Version
	}
}

// upgrade does to the shop's objects what a node does to those of an earlier format.
func (s *shop) upgrade() {
	for key := range maps.Clone(s.objects) {
		result, err := Upgrade(s.objects, key, Origin{}, second(1000))
		assert.Same(s.t, "error", err, nil)
		assert.Same(s.t, "facts of the upgrade", types(factsOf(result)), "")
		s.objects.Keep(result)
	}
}

// inFormat2 adds states that the last release wrote for the order o, with no price.
func inFormat2(t *testing.T, known, announced string, amounts ...string) *shop {
	s := newShop(t)
	var members, states []string
	for i, figure := range amounts {
		id := string(rune('a' + i))
		states = append(states, fmt.Sprintf(`{"charge":{"newest":1,"status":{"v":"paid","r":4},"price":{"v":%[2]q,"c":"USD","r":4},%[3]s`+
			`"received_in":"USD","stays_paid":true},"announced":{"object":{"source":"shop","kind":"charge","id":%[1]q,"version":1,"status":"paid"},`+
			`"counts":[{"type":"charge.fulfill","n":1},{"type":"ledger.order_paid","n":1}],`+
			`"booked":[{"type":"order_paid","currency":"USD","amount":%[2]q,"debit":"provider","credit":"sales"}]}}`,
			id, figure, map[bool]string{true: `"order_ref":{"v":"o"},`}[announced != ""]))
		members = append(members, fmt.Sprintf(`{"source":"shop","id":%q,"currency":"USD","payment":{"worth":%[2]q,"kept":%[2]q,"net":%[2]q,"ready":true}}`, id, figure))
	}
	if announced != "" {
		states = append(states, fmt.Sprintf(`{"order":{%s"members":[%s]},"announced":{%s}}`, known, strings.Join(members, ","), announced))
	}
	for _, text := range states {
		state, err := DecodeState([]byte(text))
		assert.Same(t, "error", err, nil)
		s.objects[state.Object().Key()] = state
	}
	s.upgrade()
	s.settings = today
	return s
}

func TestTheUpgradeShipsNothingAndReopensNothing(t *testing.T) {
	order := func(status Status, more string) string {
		return fmt.Sprintf(`"object":{"source":"@live","kind":"order","id":"o","version":1,"status":%q}%s`, status, more)
	}
	t.Run("a key that only now matches", func(t *testing.T) {
		s := inFormat2(t, "", "", "100")
		s.deliver(pays("a", 5, "100", total("5"), taxed("20")))
		story{shows: shows{"order o": "hold=imported"}, facts: facts{"o order.fulfill": 0, "a ledger.tax_collected": 0, "a ledger.tax_refunded": 0}}.check(s)
	})
	t.Run("a coupon that only now counts", func(t *testing.T) {
		s := inFormat2(t, `"expected":{"amount":"100","currency":"USD"},`, order(PartiallyPaid, ""), "90")
		s.deliver(pays("a", 5, "90", subtotal("100")))
		story{shows: shows{"order o": "status=paid hold=imported"}, facts: shipsNot}.check(s)
	})
	t.Run("a part whose rest comes", func(t *testing.T) {
		s := inFormat2(t, `"expected":{"amount":"100","currency":"USD"},`, order(PartiallyPaid, ""), "60")
		s.deliver(pays("b", 5, "40", paidAt(5)))
		story{facts: ships}.check(s)
	})
	t.Run("a deposit that was dismissed as a double payment", func(t *testing.T) {
		s := inFormat2(t, `"dismissed":{"paid_twice":"0123456789abcdef"},`, order(Paid, `,"counts":[{"type":"order.fulfill","n":1}]`), "70", "30")
		s.deliver(refunds("a", 5, "1"), refunds("b", 6, "1"))
		story{shows: shows{"order o": "released=true reviews= surplus="}, facts: shipsNot}.check(s)
	})
	t.Run("an order that was barred", func(t *testing.T) {
		s := inFormat2(t, "", order(Paid, `,"barred":true`), "100")
		story{shows: shows{"order o": "hold=imported released=false"}}.check(s)
		s.deliver(releases("o"))
		story{facts: ships}.check(s)
	})
}

func TestARepairsHoldFollowsThePaymentToAnotherOrder(t *testing.T) {
	s := newShop(t)
	s.settings = today
	s.deliver(succeeded(pays("a", 1, "100", ref(""))))
	s.history = []Past{s.event(pays("a", 1, "100"))}
	s.rework(Key{Source: "shop", Kind: Charge, ID: "a"}, input.Reread{NoFulfill: true})
	s.deliver(pays("a", 2, "100", ref("p")))
	story{shows: shows{"order p": "hold=imported"}, facts: facts{"o order.fulfill": 0, "p order.fulfill": 0}}.check(s)
}

// The shop may have been told of a dispute that the restore has lost.
func TestTheFirstEventAfterARestoreRestatesItsObjects(t *testing.T) {
	s := newShop(t)
	s.deliver(pays("a", 1, "100"), subscribes(Active, "x"), restores(input.Restored, second(2000)))
	assert.Same(t, "facts", types(factsOf(s.deliver(pays("a", 1, "100")))), "charge.updated order.paid")
	assert.Same(t, "facts", types(factsOf(s.deliver(subscribes(Active, "x")))), "subscription.updated customer.updated")
	assert.Same(t, "facts of the next", types(factsOf(s.deliver(pays("a", 1, "100")))), "")
}
