package fold

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// This file decides whether a subscription gives access, and until when.

// entitlement is what is known of the time that a subscriber has paid for.
type entitlement struct {
	// PaidUntil is the latest end of a period that the provider has reported as paid for or granted.
	PaidUntil instant `json:"paid_until,omitempty"`
	// PeriodBegan is the last payment as of that report, which shows how long a period is.
	PeriodBegan instant `json:"period_began,omitempty"`
	// LastPaidAt is the time of the latest payment or renewal that the subscription's own events have told of.
	LastPaidAt instant `json:"last_paid_at,omitempty"`
	// Payments are the notes of its latest charges, oldest first.
	Payments []periodPayment `json:"payments,omitempty"`
	// PastDueAt are the times of the reports that it is past due, since the last report of any other status at InOrderAt.
	PastDueAt []instant `json:"past_due_at,omitempty"`
	InOrderAt instant   `json:"in_order_at,omitempty"`
	// Grace is the source's, if that is not the default.
	Grace *instant `json:"grace,omitempty"`

	KeepsPaidTime      bool `json:"keeps_paid_time,omitempty"`
	Lapses             bool `json:"lapses,omitempty"`
	FirstInvoiceVoided bool `json:"first_invoice_voided,omitempty"`
}

// periodPayment is a charge's note to its subscription.
type periodPayment struct {
	ID     string  `json:"id"`
	PaidAt instant `json:"paid_at,omitempty"`
	Until  instant `json:"until,omitempty"`
	// GoneAt is set once all of the money has gone back. ByDispute says that a dispute took some of it.
	GoneAt    instant `json:"gone_at,omitempty"`
	ByDispute bool    `json:"by_dispute,omitempty"`
}

func (k *entitlement) takeGrace(settings *input.Settings) {
	if k.Grace = nil; !settings.BeforeFormat3() && settings.Grace != input.DefaultGrace {
		k.Grace = new(instant(settings.Grace.Microseconds()))
	}
}

func (k *entitlement) takePaidTime(s *input.Snapshot, at instant, lookedUp bool) {
	paidAt, until := instantOf(s.PaidAt), instantOf(s.PaidUntil)
	if s.Terms != nil && (s.Status == domain.Trialing || s.Status == domain.Active) {
		until = max(until, instantOf(s.Terms.TrialEnd))
	}
	if until > k.PaidUntil || until == k.PaidUntil && until != 0 && paidAt > k.PeriodBegan {
		k.PaidUntil, k.PeriodBegan = until, paidAt
	}
	if s.Renewal != "" && paidAt == 0 && s.Status == "" && !lookedUp {
		paidAt = at
	}
	k.LastPaidAt = max(k.LastPaidAt, paidAt)
	k.KeepsPaidTime, k.Lapses = k.KeepsPaidTime || s.KeepsPaidTime, k.Lapses || s.Lapses
	k.FirstInvoiceVoided = k.FirstInvoiceVoided || s.FirstInvoiceVoided

	if s.Status == domain.PastDue || s.Status == "" && s.FailedPayment != "" && s.Recurring {
		if i, found := slices.BinarySearch(k.PastDueAt, at); !found {
			k.PastDueAt = withItem(k.PastDueAt, i, false, at)
		}
	} else if s.Status != "" {
		k.InOrderAt = max(k.InOrderAt, at)
	}
	first, _ := slices.BinarySearch(k.PastDueAt, k.InOrderAt)
	k.PastDueAt = k.PastDueAt[first:min(len(k.PastDueAt), first+limits.Aliases)]
}

