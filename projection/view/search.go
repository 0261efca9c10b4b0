package view

import (
	"context"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// Matches are what a search found.
type Matches struct {
	Exact      bool            `json:"exact" doc:"These go by the text itself. Otherwise nothing does, and they are near matches."`
	References []Reference     `json:"references"`
	Customers  []string        `json:"customers" doc:"Providers' customer ids. Their subscriptions and latest charges are among the objects."`
	Users      []domain.Object `json:"users" doc:"The merchant's customers, by their reference or a provider's id for them."`
	Objects    []Listed        `json:"objects"`
	Events     []Event         `json:"events" doc:"Those with such an id, and those that are the only trace of an object with one."`
}

// Reference is an order reference that something has.
type Reference struct {
	Ref   string         `json:"ref"`
	Order *domain.Object `json:"order" doc:"The live order, or else the test one. Null if what has the reference forms no order."`
}

// NoMatches has empty lists, which JSON shows as such.
func NoMatches() Matches {
	return Matches{References: []Reference{}, Customers: []string{}, Users: []domain.Object{}, Objects: []Listed{}, Events: []Event{}}
}

// Empty reports whether nothing was found.
func (m Matches) Empty() bool {
	return len(m.References)+len(m.Users)+len(m.Objects)+len(m.Events) == 0
}

// Trim removes the spaces and invisible characters that text brings along from mail and chat.
func Trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || unicode.Is(unicode.Cf, r) })
}

// Search finds what goes by an order, customer or bank reference, or by the id of an object, a provider's customer, a
// dispute or an event. If nothing does, it offers what goes by one of the text's words, and the references that are near it.
func (v *View) Search(ctx context.Context, text string) (Matches, error) {
	m := NoMatches()
	trimmed := Trim(text)
	// An id may itself end in a space, and shops print a # before a reference that has none.
	for _, name := range slices.Compact([]string{trimmed, text, strings.TrimPrefix(trimmed, "#")}) {
		err := v.findNamed(ctx, &m, name)
		m.Exact = !m.Empty()
		if m.Exact || err != nil {
			return m, err
		}
	}
	words := strings.Fields(trimmed)
	words = words[:min(len(words), limits.SearchWords)]
	for _, word := range words {
		if err := v.findNamed(ctx, &m, strings.TrimFunc(word, isSeparator)); err != nil {
			return m, err
		}
	}
	near, err := v.nearReferences(ctx, trimmed, words)
	for i := 0; i < len(near) && err == nil; i++ {
		err = v.findReference(ctx, &m, near[i])
	}
	return m, err
}

func (v *View) findNamed(ctx context.Context, m *Matches, name string) error {
	if name == "" {
		return nil
	}
	w := Window{Limit: limits.SearchHits, NewestFirst: true}
	named, namedErr := v.List(ctx, ObjectFilter{Name: name}, w)
	subscriptions, subscriptionsErr := v.List(ctx, ObjectFilter{Kind: domain.Subscription, CustomerID: name}, w)
	charges, chargesErr := v.List(ctx, ObjectFilter{Kind: domain.Charge, CustomerID: name}, w)
	disputed, disputedErr := v.List(ctx, ObjectFilter{DisputeID: name}, w)
	bought, boughtErr := v.List(ctx, ObjectFilter{CustomerRef: name}, Window{Limit: 1})
	events, eventsErr := v.Events(ctx, EventFilter{ID: name}, w)
	if err := errors.Join(namedErr, subscriptionsErr, chargesErr, disputedErr, boughtErr, eventsErr,
		v.findReference(ctx, m, name), v.findPayouts(ctx, m, name)); err != nil {
		return err
	}
	if len(subscriptions.Items)+len(charges.Items) > 0 && !slices.Contains(m.Customers, name) {
		m.Customers = append(m.Customers, name)
	}
	for _, o := range slices.Concat(named.Items, disputed.Items, subscriptions.Items, charges.Items) {
		m.add(o)
	}
	if err := v.addUsers(ctx, m, slices.Concat(bought.Items, subscriptions.Items, charges.Items)); err != nil {
		return err
	}
	if len(named.Items) == 0 {
		// An unreadable or ignored event may be the only trace of a payment.
		traces, err := v.Events(ctx, EventFilter{ObjectID: name}, w)
		if err != nil {
			return err
		}
		events.Items = append(events.Items, slices.DeleteFunc(traces.Items, func(e Event) bool { return !e.IsTrace() })...)
	}
	m.Events = append(m.Events, events.Items[:min(len(events.Items), limits.SearchHits-len(m.Events))]...)
	return nil
}

