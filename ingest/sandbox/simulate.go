package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
)

const (
	maxOver        = 10 * 365 * 24 * time.Hour
	simulatedSteps = 12
	// simulationMargin keeps simulated times in the past, although some steps must be a second apart.
	simulationMargin = 2 * simulatedSteps * time.Second
	// stopWeight is, beside the weights of the moves, how likely a payment is to stay as it is.
	stopWeight = 3
)

// Simulation asks for random payments.
type Simulation struct {
	Count int
	// Over is how far into the past they begin, an hour by default. All have ended by now.
	Over time.Duration
	// Thin makes Stripe send thin events.
	Thin bool
}

// Simulate takes each payment forward in time through steps that its provider allows, and queues the webhooks at
// once. It waits while the queue is more than half full.
func (s *Sandbox) Simulate(ctx context.Context, source string, simulation Simulation) error {
	switch {
	case simulation.Count < 1 || simulation.Count > maxCharges:
		return fmt.Errorf("count %d is not between 1 and %d", simulation.Count, maxCharges)
	case simulation.Over < 0 || simulation.Over > maxOver:
		return fmt.Errorf("over %s is not between 0 and %s", simulation.Over, maxOver)
	}
	for made := range simulation.Count {
		err := cmp.Or(ctx.Err(), s.courier.waitUntilAtMost(ctx, maxWaiting/2))
		if err == nil {
			err = s.simulateOne(source, simulation)
		}
		if err != nil {
			return fmt.Errorf("after %d payments: %w", made, err)
		}
	}
	return nil
}

func (s *Sandbox) simulateOne(source string, simulation Simulation) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	a, err := s.account(source)
	if err != nil {
		return err
	}
	random, now := a.histories, time.Now()
	// Whole seconds from a whole second, so that the seed alone decides which steps share one.
	end := now.Add(-simulationMargin).Truncate(time.Second)
	at := end.Add(-upTo(random, cmp.Or(simulation.Over, time.Hour)))
	p, err := s.open(a, a.randomOrder(simulation.Thin), at, now)
	if err != nil {
		return err
	}
	for range simulatedSteps {
		step, goesOn := p.randomStep(random)
		if !goesOn {
			break
		}
		if random.IntN(2) == 0 {
			at = at.Add(upTo(random, end.Sub(at)/4))
		}
		// Any other refusal only means that the provider would not have done this now.
		if err := s.step(p, step, at, now); errors.Is(err, errFull) {
			return err
		}
	}
	return nil
}

func upTo(random *rand.Rand, most time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(most/time.Second)+1)) * time.Second
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (a *account) randomOrder(thin bool) Order {
	random := a.histories
	order := Order{Currency: a.Currency, OrderRef: fmt.Sprintf("order_%08x", random.Uint32()), Thin: thin}
	if len(a.provider.currencies) > 1 && random.IntN(4) == 0 {
		order.Currency = pick(random, a.provider.currencies...)
	}
	digits, _ := a.provider.digits(order.Currency)
	order.Amount, _ = domain.ParseMinorUnits(fmt.Sprint(4*(25+random.IntN(12_000))), min(digits, 2))
	if a.Provider == "stripe" {
		order.Flow = pick(random, IntentFlow, IntentFlow, IntentFlow, IntentFlow, CheckoutFlow, CheckoutFlow, CheckoutFlow, ChargeFlow, ChargeFlow, SessionFlow)
		order.APIVersion = pick(random, "2019-12-03", "2020-08-27", "2022-11-15", "2024-12-18.acacia", basil, currentVersion)
	}
	return order
}

func (p *payment) randomStep(random *rand.Rand) (Step, bool) {
	moves := p.account.provider.moves
	choices := make([]Action, stopWeight)
	if p.status == domain.Pending {
		choices = choices[:1]
	}
	for _, action := range slices.Sorted(maps.Keys(moves)) {
		if slices.Contains(moves[action].from, p.status) {
			choices = append(choices, slices.Repeat([]Action{action}, moves[action].weight)...)
		}
	}
	step := Step{Action: pick(random, choices...)}
	if moves[step.Action].takesAmount {
		// Round fractions make figures coincide, which is where mistakes hide.
		step.Amount = p.major(pick(random, 0, 0, p.amount/4, p.amount/2, 1+random.Int64N(p.amount/2)))
	}
	return step, step.Action != ""
}