// tellSubscription leaves a payment's standing with the subscription that it pays for.
func (s *step) tellSubscription(d *draft, c *charge, st *standing) {
	id, p := c.subscriptionID(), st.member.Payment
	if p == nil || p.Worth.IsZero() {
		id = ""
	}
	tell := func(id string, note *periodPayment) {
		noted := s.note(domain.Key{Source: d.key.Source, Kind: domain.Subscription, ID: id})
		k := noted.known.(*subscription)
		payments := without(k.Payments, func(held periodPayment) bool { return held.ID == d.key.ID })
		if note != nil {
			payments = append(payments, *note)
		}
		slices.SortFunc(payments, func(a, b periodPayment) int { return cmp.Or(cmp.Compare(a.PaidAt, b.PaidAt), cmp.Compare(a.ID, b.ID)) })
		payments = payments[max(0, len(payments)-limits.ReferencePayments):]
		noted.changed, k.Payments = noted.changed || !slices.Equal(payments, k.Payments), payments
	}
	if old := d.announced.Subscription; old != "" && old != id {
		tell(old, nil)
	}
	if d.announced.Subscription = id; id == "" {
		return
	}
	note := periodPayment{ID: d.key.ID, PaidAt: p.PaidAt, Until: max(c.PaidUntil, cmp.Or(c.Link, &link{}).PaidUntil)}
	if p.Returned {
		note.GoneAt, note.ByDispute = max(c.Newest, 1), !orZero(st.object.AmountDisputed).IsZero()
	}
	tell(id, &note)
}

// access is how a subscription stands at one moment.
type access struct {
	status  domain.Status
	granted bool
	// until is when access ends or ended, and cancelAt when the subscription does. Each is zero if that is not known.
	until, cancelAt instant
	// endedAt is set if the subscription has ended because its paid time has run out.
	endedAt instant
	causes  []cause
}

// askAfter is how long a provider has to report a period's end by itself, before it is asked.
const askAfter = hour

func (k *subscription) access(reported stage, now *clock) access {
	a := access{status: reported.Status, cancelAt: reported.CancelAt}
	stopped := k.KeepsPaidTime && reported.Status == domain.Canceled
	if stopped {
		a.status = domain.Active
		if a.cancelAt, _ = k.paidThrough(); a.cancelAt == 0 {
			return access{status: domain.Canceled}
		}
	}
	gone, lastPaid := k.latestIfGone(), k.lastPaid()
	renews := a.cancelAt == 0 || !stopped && reported.PeriodEnd != 0 && a.cancelAt > reported.PeriodEnd
	if a.until = a.cancelAt; !stopped && lastPaid > a.until {
		a.until = 0 // a period that is paid after the end shows that it did not end
	}
	if gone != nil && !gone.ByDispute && !renews {
		a.until = min(a.cancelAt, max(gone.PaidAt, k.paidBefore(gone, reported)))
		if stopped || k.Lapses {
			a.cancelAt = a.until
		}
	}

	switch a.status {
	case domain.Active, domain.Trialing:
		if renews && reported.PeriodEnd != 0 {
			now.askAt(reported.PeriodEnd + askAfter)
		}
	case domain.PastDue:
		if end := k.graceEnd(reported, lastPaid); end != 0 {
			a.until = min(cmp.Or(a.until, end), end)
			now.askAt(end - askAfter)
		}
	default:
		return access{status: a.status, cancelAt: a.cancelAt}
	}

	a.granted = !now.reached(a.until)
	if !a.granted && (stopped || k.Lapses) && a.until == a.cancelAt {
		a.status, a.endedAt = domain.Canceled, a.until
		if !stopped {
			a.status = domain.Expired
		}
	}
	switch {
	case gone != nil && gone.ByDispute, k.FirstInvoiceVoided && reported.TrialEnd == 0 && lastPaid == 0 && len(k.Renewals) == 0:
		a.granted, a.until = false, 0
	case gone != nil && renews && a.granted:
		detail := fmt.Sprintf("The latest payment, %s, was refunded in full, but the subscription still renews and keeps its access. "+
			"Cancel it at the provider, or dismiss this review if the refund was goodwill.", gone.ID)
		a.causes = []cause{{domain.ReviewRefundedButActive, markOf(gone.ID), detail, false}}
	}
	return a
}

// renewed moves a period on that has been paid for again. PayPal, for one, tells of a renewal only by its payment.
func (k *subscription) renewed(reported stage) stage {
	paid := k.lastPaid()
	if !k.KeepsPaidTime || paid == 0 || reported.Status != domain.Active && reported.Status != domain.Trialing {
		return reported
	}
	if reported.TrialEnd != 0 && paid >= reported.TrialEnd-day && k.Status != nil && paid > k.Status.At {
		reported.Status = domain.Active
	}
	if through, _ := k.paidThrough(); reported.PeriodEnd != 0 && paid >= reported.PeriodEnd-day {
		reported.PeriodEnd = max(reported.PeriodEnd, through)
	}
	return reported
}

