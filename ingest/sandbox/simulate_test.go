package sandbox_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/paystate/paystate/ingest/internal/foldtest"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
)

var (
	seed  = flag.Uint64("seed", 1, "of the simulated payments and the faults")
	scale = flag.Int("scale", 1, "multiplies the number of simulated payments")
)

func TestSimulatedPaymentsFoldToTheSandboxsBooks(t *testing.T) {
	for provider, want := range map[string]struct{ payments, actions int }{
		"krokopay": {150, 4}, "kriptogo": {100, 3}, "klappay": {300, 9}, "stripe": {800, 15},
	} {
		for name, faults := range map[string]sandbox.Faults{"in order": {}, "shuffled and repeated": {Shuffle: true, Repeat: 30}} {
			t.Run(provider+" "+name, func(t *testing.T) {
				t.Parallel()
				books := foldtest.Start(t, provider, sandbox.Config{Seed: *seed, Faults: faults})
				books.Simulate(t, sandbox.Simulation{Count: want.payments * *scale})
				books.Check(t)

				tried, states := map[sandbox.Action]bool{}, books.Contents().States
				for _, c := range assert.Must(books.Sandbox.Charges(foldtest.Source)) {
					for _, action := range c.Actions {
						tried[action] = true
					}
					if ref := states[c.ID].Object().OrderRef; ref != nil && *ref != c.OrderRef {
						t.Errorf("%s has order reference %q, want %q", c.ID, *ref, c.OrderRef)
					}
				}
				if len(tried) != want.actions {
					t.Errorf("the simulation used %v, want all %d actions", tried, want.actions)
				}
			})
		}
	}
}

func TestTheSeedDecidesPaymentsAndFaults(t *testing.T) {
	run := func(seed uint64, drop int) (histories []string, dropped int) {
		books := foldtest.Start(t, "stripe", sandbox.Config{Seed: seed, Faults: sandbox.Faults{Drop: drop}})
		dropped = books.Simulate(t, sandbox.Simulation{Count: 40}).Dropped
		for _, c := range assert.Must(books.Sandbox.Charges(foldtest.Source)) {
			histories = append(histories, fmt.Sprint(c.Amount, c.Currency, c.Actions, c.AmountRefunded))
		}
		if drop > 0 && len(books.Differences()) == 0 {
			t.Error("dropped webhooks left no difference, so the comparison shows nothing")
		}
		return histories, dropped
	}
	first, dropped := run(7, 30)
	if again, droppedAgain := run(7, 30); !slices.Equal(first, again) || dropped != droppedAgain {
		t.Errorf("the same seed gave other payments, or dropped %d and then %d", dropped, droppedAgain)
	}
	if faultless, _ := run(7, 0); !slices.Equal(first, faultless) {
		t.Error("the faults changed the payments")
	}
	if other, _ := run(8, 0); slices.Equal(first, other) {
		t.Error("another seed gave the same payments")
	}
}
