package query

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// Review is a review with what bears on the decision.
type Review struct {
	domain.Review
	Title string `json:"title"`
	Text  string `json:"text" doc:"The detail in plain words, without advice that no longer holds."`
	// OrderRef is the reference of the charge that it is about.
	OrderRef string `json:"order_ref,omitempty"`
	Test     bool   `json:"test,omitempty"`
	// OrderPaid says that accepting would pay for an order that other charges have paid.
	OrderPaid bool `json:"order_paid,omitempty"`
	// Disputed says that a dispute has taken some of the money, or may. Only a share can then say what to refund.
	Disputed     bool   `json:"disputed,omitempty"`
	AcceptLabel  string `json:"accept_label,omitempty"`
	AcceptEffect string `json:"accept_effect,omitempty" doc:"What accepting does."`
}

var reviewTitles = map[domain.Reason]string{
	domain.ReviewConflict:          "Conflicting reports",
	domain.ReviewMismatch:          "Does not match its price",
	domain.ReviewCredited:          "Credited, not refunded",
	domain.ReviewUnappliedFunds:    "A transfer that pays nothing",
	domain.ReviewRefundedButActive: "Refunded, and still renews",
	domain.ReviewCaptureUnknown:    "Authorised, and never captured",
	domain.ReviewAccountUnknown:    "May be another account’s",
	domain.ReviewUnacknowledged:    "Not acknowledged",
	domain.ReviewUnknownRow:        "Unknown row in a report",
}

// Review describes one review.
func (q *Reads) Review(ctx context.Context, r domain.Review) (Review, error) {
	v, err := q.View(ctx)
	if err != nil {
		return Review{}, err
	}
	t := teller{Reads: q, ctx: ctx, view: v}
	subject, err := v.Object(ctx, domain.Key{Source: r.Source, Kind: r.Kind, ID: r.ObjectID})
	if err != nil {
		return describeReview(r, domain.Object{}, domain.Object{}, nil), ignoreNotFound(err)
	}
	order, orderErr := t.orderOf(subject.Object)
	members, membersErr := t.members(subject.Object, time.Time{})
	return describeReview(r, subject.Object, order.Object, objectsOf(members)), errors.Join(orderErr, membersErr)
}

// ReviewText is a review's detail in plain words. Once a review about too much money is closed, it keeps only its first
// sentence, the finding, since the advice that follows no longer holds.
func ReviewText(r domain.Review) string {
	if finding, _, hasAdvice := strings.Cut(r.Detail, ". "); hasAdvice && r.Resolution != nil && r.Reason == domain.ReviewPaidTwice {
		return Plain(finding + ".")
	}
	return Plain(r.Detail)
}

// describeReview takes the object that a review is about, with its order if it is a charge, or its members if it is an order.
func describeReview(r domain.Review, subject, order domain.Object, members []domain.Object) Review {
	described := Review{Review: r, Text: ReviewText(r), Test: subject.Test}
	described.Title = cmp.Or(reviewTitles[r.Reason], capital(strings.ReplaceAll(string(r.Reason), "_", " ")))
	if subject.Kind == domain.Charge && subject.OrderRef != nil {
		described.OrderRef = *subject.OrderRef
	}
	described.Disputed = slices.ContainsFunc(append(slices.Clip(members), subject), func(c domain.Object) bool {
		return isPositive(c.AmountDisputed) || c.InDispute()
	})
	if r.Reason == domain.ReviewPaidTwice && r.CanAccept {
		described.Title = "Paid twice, or a new purchase"
	} else if r.Reason == domain.ReviewPaidTwice && subject.Kind == domain.Order && !paidMoreThanOnce(subject, members) {
		described.Title = "Paid too much"
	}
	switch {
	case !r.CanAccept || r.Resolution != nil:
	case r.Reason == domain.ReviewPaidTwice:
		described.AcceptLabel, described.AcceptEffect = "It is a new purchase", "The payment becomes an order of its own, and ships."
	default:
		described.AcceptLabel, described.AcceptEffect = "Accept as paid", "It counts as paid for what was received, and ships unless it is held."
		described.OrderPaid = order.Status == domain.Paid
	}
	return described
}

// paidMoreThanOnce reports an order that has, or had, a payment too many. One that is only above the price does not.
func paidMoreThanOnce(order domain.Object, members []domain.Object) bool {
	payments := slices.DeleteFunc(slices.Clone(members), func(c domain.Object) bool { return !c.HoldsPayment() && c.Status != domain.Refunded })
	if len(payments) < 2 || len(order.Surplus) == 0 {
		return len(payments) > 1
	}
	return slices.ContainsFunc(order.Surplus, func(s domain.Surplus) bool {
		return slices.ContainsFunc(payments, func(c domain.Object) bool {
			return c.Source == s.Source && c.ID == s.ID && s.Amount.Cmp(lesser(orZero(c.Amount), stillHeld(c))) >= 0
		})
	})
}

func lesser(a, b domain.Amount) domain.Amount { return greater(a.Neg(), b.Neg()).Neg() }

// reviewsOf gives an object's open reviews and then its latest closed ones, as they stood at a time unless that is zero.
func (t teller) reviewsOf(key domain.Key, at time.Time) (reviews []domain.Review, err error) {
	for _, resolved := range []bool{false, true} {
		filter := view.ReviewFilter{Source: key.Source, ObjectID: key.ID, Resolved: resolved}
		page, err := t.view.Reviews(t.ctx, filter, view.Window{Limit: view.MaxLimit, NewestFirst: resolved})
		if err != nil {
			return nil, err
		}
		for _, r := range page.Items {
			if r.Resolution != nil && !at.IsZero() && r.Resolution.At.After(at) {
				r.Resolution = nil
			}
			if r.Kind == key.Kind && (at.IsZero() || !r.OpenedAt.After(at)) {
				reviews = append(reviews, r)
			}
		}
	}
	return reviews, nil
}

func findOpen(reviews []Review, reason domain.Reason) (Review, bool) {
	i := slices.IndexFunc(reviews, func(r Review) bool { return r.Reason == reason && r.Resolution == nil })
	if i < 0 {
		return Review{}, false
	}
	return reviews[i], true
}

// leavesDoubt reports an open review that could make a payer's money the merchant's, or show that it never arrived.
func leavesDoubt(r Review) bool {
	return r.Resolution == nil &&
		(r.Reason == domain.ReviewPaidTwice && r.CanAccept || r.Reason == domain.ReviewPriceUnknown || r.Reason == domain.ReviewConflict)
}
