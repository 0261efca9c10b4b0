package fold_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/paystate/paystate/domain"
	. "github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

// Subscribers deduplicate on these ids, so a change here would ship goods twice.
func TestFactIDsAreStoredFormat(t *testing.T) {
	charge := play(t, hook(0, is(Pending, declined("a"))), hook(1, is(Paid, got("60"))), hook(2, is(Paid, got("100"))))
	subscription := play(t, about(Subscription, 1, is(Active, renewal("a"))))
	var ids strings.Builder
	for _, f := range append(charge.facts, subscription.facts...) {
		ids.WriteString(string(f.Type) + " " + f.ID + "\n")
	}
	assert.Same(t, "ids", ids.String(), readFile(t, "testdata/fact_ids.txt"))
}

// The journal holds states for ever. Fields may be added to them, but none may be renamed or change its meaning.
func TestStatesAreStoredFormat(t *testing.T) {
	first := is(Paid, captured("60"), total("45"), released("40", true), settled(SettlementPending), ref("order_1"))
	first.Aliases, first.CustomerID = []string{"ch_1"}, "cus_1"
	plan := is(Active, renewal("in_1"))
	plan.Terms = &input.Terms{Items: []Item{{Price: "small", Quantity: 2}}, PeriodEnd: second(900)}
	s := newShop(t)
	s.settings.FulfillOnSettled = true
	s.deliver(orderCosts("order_1", "100", "USD"), expect("100", "USD"), hook(1, first, is(Paid, captured("60"))),
		hook(2, failedRefund("re_1", "5", 1)),
		hook(3, dispute("du_1", "10", lost)), hook(5, is(Expired)), about(Subscription, 1, plan), about(Payout, 1, is(Paid)),
		about(Invoice, 1, input.Snapshot{SubscriptionID: "x", Payments: []string{"x"}}), about(Transaction, 1, moved(ByPayment, "100", "3")))
	s.settings = today
	s.deliver(buys("y", 0, 1, "20"), subscribes(Active, "plan"), commandTo(Customer, "u", input.Command{Grant: &input.Grant{Product: "gift"}}))
	var written []string
	for _, state := range s.objects {
		written = append(written, encode(t, state))
	}
	slices.Sort(written)
	stored := readFile(t, "testdata/states3.jsonl")
	assert.Same(t, "written", strings.Join(written, "\n")+"\n", stored)
	for line := range strings.Lines(stored) {
		read, err := DecodeState([]byte(line))
		assert.Same(t, "error", err, nil)
		assert.Same(t, "read", encode(t, read)+"\n", line)
	}
}

func TestStatesOfFormat2GoOnWhereTheyStopped(t *testing.T) {
	s := newShop(t)
	for line := range strings.Lines(readFile(t, "testdata/states2.jsonl")) {
		state, err := DecodeState([]byte(line))
		assert.Same(t, "error", err, nil)
		s.objects[state.Object().Key()] = state
	}
	s.upgrade()
	story{shows: shows{
		"order order_1": "status=paid released=false hold=awaiting_settlement", "charge x": "hold=awaiting_settlement",
		"subscription x": "access=true version=1",
	}}.check(s)
	s.settings = today
	s.deliver(hook(9, is(Paid, captured("60"), settled(SettlementCompleted))))
	assert.Same(t, "shipments once it has settled", s.count("order_1", OrderFulfill), 1)
}

