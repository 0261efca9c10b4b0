package console

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/view"
)

// natsWait keeps a page that mostly reads the view from waiting long for NATS.
const natsWait = 3 * time.Second

type objectPage struct {
	domain.Object
	// Known is false where events name the object, but none has made it known.
	Known       bool
	Verdict     *verdict
	Expectation *domain.Expectation
	Reviews     []domain.Review
	Attempts    []domain.Object
	// PaidBy is another attempt, which paid the order.
	PaidBy   *domain.Object
	Timeline view.Page[view.Event]
	Ledger   view.Page[domain.Entry]
	CanAsk   bool

	HasDestinations bool
	Deliveries      view.Page[outbox.Delivery]
	// DeliveriesFault is why they cannot be shown.
	DeliveriesFault error
}

func showObject(v *visit, kind domain.Kind) error {
	key := domain.Key{Source: v.query.Get("source"), Kind: kind, ID: v.query.Get("id")}
	if key.Source == "" || key.ID == "" {
		return node.Refuse(node.NotFound, "the address lacks the %s’s source or id", kind)
	}
	state, err := v.view.State(v.ctx, key)
	if err != nil && !errors.Is(err, view.ErrNotFound) {
		return err
	}
	p := objectPage{Object: domain.Object{Source: key.Source, Kind: kind, ID: key.ID}, Known: state.Exists(), CanAsk: kind == domain.Charge && v.canAsk(key.Source)}
	if p.Known {
		p.Object = state.Object()
	}
	if p.Timeline, err = v.view.Events(v.ctx, view.EventFilter{Source: p.Source, Kind: kind, ObjectID: p.ID}, v.window("after", false)); err != nil {
		return err
	}
	switch {
	case p.Known:
		err = p.describe(v, state)
	case len(p.Timeline.Items) == 0:
		err = node.Refuse(node.NotFound, "there is no %s %.80q at %.40q", kind, key.ID, key.Source)
	default:
		p.Verdict = unknownVerdict(v, key.Source, p.Timeline.Items)
	}
	if err != nil {
		return err
	}
	return render(v, "object", heading{Title: label(kind) + " " + p.ID, Section: "/" + string(kind) + "s"}, &p)
}

func (v *visit) canAsk(source string) bool { return v.config.Sources[source].API != nil }

func (p *objectPage) describe(v *visit, state domain.State) (err error) {
	p.Reviews, p.HasDestinations = state.Reviews(), len(v.config.Destinations) > 0
	if expectation, registered := state.Expectation(); registered {
		p.Expectation = &expectation
	}
	facts := view.FactFilter{Source: p.Source, ObjectID: p.ID}
	if p.Ledger, err = v.view.Ledger(v.ctx, facts, v.window("ledger_after", false)); err != nil {
		return err
	}
	p.Deliveries, p.DeliveriesFault = v.deliveries(facts, v.window("deliveries_after", false))
	if p.Kind != domain.Charge {
		return nil
	}
	found, err := v.judge(state)
	if p.Verdict = &found; err != nil || p.OrderRef == nil {
		return err
	}
	order, err := v.view.Order(v.ctx, *p.OrderRef)
	if err != nil {
		return ignoreNotFound(err)
	}
	others := slices.DeleteFunc(order.Charges, func(o domain.Object) bool { return o.Key() == p.Key() })
	p.Attempts = others[:min(len(others), pageSize)]
	if best := decisive(others); best.HoldsPayment() && p.HoldsPayment() {
		p.Verdict = &paidTwice
	} else if best.HoldsPayment() {
		p.PaidBy, p.Verdict.Advice = &best, ""
	}
	return nil
}

func ignoreNotFound(err error) error {
	if errors.Is(err, view.ErrNotFound) {
		return nil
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

// judge gathers the evidence on a charge.
func (v *visit) judge(state domain.State) (verdict, error) {
	c, first := state.Object(), view.Window{Limit: 1}
	settled := c.Settlement != nil && *c.Settlement == domain.SettlementCompleted
	e := evidence{charge: c, reviews: state.Reviews(), canAsk: v.canAsk(c.Source), awaitsSettling: !settled && v.config.Sources[c.Source].Settings().FulfillOnSettled}
	unreadable, eventsErr := v.view.Events(v.ctx, view.EventFilter{Source: c.Source, ObjectID: c.ID, Outcome: domain.Unreadable}, first)
	fulfill, factsErr := v.view.Facts(v.ctx, view.FactFilter{Source: c.Source, ObjectID: c.ID, Type: domain.ChargeFulfill}, first)
	e.unreadable, e.fulfilled = len(unreadable.Items) > 0, len(fulfill.Items) > 0
	// A destination is judged by the first of these that it takes.
	for _, t := range []domain.FactType{domain.ChargeFulfill, "charge.paid", domain.EntryOrderPaid.Fact()} {
		if e.fulfilled && !e.newsUnavailable {
			page, err := v.deliveries(view.FactFilter{Source: c.Source, ObjectID: c.ID, Type: t}, first)
			untold := slices.DeleteFunc(page.Items, func(d outbox.Delivery) bool {
				return slices.ContainsFunc(e.news, func(have outbox.Delivery) bool { return have.Destination == d.Destination })
			})
			e.news, e.newsUnavailable = append(e.news, untold...), err != nil
		}
	}
	return e.verdict(), errors.Join(eventsErr, factsErr)
}

// unknownVerdict is for an id that was asked about, or that only events of no effect have named.
func unknownVerdict(v *visit, source string, timeline []view.Event) *verdict {
	if slices.ContainsFunc(timeline, func(e view.Event) bool { return e.Origin != domain.FromOperator }) {
		return &verdict{warning, "Nothing is booked for this id", "Events name it, but none has said what state it is in.", "The timeline says why."}
	}
	found := &verdict{waiting, "Waiting for the provider", "paystate has never seen this charge, and has asked about it.", "Reload in a moment."}
	ctx, cancel := context.WithTimeout(v.ctx, natsWait)
	defer cancel()
	statuses, _ := v.node.Reconciler().Status(ctx) // the overview says why they cannot be read
	if i := slices.IndexFunc(statuses, func(s reconcile.Status) bool { return s.Source == source }); i >= 0 && statuses[i].LastErrorAt.After(timeline[0].ReceivedAt) {
		found.Tone, found.Advice = warning, "Check the id and the source."
		found.Reason += " The latest failed lookup at this source: " + statuses[i].LastError
	}
	return found
}
