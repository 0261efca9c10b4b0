package btcpay

import (
	"cmp"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// subscriber is one customer of one offering, and has no id of its own.
type subscriber struct {
	Customer    payload.Value `json:"customer"`
	Offering    payload.Value `json:"offering"`
	Plan        payload.Value `json:"plan"`
	Phase       payload.Value `json:"phase"`
	IsSuspended payload.Value `json:"isSuspended"`
	AutoRenew   payload.Value `json:"autoRenew"`
	PeriodEnd   payload.Value `json:"periodEnd"`
	TrialEnd    payload.Value `json:"trialEnd"`
	Metadata    payload.Value `json:"metadata"`
}

// No phase means canceled, which is final. An expired subscriber who pays again keeps the same id.
var phases = map[string]domain.Status{
	"trial": domain.Trialing, "normal": domain.Active, "grace": domain.PastDue, "expired": domain.Unpaid,
}

var periods = map[string]input.Period{
	"monthly": {Interval: domain.Month, Count: 1}, "quarterly": {Interval: domain.Month, Count: 3}, "yearly": {Interval: domain.Year, Count: 1},
}

func (sub *subscriber) read(r *payload.Reader, settings input.Settings, renewed bool) input.Reading {
	s := input.Snapshot{
		Status:     payload.OneOf(r, "phase", sub.Phase, phases),
		CustomerID: r.ID("customer id", sub.Customer.Member("id")),
		Terms:      &input.Terms{PeriodEnd: payload.OptionalTime(sub.PeriodEnd), TrialEnd: payload.OptionalTime(sub.TrialEnd)},
	}
	describe(&s, sub.Metadata, settings)
	if plan := r.OptionalID("plan id", sub.Plan.Member("id")); plan != "" {
		s.Terms.Items = []domain.Item{{Price: plan, Quantity: 1}}
	}
	if sub.AutoRenew == "false" {
		s.Terms.CancelAt = cmp.Or(s.Terms.PeriodEnd, s.Terms.TrialEnd)
	}
	optional := payload.Optional()
	currency, price := optional.Currency(sub.Plan.Member("currency"), input.Settings{}), optional.Decimal("", sub.Plan.Member("price"))
	if currency != "" && price != nil {
		s.Currency, s.Amount = currency, price
	}
	if period, renews := periods[sub.Plan.Member("recurringType").Word()]; renews {
		s.Period = &period
	}
	switch {
	case r.Flag("isSuspended", sub.IsSuspended):
		s.Status = domain.Paused
	case s.Status == domain.Unpaid && s.Terms.PeriodEnd.IsZero() && s.Terms.TrialEnd.IsZero():
		s.Status = domain.Incomplete
	}
	if renewed && !s.Terms.PeriodEnd.IsZero() {
		s.Renewal = "until_" + s.Terms.PeriodEnd.Format(time.RFC3339)
	}
	id := r.ID("offering id", sub.Offering.Member("id")) + ":" + s.CustomerID
	return input.Reading{Kind: domain.Subscription, ObjectID: id, Snapshots: []input.Snapshot{s}}
}