// lastPaid is the time of the latest payment, leaving out those whose money has gone back.
func (k *entitlement) lastPaid() (at instant) {
	for _, p := range k.Payments {
		if p.GoneAt == 0 {
			at = p.PaidAt
		}
	}
	if k.latestIfGone() != nil {
		return at
	}
	return max(at, k.LastPaidAt)
}

// latestIfGone is the latest payment if all of its money has gone back and no later period has been paid, and otherwise nil.
func (k *entitlement) latestIfGone() *periodPayment {
	if len(k.Payments) == 0 {
		return nil
	}
	latest := &k.Payments[len(k.Payments)-1]
	if latest.GoneAt == 0 || k.LastPaidAt > latest.GoneAt {
		return nil
	}
	return latest
}

// paidBefore is the end of the time that a trial or the other payments give, without one that was refunded.
func (k *entitlement) paidBefore(refunded *periodPayment, reported stage) instant {
	until := reported.TrialEnd
	for _, p := range k.Payments {
		if p.GoneAt == 0 && p.ID != refunded.ID {
			until = max(until, p.Until)
		}
	}
	return until
}

// paidThrough is the end of the last period that was paid for or granted. If the provider has not said when the period of
// the last payment ends, that is guessed from the length of a period.
func (k *subscription) paidThrough() (end instant, guessed bool) {
	end, paidAt := k.PaidUntil, k.LastPaidAt
	for _, p := range k.Payments {
		end, paidAt = max(end, p.Until), max(paidAt, p.PaidAt)
	}
	// A report that already knew of the last payment needs no guess, however short the period, as with a paid trial.
	if paidAt == 0 || k.PeriodBegan != 0 && paidAt <= k.PeriodBegan+hour && end > paidAt {
		return end, false
	}
	// Providers charge a little early or late, so a payment belongs to a new period only if it is well into the known one.
	if next := k.periodAfter(paidAt); end < paidAt+(next-paidAt)/4 {
		return next, true
	}
	return end, false
}

// periodAfter adds the last known length of a period to a time. If no event has given one, it is a month.
func (k *subscription) periodAfter(t instant) instant {
	period := input.Period{Interval: domain.Month, Count: 1}
	switch {
	case k.Period != nil:
		period = k.Period.Period
	case k.PeriodBegan != 0 && k.PaidUntil > k.PeriodBegan:
		return t + k.PaidUntil - k.PeriodBegan
	case len(k.Payments) > 1:
		if last := k.Payments[len(k.Payments)-2:]; last[1].PaidAt-last[0].PaidAt >= day {
			return t + last[1].PaidAt - last[0].PaidAt
		}
	}
	switch n := period.Count; period.Interval {
	case domain.Day:
		return t + instant(n)*day
	case domain.Week:
		return t + instant(n)*7*day
	case domain.Year:
		return instantOf(t.time().AddDate(n, 0, 0))
	default:
		return instantOf(t.time().AddDate(0, n, 0))
	}
}

// graceEnd is when a subscription that is past due loses its access. It is zero if a period has been paid since.
func (k *subscription) graceEnd(reported stage, lastPaid instant) instant {
	since := cmp.Or(k.Status, &claim[domain.Status]{}).At
	if i := slices.IndexFunc(k.PastDueAt, func(at instant) bool { return at >= lastPaid }); i >= 0 {
		since = k.PastDueAt[i]
	}
	switch {
	case since == 0 && lastPaid == 0:
		since = k.Newest
	case since < lastPaid:
		return 0
	}
	if k.Lapses {
		return max(cmp.Or(reported.GraceUntil, since), 1)
	}
	return max(since+*cmp.Or(k.Grace, new(instant(input.DefaultGrace.Microseconds()))), 1)
}

// PaidTimeGuessed reports a subscription that still gives access, and whose end was estimated from its last payment.
func (s State) PaidTimeGuessed() bool {
	k, is := knownAs[*subscription](s)
	if !is || !k.KeepsPaidTime || k.Status.value() != domain.Canceled || s.Object().Status != domain.Active {
		return false
	}
	_, guessed := k.paidThrough()
	return guessed
}
