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
	gotKnown, wantedKnown := jsonText(s.held.known), jsonText(want.held.known)
	if o, is := knownAs[*order](s); is {
		p, _ := knownAs[*order](want)
		gotKnown, wantedKnown = o.inputs(), p.inputs()
		if o.TooMany || p.TooMany || jsonText(o.Honoured) != jsonText(p.Honoured) {
			got = nil // what it shows depends on when it learnt what
		}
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

// blank reports whether the state is as good as none: nothing is known and nothing booked. A repair leaves such a state
// where an object turns out to have no events, since its facts must never be given again.
func (s State) blank() bool {
	if o, is := knownAs[*order](s); is {
		return len(o.Members) == 0 && o.Expected == nil
	}
	return !s.Exists() || len(s.held.announced.Booked) == 0 && jsonText(s.held.known) == "{}"
}

// Informants are the objects whose notes this one's state rests on: an order's members, and a charge's invoice.
func (s State) Informants() []domain.Key {
	var keys []domain.Key
	if o, is := knownAs[*order](s); is {
		for _, m := range o.Members {
			keys = append(keys, domain.Key{Source: m.Source, Kind: domain.Charge, ID: m.ID})
		}
	} else if c, is := knownAs[*charge](s); is && c.Link != nil {
		keys = append(keys, domain.Key{Source: s.Object().Source, Kind: domain.Invoice, ID: c.Link.Invoice})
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
		{"status", string(o.Status)}, {"settlement", jsonText(o.Settlement)}, {"currency", jsonText(o.Currency)},
		{"amount", jsonText(o.Amount)}, {"amount_received", jsonText(o.AmountReceived)},
		{"amount_refunded", jsonText(o.AmountRefunded)}, {"amount_disputed", jsonText(o.AmountDisputed)},
		{"order_ref", jsonText(o.OrderRef)}, {"aliases", jsonText(o.Aliases)}, {"customer_id", jsonText(o.CustomerID)},
		{"test", jsonText(o.Test)}, {"amount_paid", jsonText(o.AmountPaid)}, {"surplus", jsonText(o.Surplus)},
		{"members", jsonText(o.Members)}, {"paid_at", jsonText(o.PaidAt)}, {"invoice_id", jsonText(o.InvoiceID)},
		{"subscription_id", jsonText(o.SubscriptionID)}, {"disputes", jsonText(o.Disputes)}, {"renewals", jsonText(o.Renewals)},
		{"items", jsonText(o.Items)}, {"current_period_end", jsonText(o.CurrentPeriodEnd)}, {"trial_end", jsonText(o.TrialEnd)},
		{"cancel_at", jsonText(o.CancelAt)}, {"arrives_at", jsonText(o.ArrivesAt)}, {"payout_id", jsonText(o.PayoutID)},
		{"net booked", "[" + strings.Join(booked, ", ") + "]"}, {"open reviews", "[" + strings.Join(reviews, ", ") + "]"},
	}
}
