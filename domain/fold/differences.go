package fold

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain"
)

// Differences says in words how s differs from want in what it knows, shows and has booked.
// It leaves out what depends on the path taken: versions, times, the number of facts, and whether goods have shipped.
func (s State) Differences(want State) []string {
	switch {
	case s.blank() && want.blank():
		return nil
	case s.blank() && want.Shown():
		return []string{"is missing, and should be " + string(want.Object().Status)}
	case s.blank():
		return []string{"is missing"}
	case want.blank() && s.Shown():
		return []string{fmt.Sprintf("is %s, and should not exist", s.Object().Status)}
	case want.blank():
		return []string{"should not exist"}
	}
	got, wanted := s.held.aspects(), want.held.aspects()
	gotKnown, wantedKnown := s.inputs(want), want.inputs(s)
	if s.dependsOnTiming(want) {
		got = got[:1] // only what is booked
	}
	var differences []string
	for i, aspect := range got {
		if aspect.value != wanted[i].value {
			differences = append(differences, fmt.Sprintf("%s is %s, and should be %s", aspect.name, aspect.value, wanted[i].value))
		}
	}
	if len(differences) == 0 && gotKnown != wantedKnown {
		return []string{"remembers something else of its events, which no fact shows yet"}
	}
	return differences
}

// dependsOnTiming reports whether two states can rightly show different things although they know the same, because they
// learnt it at different times or last looked at the clock at different times.
func (s State) dependsOnTiming(want State) bool {
	if o, is := knownAs[*order](s); is {
		p, _ := knownAs[*order](want)
		return o.TooMany || p.TooMany || jsonText(o.PaidAtPrice) != jsonText(p.PaidAtPrice) ||
			slices.ContainsFunc(slices.Concat(o.Members, p.Members), waitsForRestore)
	}
	_, holds := s.held.known.(holder)
	return holds || s.held.announced.Passed != want.held.announced.Passed
}

// inputs is what the object has been told, apart from what depends on when it was told.
func (s State) inputs(other State) string {
	switch k := s.held.known.clone().(type) {
	case *order:
		return k.inputs()
	case holder:
		// An upgrade works out access as of its own time, so one side may rightly have let a holding with an end go.
		theirs := other.held.known.(holder).held().Holdings
		k.held().Holdings = without(k.held().Holdings, func(h holding) bool {
			return h.Until != 0 && !slices.ContainsFunc(theirs, func(t holding) bool { return t.key() == h.key() })
		})
		return jsonText(k)
	default:
		return jsonText(k)
	}
}

func (o *order) inputs() string {
	text := jsonText(o.Expected) + jsonText(o.Totals)
	if o.TooMany {
		return text
	}
	for _, m := range o.Members {
		m.Loose, m.OfUser, m.CustomerRef = false, false, ""
		if m.wasPaid() {
			m.Payment = new(*m.Payment)
			m.Payment.Holds, m.Payment.BeforeUpgrade = nil, false
		}
		text += jsonText(m)
	}
	return text
}

// blank reports whether the state is as good as none: nothing is known and nothing booked. A repair leaves such a state
// where an object turns out to have no events, since its facts must never be given again.
func (s State) blank() bool {
	if !s.Exists() {
		return true
	}
	switch k := s.held.known.clone().(type) {
	case *order:
		return len(k.Members) == 0 && k.Expected == nil && len(k.Totals) == 0
	case *store, *reference: // they only record what has been decided for other objects
		return true
	case holder:
		k.held().Holdings = without(k.held().Holdings, func(h holding) bool { return h.Until != 0 })
		return jsonText(k) == "{}"
	}
	known := jsonText(s.held.known)
	return len(s.held.announced.Booked) == 0 && (known == "{}" || known == `{"test":true}` && !s.Shown())
}

// Informants are the objects whose notes this one's state rests on, such as an order's charges and a charge's invoice.
func (s State) Informants() (keys []domain.Key) {
	if !s.Exists() {
		return nil
	}
	source := s.Object().Source
	switch k := s.held.known.(type) {
	case *order:
		for _, m := range k.Members {
			keys = append(keys, m.key())
		}
		for _, t := range k.Totals {
			keys = append(keys, domain.Key{Source: t.Source, Kind: domain.ProviderOrder, ID: t.ID})
		}
	case *charge:
		if k.Link != nil {
			keys = append(keys, domain.Key{Source: source, Kind: domain.Invoice, ID: k.Link.Invoice})
		}
	case *subscription:
		for _, p := range k.Payments {
			keys = append(keys, domain.Key{Source: source, Kind: domain.Charge, ID: p.ID})
		}
	case holder:
		for _, h := range k.held().Holdings {
			keys = append(keys, h.key())
		}
	}
	return keys
}

type aspect struct{ name, value string }

func (c *content) aspects() []aspect {
	o := c.announced.Object
	var booked, reviews []string
	for _, b := range c.announced.Booked {
		booked = append(booked, fmt.Sprintf("%s %s %s", b.Type, b.Amount, b.Currency))
	}
	// An order's reviews depend on whether it has shipped, and history's are dismissed at an upgrade.
	for _, r := range without(c.announced.Reviews, func(r domain.Review) bool { return r.Kind == domain.Order }) {
		reviews = append(reviews, string(r.Reason))
	}
	slices.Sort(reviews)
	return []aspect{
		{"net booked", "[" + strings.Join(booked, ", ") + "]"},
		{"status", string(o.Status)}, {"settlement", jsonText(o.Settlement)}, {"currency", jsonText(o.Currency)},
		{"amount", jsonText(o.Amount)}, {"amount_received", jsonText(o.AmountReceived)},
		{"amount_refunded", jsonText(o.AmountRefunded)}, {"amount_disputed", jsonText(o.AmountDisputed)},
		{"order_ref", jsonText(o.OrderRef)}, {"aliases", jsonText(o.Aliases)}, {"customer_id", jsonText(o.CustomerID)},
		{"test", jsonText(o.Test)}, {"amount_paid", jsonText(o.AmountPaid)}, {"surplus", jsonText(o.Surplus)},
		{"members", jsonText(o.Members)}, {"paid_at", jsonText(o.PaidAt)}, {"invoice_id", jsonText(o.InvoiceID)},
		{"subscription_id", jsonText(o.SubscriptionID)}, {"disputes", jsonText(o.Disputes)}, {"renewals", jsonText(o.Renewals)},
		{"items", jsonText(o.Items)}, {"current_period_end", jsonText(o.CurrentPeriodEnd)}, {"trial_end", jsonText(o.TrialEnd)},
		{"cancel_at", jsonText(o.CancelAt)}, {"arrives_at", jsonText(o.ArrivesAt)}, {"payout_id", jsonText(o.PayoutID)},
		{"access", jsonText(o.Access)}, {"access_until", jsonText(o.AccessUntil)}, {"tax", jsonText(o.Tax)},
		{"open reviews", "[" + strings.Join(reviews, ", ") + "]"},
	}
}