func TestAStateOfFormat1GoesOnWhereItStopped(t *testing.T) {
	state, err := DecodeState([]byte(readFile(t, "testdata/state.json")))
	assert.Same(t, "error", err, nil)
	assert.Same(t, "disputes", assert.JSON(state.Object().Disputes), `[{"id":"du_1","status":"lost","amount":"10","reason":null,"respond_by":null}]`)
	s := newShop(t)
	s.settings.FulfillOnSettled = true
	s.objects[state.Object().Key()] = state
	upgraded, err := Upgrade(s.objects, state.Object().Key(), Origin{}, second(0))
	assert.Same(t, "error", err, nil)
	s.objects.Keep(upgraded)
	assert.Same(t, "facts of the upgrade", types(factsOf(upgraded)), "")
	assert.Same(t, "the order", s.order("order_1").Object().Status, Paid)

	assert.Same(t, "facts of old news", types(factsOf(s.deliver(hook(3, dispute("du_1", "10", lost))))), "")
	facts := factsOf(s.deliver(hook(9, dispute("du_1", "10", won), is(Paid, captured("60"), settled(SettlementCompleted)))))
	assert.Same(t, "facts of a win and a settlement", types(facts),
		"charge.updated charge.dispute_won ledger.chargeback_reversal ledger.settlement charge.fulfill order.updated order.fulfill")
	assert.Same(t, "the reversal's accounts", string(facts[2].Entry.Debit+" "+facts[2].Entry.Credit), "provider chargebacks")
}

func TestAStateFromANewerReleaseIsRefused(t *testing.T) {
	whole := encode(t, play(t, hook(1, is(Paid))).state)
	for _, field := range []string{`{"newest":`, `{"object":`, `{"source":`} {
		_, err := DecodeState([]byte(strings.Replace(whole, field, `{"later":1,`+field[1:], 1)))
		assert.Same(t, "refused for a field beside "+field, errors.Is(err, input.ErrNewerFormat), true)
	}
}

func TestDecodeStateRefusesDamage(t *testing.T) {
	whole := encode(t, play(t, hook(1, is(Paid))).state)
	for _, damaged := range []string{"", whole[:len(whole)/2], strings.Replace(whole, `"100"`, `"NaN"`, 1)} {
		_, err := DecodeState([]byte(damaged))
		assert.ErrorSays(t, err, "object state")
		assert.Same(t, "taken for a newer format", errors.Is(err, input.ErrNewerFormat), false)
	}
}

func TestReadCommand(t *testing.T) {
	for action, want := range map[string]string{
		`"expect":{"amount":"1.50","currency":"USD"}`: "expectation", `"decide":{"reason":"conflict","action":"accept"}`: "decision",
		`"refresh":true`: "refresh", `"reread":{}`: "reread",
	} {
		r, err := input.ReadCommand([]byte(`{"kind":"charge","object_id":"x","by":"ops",` + action + `}`))
		assert.Same(t, "error", err, nil)
		assert.Same(t, "check", r.Check(), nil)
		assert.Same(t, "type", r.Type, want)
	}
	_, err := input.ReadCommand([]byte(`{"kind":"payout","object_id":"x","expect":{"amount":"1","currency":"USD"}}`))
	assert.ErrorSays(t, err, "an action that a payout does not take")
}

func TestTheCatalogNamesEveryFact(t *testing.T) {
	catalog := readFile(t, "../../docs/facts.md")
	_, ledger, _ := strings.Cut(readFile(t, "../../docs/rules.md"), "\n## Ledger\n")
	ledger, _, _ = strings.Cut(ledger, "\n## ")
	for _, fact := range FactTypes() {
		page, name := catalog, string(fact)
		if entry, isEntry := strings.CutPrefix(name, "ledger."); isEntry {
			page, name = ledger, strings.TrimSuffix(entry, "_reversal")
		}
		if !strings.Contains(page, "`"+name+"`") {
			t.Errorf("the manual does not name %s", fact)
		}
	}
}

func TestTheCatalogShowsRealFacts(t *testing.T) {
	s := newShop(t)
	s.deliver(hook(0, is(Pending)), hook(1, is(Paid, got("60"), ref("order_8421"))), decide(Accept, ReviewUnderpaid))
	facts := assert.JSON(s.facts)
	blocks := strings.Split(readFile(t, "../../docs/facts.md"), "```json")[1:]
	assert.Same(t, "examples", len(blocks), 3)
	for _, block := range blocks {
		example, _, _ := strings.Cut(block, "```")
		var compact bytes.Buffer
		if err := json.Compact(&compact, []byte(example)); err != nil || !strings.Contains(facts, compact.String()) {
			t.Errorf("the fold does not give this (%v): %s", err, example)
		}
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}
