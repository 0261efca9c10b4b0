package console

import (
	"time"

	"github.com/paystate/paystate/domain"
)

// subscriptionVerdict says how a subscriber stands, and what comes next.
func subscriptionVerdict(s domain.Object) verdict {
	on := func(before string, at *time.Time) string {
		if at == nil {
			return ""
		}
		return " " + before + " " + clock(*at) + " UTC."
	}
	var v verdict
	switch s.Status {
	case domain.Canceled:
		return verdict{neutral, "Ended", "The subscription is canceled, and will not be billed again.", ""}
	case domain.Trialing:
		v = verdict{waiting, "On trial", "The trial is running." + on("It ends on", s.TrialEnd), ""}
	case domain.Active:
		v = verdict{good, "Active", "The subscription is in good standing." + on("Its period ends on", s.CurrentPeriodEnd), ""}
	case domain.PastDue:
		v = verdict{warning, "Past due", "The latest payment failed or is late.", "Have the subscriber check their means of payment."}
	case domain.Unpaid:
		v = verdict{bad, "Unpaid", "The provider has stopped trying to collect.", "Have the subscriber pay the open invoice."}
	case domain.Paused:
		v = verdict{neutral, "Paused", "The subscription is not billed until it is resumed.", ""}
	default:
		v = verdict{waiting, "Not started", "The first payment has not gone through.", ""}
	}
	if s.CollectionPaused != nil && *s.CollectionPaused {
		v.Title += ", with collection paused"
		v.Reason += " Collecting its payments is paused."
	}
	if s.CancelAt != nil {
		v.Title += ", and set to end"
		v.Reason += on("The cancellation takes effect on", s.CancelAt)
	}
	return v
}
