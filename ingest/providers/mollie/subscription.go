package mollie

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type subscription struct {
	ID              payload.Value `json:"id"`
	Status          payload.Value `json:"status"`
	CustomerID      payload.Value `json:"customerId"`
	Metadata        payload.Value `json:"metadata"`
	Amount          money         `json:"amount"`
	Interval        payload.Value `json:"interval"`
	CreatedAt       payload.Value `json:"createdAt"`
	StartDate       payload.Value `json:"startDate"`
	NextPaymentDate payload.Value `json:"nextPaymentDate"`
	// Trial is attached by the adapter.
	Trial bool `json:"_trial"`
}

// Canceled and completed only stop renewals, so the time that was paid for is kept.
var subscriptionStatuses = map[string]domain.Status{
	"pending": domain.Incomplete, "active": domain.Active, "suspended": domain.Unpaid,
	"canceled": domain.Canceled, "completed": domain.Canceled,
}

func (sub *subscription) read(r *payload.Reader, settings input.Settings) input.Reading {
	id := r.ID("subscription id", sub.ID)
	return input.Reading{Kind: domain.Subscription, ObjectID: id, Snapshots: []input.Snapshot{sub.snapshot(r, settings)}}
}

func (sub *subscription) snapshot(r *payload.Reader, settings input.Settings) input.Snapshot {
	optional := payload.Optional()
	s := input.Snapshot{
		Status:        payload.OneOf(r, "subscription status", sub.Status, subscriptionStatuses),
		CustomerID:    optional.OptionalID("customerId", sub.CustomerID),
		Terms:         &input.Terms{PeriodEnd: date(sub.NextPaymentDate)},
		Period:        sub.period(),
		StartedAt:     optional.Time("createdAt", sub.CreatedAt),
		KeepsPaidTime: true,
	}
	// Mollie has no catalogue of prices, so the terms name the price.
	if s.Amount = r.Decimal("subscription amount", sub.Amount.Value); s.Amount != nil {
		s.Currency = sub.Amount.currency(r, settings)
		s.Terms.Items = []domain.Item{{Price: fmt.Sprintf("%s %s every %s", s.Amount, s.Currency, sub.Interval.Word()), Quantity: 1}}
	}
	// The time before a later start is a trial, or was paid for by the payment that gave the mandate.
	if start := date(sub.StartDate); s.Status != domain.Incomplete && !s.StartedAt.IsZero() && start.After(s.StartedAt) {
		s.PaidUntil = start
	}
	if sub.Trial {
		s.Status, s.Terms.TrialEnd = domain.Trialing, date(sub.StartDate)
	}
	metadataOf(sub.Metadata).Describe(&s, settings)
	return s
}

// date is zero for a day that is absent or cannot be read.
func date(v payload.Value) time.Time {
	if t, err := time.Parse(time.DateOnly, v.Text()); err == nil && t.Unix() > 0 {
		return t
	}
	return payload.OptionalTime(v)
}

// period reads an interval such as "3 months".
func (sub *subscription) period() *input.Period {
	number, unit, _ := strings.Cut(sub.Interval.Word(), " ")
	count, _ := strconv.ParseInt(number, 10, 64) // 0 is no period
	return payload.Period(strings.TrimSuffix(unit, "s"), count)
}

// paidUntil is the end of the period that a payment made at this time pays for. nextPaymentDate alone would not do:
// it moves on when a payment is made, though that payment may fail.
func (sub *subscription) paidUntil(made time.Time) time.Time {
	p := sub.period()
	if p == nil || made.IsZero() {
		return time.Time{}
	}
	const day = 24 * time.Hour
	end := made.Truncate(day)
	switch p.Interval {
	case domain.Day:
		end = end.AddDate(0, 0, p.Count)
	case domain.Week:
		end = end.AddDate(0, 0, 7*p.Count)
	case domain.Month:
		end = end.AddDate(0, p.Count, 0)
	case domain.Year:
		end = end.AddDate(p.Count, 0, 0)
	}
	// Mollie's own date is exact for the latest payment, also at the end of a short month or after a retry.
	if next := date(sub.NextPaymentDate); next.After(made) && next.Sub(end).Abs() <= min(5*day, end.Sub(made)/2) {
		return next
	}
	return end
}
