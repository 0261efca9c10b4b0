package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/view"
)

// Customer is one of the merchant's users, as a shop asks about them.
type Customer struct {
	domain.Object
	Plans []string `json:"plans" doc:"The names of the configured plans that the customer has."`
	// UpdatedAt takes the place of the object's, which cannot be null.
	UpdatedAt *time.Time `json:"updated_at" doc:"The booking time of this version. Null for a user who is unknown."`
}

// Customer says what a user may use now, or as of a booking time unless that is zero. One who is unknown is inactive.
// With no source it is as DefaultSource says. Unlike an order it never falls back, as test money must buy no live access.
func (q *Reads) Customer(ctx context.Context, source, ref string, asOf time.Time) (Customer, error) {
	v, err := q.Orders(ctx)
	if err != nil {
		return Customer{}, err
	}
	key := domain.Key{Source: cmp.Or(source, DefaultSource(q.node.Config())), Kind: domain.Customer, ID: ref}
	var o domain.Object
	if asOf.IsZero() {
		// One row is read, and a context that can end would cost a goroutine.
		state, stateErr := v.State(context.WithoutCancel(ctx), key)
		o, asOf, err = state.Object(), q.Now(), stateErr
	} else {
		o, err = v.ObjectAt(ctx, key, asOf)
	}
	if errors.Is(err, view.ErrNotFound) {
		o, err = domain.Object{Source: key.Source, Kind: key.Kind, ID: ref, Test: key.Source == domain.TestOrders}, nil
	}
	return q.customerAt(o, asOf), err
}

func (q *Reads) customerAt(o domain.Object, now time.Time) Customer {
	o = withAccessAt(o, now)
	var products []string
	if o.Access != nil {
		for _, e := range o.Access.Entitlements {
			products = append(products, e.Product)
		}
	}
	c := Customer{Object: o, Plans: q.node.Config().Plans.Of(products...)}
	if !o.UpdatedAt.IsZero() {
		c.UpdatedAt = &o.UpdatedAt
	}
	return c
}

// Customers lists customers by source and status. A filter with a CustomerID finds those that a provider's id stands for.
func (q *Reads) Customers(ctx context.Context, f view.ObjectFilter, w view.Window) (view.Page[Customer], error) {
	found := view.Page[Customer]{Items: []Customer{}}
	v, err := q.Orders(ctx)
	if err != nil {
		return found, err
	}
	if f.CustomerID == "" {
		page, err := v.Objects(ctx, view.ObjectFilter{Kind: domain.Customer, Source: f.Source, Status: f.Status}, w)
		if err != nil {
			return found, err
		}
		for _, o := range page.Items {
			found.Items = append(found.Items, q.customerAt(o, q.Now()))
		}
		found.Next = page.Next
	} else if found.Items, err = q.customersWithID(ctx, v, f.CustomerID); err != nil {
		return found, err
	}
	found.Items = slices.DeleteFunc(found.Items, func(c Customer) bool {
		return f.Status != "" && c.Status != f.Status || f.Source != "" && c.Source != f.Source
	})
	return found, nil
}

func (q *Reads) customersWithID(ctx context.Context, v *view.View, id string) ([]Customer, error) {
	keys, err := v.CustomersWithID(ctx, id)
	customers := make([]Customer, len(keys))
	for i := 0; i < len(keys) && err == nil; i++ {
		customers[i], err = q.Customer(ctx, keys[i].Source, keys[i].ID, time.Time{})
	}
	return customers, err
}

// CustomerStory is what support needs to know of a customer.
type CustomerStory struct {
	Customer
	Verdict       Verdict         `json:"verdict"`
	Rights        []Right         `json:"rights" doc:"The access, with the reason for each part."`
	Subscriptions []Story         `json:"subscriptions" doc:"The newest 50, with or without access."`
	Orders        []domain.Object `json:"orders" doc:"The newest 50."`
	Charges       []domain.Object `json:"charges" doc:"The newest 50."`
	Owed          []Share         `json:"owed" doc:"The money that is theirs, on any of their charges."`
}

// Right is one product that a customer may use, and why.
type Right struct {
	domain.Entitlement
	Plans []string `json:"plans"`
	Why   string   `json:"why"`
}

