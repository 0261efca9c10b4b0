package domain

import (
	"maps"
	"slices"
	"time"
)

// Reason is why a person must look at an object.
type Reason string

// The reasons for a review.
const (
	ReviewConflict      Reason = "conflict"
	ReviewUnderpaid     Reason = "underpaid"
	ReviewOverpaid      Reason = "overpaid"
	ReviewMismatch      Reason = "mismatch"
	ReviewAmountMissing Reason = "amount_missing"
	ReviewRefundFailed  Reason = "refund_failed"
	ReviewPayoutFailed  Reason = "payout_failed"
	ReviewPaidTwice     Reason = "paid_twice"
)

// Reasons lists them all.
func Reasons() []Reason {
	return []Reason{
		ReviewConflict, ReviewUnderpaid, ReviewOverpaid, ReviewMismatch, ReviewAmountMissing, ReviewRefundFailed, ReviewPayoutFailed,
		ReviewPaidTwice,
	}
}

// Action is how a review ended.
type Action string

// The ends of a review.
const (
	// Accept takes a short charge or order as paid, or a contested report of payment as true.
	Accept Action = "accept"
	// Dismiss changes nothing else.
	Dismiss Action = "dismiss"
	// Cleared means that the cause went away. No person chooses it.
	Cleared Action = "cleared"
)

// Review is something that a person must decide.
type Review struct {
	ID         string      `json:"id"`
	Reason     Reason      `json:"reason"`
	Source     string      `json:"source"`
	Kind       Kind        `json:"kind"`
	ObjectID   string      `json:"object_id"`
	Detail     string      `json:"detail"`
	Cause      string      `json:"cause" doc:"Opaque. It changes when the situation does, and a decision holds for one cause."`
	CanAccept  bool        `json:"can_accept" doc:"The review withholds payment, so accept is allowed."`
	OpenedAt   time.Time   `json:"opened_at"`
	Resolution *Resolution `json:"resolution,omitempty"`
}

// Resolution says who ended a review, when and why.
type Resolution struct {
	Action Action    `json:"action"`
	By     string    `json:"by,omitempty"`
	Note   string    `json:"note,omitempty"`
	At     time.Time `json:"at"`
}

// Decision is a person's answer to a review. It names the reason and cause rather than the review's id,
// so it means the same when the object is worked out again.
type Decision struct {
	Reason Reason `json:"reason"`
	Cause  string `json:"cause"`
	Action Action `json:"action"`
	Note   string `json:"note"`
}

// cause is a present ground for a review.
type cause struct {
	reason    Reason
	mark      string
	detail    string
	canAccept bool
}

func (k *common) undismissed(causes []cause) []cause {
	return slices.DeleteFunc(causes, func(c cause) bool {
		mark, dismissed := k.Dismissed[c.reason]
		return dismissed && mark == c.mark
	})
}

func (k *common) dismiss(causes ...cause) {
	for _, c := range causes {
		dismissed := map[Reason]string{}
		maps.Copy(dismissed, k.Dismissed)
		dismissed[c.reason] = c.mark
		k.Dismissed = dismissed
	}
}

// decide applies a decision, or says why it has no effect.
func (d *draft) decide(decision Decision) (refusal string) {
	causes := d.standing().causes
	i := slices.IndexFunc(causes, func(c cause) bool { return c.reason == decision.Reason })
	switch {
	case i < 0:
		return "The review was no longer open."
	case causes[i].mark != decision.Cause:
		return "The review had changed since it was read, so it stays open."
	case decision.Action == Dismiss:
		d.known.shared().dismiss(causes[i])
		return ""
	case decision.Action != Accept || !causes[i].canAccept:
		return "The review withholds no payment, so it can only be dismissed."
	}
	switch k := d.known.(type) {
	case *order:
		k.accept()
	case *charge:
		k.accept(decision.Reason)
	}
	return ""
}

// review closes the reviews whose cause is gone or decided, and opens one for each new cause.
func (a *announcer) review(causes []cause) {
	now, command := a.step.event.StoredAt, a.step.command
	for _, held := range a.Reviews {
		if slices.ContainsFunc(causes, func(c cause) bool { return c.reason == held.Reason }) {
			continue
		}
		held.Resolution = &Resolution{Action: Cleared, At: now}
		if command != nil && command.Decide != nil && command.Kind == held.Kind && command.Decide.Reason == held.Reason {
			held.Resolution = &Resolution{command.Decide.Action, command.By, command.Decide.Note, now}
		}
		a.emit(ReviewResolved, held.ID).Review = &held
	}
	var open []Review
	for _, c := range causes {
		review := Review{
			Reason: c.reason, Source: a.key.Source, Kind: a.key.Kind, ObjectID: a.key.ID,
			Detail: c.detail, Cause: c.mark, CanAccept: c.canAccept, OpenedAt: now,
		}
		if i := slices.IndexFunc(a.Reviews, func(held Review) bool { return held.Reason == c.reason }); i >= 0 {
			review.ID, review.OpenedAt = a.Reviews[i].ID, a.Reviews[i].OpenedAt
		} else {
			// Counted by reason, so that an id never comes to mean another review after a restore.
			review.ID = idOf("review_", a.key, string(c.reason), a.nextOccurrence(ReviewOpened+"."+FactType(c.reason)))
			a.emit(ReviewOpened, review.ID).Review = &review
		}
		open = append(open, review)
	}
	a.Reviews = open
}
