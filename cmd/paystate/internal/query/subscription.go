package query

import (
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
)

// withAccessAt takes from a subscription or a customer the access that has ended by a time. The fold does the same a few
// seconds later.
func withAccessAt(o domain.Object, now time.Time) domain.Object {
	ended := func(until *time.Time) bool { return until != nil && !until.After(now) }
	switch {
	case o.Kind == domain.Customer:
		access := domain.Access{Entitlements: []domain.Entitlement{}}
		if o.Access != nil {
			access.Entitlements = append(access.Entitlements, o.Access.Entitlements...)
		}
		access.Entitlements = slices.DeleteFunc(access.Entitlements, func(e domain.Entitlement) bool { return ended(e.Until) })
		access.Granted, o.Access, o.Status = len(access.Entitlements) > 0, &access, domain.Inactive
		if access.Granted {
			o.Status = domain.Active
		}
	case o.Kind == domain.Subscription && ended(o.AccessUntil):
		o.Access = &domain.Access{}
	}
	return o
}

func hasAccess(o domain.Object) bool { return o.Access != nil && o.Access.Granted }

// on is a sentence that ends in a time, or nothing if the time is not known.
func on(before string, at *time.Time) string {
	if at == nil {
		return ""
	}
	return " " + before + " " + Time(*at) + "."
}

// subscriptionVerdict says whether a subscriber has access, and until when or why not.
func subscriptionVerdict(s domain.Object, reviews []Review, now time.Time) Verdict {
	if !hasAccess(s) {
		return withoutAccess(s, now)
	}
	v := Verdict{Good, "Active", "The subscriber has access.", ""}
	switch {
	case s.Status == domain.PastDue:
		return Verdict{Warning, "Past due, with access for now", "The latest payment failed or is late." + on("Access ends on", s.AccessUntil),
			"Have the subscriber check their means of payment."}
	case s.Status == domain.Trialing:
		v = Verdict{Waiting, "On trial", v.Reason + on("The trial ends on", s.TrialEnd), ""}
	case s.AccessUntil == nil && s.CurrentPeriodEnd != nil && s.CurrentPeriodEnd.Before(now):
		v = Verdict{Warning, "Active, with no news of its renewal", "Access goes on." + on("Its period ended on", s.CurrentPeriodEnd),
			"If no renewal follows within a day, look at the subscription in the provider’s dashboard."}
	case s.AccessUntil == nil:
		v.Reason += on("Its period ends on", s.CurrentPeriodEnd)
	}
	if s.CollectionPaused != nil && *s.CollectionPaused {
		v.Title += ", with collection paused"
		v.Reason += " Collecting its payments is paused."
	}
	if s.AccessUntil != nil {
		v.Title += ", and set to end"
		v.Reason += on("Access ends on", s.AccessUntil)
	}
	if refunded, open := findOpen(reviews, domain.ReviewRefundedButActive); open {
		v.Tone, v.Reason = Warning, v.Reason+" "+refunded.Text
	}
	return v
}

func withoutAccess(s domain.Object, now time.Time) Verdict {
	var endedAt *time.Time
	for _, at := range []*time.Time{s.CancelAt, s.EndedAt, s.AccessUntil} {
		if at != nil && !at.After(now) {
			endedAt = at
		}
	}
	ended := on("Access ended on", endedAt)
	switch s.Status {
	case domain.Canceled:
		return Verdict{Neutral, "No access: ended", "The subscription is canceled, and will not be billed again." + ended, ""}
	case domain.Expired:
		return Verdict{Neutral, "No access: expired", "The subscription has lapsed. The subscriber can start it again." + ended, ""}
	case domain.PastDue:
		return Verdict{Bad, "No access: past due", "The latest payment failed or is late, and no grace is left." + ended,
			"Have the subscriber check their means of payment."}
	case domain.Unpaid:
		return Verdict{Bad, "No access: unpaid", "The provider has stopped trying to collect.", "Have the subscriber pay the open invoice."}
	case domain.Paused:
		return Verdict{Neutral, "No access: paused", "The subscription is not billed until it is resumed.", ""}
	case domain.Incomplete:
		return Verdict{Waiting, "No access: not started", "The first payment has not gone through.", ""}
	default:
	}
	if endedAt != nil {
		return Verdict{Neutral, "No access: ended", "The subscription has run out." + ended, ""}
	}
	return Verdict{Bad, "No access: its payment went back",
		"The provider calls it " + string(s.Status) + ", but a dispute took back its latest payment, or its first invoice was never paid.",
		"Access returns when the dispute is won or a later period is paid."}
}
