package query

import (
	"context"
	"errors"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// Purchase is what a thank-you page shows. Each part is null if there is none.
type Purchase struct {
	Order        *Order         `json:"order"`
	Charge       *domain.Object `json:"charge"`
	Subscription *domain.Object `json:"subscription"`
	Customer     *Customer      `json:"customer"`
}

// HasOutcome reports whether the payment has succeeded or failed, so that waiting would add nothing.
func (p Purchase) HasOutcome() bool {
	if p.Subscription != nil {
		return p.Subscription.Status != domain.Incomplete
	}
	return p.Charge != nil && p.Charge.Status != domain.Pending
}

// Purchase gives all that belongs to the charge or the subscription with an id or an alias.
func (q *Reads) Purchase(ctx context.Context, source, id string, testSource bool) (p Purchase, err error) {
	t, err := q.teller(ctx, Viewer{})
	if err != nil {
		return p, err
	}
	if p.Charge, err = t.newest(view.ObjectFilter{Kind: domain.Charge, Source: source, Name: id}); err != nil {
		return p, err
	}
	if p.Charge != nil && p.Charge.SubscriptionID != "" {
		id = p.Charge.SubscriptionID
	}
	if p.Subscription, err = t.newest(view.ObjectFilter{Kind: domain.Subscription, Source: source, Name: id}); err != nil {
		return p, err
	}
	if p.Subscription != nil {
		*p.Subscription = withAccessAt(*p.Subscription, q.Now())
		if p.Charge == nil {
			p.Charge, err = t.newest(view.ObjectFilter{Kind: domain.Charge, Source: source, SubscriptionID: p.Subscription.ID})
		}
	}
	for _, o := range []*domain.Object{p.Charge, p.Subscription} {
		// An app store's sandbox purchase at a live source costs nothing, so it must unlock nothing.
		if o != nil && err == nil && (testSource || !o.Test) {
			err = t.addBuyer(&p, *o)
		}
	}
	return p, err
}

// newest gives nil if nothing matches.
func (t teller) newest(f view.ObjectFilter) (*domain.Object, error) {
	page, err := t.view.Objects(t.ctx, f, view.Window{Limit: 1, NewestFirst: true})
	if len(page.Items) == 0 {
		return nil, err
	}
	return &page.Items[0], err
}

// addBuyer fills in the order and the customer of a charge or a subscription, unless they are there.
func (t teller) addBuyer(p *Purchase, o domain.Object) error {
	source := domain.OrderKey("", o.Test).Source
	if p.Customer == nil && o.CustomerRef != "" {
		customer, err := t.Customer(t.ctx, source, o.CustomerRef, time.Time{})
		if err != nil {
			return err
		}
		p.Customer = &customer
	}
	if p.Order != nil || o.OrderRef == nil {
		return nil
	}
	if _, err := t.view.State(t.ctx, domain.OrderKey(*o.OrderRef, o.Test)); errors.Is(err, view.ErrNotFound) {
		return nil
	}
	order, err := t.Order(t.ctx, t.Viewer, source, *o.OrderRef, time.Time{})
	p.Order = &order
	return err
}
