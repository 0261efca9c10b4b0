package fold

import (
	"maps"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// cause is a present ground for a review.
type cause struct {
	reason domain.Reason
	// mark is a code for the situation, with its figures. A decision holds for one mark, whatever the detail says.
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
func (s *step) decide(d *draft, decision input.Decision) (refusal string) {
	causes := s.standing(d).causes
	former := func(c cause) bool { return d.key.Kind == domain.Order && c.answersFormerly(decision) }
	i := slices.IndexFunc(causes, func(c cause) bool { return c.reason == decision.Reason || former(c) })
	switch {
	case i < 0:
		return because(reviewNotOpen)
	case causes[i].mark != decision.Cause && !former(causes[i]) && !d.showedAsFormat2(decision):
		return because(reviewChanged)
	case decision.Action == domain.Dismiss:
		d.known.shared().dismiss(causes[i])
	case decision.Action != domain.Accept || !causes[i].canAccept:
		return because(onlyDismiss)
	default:
		d.known.accept(s, d, decision.Reason)
	}
	return ""
}

// showedAsFormat2 reports whether the decision is on a review that has stood open since before the upgrade. Today's rules
// may give the same situation another mark.
func (d *draft) showedAsFormat2(decision input.Decision) bool {
	return d.announced.FromFormat2 &&
		slices.ContainsFunc(d.announced.Reviews, func(r domain.Review) bool { return r.Reason == decision.Reason && r.Cause == decision.Cause })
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
			held.Resolution = &domain.Resolution{Action: command.Decide.Action, By: command.By, Note: command.Decide.Note, At: now}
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
