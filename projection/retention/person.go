package retention

import (
	"context"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// maxCustomers bounds how many customers a plan looks into. Text that matches more is not one person's.
const maxCustomers = 100

// objectSet is some objects, and the ids by which a body that the books ignore may name them.
type objectSet struct {
	keys map[domain.Key]bool
	ids  map[string]bool
}

func newObjectSet() objectSet { return objectSet{map[domain.Key]bool{}, map[string]bool{}} }

func (s objectSet) add(o domain.Object) {
	s.keys[domain.Key{Source: o.Source, Kind: o.Kind, ID: o.ID}] = true
	if o.InvoiceID != "" {
		s.keys[domain.Key{Source: o.Source, Kind: domain.Invoice, ID: o.InvoiceID}] = true
	}
}

func eachObject(ctx context.Context, v *view.View, filter view.ObjectFilter, each func(domain.Object)) error {
	list := func(w view.Window) (view.Page[domain.Object], error) { return v.Objects(ctx, filter, w) }
	return eachItem(list, func(o domain.Object) error {
		each(o)
		return nil
	})
}

// addOrder adds an order's payments. If it began a subscription, it adds that and its renewals.
func (s objectSet) addOrder(ctx context.Context, v *view.View, ref string) error {
	subscriptions := map[domain.Key]bool{}
	err := eachObject(ctx, v, view.ObjectFilter{OrderRef: ref}, func(o domain.Object) {
		s.add(o)
		if o.Kind == domain.Subscription {
			o.SubscriptionID = o.ID
		}
		if o.SubscriptionID != "" {
			subscriptions[domain.Key{Source: o.Source, Kind: domain.Subscription, ID: o.SubscriptionID}] = true
		}
	})
	for key := range subscriptions {
		s.keys[key], s.ids[key.ID] = true, true
		if err == nil {
			err = eachObject(ctx, v, view.ObjectFilter{Kind: domain.Charge, Source: key.Source, SubscriptionID: key.ID}, s.add)
		}
	}
	return err
}

// addCustomer adds the objects of one of the merchant's users, at every provider, or those of a provider's customer id.
func (s objectSet) addCustomer(ctx context.Context, v *view.View, name string) error {
	providerIDs := map[string]bool{name: true}
	err := eachObject(ctx, v, view.ObjectFilter{CustomerRef: name}, func(o domain.Object) {
		s.add(o)
		if o.CustomerID != "" {
			providerIDs[o.CustomerID] = true
		}
	})
	for id := range providerIDs {
		if err != nil {
			break
		}
		err = eachObject(ctx, v, view.ObjectFilter{CustomerID: id}, func(o domain.Object) {
			s.add(o)
			// A number such as 1042 could be anything in somebody else's body.
			if strings.ContainsFunc(id, unicode.IsLetter) {
				s.ids[id] = true
			}
		})
	}
	return err
}

// customersOf names the customers of the events and objects that a search has found.
func (s *search) customersOf(ctx context.Context) (map[string]bool, error) {
	customers := map[string]bool{}
	addID := func(id string) error {
		keys, err := s.view.CustomersWithID(ctx, id)
		for _, key := range keys {
			customers[key.ID] = true
		}
		return err
	}
	for key := range s.objects.keys {
		var found []domain.Object
		err := eachObject(ctx, s.view, view.ObjectFilter{Source: key.Source, Kind: key.Kind, Name: key.ID}, func(o domain.Object) {
			found = append(found, o)
		})
		if key.Kind == domain.ProviderCustomer {
			found = append(found, domain.Object{CustomerID: key.ID})
		}
		for _, o := range found {
			if o.CustomerRef != "" {
				customers[o.CustomerRef] = true
			} else if o.CustomerID != "" && err == nil {
				err = addID(o.CustomerID)
			}
		}
		if err != nil || len(customers) >= maxCustomers {
			return customers, err
		}
	}
	return customers, nil
}

// findOthers lists, for each of those customers, the bodies of their other payments and subscriptions.
func (s *search) findOthers(ctx context.Context) ([]OtherBodies, error) {
	customers, err := s.customersOf(ctx)
	if err != nil {
		return nil, err
	}
	others := []OtherBodies{}
	for _, customer := range slices.Sorted(maps.Keys(customers)) {
		theirs, left := newObjectSet(), map[uint64]view.Event{}
		if err := theirs.addCustomer(ctx, s.view, customer); err != nil {
			return nil, err
		}
		err := s.eachBody(ctx, theirs, func(e view.Event) error {
			if _, chosen := s.chosen[*e.Seq]; !chosen && len(left) < maxOtherBodies {
				left[*e.Seq] = e
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		if len(left) > 0 {
			others = append(others, OtherBodies{Customer: customer, Bodies: inOrder(left)})
		}
	}
	return others, nil
}
