package console

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/view"
)

// natsWait keeps a page that mostly reads the view from waiting long for NATS.
const natsWait = 3 * time.Second

// history is an object's events, and the deliveries of its facts.
type history struct {
	Timeline view.Page[view.Event]

	HasDestinations bool
	Deliveries      view.Page[outbox.Delivery]
	// DeliveriesFault is why they cannot be shown.
	DeliveriesFault error
}

type objectPage struct {
	domain.Object
	history
	// Known is false where events name the object, but none has made it known.
	Known       bool
	Verdict     *verdict
	Expectation *input.Expectation
	Reviews     []reviewCard
	Ledger      view.Page[domain.Entry]
	// Question is the latest one to the provider about a charge, while it has had no answer.
	Question *question

	// Order is the one of which a charge is a member. OrderVerdict is nil if it would only repeat the charge's.
	Order        *domain.Object
	OrderVerdict *verdict
	// Payments are the latest charges of a subscription.
	Payments view.Page[view.Listed]
}

func showObject(v *visit, kind domain.Kind) error {
	key := domain.Key{Source: v.query.Get("source"), Kind: kind, ID: v.query.Get("id")}
	if key.Source == "" || key.ID == "" {
		return node.Refuse(node.NotFound, "the address lacks the %s’s source or id", kind)
	}
	state, err := v.view.State(v.ctx, key)
	if ignoreNotFound(err) != nil {
		return err
	}
	p := objectPage{Object: domain.Object{Source: key.Source, Kind: kind, ID: key.ID}, Known: state.Exists()}
	if p.Known {
		p.Object = state.Object()
	}
	if p.history, err = v.history(p.Key(), p.Known); err != nil {
		return err
	}
	switch events := p.Timeline.Items; {
	case p.Known:
		err = p.describe(v, state)
	case len(events) == 0:
		err = node.Refuse(node.NotFound, "there is no %s %.80q at %.40q", kind, key.ID, key.Source)
	case kind == domain.Charge && !slices.ContainsFunc(events, view.Event.IsTrace):
		return v.redirect(link("/ask", "source", key.Source, "id", key.ID))
	default:
		p.Verdict = &verdict{
			warning, "Nothing is booked for this id", "Events name it, but none has said what state it is in.", "The timeline says why.",
		}
	}
	if err != nil {
		return err
	}
	return render(v, "object", heading{Title: label(kind) + " " + p.ID, Section: "/" + string(kind) + "s"}, &p)
}

func (v *visit) history(key domain.Key, known bool) (h history, err error) {
	h.Timeline, err = v.view.Events(v.ctx, view.EventFilter{Source: key.Source, Kind: key.Kind, ObjectID: key.ID}, v.window("after", false))
	if known {
		h.HasDestinations = len(v.config.Destinations) > 0
		facts := view.FactFilter{Source: key.Source, ObjectID: key.ID}
		h.Deliveries, h.DeliveriesFault = v.deliveries(facts, v.window("deliveries_after", false))
	}
	return h, err
}

func (p *objectPage) describe(v *visit, state fold.State) error {
	if expectation, registered := state.Expectation(); registered {
		p.Expectation = &expectation
	}
	var reviewsErr, ledgerErr, kindErr error
	p.Reviews, reviewsErr = v.cards(state.Reviews())
	p.Ledger, ledgerErr = v.view.Ledger(v.ctx, view.FactFilter{Source: p.Source, ObjectID: p.ID}, v.window("ledger_after", false))
	switch p.Kind {
	case domain.Charge:
		kindErr = p.describeCharge(v, state)
	case domain.Subscription:
		p.Verdict = new(subscriptionVerdict(p.Object))
		payments := view.ObjectFilter{Kind: domain.Charge, Source: p.Source, SubscriptionID: p.ID}
		p.Payments, kindErr = v.view.List(v.ctx, payments, v.window("payments_after", true))
	default:
	}
	return errors.Join(reviewsErr, ledgerErr, kindErr)
}

func (p *objectPage) describeCharge(v *visit, state fold.State) error {
	order, err := v.orderOf(p.Object)
	if err != nil {
		return err
	}
	found, err := v.judgeCharge(state, order)
	if err != nil {
		return err
	}
	p.Verdict = &found
	if p.Question, err = v.openQuestion(p.Source, p.ID); err != nil || !order.Exists() {
		return err
	}
	judged, err := v.judgeOrder(order)
	p.Order = new(order.Object())
	if judged.Nearest == nil || judged.Nearest.Key() != p.Key() {
		p.OrderVerdict = &judged.Verdict
	}
	return err
}

// deliveries gives those of a page of facts.
func (v *visit) deliveries(f view.FactFilter, w view.Window) (page view.Page[outbox.Delivery], err error) {
	if len(v.config.Destinations) == 0 {
		return page, nil
	}
	ctx, cancel := context.WithTimeout(v.ctx, natsWait)
	defer cancel()
	facts, err := v.node.Deliveries(ctx, f, w)
	for _, fact := range facts.Items {
		page.Items = append(page.Items, fact.Deliveries...)
	}
	page.Next = facts.Next
	return page, err
}