// Known reports whether paystate has heard of the customer.
func (s CustomerStory) Known() bool {
	return s.UpdatedAt != nil || len(s.Subscriptions)+len(s.Orders)+len(s.Charges) > 0
}

// CustomerStory tells what a customer has access to, what they have bought, and what they are owed.
func (q *Reads) CustomerStory(ctx context.Context, source, ref string) (s CustomerStory, err error) {
	if s.Customer, err = q.Customer(ctx, source, ref, time.Time{}); err != nil {
		return s, err
	}
	t := teller{q, Viewer{CanWrite: true}, ctx, q.node.View}
	newest := func(kind domain.Kind) (view.Page[view.Listed], error) {
		return t.view.List(ctx, view.ObjectFilter{Kind: kind, CustomerRef: ref, OrderSource: s.Source},
			view.Window{Limit: limits.SearchHits, NewestFirst: true})
	}
	subscriptions, subscriptionsErr := newest(domain.Subscription)
	orders, ordersErr := newest(domain.Order)
	charges, chargesErr := newest(domain.Charge)
	s.Owed, err = t.owedTo(s.Object)
	if err := errors.Join(subscriptionsErr, ordersErr, chargesErr, err); err != nil {
		return s, err
	}
	s.Orders, s.Charges, s.Subscriptions = objectsOf(orders.Items), objectsOf(charges.Items), make([]Story, len(subscriptions.Items))
	for i, subscription := range subscriptions.Items {
		if s.Subscriptions[i], err = t.tell(subscription); err != nil {
			return s, err
		}
	}
	s.Rights = make([]Right, len(s.Access.Entitlements))
	for i, e := range s.Access.Entitlements {
		s.Rights[i] = Right{e, q.node.Config().Plans.Of(e.Product), whyEntitled(e)}
	}
	s.Verdict = s.verdict()
	return s, nil
}

func (t teller) owedTo(customer domain.Object) ([]Share, error) {
	filter := view.ObjectFilter{Kind: domain.Charge, CustomerRef: customer.ID, OrderSource: customer.Source, InDebt: true}
	charges, err := t.view.List(t.ctx, filter, view.Window{Limit: view.MaxLimit})
	owed := []Share{}
	for _, charge := range charges.Items {
		story, err := t.tell(charge)
		if err != nil {
			return nil, err
		}
		if story.Share != nil {
			owed = append(owed, *story.Share)
		}
	}
	return owed, err
}

func whyEntitled(e domain.Entitlement) string {
	switch {
	case e.Source == domain.GrantSource && e.Note != "":
		return fmt.Sprintf("Granted by %s: “%s”.", e.By, e.Note)
	case e.Source == domain.GrantSource:
		return fmt.Sprintf("Granted by %s.", e.By)
	case e.Kind == domain.Charge:
		return fmt.Sprintf("Bought with the payment %s at %s.", e.ObjectID, e.Source)
	}
	return fmt.Sprintf("From the subscription %s at %s.", e.ObjectID, e.Source)
}

func (s CustomerStory) verdict() Verdict {
	v := Verdict{Tone: Neutral, Title: "No access", Advice: advise(s.Owed)}
	switch {
	case len(s.Rights) > 0:
		var products []string
		for _, right := range s.Rights {
			product := cmp.Or(strings.Join(right.Plans, " and "), right.Product)
			if right.Until != nil {
				product += " until " + Time(*right.Until)
			}
			products = append(products, product)
		}
		v.Tone, v.Title, v.Reason = Good, "Has access", "The customer may use "+strings.Join(products, "; ")+"."
	case len(s.Subscriptions) > 0:
		latest := s.Subscriptions[0].Verdict
		v.Reason, v.Advice = latest.Reason, strings.TrimSpace(latest.Advice+" "+v.Advice)
		if hasAccess(s.Subscriptions[0].Object) {
			v.Reason = "Their latest subscription gives access, but names no product."
		}
	case s.Known():
		v.Reason = "The customer has no subscription, and no access by hand."
	default:
		v.Reason = "No payment, subscription or grant names this customer."
	}
	return v
}
