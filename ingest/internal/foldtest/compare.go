package foldtest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/sandbox"
)

// Simulate makes payments, and waits until their webhooks are delivered or dropped.
func (b *Books) Simulate(t *testing.T, simulation sandbox.Simulation) sandbox.Deliveries {
	t.Helper()
	if err := b.Sandbox.Simulate(t.Context(), Source, simulation); err != nil {
		t.Fatal(err)
	}
	return b.Drain(t)
}

// Drain waits until the sandbox has nothing more to send.
func (b *Books) Drain(t *testing.T) sandbox.Deliveries {
	t.Helper()
	deliveries, err := b.Sandbox.Drain(t.Context())
	if err != nil || deliveries.GivenUp > 0 {
		t.Fatalf("deliveries: %+v, %v", deliveries, err)
	}
	return deliveries
}

// Differences lists where the fold departs from the sandbox's charges and totals, or from booking and fulfilling once.
func (b *Books) Differences() []string {
	charges, _ := b.Sandbox.Charges(Source)
	totals, _ := b.Sandbox.Totals(Source)
	held := b.Contents()
	differences := append([]string{}, held.Refused...)
	counts, balances := map[string]int{}, map[string]domain.Amount{}
	for _, f := range held.Facts {
		counts[f.ObjectID+string(f.Type)]++
		if e := f.Entry; e != nil {
			debit, credit := string(e.Debit)+" "+e.Currency, string(e.Credit)+" "+e.Currency
			balances[debit], balances[credit] = balances[debit].Add(e.Amount), balances[credit].Sub(e.Amount)
		}
	}
	for _, c := range charges {
		state := held.States[c.ID]
		delete(held.States, c.ID)
		if !c.Announced && !state.Exists() {
			continue
		}
		o := state.Object()
		got := fmt.Sprintln(o.Status, value(o.Settlement), value(o.Currency), value(o.Amount),
			value(o.AmountReceived), value(o.AmountRefunded), value(o.AmountDisputed))
		want := fmt.Sprintln(c.Status, c.Settlement, c.Currency, c.Amount, c.AmountReceived, c.AmountRefunded, c.AmountDisputed)
		if got != want {
			differences = append(differences, fmt.Sprintf("%s after %v is %q, want %q", c.ID, c.Actions, got, want))
		}
		sales, fulfilments := counts[c.ID+string(domain.EntryOrderPaid.Fact())], counts[c.ID+string(domain.ChargeFulfill)]
		mustShip := o.HoldsPayment() && c.AmountDisputed.Add(c.AmountRefunded).Cmp(c.AmountReceived) < 0
		wasPaid := o.HoldsPayment() || o.Status == domain.Refunded
		if wasPaid != (sales == 1) || fulfilments > sales || sales > 1 || mustShip && fulfilments == 0 {
			differences = append(differences,
				fmt.Sprintf("%s after %v is %s, with %d order_paid and %d charge.fulfill", c.ID, c.Actions, o.Status, sales, fulfilments))
		}
	}
	for id := range held.States {
		differences = append(differences, id+" is not a charge of the sandbox's")
	}
	differences = append(differences, orderDifferences(held, totals.Orders)...)
	for _, want := range totals.Balances {
		name := string(want.Account) + " " + want.Currency
		balances[name] = balances[name].Sub(want.Balance)
	}
	for name, off := range balances {
		if !off.IsZero() {
			differences = append(differences, fmt.Sprintf("%s is off by %s", name, off))
		}
	}
	return differences
}

func orderDifferences(held Contents, want map[domain.Status]int) (differences []string) {
	got := map[domain.Status]int{}
	for key, state := range held.Objects {
		status := state.Object().Status
		if key.Kind != domain.Order || status == domain.Pending || !state.Shown() {
			continue
		}
		got[status]++
		if status == domain.Paid && !state.Shipped() && !slices.ContainsFunc(held.Events, func(e input.Event) bool { return e.Imported }) {
			differences = append(differences, "the order "+key.ID+" is paid, and has not shipped")
		}
	}
	if !maps.Equal(got, want) {
		differences = append(differences, fmt.Sprintf("the orders are %v, want %v", got, want))
	}
	return differences
}

// Check fails the test if there are Differences.
func (b *Books) Check(t *testing.T) {
	t.Helper()
	differences := b.Differences()
	for _, d := range differences[:min(len(differences), 10)] {
		t.Errorf("one of %d differences: %s", len(differences), d)
	}
}

func value[T any](pointer *T) T { return *cmp.Or(pointer, new(T)) }
