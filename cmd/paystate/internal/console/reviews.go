package console

import (
	"cmp"
	"errors"
	"strings"

	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// reviewCard is a review with what bears on it, and the form that decides it if the visitor may.
type reviewCard struct {
	domain.Review
	// Order is the address of the order that a charge's reference names.
	Order, OrderRef string
	// OrderPaid says that accepting would pay for an order that other charges have paid.
	OrderPaid bool
	// Disputed says that a dispute has taken some of the charge's money, or may, so only its verdict can advise a refund.
	Disputed bool
	Form     *form
}

// card binds the decision to the cause, and to the warning, that are shown.
func (v *visit) card(r domain.Review) (reviewCard, error) {
	c, warned := reviewCard{Review: r}, ""
	if r.Kind == domain.Charge {
		state, err := v.view.State(v.ctx, domain.Key{Source: r.Source, Kind: r.Kind, ID: r.ObjectID})
		charge := state.Object()
		order, orderErr := v.orderOf(charge)
		if err := errors.Join(ignoreNotFound(err), orderErr); err != nil {
			return c, err
		}
		if charge.OrderRef != nil {
			c.Order, c.OrderRef = orderLink(charge), *charge.OrderRef
		}
		c.OrderPaid = r.CanAccept && r.Resolution == nil && order.Object().Status == domain.Paid
		c.Disputed = isPositive(charge.AmountDisputed) || charge.InDispute()
	}
	if c.OrderPaid {
		warned = "yes"
	}
	c.Form = v.Form("/resolve", "id", r.ID, "cause", r.Cause, "order_paid", warned)
	return c, nil
}

func (v *visit) cards(reviews []domain.Review) (cards []reviewCard, err error) {
	cards = make([]reviewCard, len(reviews))
	for i := 0; i < len(reviews) && err == nil; i++ {
		cards[i], err = v.card(reviews[i])
	}
	return cards, err
}

type reviewsPage struct {
	Cards   []reviewCard
	Next    int64
	Closed  bool
	Tabs    []tab
	Reasons []domain.Reason
}

// listReviews shows the longest wait first, and of the closed ones the latest decision first.
func listReviews(v *visit) error {
	p := reviewsPage{Closed: v.query.Get("show") == "closed", Reasons: domain.Reasons()}
	filter := view.ReviewFilter{Source: v.query.Get("source"), Reason: domain.Reason(v.query.Get("reason"))}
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
	if p.Cards, err = v.cards(page.Items); err != nil {
		return err
	}
	return render(v, "reviews", heading{Title: "Reviews", Section: "/reviews"}, p)
}

func resolve(v *visit) (err error) {
	id, action := v.query.Get("id"), domain.Action(v.r.PostForm.Get("action"))
	note := strings.TrimSpace(strings.ReplaceAll(v.r.PostForm.Get("note"), "\r\n", "\n"))
	if v.view, err = v.node.View(v.ctx); err != nil {
		return err
	}
	if err := v.checkWarned(id, action); err != nil {
		return err
	}
	receipt, err := v.node.Resolve(v.ctx, v.Session.Name, id, action, note, v.query.Get("cause"))
	if err == nil && receipt.Outcome == nil {
		return v.done(recorded, v.back())
	}
	if err == nil && *receipt.Outcome != input.Applied {
		err = node.Refuse(node.Conflict, "%s", cmp.Or(receipt.Reason, "the decision had no effect"))
	}
	if err != nil {
		review, _ := v.view.Review(v.ctx, id) // Resolve has said why it cannot be read
		end := review.Resolution
		if end == nil {
			return err
		}
		// A double click sends one decision twice.
		if end.By != v.Session.Name || end.Action != action || end.Note != note {
			return node.Refuse(node.Conflict, "%s", lostRace(*end))
		}
	}
	if action == domain.Accept {
		return v.done(accepted, v.back())
	}
	return v.done(dismissed, v.back())
}

// checkWarned refuses to accept a charge whose order was paid after the form was shown.
func (v *visit) checkWarned(id string, action domain.Action) error {
	if action != domain.Accept || v.query.Has("order_paid") {
		return nil
	}
	v.catchUp()
	review, err := v.view.Review(v.ctx, id)
	if err != nil {
		return ignoreNotFound(err) // Resolve says so
	}
	c, err := v.card(review)
	if err != nil || !c.OrderPaid {
		return err
	}
	// The order may have been paid by this very charge, on the first half of a double click.
	if review, err = v.view.Review(v.ctx, id); err != nil || review.Resolution != nil {
		return err
	}
	return node.Refuse(node.Conflict, "another charge has paid the order %.80q since the review was shown: look at it again", c.OrderRef)
}

func lostRace(end domain.Resolution) string {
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
