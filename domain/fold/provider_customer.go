package fold

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/domain"
)

// providerCustomer is a provider's customer id. It gathers the access of that customer's subscriptions, and passes it on
// to the user that it is linked to.
type providerCustomer struct {
	common
	holdings
	User string `json:"user,omitempty"`
}

func (k *providerCustomer) clone() knowledge { return new(*k) }

func (k *providerCustomer) obey(s *step, _ *draft) news {
	if !s.store().HasLinks {
		s.changeStore().HasLinks = true
	}
	was := k.User
	k.User = s.command.Link.CustomerRef
	return news{learnt: was != k.User}
}

func (k *providerCustomer) keepNotes(_ string, replaced knowledge) {
	k.holdings = replaced.(*providerCustomer).holdings
}

func (k *providerCustomer) customerOf(h holding) domain.Key {
	return domain.Key{Source: h.Unlinked.Source, Kind: domain.Customer, ID: cmp.Or(k.User, h.Unlinked.ID)}
}

func (k *providerCustomer) leaveNotes(s *step, d *draft, _ *standing) {
	if was, existed := knownAs[*providerCustomer](d.before); existed {
		for _, h := range was.Holdings {
			stays := func(now holding) bool { return now.key() == h.key() && k.customerOf(now) == was.customerOf(h) }
			passedOn := func(held holding) bool { return held.key() == h.key() && held.Via == d.key.ID }
			// The subscription may have just learnt its user, and told that customer itself.
			to, known := peek[*customer](s, was.customerOf(h))
			if known && slices.ContainsFunc(to.Holdings, passedOn) && !slices.ContainsFunc(k.Holdings, stays) {
				s.leaveHolding(was.customerOf(h), h.key(), nil)
			}
		}
	}
	for _, h := range k.Holdings {
		to := k.customerOf(h)
		h.Unlinked, h.Via = nil, d.key.ID
		s.leaveHolding(to, h.key(), &h)
	}
}

// LinkedCustomer is the user that a provider's customer has been linked to, or "".
func (s State) LinkedCustomer() string {
	if k, is := knownAs[*providerCustomer](s); is {
		return k.User
	}
	return ""
}
