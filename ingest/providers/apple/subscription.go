package apple

import (
	"cmp"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// renewalInfo is how a subscription will go on.
type renewalInfo struct {
	AutoRenewStatus payload.Value `json:"autoRenewStatus"`
	RenewalDate     payload.Value `json:"renewalDate"`
	GraceExpires    payload.Value `json:"gracePeriodExpiresDate"`
}

// statuses are active, expired, in billing retry, in the grace period, and revoked. None is final.
var statuses = map[string]domain.Status{"1": domain.Active, "2": domain.Expired, "3": domain.Unpaid, "4": domain.PastDue, "5": domain.Expired}

// tellsStatus reports whether the transaction is the subscription's latest. Refunding March must not end April.
func (n *notification) tellsStatus(p purchase, means meaning, signedAt time.Time) bool {
	switch {
	case signedAt.IsZero(): // only the API's answer about the subscription has a status
		return n.Data.Status.Given()
	case p.IsUpgraded == "true":
		return false
	case means.anyPeriod:
		return p.ends.After(signedAt) && !optionalTime(n.Data.Renewal.RenewalDate).After(p.ends.Add(time.Hour))
	}
	return true
}

func (n *notification) status(r *payload.Reader, p purchase, means meaning) domain.Status {
	status := domain.Active
	if n.Data.Status.Given() {
		status = payload.OneOf(r, "status", n.Data.Status, statuses)
	}
	switch {
	case !p.ended.IsZero():
		return domain.Expired
	case status != domain.Active:
		return status
	case n.Subtype.Word() == "grace_period":
		return domain.PastDue
	case means.status == "" && p.free() && (p.OfferType.Given() || p.OfferDiscountType.Given()):
		return domain.Trialing
	}
	return cmp.Or(means.status, status)
}

func (n *notification) subscription(r *payload.Reader, p purchase, means meaning) input.Reading {
	s := p.buyer()
	s.Status, s.Lapses, s.StartedAt = n.status(r, p, means), true, optionalTime(p.OriginalPurchaseDate)
	s.Terms = &input.Terms{Items: []domain.Item{p.item}, PeriodEnd: p.ends}
	switch s.Status {
	case domain.Trialing:
		s.Terms.TrialEnd = p.ends
	case domain.PastDue:
		s.Terms.GraceUntil = milliseconds(r, "gracePeriodExpiresDate", n.Data.Renewal.GraceExpires)
	case domain.Expired:
		s.EndedAt = cmp.Or(p.ended, p.ends)
	default:
	}
	if n.Data.Renewal.AutoRenewStatus.Text() == "0" && (s.Status == domain.Active || s.Status == domain.Trialing) {
		s.Terms.CancelAt = p.ends
	}
	if !p.free() && !p.shared {
		s.Currency, s.Amount = p.currency, p.price
		if means.paid || n.Type == "" { // Apple may have extended a period that is heard of later
			s.Period = payload.PeriodBetween(p.began, p.ends)
		}
	}
	if !p.free() && (means.renewed || p.Reason.Word() == "renewal") {
		s.Renewal = p.id
	}
	if means.failed {
		s.FailedPayment = "after_" + p.id
	}
	return input.Reading{Kind: domain.Subscription, ObjectID: p.originalID, Snapshots: []input.Snapshot{s}}
}
