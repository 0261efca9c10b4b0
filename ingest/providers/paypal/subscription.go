package paypal

import (
	"cmp"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// subscription is also version 1's billing agreement, which has a state and few of the other fields.
type subscription struct {
	ID         payload.Value              `json:"id"`
	Status     payload.Value              `json:"status"`
	PlanID     payload.Value              `json:"plan_id"`
	Quantity   payload.Value              `json:"quantity"`
	CustomID   payload.Value              `json:"custom_id"`
	CreateTime payload.Value              `json:"create_time"`
	StartTime  payload.Value              `json:"start_time"`
	Subscriber payload.Value              `json:"subscriber"`
	Billing    payload.Maybe[billingInfo] `json:"billing_info"`
	// Plan comes with a lookup.
	Plan payload.Maybe[plan] `json:"plan"`

	// These are version 1's.
	State     payload.Value `json:"state"`
	StartDate payload.Value `json:"start_date"`
	Details   payload.Value `json:"agreement_details"`
}

type billingInfo struct {
	NextBillingTime payload.Value `json:"next_billing_time"`
	FailedPayments  payload.Value `json:"failed_payments_count"`
	LastFailed      payload.Value `json:"last_failed_payment"`
	LastPayment     payload.Maybe[struct {
		Amount money         `json:"amount"`
		Time   payload.Value `json:"time"`
	}] `json:"last_payment"`
	Cycles payload.Maybe[[]struct {
		Tenure    payload.Value `json:"tenure_type"`
		Completed payload.Value `json:"cycles_completed"`
		Remaining payload.Value `json:"cycles_remaining"`
	}] `json:"cycle_executions"`
}

type plan struct {
	Cycles []struct {
		Tenure    payload.Value `json:"tenure_type"`
		Frequency struct {
			Unit  payload.Value `json:"interval_unit"`
			Count payload.Value `json:"interval_count"`
		} `json:"frequency"`
		Pricing struct {
			Price money `json:"fixed_price"`
		} `json:"pricing_scheme"`
	} `json:"billing_cycles"`
	// Definitions are version 1's cycles.
	Definitions []struct {
		Tenure payload.Value `json:"type"`
		Unit   payload.Value `json:"frequency"`
		Count  payload.Value `json:"frequency_interval"`
	} `json:"payment_definitions"`
}

// EXPIRED means that the last cycle has been billed. Like CANCELLED, it only stops renewals.
var subscriptionStatuses = map[string]domain.Status{
	"approval_pending": domain.Incomplete, "approved": domain.Incomplete, "pending": domain.Incomplete, "created": domain.Incomplete,
	"active": domain.Active, "reactivated": domain.Active, "suspended": domain.Paused, "cancelled": domain.Canceled,
	"canceled": domain.Canceled, "expired": domain.Canceled,
}

// pastDueAfter is how many failed payments in a row make a subscription past due. PayPal leaves it active until the
// plan's own threshold, and for ever if the plan has none.
const pastDueAfter = 2

func count(v payload.Value) int64 { return payload.Optional().Count("", v) }

// progress is how far a subscription's billing has come. PayPal counts a cycle as completed once it is billed.
type progress struct {
	// inTrial covers a plan's trial cycles, and a start that was put off, which is how shops give a trial without them.
	inTrial bool
	// lastTrialCycle says that the next billing is the first regular one.
	lastTrialCycle bool
	// unpaid says that the time up to the next billing has not been paid for or granted.
	unpaid bool
}

func (o *subscription) progress() progress {
	billing := &o.Billing.Value
	var hasTrial bool
	var regularBilled, trialsLeft int64
	for _, c := range billing.Cycles.Value {
		if c.Tenure.Word() == "trial" {
			hasTrial, trialsLeft = true, trialsLeft+count(c.Remaining)
		} else {
			regularBilled += count(c.Completed)
		}
	}
	created := optionalTime(o.CreateTime)
	startsLater := !created.IsZero() && optionalTime(o.StartTime).Sub(created) > day
	notBilled := len(billing.Cycles.Value) > 0 && regularBilled == 0
	p := progress{inTrial: notBilled && (hasTrial || startsLater)}
	p.lastTrialCycle = p.inTrial && trialsLeft == 0
	p.unpaid = count(billing.FailedPayments) > 0 || notBilled && !p.inTrial && !billing.LastPayment.Value.Time.Given()
	return p
}

func (r reader) subscription(v payload.Value) input.Reading {
	o := resource[subscription](r, "resource", v)
	reading := input.Reading{Kind: domain.Subscription, ObjectID: r.ID("id", o.ID)}
	billing, progress := &o.Billing.Value, o.progress()
	s := input.Snapshot{
		Status:        payload.OneOf(r.Reader, "status", payload.First(o.Status, o.State), subscriptionStatuses),
		CustomerID:    payload.Optional().OptionalID("", o.Subscriber.Member("payer_id")),
		StartedAt:     optionalTime(payload.First(o.StartTime, o.StartDate)),
		PaidAt:        optionalTime(payload.First(billing.LastPayment.Value.Time, o.Details.Member("last_payment_date"))),
		KeepsPaidTime: true,
	}
	r.addReferences(&s, references{CustomID: o.CustomID}, time.Time{})
	next := optionalTime(payload.First(billing.NextBillingTime, o.Details.Member("next_billing_date")))
	quantity := cmp.Or(count(o.Quantity), 1)
	if plan := o.PlanID.Text(); plan != "" {
		s.Terms = &input.Terms{Items: []domain.Item{{Price: plan, Quantity: quantity}}, PeriodEnd: next}
		if progress.lastTrialCycle && s.Status == domain.Active {
			s.Terms.TrialEnd = next
		}
	}
	r.addPlan(&s, &o.Plan.Value, quantity)
	if r.eventType == "BILLING.SUBSCRIPTION.PAYMENT.FAILED" {
		s.FailedPayment, progress.unpaid = cmp.Or(billing.LastFailed.Member("time").Text(), r.eventID), true
	}
	if s.Status == domain.Active && !progress.unpaid {
		s.PaidUntil = next
	}
	switch {
	case s.Status == domain.Active && count(billing.FailedPayments) >= pastDueAfter && r.eventType != "BILLING.SUBSCRIPTION.ACTIVATED":
		s.Status = domain.PastDue
	case s.Status == domain.Active && progress.inTrial:
		s.Status = domain.Trialing
	case s.Status == domain.Active:
		// A webhook has no plan. Its last payment and its next billing time tell the same.
		s.Period = cmp.Or(s.Period, periodBetween(cmp.Or(s.PaidAt, s.StartedAt), s.PaidUntil))
		r.addAmount(&s, billing.LastPayment.Value.Amount, 1)
	}
	reading.Snapshots = []input.Snapshot{s}
	return reading
}

// addPlan takes the period and the price from the plan's regular cycle.
func (r reader) addPlan(s *input.Snapshot, p *plan, quantity int64) {
	for _, c := range p.Cycles {
		if c.Tenure.Word() == "regular" {
			s.Period = payload.Period(c.Frequency.Unit.Word(), cmp.Or(count(c.Frequency.Count), 1))
			r.addAmount(s, c.Pricing.Price, quantity)
		}
	}
	for _, d := range p.Definitions {
		if d.Tenure.Word() == "regular" {
			s.Period = payload.Period(d.Unit.Word(), count(d.Count))
		}
	}
}

// addAmount sets what one period costs, unless the snapshot has that already.
func (r reader) addAmount(s *input.Snapshot, price money, quantity int64) {
	r = r.optional()
	if currency, each := r.money("price", price); r.Err() == nil && s.Amount == nil {
		s.Currency, s.Amount = currency, payload.Times(each, quantity, r.Exponent(currency))
	}
}

// periodBetween works out the period from a payment and the next billing. PayPal bills at a fixed hour, so the two may
// be up to a day more or less than a period apart. It is nil if no whole number of months or weeks fits.
func periodBetween(paid, next time.Time) *input.Period {
	fits := func(months, days int) bool { return next.Sub(paid.AddDate(0, months, days)).Abs() <= day+2*time.Hour }
	if paid.IsZero() || !next.After(paid) {
		return nil
	}
	if fits(12, 0) {
		return &input.Period{Interval: domain.Year, Count: 1}
	}
	for n := 1; n < 12; n++ {
		if fits(n, 0) {
			return &input.Period{Interval: domain.Month, Count: n}
		}
	}
	for n := 1; n <= 4; n++ {
		if fits(0, 7*n) {
			return &input.Period{Interval: domain.Week, Count: n}
		}
	}
	return nil
}
