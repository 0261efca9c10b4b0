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
)

// Action is how a review ended.
type Action string

// The ends of a review.
const (
	// Accept treats a withheld charge as paid for what was received.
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

func (k *knowledge) undismissed(causes []cause) []cause {
	return slices.DeleteFunc(causes, func(c cause) bool {
		mark, dismissed := k.Dismissed[c.reason]
		return dismissed && mark == c.mark
	})
}

// decide applies a decision, or says why it has no effect.
func (k *knowledge) decide(key Key, d Decision, at instant) (refusal string) {
	causes := k.standing(key).causes
	i := slices.IndexFunc(causes, func(c cause) bool { return c.reason == d.Reason })
	switch {
	case i < 0:
		return "The review was no longer open."
	case causes[i].mark != d.Cause:
		return "The review had changed since it was read, so it stays open."
	case d.Action == Dismiss:
		dismissed := map[Reason]string{}
		maps.Copy(dismissed, k.Dismissed)
		dismissed[d.Reason] = d.Cause
		k.Dismissed = dismissed
	case d.Action != Accept || !causes[i].canAccept:
		return "The review withholds no payment, so it can only be dismissed."
	default:
		if d.Reason == ReviewConflict {
			k.overrule(at)
		}
		k.Accepted = true
	}
	return ""
}
