package fold

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
)

// holding is the note by which a subscription, or a lasting purchase, gives a customer access.
type holding struct {
	Source string        `json:"source"`
	Kind   domain.Kind   `json:"kind"`
	ID     string        `json:"id"`
	Items  []domain.Item `json:"items,omitempty"`
	Until  instant       `json:"until,omitempty"`
	// Unlinked is the customer to whom a provider's customer passes it on while that is linked to nobody.
	Unlinked *domain.Key `json:"unlinked,omitempty"`
	// Via is the provider's customer that passed it on, and so the only one that may take it away.
	Via string `json:"via,omitempty"`
}

func (h holding) key() domain.Key { return domain.Key{Source: h.Source, Kind: h.Kind, ID: h.ID} }

func compareKeys(a, b domain.Key) int {
	return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID))
}

// holdings is what a customer and a provider's customer share. Only what gives access now is kept, in the order of keys.
type holdings struct {
	Holdings []holding `json:"holdings,omitempty"`
}

func (k *holdings) held() *holdings { return k }

// replace sets or, with nil, removes what one object gives. It reports whether that is a change.
func (k *holdings) replace(from domain.Key, h *holding) bool {
	i, found := slices.BinarySearchFunc(k.Holdings, from, func(held holding, key domain.Key) int { return compareKeys(held.key(), key) })
	switch {
	case h == nil && found:
		k.Holdings = slices.Concat(k.Holdings[:i], k.Holdings[i+1:])
	case h == nil || found && jsonText(&k.Holdings[i]) == jsonText(h):
		return false
	default:
		// Beyond the limit a customer keeps the access that they have, and the event still counts.
		k.Holdings = withItem(k.Holdings, i, found, *h)
		k.Holdings = k.Holdings[:min(len(k.Holdings), limits.Entitlements)]
	}
	return true
}

type holder interface{ held() *holdings }

// leaveHolding tells a customer or a provider's customer what one object gives.
func (s *step) leaveHolding(to, from domain.Key, h *holding) {
	d := s.note(to)
	// After a repair or a restore the note is passed on even if it is no news here, since the customer behind a link may lack it.
	d.changed = d.known.(holder).held().replace(from, h) || d.changed || (s.repairing() || s.restated) && d.before.Exists()
	d.silent = d.silent || s.reread().NoFulfill
}

// buyer is what a charge or a subscription knows of who it is for.
type buyer struct {
	// user is the merchant's own id, loose a loose reference, and providerID the provider's customer.
	user, loose, providerID string
}

func (b buyer) or(c buyer) buyer {
	return buyer{cmp.Or(b.user, c.user), cmp.Or(b.loose, c.loose), cmp.Or(b.providerID, c.providerID)}
}

func (k *common) buyer() buyer {
	return buyerFrom(k.CustomerRef.value(), k.Loose, k.CustomerID.value())
}

func (l *link) buyer() buyer {
	if l == nil {
		return buyer{}
	}
	return buyerFrom(l.CustomerRef, l.Loose, l.CustomerID)
}

func buyerFrom(user string, loose *looseRef, providerID string) buyer {
	if loose.meansUser() {
		user = cmp.Or(user, loose.Value)
	}
	return buyer{user, loose.user(), providerID}
}

// unlinked is the customer of somebody who has no user id and no link.
func (b buyer) unlinked(source string) string {
	if b.loose != "" || b.providerID == "" {
		return b.loose
	}
	return joinedID(source, b.providerID)
}

func (s *step) buyerOf(d *draft) buyer {
	b := d.known.shared().buyer()
	c, isCharge := d.known.(*charge)
	if !isCharge {
		return s.buyerOfReplaced(d.key.Source, d.known.(*subscription), b)
	}
	b = b.or(c.Link.buyer())
	id := c.subscriptionID()
	if id == "" {
		return b
	}
	k, known := peek[*subscription](s, domain.Key{Source: d.key.Source, Kind: domain.Subscription, ID: id})
	switch {
	case !known:
		return b
	case c.recurs():
		return s.buyerOfReplaced(d.key.Source, k, k.buyer().or(b))
	}
	return s.buyerOfReplaced(d.key.Source, k, b.or(k.buyer()))
}

// buyerOfReplaced follows an app store's plan changes back. Each is a new subscription, which may name no user, and has
// the one that it replaces in the place of a customer id.
func (s *step) buyerOfReplaced(source string, k *subscription, b buyer) buyer {
	for range limits.Aliases {
		if !k.Lapses || b.user != "" || b.providerID == "" || s.linkedUser(source, b.providerID) != "" {
			break
		}
		earlier, known := peek[*subscription](s, domain.Key{Source: source, Kind: domain.Subscription, ID: b.providerID})
		if !known || earlier == k {
			break
		}
		k, b = earlier, earlier.buyer().or(b)
	}
	return b
}

func (s *step) linkedUser(source, providerID string) string {
	if providerID == "" || !s.store().HasLinks {
		return ""
	}
	if k, known := peek[*providerCustomer](s, domain.Key{Source: source, Kind: domain.ProviderCustomer, ID: providerID}); known {
		return k.User
	}
	return ""
}

