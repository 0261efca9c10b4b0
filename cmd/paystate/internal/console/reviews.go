package console

import (
	"cmp"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// reviewCard is a review with the form that decides it, if the visitor may.
type reviewCard struct {
	query.Review
	Form *form
}

// reviewCards are the reviews of one page.
type reviewCards struct{ Open, Decided []reviewCard }

// card ties the decision to the cause and the warning that are shown, so that it is refused if either has changed.
func (v *visit) card(r query.Review) reviewCard {
	warned := ""
	if r.OrderPaid {
		warned = "yes"
	}
	return reviewCard{r, v.Form("/resolve", "id", r.ID, "cause", r.Cause, "order_paid", warned)}
}

// cards leaves out the reviews that cleared by themselves, which the timeline tells of.
func (v *visit) cards(reviews []query.Review) (cards reviewCards) {
	for _, r := range reviews {
		if r.Resolution == nil {
			cards.Open = append(cards.Open, v.card(r))
		} else if r.Resolution.Action != domain.Cleared {
			cards.Decided = append(cards.Decided, v.card(r))
		}
	}
	return cards
}

type reviewsPage struct {
	Cards   []reviewCard
	Next    int64
	Closed  bool
	Tabs    []tab
	Reasons []domain.Reason
}

// listReviews shows the open ones oldest first, and the closed ones by the latest decision.
func listReviews(v *visit) error {
	p := reviewsPage{Closed: v.params.Get("show") == "closed", Reasons: domain.Reasons()}
	filter := view.ReviewFilter{Source: v.params.Get("source"), Reason: domain.Reason(v.params.Get("reason"))}
	for _, show := range []string{"", "closed"} {
		filter.Resolved = show != ""
		n, err := v.view.CountReviews(v.ctx, filter)
		if err != nil {
			return err
		}
		address := link("/reviews", "show", show, "source", filter.Source, "reason", string(filter.Reason))
		p.Tabs = append(p.Tabs, tab{label(cmp.Or(show, "open")), address, filter.Resolved == p.Closed, count(n)})
	}
	filter.Resolved = p.Closed
	page, err := v.view.Reviews(v.ctx, filter, v.window("after", p.Closed))
	if err != nil {
		return err
	}
	p.Next = page.Next
	for _, stored := range page.Items {
		r, err := v.node.Query.Review(v.ctx, stored)
		if err != nil {
			return err
		}
		p.Cards = append(p.Cards, v.card(r))
	}
	return render(v, "reviews", heading{Title: "Reviews", Section: "/reviews"}, p)
}

func resolve(v *visit) (err error) {
	id, action, done := v.params.Get("id"), domain.Action(v.field("action")), dismissed
	if v.view, err = v.node.Query.View(v.ctx); err != nil {
		return err
	}
	if action == domain.Accept {
		done = accepted
		if err := v.checkWarned(id); err != nil {
			return err
		}
	}
	receipt, err := v.node.Commands.Resolve(v.ctx, v.Session.Name, id, action, v.note(), v.params.Get("cause"))
	if err == nil {
		if err = v.finish(receipt, done); err == nil {
			return nil
		}
	}
	review, _ := v.view.Review(v.ctx, id) // err has the reason if it cannot be read
	switch end := review.Resolution; {
	case end == nil:
		return err
	case end.By == v.Session.Name && end.Action == action && end.Note == v.note():
		return v.done(done, v.back()) // a double click sends one decision twice
	default:
		return refusal.New(refusal.Conflict, "%s", alreadyDecided(*end))
	}
}

// checkWarned refuses to accept a charge whose order was paid after the form was shown.
func (v *visit) checkWarned(id string) error {
	if v.params.Has("order_paid") {
		return nil
	}
	v.catchUp()
	stored, err := v.view.Review(v.ctx, id)
	if err != nil {
		return missing(err, "there is no review %.80q", id)
	}
	review, err := v.node.Query.Review(v.ctx, stored)
	if err != nil || !review.OrderPaid {
		return err
	}
	// The order may have been paid by this very charge, on the first half of a double click.
	if stored, err = v.view.Review(v.ctx, id); err != nil || stored.Resolution != nil {
		return err
	}
	return refusal.New(refusal.Conflict, "another charge has paid the order %.80q since the review was shown: look at it again", review.OrderRef)
}

func alreadyDecided(end domain.Resolution) string {
	at := clock(end.At) + " UTC"
	if end.Action == domain.Cleared {
		return "the review cleared by itself on " + at + ": its cause is gone"
	}
	text := "the review was already " + string(end.Action) + "ed by " + end.By + " on " + at
	if end.Note != "" {
		text += ", with the note “" + end.Note + "”"
	}
	return text
}
