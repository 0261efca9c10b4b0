package fold_test

import (
	"cmp"
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	. "github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

// reports is a snapshot of the user u's subscription x, whose period ends after 30 days.
func reports(at int, status Status, changes ...change) step {
	s := input.Snapshot{Status: status, CustomerRef: "u", CustomerID: "cus"}
	s.Terms = &input.Terms{Items: []Item{{Price: "pro", Quantity: 1}}, PeriodEnd: second(30 * days)}
	for _, c := range changes {
		c(&s)
	}
	return about(Subscription, at, s)
}

func subscribes(status Status, id string) step { return named(id, reports(1, status, anonymous)) }

func anonymous(s *input.Snapshot)     { s.CustomerRef = "" }
func keepsPaidTime(s *input.Snapshot) { s.KeepsPaidTime = true }
func lapses(s *input.Snapshot)        { s.Lapses = true }
func endsAt(at int) change            { return func(s *input.Snapshot) { s.Terms.CancelAt = second(at) } }
func paidUntil(at int) change         { return func(s *input.Snapshot) { s.PaidUntil = second(at) } }

func paysPeriod(id string, at int) step {
	return named(id, hook(at, is(Paid, paidAt(at), func(s *input.Snapshot) { s.SubscriptionID, s.Recurring = "x", true })))
}

// accessOf gives each product, with its end in days.
func (s *shop) accessOf(user string) string {
	o := s.objects[SpanningKey(Customer, user, false)].Object()
	if o.Access == nil {
		return ""
	}
	assert.Same(s.t, "active", o.Status == Active, len(o.Access.Entitlements) > 0)
	return words(o.Access.Entitlements, func(e Entitlement) string {
		if e.Until == nil {
			return e.Product
		}
		return fmt.Sprint(e.Product, ":", int(e.Until.Sub(epoch).Hours()/24))
	})
}

func TestAccessInEveryOrder(t *testing.T) {
	active, paid := reports(0, Active), paysPeriod("a", 0)
	chargeback := func(at int, stage disputeStage) step { return named("a", hook(at, dispute("d", "100", stage))) }
	voided := about(Subscription, 9, input.Snapshot{FirstInvoiceVoided: true})
	stopped := reports(9, Canceled, keepsPaidTime, func(s *input.Snapshot) { s.Terms = &input.Terms{} })
	year := reports(0, Active, keepsPaidTime, paidAt(0), paidUntil(365*days))
	lasting := named("a", hook(0, is(Paid, func(s *input.Snapshot) { s.CustomerRef, s.Grants = "u", []Item{{Price: "pro", Quantity: 1}} })))
	link := commandTo(ProviderCustomer, "cus", input.Command{Link: &input.Link{CustomerRef: "u"}})
	for name, c := range map[string]struct {
		events         steps
		day            int
		access, status string
	}{
		"active":                         {steps{active}, 0, "pro", "status=active access=true"},
		"its period ends with no news":   {steps{active}, 99, "pro", "access=true"},
		"it will end":                    {steps{active, reports(9, Active, endsAt(30*days))}, 29, "pro:30", "access=true"},
		"its last webhook is lost":       {steps{active, reports(9, Active, endsAt(30*days))}, 30, "", "status=active access=false"},
		"a period is paid after its end": {steps{reports(9, Active, endsAt(30*days)), paysPeriod("b", 31*days)}, 32, "pro", ""},
		"canceled":                       {steps{active, reports(9, Canceled)}, 0, "", "status=canceled"},
		"past due, and said so again":    {steps{active, reports(days, PastDue), reports(5*days, PastDue)}, 14, "pro:15", ""},
		"past due for too long":          {steps{active, reports(days, PastDue)}, 15, "", "status=past_due"},
		"past due a second time":         {steps{reports(days, PastDue), reports(2*days, Active), reports(20*days, PastDue)}, 21, "pro:34", ""},
		"paid after falling past due":    {steps{reports(days, PastDue), paysPeriod("b", 2*days)}, 20, "pro", ""},
		"charged back":                   {steps{active, paid, chargeback(9, lost)}, 0, "", "status=active"},
		"the dispute is won":             {steps{active, paid, chargeback(8, contested), chargeback(9, won)}, 0, "pro", ""},
		"a later period is paid":         {steps{active, paid, chargeback(9, lost), paysPeriod("b", 30*days)}, 31, "pro", ""},
		"a goodwill refund":              {steps{active, paid, refunds("a", 9, "100")}, 0, "pro", "reviews=refunded_but_active"},
		"refunded and set to end":        {steps{reports(9, Active, endsAt(30*days)), paid, refunds("a", 9, "100")}, 1, "", "reviews="},
		"the first debit bounces":        {steps{active, voided}, 0, "", ""},
		"and is then paid":               {steps{active, voided, paysPeriod("b", 99)}, 0, "pro", ""},
		"a paid year is kept":            {steps{year, stopped}, 364, "pro:365", "status=active"},
		"until it ends":                  {steps{year, stopped}, 365, "", "status=canceled"},
		"unless it is refunded":          {steps{year, stopped, paid, refunds("a", 9, "100")}, 1, "", "status=canceled"},
		"its renewal is only a payment":  {steps{year, paysPeriod("b", 365*days), reports(366*days, Canceled, keepsPaidTime)}, 400, "pro:730", ""},
		"a paid trial is not a whole period": {steps{reports(0, Trialing, paidAt(0), paidUntil(7*days), func(s *input.Snapshot) {
			s.Period = &input.Period{Interval: Year, Count: 1}
		}), paid, stopped}, 1, "pro:7", ""},
		"a store's subscription lapses": {steps{reports(0, Active, lapses, endsAt(30*days))}, 30, "", "status=expired"},
		"and comes back":                {steps{reports(30*days, Expired, lapses), reports(35*days, Active, lapses)}, 36, "pro", "status=active"},
		"a store with no grace":         {steps{reports(0, PastDue, lapses)}, 1, "", ""},
		"a lasting purchase":            {steps{lasting}, 999, "pro", ""},
		"that is refunded":              {steps{lasting, refunds("a", 9, "100")}, 0, "", ""},
		"a link":                        {steps{subscribes(Active, "x"), subscribes(Active, "y"), link}, 0, "pro pro", ""},
	} {
		t.Run(name, func(t *testing.T) {
			var written *shop
			for _, order := range permutations(len(c.events)) {
				s := newShop(inOrder{t, order})
				s.settings = today
				for _, i := range append(order, order[0]) {
					s.deliver(c.events[i])
				}
				s.passTime(second(c.day*days + 2000))
				assert.Same(s.t, "access", s.accessOf("u"), c.access)
				assert.Same(s.t, "access left under the provider's id", s.accessOf("shop~cus"), "")
				if c.status != "" {
					story{shows: shows{"subscription x": c.status}}.check(s)
				}
				written = cmp.Or(written, s)
				assert.Same(s.t, "differences from the written order", s.differences(written), "")
			}
		})
	}
}

func TestAccessEndsOnceAndAClockThatJumpedGivesItBack(t *testing.T) {
	s := newShop(t)
	s.settings = today
	s.deliver(reports(0, Active, endsAt(30*days)))
	s.passTime(second(3650 * days))
	s.deliver(wakes(Subscription, "x", second(3650*days)))
	assert.Same(t, "ends", s.count("u", CustomerInactive), 1)
	s.passTime(second(days))
	assert.Same(t, "access once the clock is right", s.accessOf("u"), "pro:30")
}

func TestTheProviderIsAskedWhenAPeriodEndsWithNoNews(t *testing.T) {
	s := newShop(t)
	s.settings = today
	s.settings.CanLookUp = true
	s.deliver(reports(0, Active))
	assert.Same(t, "asks at the end", len(s.passTime(second(30*days))), 0)
	assert.Same(t, "asks an hour later", fmt.Sprint(s.passTime(second(31*days))), fmt.Sprint([]input.Ref{{Type: "subscription", ID: "x"}}))
}

func TestAGrantGivesAccessUntilItsEnd(t *testing.T) {
	grant := func(g input.Grant) step { return commandTo(Customer, "u", input.Command{Grant: &g}) }
	s := newShop(t)
	s.deliver(grant(input.Grant{Product: "pro", Until: second(7 * days)}), grant(input.Grant{Product: "beta"}))
	assert.Same(t, "access", s.accessOf("u"), "beta pro:7")
	s.deliver(grant(input.Grant{Product: "beta", Withdraw: true}))
	s.passTime(second(7 * days))
	assert.Same(t, "facts", types(s.facts), "customer.active customer.updated customer.updated customer.inactive")
}

func TestAnyOrderOfACustomersEventsAtTwoProvidersEndsInTheSameAccess(t *testing.T) {
	type sent struct {
		source string
		step   step
	}
	rapid.Check(t, func(t *rapid.T) {
		var history []sent
		for _, source := range []string{"web", "app"} {
			kind := oneOf[change](t, keepsPaidTime, lapses, func(*input.Snapshot) {})
			for i := range oneOf(t, 1, 3, 6) {
				at, id := i*oneOf(t, 1, 5*days)+i, fmt.Sprint("c", oneOf(t, 0, i))
				history = append(history, sent{source, oneOf(t,
					reports(at, oneOf(t, Trialing, Active, PastDue, Canceled), kind, oneOf[change](t, anonymous, kind)),
					reports(at, Active, kind, endsAt(at+oneOf(t, 1, 40)*days)), reports(at, Active, kind, paidUntil(at+30*days)),
					paysPeriod(id, at), refunds(id, at, "100"), named(id, hook(at, dispute("d", "100", oneOf(t, lost, won)))),
					commandTo(ProviderCustomer, "cus", input.Command{Link: &input.Link{CustomerRef: "u"}}),
				)})
			}
		}
		end := second(oneOf(t, 1, 20, 60) * days)
		deliver := func(events []sent) *shop {
			s := newShop(t)
			s.settings = today
			for _, e := range events {
				s.source = e.source
				s.deliver(e.step)
			}
			s.passTime(end.Add(time.Hour))
			return s
		}
		repeats := rapid.SliceOfN(rapid.SampledFrom(history), 0, 3).Draw(t, "repeats")
		written, shuffled := deliver(history), deliver(rapid.Permutation(slices.Concat(history, repeats)).Draw(t, "order"))
		for _, user := range []string{"u", "web~cus", "app~cus"} {
			assert.Same(t, "access of "+user, shuffled.accessOf(user), written.accessOf(user))
		}
		assert.Same(t, "differences", shuffled.differences(written), "")
	})
}

func TestAStoresPlanChangesKeepTheirUser(t *testing.T) {
	s := newShop(t)
	s.deliver(named("t1", reports(1, Active, lapses)))
	for i := 2; i < 5; i++ {
		replaced := fmt.Sprint("t", i-1)
		s.deliver(named(fmt.Sprint("t", i), reports(i, Active, lapses, anonymous, func(s *input.Snapshot) { s.CustomerID = replaced })))
		s.deliver(named(replaced, about(Subscription, i, input.Snapshot{Status: Canceled})))
		assert.Same(t, "access", s.accessOf("u"), "pro")
	}
}