// customerRef is the first of these: the user in the metadata, the user that the provider's customer is linked to, a loose
// reference, and the source with the provider's customer id.
func (s *step) customerRef(d *draft) string {
	if d.key.Kind != domain.Charge && d.key.Kind != domain.Subscription {
		return ""
	}
	b := s.buyerOf(d)
	if b.user != "" {
		return b.user
	}
	return cmp.Or(s.linkedUser(d.key.Source, b.providerID), b.unlinked(d.key.Source))
}

// tellCustomer leaves the access that an object gives with its customer. With no user id the note goes by way of the
// provider's customer, so that a later link moves all of it at once.
func (s *step) tellCustomer(d *draft, h *holding) {
	var to *domain.Key
	if h != nil {
		b, test := s.buyerOf(d), d.known.shared().Test
		switch {
		case b.user == "" && b.providerID != "":
			to = &domain.Key{Source: d.key.Source, Kind: domain.ProviderCustomer, ID: b.providerID}
			h.Unlinked = new(domain.SpanningKey(domain.Customer, b.unlinked(d.key.Source), test))
		case b.user != "" || b.loose != "":
			to = new(domain.SpanningKey(domain.Customer, cmp.Or(b.user, b.loose), test))
		}
	}
	if old := d.announced.Holder; old != nil && !sameValue(old, to) {
		s.leaveHolding(*old, d.key, nil)
	}
	if d.announced.Holder = to; to != nil {
		s.leaveHolding(*to, d.key, h)
	}
}

// grants are the products that a charge gives access to, as a lasting purchase at an app store does.
type grants struct {
	Items []domain.Item `json:"items"`
	Until instant       `json:"until,omitempty"`
	dated
}

func (c *charge) holding(in *situation, t takings) *holding {
	if c.Grants == nil || t.allGone || in.clock.reached(c.Grants.Until) {
		return nil
	}
	return &holding{Source: in.key.Source, Kind: in.key.Kind, ID: in.key.ID, Items: c.Grants.Items, Until: c.Grants.Until}
}

// customer is one of the merchant's users. It holds their access and not their orders, so its size does not grow with them.
type customer struct {
	common
	holdings
	Grants []grant `json:"grants,omitempty"` // by product
}

// grant is access that a person gave by hand.
type grant struct {
	Product string  `json:"product"`
	Until   instant `json:"until,omitempty"`
	By      string  `json:"by,omitempty"`
	Note    string  `json:"note,omitempty"`
}

func (k *customer) clone() knowledge { return new(*k) }

func (k *customer) obey(s *step, _ *draft) news {
	asked := s.command.Grant
	i, found := slices.BinarySearchFunc(k.Grants, asked.Product, func(g grant, product string) int { return cmp.Compare(g.Product, product) })
	switch {
	case asked.Withdraw && !found:
		return news{refusal: because(noSuchGrant)}
	case asked.Withdraw:
		k.Grants = slices.Concat(k.Grants[:i], k.Grants[i+1:])
	case !found && len(k.Grants) >= limits.SubscriptionItems:
		return news{refusal: because(tooManyGrants, strconv.Itoa(limits.SubscriptionItems))}
	default:
		k.Grants = withItem(k.Grants, i, found, grant{asked.Product, instantOf(asked.Until), s.command.By, asked.Note})
	}
	return news{learnt: true}
}

func (k *customer) keepNotes(_ string, replaced knowledge) {
	k.holdings = replaced.(*customer).holdings
}

func (k *customer) standing(in *situation) standing {
	all := []domain.Entitlement{}
	for _, h := range k.Holdings {
		items := h.Items
		if len(items) == 0 {
			items = []domain.Item{{Quantity: 1}} // the provider has not named the product yet
		}
		for _, item := range items {
			all = append(all, domain.Entitlement{
				Product: item.Price, Quantity: item.Quantity, Source: h.Source, ObjectID: h.ID, Kind: h.Kind, Until: h.Until.orNull(),
			})
		}
	}
	for _, g := range k.Grants {
		if !in.clock.reached(g.Until) {
			all = append(all, domain.Entitlement{
				Product: g.Product, Quantity: 1, Source: domain.GrantSource, ObjectID: g.Product, Until: g.Until.orNull(), By: g.By, Note: g.Note,
			})
		}
	}
	all = all[:min(len(all), limits.Entitlements)]
	o := domain.Object{Status: domain.Active, Access: &domain.Access{Granted: len(all) > 0, Entitlements: all}}
	switch o.Test = in.key.Source == domain.TestOrders; {
	case len(all) == 0 && in.announced.Object.Status == "":
		return standing{} // somebody who has never had access gives no facts
	case len(all) == 0:
		o.Status = domain.Inactive
	}
	return standing{object: o}
}

func (k *customer) checkLimits() error {
	if len(k.Holdings)+len(k.Grants) > 1 {
		return checkSize(k)
	}
	return nil
}
