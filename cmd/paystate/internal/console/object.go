package console

import (
	"errors"
	"slices"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// objectPage is that of a charge, a subscription or anything else at one source.
type objectPage struct {
	domain.Object
	query.Story
	history
	// Known is false where events name the object, but none has said what state it is in.
	Known  bool
	Cards  reviewCards
	Ledger view.Page[domain.Entry]
	// Questions holds the latest one about a charge, while the provider has not answered it.
	Questions []question
	// Payments are the latest charges of a subscription.
	Payments view.Page[view.Listed]
	// Carried is what a payout was made of.
	Carried *payoutContents
}

func showObject(v *visit, kind domain.Kind) error {
	key := domain.Key{Source: v.params.Get("source"), Kind: kind, ID: v.params.Get("id")}
	if key.Source == "" || key.ID == "" {
		return refusal.New(refusal.NotFound, "the address lacks a source or an id")
	}
	story, err := v.node.Query.Story(v.ctx, v.viewer(), key)
	p := objectPage{Object: story.Object, Story: story, Known: err == nil}
	if isNotFound(err) {
		p.Object = domain.Object{Source: key.Source, Kind: kind, ID: key.ID}
	} else if err != nil {
		return err
	}
	if p.history, err = v.history(p.Key(), p.Known); err != nil {
		return err
	}
	switch events := p.Timeline.Items; {
	case p.Known:
		err = p.addDetails(v)
	case len(events) == 0:
		err = refusal.New(refusal.NotFound, "there is no %s %.80q at %.40q", kind, key.ID, key.Source)
	case kind == domain.Charge && !slices.ContainsFunc(events, view.Event.IsTrace):
		return v.redirect(link("/ask", "source", key.Source, "id", key.ID))
	}
	if err != nil {
		return err
	}
	return render(v, "object", heading{Title: label(kind) + " " + p.ID, Section: listPath(kind)}, &p)
}

func (p *objectPage) addDetails(v *visit) error {
	var ledgerErr, kindErr error
	o := p.Object
	p.Cards = v.cards(p.Reviews)
	p.Ledger, ledgerErr = v.view.Ledger(v.ctx, view.FactFilter{Source: o.Source, ObjectID: o.ID}, v.window("ledger_after", false))
	switch o.Kind {
	case domain.Charge:
		p.Questions, kindErr = v.openQuestions([]domain.Member{{Source: o.Source, ID: o.ID}})
	case domain.Subscription:
		payments := view.ObjectFilter{Kind: domain.Charge, Source: o.Source, SubscriptionID: o.ID}
		p.Payments, kindErr = v.view.List(v.ctx, payments, v.window("payments_after", true))
	case domain.Payout:
		p.Carried, kindErr = v.payoutContents(o)
	default:
	}
	return errors.Join(ledgerErr, kindErr)
}

// OrderVerdict is that of a charge's order. It is nil if it would only repeat the charge's.
func (p *objectPage) OrderVerdict() *query.Verdict {
	if p.Order == nil || !p.Order.Formed || p.Order.Nearest != nil && p.Order.Nearest.Key() == p.Key() {
		return nil
	}
	return &p.Order.Verdict
}

// Shares holds what is owed of a charge, in the form that an order gives it.
func (p *objectPage) Shares() []query.Share {
	if p.Share == nil || p.Share.Owed.IsZero() {
		return nil
	}
	return []query.Share{*p.Share}
}

// Shipment is what a release lets ship: a charge's order, or the charge itself if it has none.
func (p *objectPage) Shipment() domain.Object {
	if p.Order != nil && p.Order.Formed {
		return p.Order.Object
	}
	return p.Object
}
