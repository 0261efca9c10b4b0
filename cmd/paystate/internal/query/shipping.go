package query

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/view"
)

// Hold is one reason why something paid has not shipped.
type Hold struct {
	Reason domain.Hold `json:"reason"`
	Text   string      `json:"text"`
}

var holdTexts = map[domain.Hold]struct{ why, advice string }{
	domain.HoldBeforeStart: {
		"It was paid before paystate took over, so another system has probably shipped it.", "If it was never shipped, ",
	},
	domain.HoldImported: {
		"It was found by an import, a repair or an upgrade, which ships nothing.", "If it was never shipped, ",
	},
	domain.HoldAlreadyShipped: {
		"Its payment has already shipped another order, or has shipped under another id.", "If this one should ship too, ",
	},
	domain.HoldAwaitingSettlement: {"Its source ships only once the money has settled, and it has not yet.", ""},
	domain.HoldRiskReview:         {"The provider is still checking the payment for fraud.", ""},
	domain.HoldRestored: {
		"Its price, or an earlier purchase, may have been lost when paystate was restored from a backup.", "Register its price again, or ",
	},
	domain.HoldShortOfPrice: {
		"It was paid, and then its price rose or one of its payments moved to another order.", "Have the payer pay the rest, or ",
	},
}

// HoldText says in a sentence why something is held.
func HoldText(reason domain.Hold) string {
	return cmp.Or(holdTexts[reason].why, "It is held as "+string(reason)+".")
}

func holdsOf(o view.Listed) []Hold {
	reasons := o.State.Holds()
	if len(reasons) == 0 && o.Hold != "" {
		reasons = []domain.Hold{o.Hold}
	}
	holds := make([]Hold, len(reasons))
	for i, reason := range reasons {
		holds[i] = Hold{reason, HoldText(reason)}
	}
	return holds
}

// shipping says whether an order or a lone charge was released to ship, and who has heard of that.
type shipping struct {
	released bool
	holds    []Hold
	// news has, for each destination, the fact that tells it of the payment.
	news            []outbox.Delivery
	newsUnavailable bool
}

// shipping takes the payment that pays for the object, or the zero Object if there is none.
func (t teller) shipping(o view.Listed, payment domain.Object) shipping {
	s := shipping{released: o.State.Shipped() || o.Released != nil && *o.Released, holds: holdsOf(o)}
	if !s.released || !t.SeesDeliveries {
		return s
	}
	// A destination is judged by the first of these that it takes.
	var telling []view.FactFilter
	about := func(o domain.Object, types ...domain.FactType) {
		for _, factType := range types {
			telling = append(telling, view.FactFilter{Source: o.Source, ObjectID: o.ID, Type: factType})
		}
	}
	if o.Kind == domain.Order {
		about(o.Object, domain.OrderFulfill, domain.OrderPaid)
	}
	if payment.ID != "" {
		about(payment, domain.ChargeFulfill, domain.Charge.StatusFact(domain.Paid), domain.EntryOrderPaid.Fact())
	}
	for _, facts := range telling {
		if s.newsUnavailable || len(s.news) == len(t.node.Config().Destinations) {
			break
		}
		deliveries, err := t.deliveriesOfFirst(facts)
		untold := slices.DeleteFunc(deliveries, func(d outbox.Delivery) bool {
			return slices.ContainsFunc(s.news, func(have outbox.Delivery) bool { return have.Destination == d.Destination })
		})
		s.news, s.newsUnavailable = append(s.news, untold...), err != nil
	}
	return s
}

func (t teller) deliveriesOfFirst(filter view.FactFilter) ([]outbox.Delivery, error) {
	ctx, cancel := context.WithTimeout(t.ctx, outboxWait)
	defer cancel()
	facts, err := t.view.NumberedFacts(ctx, filter, view.Window{Limit: 1})
	if len(facts.Items) == 0 {
		return nil, err
	}
	f := facts.Items[0]
	byFact, err := t.node.Deliveries(ctx, []outbox.Booked{
		{Seq: uint64(f.Seq), ID: f.ID, Type: f.Type, Source: f.Source, ObjectID: f.ObjectID, At: f.Timestamp},
	})
	return byFact[f.ID], err
}

// amend adds to the verdict on something paid whether it has shipped. What is already amiss keeps its title.
func (s shipping) amend(v Verdict, viewer Viewer) Verdict {
	found := s.verdict(viewer)
	v.Reason += " " + found.Reason
	switch {
	case v.Tone == Good && found.Title != "":
		v.Tone, v.Title, v.Advice = found.Tone, found.Title, found.Advice
	case v.Tone == Good:
		v.Advice = found.Advice
	case found.Tone == Bad:
		v.Tone, v.Advice = Bad, strings.TrimSpace(v.Advice+" "+found.Advice)
	case len(s.holds) > 0:
		v.Advice = strings.TrimSpace(v.Advice + " " + found.Advice)
	}
	return v
}

// verdict has no title if all is well.
func (s shipping) verdict(viewer Viewer) Verdict {
	dead, late, told := s.destinations(outbox.Dead), s.destinations(outbox.Retrying, outbox.Waiting), s.destinations(outbox.Delivered)
	switch {
	case len(s.holds) > 0:
		return s.heldVerdict(viewer)
	case !s.released:
		return Verdict{Reason: "It was not released to ship."}
	case dead != "":
		return Verdict{Bad, "Paid, but your system has not been told", "Every attempt to deliver the news to " + dead + " has failed.",
			"Once the destination works again, " + viewer.step("send the delivery again") + "."}
	case late != "":
		return Verdict{Warning, "Paid, but your system has not been told yet", "The news is still to be delivered to " + late + ".", ""}
	case s.newsUnavailable:
		return Verdict{Reason: "Whether the news was delivered cannot be read just now."}
	case told != "":
		return Verdict{Reason: "The news was delivered to " + told + ".", Advice: "If the order still shows as unpaid, the fault lies there."}
	}
	return Verdict{Reason: "It was released to ship."}
}

// heldVerdict suggests a release only if no hold is one that ends by itself, since a release lifts them all.
func (s shipping) heldVerdict(viewer Viewer) Verdict {
	v := Verdict{Warning, "Paid, and held", "It has not shipped.", holdTexts[s.holds[0].Reason].advice + viewer.step("release it") + "."}
	for _, hold := range s.holds {
		v.Reason += " " + hold.Text
		if holdTexts[hold.Reason].advice == "" {
			v.Tone, v.Advice = Waiting, ""
		}
	}
	return v
}

// destinations names those with news in one of the states.
func (s shipping) destinations(states ...outbox.State) string {
	var names []string
	for _, d := range s.news {
		if slices.Contains(states, d.State) {
			names = append(names, "“"+d.Destination+"”")
		}
	}
	return strings.Join(names, " and ")
}
