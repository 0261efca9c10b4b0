package sandbox_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stripe/stripe-go/v85"
	"pgregory.net/rapid"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/foldtest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
)

// checkAgainstTheBalance compares the books with Stripe's own figures: its balance, and what each payout carried.
func (b *books) checkAgainstTheBalance(t *rapid.T, s shop) {
	var balance stripe.Balance
	if err := json.Unmarshal(assert.Must(s.Get(t.Context(), "/v1/balance", nil)), &balance); err != nil {
		t.Fatal(err)
	}
	for _, held := range balance.Available {
		got := b.balances["provider "+strings.ToUpper(string(held.Currency))]
		if got.Abs().Cmp(assert.Must(domain.ParseMinorUnits(fmt.Sprint(max(held.Amount, -held.Amount)), 2))) != 0 || got.Sign()*int(held.Amount) < 0 {
			t.Fatalf("provider is %s %s, and the balance %d", got, held.Currency, held.Amount)
		}
	}
	carried := map[string]domain.Amount{}
	for key, state := range b.objects {
		if o := state.Object(); key.Kind == domain.Transaction && (o.Category != "payout" || o.ChargeID != o.PayoutID) {
			carried[o.PayoutID] = carried[o.PayoutID].Add(*o.Net)
		}
	}
	for key, state := range b.objects {
		if o := state.Object(); key.Kind == domain.Payout && !o.Amount.Equal(carried[o.ID]) {
			t.Fatalf("%s is for %s, and carried %s", o.ID, o.Amount, carried[o.ID])
		}
	}
	b.checkBalances(t, assert.Must(s.Totals("shop")).Balances)
}

func TestTheBooksTieToStripesBalance(t *testing.T) {
	const days = 3 * 24 * time.Hour
	for name, lost := range map[string]*rapid.Generator[bool]{"every webhook": rapid.Just(false), "some webhooks": rapid.Bool()} {
		onFakeClock(t, name, func(t *rapid.T) {
			s, b := newShop(true, rapid.Uint64().Draw(t, "seed")), books{}
			if err := s.Simulate(t.Context(), "shop", sandbox.Simulation{Count: 2, Over: days, Currencies: "USD,EUR,JPY,KWD,ISK"}); err != nil {
				t.Fatal(err)
			}
			since := time.Now().Add(-2 * days)
			heard := slices.DeleteFunc(s.history(t, since), func(input.Event) bool { return lost.Draw(t, "lost") })
			b.foldShuffled(t, append(heard, collect(t, func(found provider.Found) error {
				return s.api.Transactions(t.Context(), s, since, time.Now(), found)
			})...))
			b.answerAll(t, s)
			b.checkAgainstTheBalance(t, s)
		})
	}
}

// The figures here are worked out from the fees and rates that docs/sandbox.md gives.
func TestControlOfTheBalance(t *testing.T) {
	books := foldtest.StartWithFees(t, sandbox.Config{})
	control := books.URL + "/control/shop/"
	sub := decode[sandbox.Subscription](t, "POST", control+"subscriptions", `{"amount":"100"}`)
	manual := decode[sandbox.Payout](t, "POST", control+"payouts", `{"amount":"90"}`)
	decode[sandbox.Payout](t, "POST", control+"payouts/"+manual.ID+"/confirm", "")
	decode[sandbox.Subscription](t, "POST", control+"subscriptions/"+sub.ID+"/refund", "")
	debit := decode[sandbox.Payout](t, "POST", control+"payouts", "")
	if debit.Amount.String() != "-93.2" || debit.Status != domain.Requested {
		t.Errorf("the automatic payout is %+v", debit)
	}
	decode[sandbox.Payout](t, "POST", control+"payouts/"+debit.ID+"/confirm", "")
	const want = "[{bank USD -3.2} {fees USD 3.2} {refunds USD 100} {sales USD -100}]"
	if got := fmt.Sprint(decode[sandbox.Totals](t, "GET", control+"totals", "").Balances); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, c := range [][3]string{
		{"payouts", "", "nothing to pay out"},
		{"payouts", `{"amount":"1"}`, "the balance is only 0 USD"},
		{"payouts/" + debit.ID + "/confirm", "", "a payout that is paid"},
		{"payouts/none/confirm", "", "not found"},
		{"subscriptions/" + sub.ID + "/refund", "", "has no payment"},
		{"subscriptions/" + sub.ID + "/settle", "", "it has [renew"},
		{"subscriptions", `{"api_version":"new"}`, "is not a version"},
		{"charges", `{"amount":"100000000"}`, "at most 99999999.99 USD"},
		{"simulate", `{"count":1,"currencies":"dollars"}`, "no currency"},
	} {
		if status, reply := call(t, "POST", control+c[0], "", c[1]); status < 400 || !strings.Contains(reply, c[2]) {
			t.Errorf("%s %s: %d %s, want %q", c[0], c[1], status, reply, c[2])
		}
	}
}
