package domain_test

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	. "github.com/paystate/paystate/domain" //nolint:revive // so that scenarios read like the rules
)

// Subscribers deduplicate on these ids, so a change here would ship goods twice.
func TestFactIDsAreStoredFormat(t *testing.T) {
	charge := play(t, hook(0, is(Pending, declined("a"))), hook(1, is(Paid, got("60"))), hook(2, is(Paid, got("100"))))
	subscription := play(t, about(Subscription, 1, is(Active, renewal("a"))))
	var ids strings.Builder
	for _, f := range append(charge.facts, subscription.facts...) {
		ids.WriteString(string(f.Type) + " " + f.ID + "\n")
	}
	same(t, "ids", ids.String(), readFile(t, "testdata/fact_ids.txt"))
}

// The journal holds states for ever. Fields may be added to them, but none may be renamed or change its meaning.
func TestAStateIsStoredFormat(t *testing.T) {
	first := is(Paid, captured("60"), total("45"), released("40", true), settled(SettlementPending), ref("order_1"))
	first.Aliases = []string{"ch_1"}
	r := &run{t: t, settings: Settings{FulfillOnSettled: true}}
	r.deliver(expect("100", "USD"), hook(0, is(Pending, priced(""), declined("a"))), hook(1, first), hook(2, failedRefund("re_1", "5", 1)),
		hook(3, dispute("du_1", "10", lost)), hook(4, is(PartiallyRefunded)), decide(Dismiss, ReviewRefundFailed), hook(5, is(Expired)), expect("120", "USD"))
	var stored bytes.Buffer
	if err := json.Compact(&stored, []byte(readFile(t, "testdata/state.json"))); err != nil {
		t.Fatal(err)
	}
	same(t, "written", encode(t, r.state), stored.String())
	read, err := DecodeState(stored.Bytes())
	same(t, "error", err, nil)
	same(t, "read", encode(t, read), stored.String())
}

func TestDecodeStateRefusesDamage(t *testing.T) {
	whole := encode(t, play(t, hook(1, is(Paid))).state)
	for _, damaged := range []string{"", whole[:len(whole)/2], strings.Replace(whole, `"100"`, `"NaN"`, 1)} {
		_, err := DecodeState([]byte(damaged))
		wantError(t, err, "object state")
	}
}

func TestReadCommand(t *testing.T) {
	for action, want := range map[string]string{
		`"expect":{"amount":"1.50","currency":"USD"}`: "expectation", `"decide":{"reason":"conflict","action":"accept"}`: "decision",
		`"refresh":true`: "refresh", `"reread":{}`: "reread",
	} {
		r, err := ReadCommand([]byte(`{"kind":"charge","object_id":"x","by":"ops",` + action + `}`))
		same(t, "error", err, nil)
		same(t, "check", r.Check(), nil)
		same(t, "type", r.Type, want)
	}
	_, err := ReadCommand([]byte(`{"kind":"payout","object_id":"x","expect":{"amount":"1","currency":"USD"}}`))
	wantError(t, err, "an action that a payout does not take")
}

func TestTheCatalogNamesEveryFact(t *testing.T) {
	catalog := readFile(t, "../docs/facts.md")
	for _, fact := range FactTypes() {
		if !strings.Contains(catalog, "`"+string(fact)+"`") {
			t.Errorf("docs/facts.md does not name %s", fact)
		}
	}
}

func TestTheCatalogShowsRealFacts(t *testing.T) {
	short := is(Paid, got("60"), ref("order_8421"))
	r := play(t, hook(0, is(Pending)), hook(1, short), decide(Accept, ReviewUnderpaid))
	facts := asJSON(r.facts)
	blocks := strings.Split(readFile(t, "../docs/facts.md"), "```json")[1:]
	same(t, "examples", len(blocks), 3)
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
