package console

import (
	"context"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/view"
)

type objectsPage struct {
	view.Page[domain.Object]
	Kind domain.Kind
}

func listObjects(v *visit, kind domain.Kind) error {
	filter := view.ObjectFilter{Kind: kind, Source: v.query.Get("source"), Status: domain.Status(v.query.Get("status"))}
	page, err := v.view.Objects(v.ctx, filter, v.window("after", true))
	if err != nil {
		return err
	}
	return render(v, "objects", heading{Title: label(kind) + "s", Section: v.r.URL.Path}, objectsPage{page, kind})
}

type eventsPage struct {
	view.Page[view.Event]
	Outcomes []domain.Outcome
}

func listEvents(v *visit) error {
	filter := view.EventFilter{Source: v.query.Get("source"), Outcome: domain.Outcome(v.query.Get("outcome"))}
	page, err := v.view.Events(v.ctx, filter, v.window("after", true))
	if err != nil {
		return err
	}
	return render(v, "events", heading{Title: "Events", Section: "/events"}, eventsPage{page, domain.Outcomes()})
}

// listReviews shows the longest wait first, and the closed ones newest first.
func listReviews(v *visit) error {
	closed := v.query.Get("show") == "closed"
	page, err := v.view.Reviews(v.ctx, view.ReviewFilter{Source: v.query.Get("source"), Resolved: closed}, v.window("after", closed))
	if err != nil {
		return err
	}
	return render(v, "reviews", heading{Title: "Reviews", Section: "/reviews"}, page)
}

// reviewCard is a review with the form that decides it, if the visitor may.
type reviewCard struct {
	domain.Review
	Form *form
}

// Card binds the decision to the cause that is shown.
func (v *visit) Card(r domain.Review) reviewCard {
	return reviewCard{r, v.Form("/resolve", "id", r.ID, "cause", r.Cause)}
}

type deliveriesPage struct {
	Destinations []outbox.Status
	State        outbox.State
	Failed       view.Page[outbox.Delivery]
}

func listDeliveries(v *visit) (err error) {
	ctx, cancel := context.WithTimeout(v.ctx, 3*natsWait)
	defer cancel()
	p := deliveriesPage{State: outbox.Dead}
	if v.query.Get("show") == string(outbox.Retrying) {
		p.State = outbox.Retrying
	}
	if p.Destinations, err = v.node.Destinations(ctx); err != nil {
		return err
	}
	if p.Failed, err = v.node.FailedDeliveries(ctx, outbox.Filter{State: p.State}, v.window("after", false)); err != nil {
		return err
	}
	return render(v, "deliveries", heading{Title: "Deliveries", Section: "/deliveries"}, p)
}
