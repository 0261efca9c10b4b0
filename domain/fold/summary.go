package fold

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// outcome says what became of the event, and why.
func (s *step) outcome(own *draft) (input.Outcome, string) {
	anyDraft := func(test func(*draft) bool) bool { return slices.ContainsFunc(s.drafts, test) }
	switch {
	case own.news.conflict != "":
		return input.Conflict, fmt.Sprintf("It reports %s, which contradicts what was reported first. The first stands.", own.news.conflict)
	case anyDraft(func(d *draft) bool { return len(d.facts) > 0 }):
		return input.Applied, s.summary(own)
	case anyDraft(func(d *draft) bool { return d.named && d.news.learnt }):
		return input.Applied, "Remembered. It changes no status or booking now."
	case own.news.behind:
		return input.Stale, "Older than what is held, and moves nothing forward."
	}
	return input.Unchanged, "It says nothing new."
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

var factSentences = map[domain.FactType]string{
	domain.ChargeFulfill:             "Ready to ship.",
	domain.OrderFulfill:              "Ready to ship.",
	domain.ChargeDeclined:            "An attempt was declined; the charge can still be paid.",
	domain.ChargeDisputeOpened:       "A dispute was opened.",
	domain.ChargeDisputeWon:          "A dispute was won.",
	domain.ChargeDisputeLost:         "A dispute was lost.",
	domain.ChargeFraudWarning:        "The card's issuer suspects fraud.",
	domain.ChargeMerged:              "Its id is another charge's alias.",
	domain.CustomerActive:            "Has access now.",
	domain.CustomerInactive:          "Has no access any more.",
	domain.SubscriptionRenewed:       "Renewed.",
	domain.SubscriptionPaymentFailed: "A payment failed.",
}

func (d *draft) sentences() []string {
	sentences := make([]string, len(d.facts), len(d.facts)+4)
	for i := range d.facts {
		sentences[i] = d.sentence(&d.facts[i])
	}
	return sentences
}

func (d *draft) sentence(f *domain.Fact) string {
	switch {
	case f.Entry != nil:
		return "Booked " + string(f.Entry.Type) + " " + f.Entry.Amount.String() + " " + f.Entry.Currency + "."
	case f.Type == domain.ReviewOpened:
		return "Opened the " + string(f.Review.Reason) + " review."
	case f.Type == domain.ReviewResolved:
		return fmt.Sprintf("Closed the %s review: %s.", f.Review.Reason, cmp.Or(byPerson(f.Review.Resolution), "its cause is gone"))
	case factSentences[f.Type] != "":
		return factSentences[f.Type]
	case !d.before.Shown():
		return "First seen, as " + string(f.Data.Status) + "."
	case d.before.held.announced.Object.Status != f.Data.Status:
		return "Went from " + string(d.before.held.announced.Object.Status) + " to " + string(f.Data.Status) + "."
	}
	return "Details changed."
}

func byPerson(r *domain.Resolution) string {
	if r.Action == domain.Cleared {
		return ""
	}
	return fmt.Sprintf("%s by %s (%s)", r.Action, r.By, r.Note)
}