// add leaves out an order, which is among the references.
func (m *Matches) add(o Listed) {
	switch {
	case o.Kind == domain.Order:
	case o.Kind == domain.Customer:
		if len(m.Users) < limits.SearchHits && !slices.ContainsFunc(m.Users, func(have domain.Object) bool { return have.Key() == o.Key() }) {
			m.Users = append(m.Users, o.Object)
		}
	case len(m.Objects) < limits.SearchHits && !slices.ContainsFunc(m.Objects, func(have Listed) bool { return have.Key() == o.Key() }):
		m.Objects = append(m.Objects, o)
	}
}

// addUsers adds the customers of some objects. One who has never had access is stored nowhere else, and is inactive.
func (v *View) addUsers(ctx context.Context, m *Matches, objects []Listed) error {
	for _, o := range objects {
		if o.CustomerRef == "" {
			continue
		}
		key := domain.SpanningKey(domain.Customer, o.CustomerRef, o.Test)
		user, err := v.Object(ctx, key)
		if errors.Is(err, ErrNotFound) {
			user.Object = domain.Object{Source: key.Source, Kind: key.Kind, ID: key.ID, Status: domain.Inactive, Test: o.Test}
		} else if err != nil {
			return err
		}
		m.add(user)
	}
	return nil
}

// AddMatches adds objects that were found in another way, with their orders and their customers.
func (v *View) AddMatches(ctx context.Context, m *Matches, keys []domain.Key) error {
	for _, key := range keys[:min(len(keys), limits.SearchHits)] {
		o, err := v.Object(ctx, key)
		if errors.Is(err, ErrNotFound) {
			continue
		}
		if err == nil && o.OrderRef != nil {
			err = v.findReference(ctx, m, *o.OrderRef)
		}
		if err := errors.Join(err, v.addUsers(ctx, m, []Listed{o})); err != nil {
			return err
		}
		m.add(o)
	}
	return nil
}

func (v *View) findPayouts(ctx context.Context, m *Matches, bankReference string) error {
	payouts, err := v.PayoutsWithReference(ctx, bankReference)
	keys := make([]domain.Key, len(payouts))
	for i, p := range payouts {
		keys[i] = domain.Key{Source: p.Source, Kind: domain.Payout, ID: p.ID}
	}
	return errors.Join(err, v.AddMatches(ctx, m, keys))
}

func (v *View) findReference(ctx context.Context, m *Matches, ref string) error {
	if len(m.References) == limits.SearchHits || slices.ContainsFunc(m.References, func(have Reference) bool { return have.Ref == ref }) {
		return nil
	}
	order, err := v.Object(ctx, domain.OrderKey(ref, false))
	if errors.Is(err, ErrNotFound) {
		order, err = v.Object(ctx, domain.OrderKey(ref, true))
	}
	if err == nil {
		m.References = append(m.References, Reference{ref, &order.Object})
	}
	if !errors.Is(err, ErrNotFound) {
		return err
	}
	holders, err := v.Objects(ctx, ObjectFilter{OrderRef: ref}, Window{Limit: 1})
	if len(holders.Items) > 0 {
		m.References = append(m.References, Reference{Ref: ref})
	}
	return err
}

// IsQuestion reports whether the event is a person's request that a provider be asked.
func (e Event) IsQuestion() bool { return e.Origin == input.FromOperator && e.Type == "refresh" }

// IsTrace reports whether the event is evidence that its object exists. A question does not, nor does "no such charge".
func (e Event) IsTrace() bool {
	return !e.IsQuestion() && (e.Origin != input.FromLookup || e.Outcome != input.Ignored)
}
