package domain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// outcome says what became of the event, and why.
func (s *step) outcome(own *draft) (Outcome, string) {
	anyDraft := func(test func(*draft) bool) bool { return slices.ContainsFunc(s.drafts, test) }
	switch {
	case own.news.conflict != "":
		return Conflict, fmt.Sprintf("It reports %s, which contradicts what was reported first. The first stands.", own.news.conflict)
	case anyDraft(func(d *draft) bool { return len(d.facts) > 0 }):
		return Applied, s.summary(own)
	case anyDraft(func(d *draft) bool { return d.named && d.news.learnt }):
		return Applied, "Remembered. It changes no status or booking now."
	case own.news.behind:
		return Stale, "Older than what is held, and moves nothing forward."
	}
	return Unchanged, "It says nothing new."
}

// summary puts the step's facts into words, the own object's first.
func (s *step) summary(own *draft) string {
	sentences := own.sentences()
	for _, d := range s.drafts {
		if d != own && len(d.facts) > 0 {
			sentences = append(sentences, fmt.Sprintf("For the %s %s:", d.key.Kind, d.key.ID))
			sentences = append(sentences, d.sentences()...)
		}
	}
	return strings.Join(sentences, " ")
}

var factSentences = map[FactType]string{
	ChargeFulfill:             "Ready to ship.",
	OrderFulfill:              "Ready to ship.",
	ChargeDeclined:            "An attempt was declined; the charge can still be paid.",
	ChargeDisputeOpened:       "A dispute was opened.",
	ChargeDisputeWon:          "A dispute was won.",
	ChargeDisputeLost:         "A dispute was lost.",
	ChargeFraudWarning:        "The card's issuer suspects fraud.",
	ChargeMerged:              "Its id is another charge's alias.",
	SubscriptionRenewed:       "Renewed.",
	SubscriptionPaymentFailed: "A payment failed.",
}

func (d *draft) sentences() []string {
	sentences := make([]string, len(d.facts), len(d.facts)+4)
	for i := range d.facts {
		sentences[i] = d.sentence(&d.facts[i])
	}
	return sentences
}

func (d *draft) sentence(f *Fact) string {
	switch {
	case f.Entry != nil:
		return "Booked " + string(f.Entry.Type) + " " + f.Entry.Amount.String() + " " + f.Entry.Currency + "."
	case f.Type == ReviewOpened:
		return "Opened the " + string(f.Review.Reason) + " review."
	case f.Type == ReviewResolved:
		return fmt.Sprintf("Closed the %s review: %s.", f.Review.Reason, cmp.Or(f.Review.Resolution.byPerson(), "its cause is gone"))
	case factSentences[f.Type] != "":
		return factSentences[f.Type]
	case !d.before.Shown():
		return "First seen, as " + string(f.Data.Status) + "."
	case d.before.held.announced.Object.Status != f.Data.Status:
		return "Went from " + string(d.before.held.announced.Object.Status) + " to " + string(f.Data.Status) + "."
	}
	return "Details changed."
}

func (r *Resolution) byPerson() string {
	if r.Action == Cleared {
		return ""
	}
	return fmt.Sprintf("%s by %s (%s)", r.Action, r.By, r.Note)
}
