package operator

import (
	"context"
	"errors"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/view"
)

// Resolve records a decision on a review. If cause is not empty, the review must still have that cause.
// Of two decisions at once, the fold applies the first in the log.
func (c *Commands) Resolve(ctx context.Context, by, id string, action domain.Action, note, cause string) (Receipt, error) {
	if action != domain.Accept && action != domain.Dismiss {
		return Receipt{}, refusal.New(refusal.Invalid, "action is %.40q, and must be accept or dismiss", action)
	}
	if len(note) > limits.Note {
		return Receipt{}, refusal.New(refusal.Invalid, "the note is longer than %d bytes", limits.Note)
	}
	v, err := c.currentView(ctx)
	if err != nil {
		return Receipt{}, err
	}
	review, err := v.Review(ctx, id)
	switch {
	case errors.Is(err, view.ErrNotFound):
		return Receipt{}, refusal.New(refusal.NotFound, "there is no review %.80q", id)
	case err != nil:
		return Receipt{}, err
	case review.Resolution != nil:
		return Receipt{}, alreadyClosed(*review.Resolution)
	case cause != "" && cause != review.Cause:
		return Receipt{}, refusal.New(refusal.Conflict, "the review has changed since it was read: %s", review.Detail)
	case action == domain.Accept && !review.CanAccept:
		return Receipt{}, refusal.New(refusal.Conflict, "this %s review withholds no payment, so it can only be dismissed", review.Reason)
	}
	// Without its source's settings, an acceptance could ship goods that fulfill_on holds back.
	if _, configured := c.Config().SettingsOf(review.Source); !configured {
		return Receipt{}, refusal.New(refusal.Conflict, "the review's source, %s, is no longer configured", review.Source)
	}
	decision := &input.Decision{Reason: review.Reason, Cause: review.Cause, Action: action, Note: note}
	return c.Append(ctx, review.Source, input.Command{Kind: review.Kind, ObjectID: review.ObjectID, By: by, Decide: decision})
}

func alreadyClosed(end domain.Resolution) error {
	how := string(end.Action)
	if end.By != "" {
		how += " by " + end.By
	}
	return refusal.New(refusal.Conflict, "the review is already closed: %s at %s", how, end.At.Format(time.RFC3339))
}
