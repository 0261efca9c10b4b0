package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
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
	// Currencies, such as "USD,EUR,JPY", are used equally. By default most payments are in the source's.
	Currencies string
	// Subscriptions is how many of those a Stripe account gets too, each with payments of its own.
	Subscriptions int
}

// Simulate takes each payment forward in time through steps that its provider allows, and queues the webhooks at
// once. It waits while the queue is more than half full. An account with fees then pays out what each past day left.
func (s *Sandbox) Simulate(ctx context.Context, source string, simulation Simulation) error {
	switch {
	case simulation.Subscriptions < 0 || simulation.Subscriptions > maxSubscriptions:
		return fmt.Errorf("subscriptions %d is not between 0 and %d", simulation.Subscriptions, maxSubscriptions)
	case simulation.Count < 0 || simulation.Count+simulation.Subscriptions == 0 || simulation.Count > maxCharges:
		return fmt.Errorf("count %d is not between 1 and %d", simulation.Count, maxCharges)
	case simulation.Over < 0 || simulation.Over > maxOver:
		return fmt.Errorf("over %s is not between 0 and %s", simulation.Over, maxOver)
	}
	simulation.Over = cmp.Or(simulation.Over, time.Hour)
	// Whole seconds from a whole second, so that the seed alone decides which steps share one.
	end := time.Now().Add(-simulationMargin).Truncate(time.Second)
	for made := range simulation.Subscriptions + simulation.Count {
		if err := cmp.Or(ctx.Err(), s.courier.waitUntilAtMost(ctx, maxWaiting/2)); err != nil {
			return fmt.Errorf("after %d payments: %w", made, err)
		}
		simulate := simulation.payment
		if made < simulation.Subscriptions {
			simulate = simulation.subscription
		}
		err := s.withAccount(source, func(a *account) error {
			return simulate(a, moment{s, end.Add(-upTo(a.histories, simulation.Over)), time.Now()}, end)
		})
		if err != nil {
			return fmt.Errorf("after %d payments: %w", made, err)
		}
	}
	return s.withAccount(source, func(a *account) error { return simulation.payouts(a, s.rightNow(), end) })
}

func (simulation Simulation) payment(a *account, m moment, end time.Time) error {
	random := a.histories
	p, err := m.open(a, simulation.order(a), nil)
	if err != nil {
		return err
	}
	for range simulatedSteps {
		step, goesOn := p.randomStep(random)
		if !goesOn {
			break
		}
		if random.IntN(2) == 0 {
			m.at = m.at.Add(upTo(random, end.Sub(m.at)/4))
		}
		// Any other refusal only means that the provider would not have done this now.
		if err := m.step(p, step); errors.Is(err, errFull) {
			return err
		}
	}
	return nil
}

func (simulation Simulation) subscription(a *account, m moment, end time.Time) error {
	random, order := a.histories, simulation.order(a)
	plan := Plan{
		Amount: order.Amount, Currency: order.Currency, OrderRef: order.OrderRef, Trial: random.IntN(3) == 0, APIVersion: order.APIVersion, Thin: order.Thin,
	}
	sub, err := m.subscribe(a, plan)
	if err != nil {
		return err
	}
	for range random.IntN(simulatedSteps) {
		if random.IntN(3) > 0 {
			m.at = m.at.Add(upTo(random, end.Sub(m.at)/4))
		}
		action := pick(random, Renew, Renew, Renew, Renew, FailRenewal, FailRenewal, Upgrade, Refund, Pause, Resume, CancelLater, Cancel)
		if err := m.change(sub, action); errors.Is(err, errFull) {
			return err
		}
	}
	return nil
}

// payouts charges a fee and pays out at the end of each day, with now and then a reserve, or a payout that fails.
func (simulation Simulation) payouts(a *account, m moment, end time.Time) error {
	if !a.Fees {
		return nil
	}
	const day = 24 * time.Hour
	home, err := a.unit("")
	if err != nil {
		return err
	}
	var reserved int64
	for m.at = end.Add(-simulation.Over).Truncate(day).Add(day); m.at.Before(end); m.at = m.at.Add(day) {
		m.record(a, &transaction{category: categoryFee, unit: home, amount: -2 * home.scale()})
		if reserve := pick(a.histories, 0, 0, 50*home.scale()); reserve != reserved {
			m.record(a, &transaction{category: categoryReserve, unit: home, amount: reserved - reserve})
			reserved = reserve
		}
		for _, u := range a.balanceUnits() {
			p, err := m.payOut(a, withdrawal{Currency: u.currency, Thin: simulation.Thin})
			if errors.Is(err, errNothingToPayOut) {
				continue
			}
			if err == nil {
				err = m.movePayout(p, Confirm)
			}
			if err == nil && a.histories.IntN(10) == 0 {
				err = m.movePayout(p, Decline)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func upTo(random *rand.Rand, most time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(most/time.Second)+1)) * time.Second
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func (simulation Simulation) order(a *account) Order {
	random := a.histories
	order := Order{Currency: a.Currency, OrderRef: fmt.Sprintf("order_%08x", random.Uint32()), Thin: simulation.Thin}
	if simulation.Currencies != "" {
		order.Currency = strings.ToUpper(strings.TrimSpace(pick(random, strings.Split(simulation.Currencies, ",")...)))
	} else if len(a.provider.currencies) > 1 && random.IntN(4) == 0 {
		order.Currency = pick(random, a.provider.currencies...)
	}
	digits, _ := a.provider.digits(order.Currency)
	order.Amount, _ = domain.ParseMinorUnits(fmt.Sprint(4*(25+random.IntN(12_000))), min(digits, 2))
	if a.Provider == "stripe" {
		order.Flow = pick(random, IntentFlow, IntentFlow, IntentFlow, IntentFlow,
			CheckoutFlow, CheckoutFlow, CheckoutFlow, ChargeFlow, ChargeFlow, SessionFlow)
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
