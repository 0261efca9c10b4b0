package fold

import (
	"maps"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// cause is a present ground for a review.
type cause struct {
	reason    domain.Reason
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
		dismissed := map[domain.Reason]string{}
		maps.Copy(dismissed, k.Dismissed)
		dismissed[c.reason] = c.mark
		k.Dismissed = dismissed
	}
}

// decide applies a decision, or says why it has no effect.
func (d *draft) decide(decision input.Decision) (refusal string) {
	causes := d.standing().causes
	i := slices.IndexFunc(causes, func(c cause) bool { return c.reason == decision.Reason })
	switch {
	case i < 0:
		return "The review was no longer open."
	case causes[i].mark != decision.Cause:
		return "The review had changed since it was read, so it stays open."
	case decision.Action == domain.Dismiss:
		d.known.shared().dismiss(causes[i])
		return ""
	case decision.Action != domain.Accept || !causes[i].canAccept:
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
		held.Resolution = &domain.Resolution{Action: domain.Cleared, At: now}
		if command != nil && command.Decide != nil && command.Kind == held.Kind && command.Decide.Reason == held.Reason {
			held.Resolution = &domain.Resolution{command.Decide.Action, command.By, command.Decide.Note, now}
		}
		a.emit(domain.ReviewResolved, held.ID).Review = &held
	}
	var open []domain.Review
	for _, c := range causes {
		review := domain.Review{
			Reason: c.reason, Source: a.key.Source, Kind: a.key.Kind, ObjectID: a.key.ID,
			Detail: c.detail, Cause: c.mark, CanAccept: c.canAccept, OpenedAt: now,
		}
		if i := slices.IndexFunc(a.Reviews, func(held domain.Review) bool { return held.Reason == c.reason }); i >= 0 {
			review.ID, review.OpenedAt = a.Reviews[i].ID, a.Reviews[i].OpenedAt
		} else {
			// Counted by reason, so that an id never comes to mean another review after a restore.
			review.ID = idOf("review_", a.key, string(c.reason), a.nextOccurrence(domain.ReviewOpened+"."+domain.FactType(c.reason)))
			a.emit(domain.ReviewOpened, review.ID).Review = &review
		}
		open = append(open, review)
	}
	a.Reviews = open
}
