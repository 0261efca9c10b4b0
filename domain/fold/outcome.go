package fold

import (
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// outcome says what became of the event, and why.
func (s *step) outcome(own *draft) (input.Outcome, string) {
	anyDraft := func(test func(*draft) bool) bool { return slices.ContainsFunc(s.drafts, test) }
	switch {
	case own.news.conflict != "":
		return input.Conflict, because(contradicts, own.news.conflict)
	case anyDraft(func(d *draft) bool { return len(d.facts) > 0 }):
		return input.Applied, s.whoDidIt() + s.summary(own)
	case own.news.learnt && s.command != nil && s.command.Expect != nil:
		return input.Applied, because(priceKept)
	case anyDraft(func(d *draft) bool { return d.named && d.news.learnt }):
		return input.Applied, s.whoDidIt() + because(remembered)
	case own.news.behind:
		return input.Stale, because(older)
	}
	return input.Unchanged, because(nothingNew)
}

// whoDidIt names the person behind a command whose facts do not.
func (s *step) whoDidIt() string {
	switch c := s.command; {
	case c == nil:
	case c.Release != nil:
		return because(releasedBy, c.By, c.Release.Note)
	case c.Grant != nil && c.Grant.Withdraw:
		return because(withdrawnBy, c.Grant.Product, c.By, c.Grant.Note)
	case c.Grant != nil:
		return because(grantedBy, c.Grant.Product, c.By, c.Grant.Note)
	case c.Link != nil:
		return because(linkedBy, c.Link.CustomerRef, c.By)
	}
	return ""
}

// summary gives a reason for each of the step's facts, the own object's first.
func (s *step) summary(own *draft) string {
	text := own.appendReasons(make([]byte, 0, 128))
	for _, d := range s.drafts {
		if d != own && len(d.facts) > 0 {
			text = d.appendReasons(appendReason(text, forObject, string(d.key.Kind), d.key.ID))
		}
	}
	return string(text)
}

var factReasons = map[domain.FactType]code{
	domain.ChargeFulfill: ships, domain.OrderFulfill: ships, domain.ChargeDeclined: declined, domain.ChargeMerged: merged,
	domain.ChargeDisputeOpened: disputeOpened, domain.ChargeDisputeWon: disputeWon, domain.ChargeDisputeLost: disputeLost,
	domain.ChargeFraudWarning: fraudWarning, domain.SubscriptionRenewed: renewed, domain.SubscriptionPaymentFailed: paymentFailed,
	domain.CustomerActive: hasAccess, domain.CustomerInactive: lostAccess,
}

func (d *draft) appendReasons(text []byte) []byte {
	for i := range d.facts {
		switch f := &d.facts[i]; {
		case f.Entry != nil:
			text = appendReason(text, booked, string(f.Entry.Type), f.Entry.Amount.String(), f.Entry.Currency)
		case f.Type == domain.ReviewOpened:
			text = appendReason(text, reviewOpened, string(f.Review.Reason))
		case f.Type == domain.ReviewResolved && f.Review.Resolution.Action == domain.Cleared:
			text = appendReason(text, reviewCleared, string(f.Review.Reason))
		case f.Type == domain.ReviewResolved:
			how := f.Review.Resolution
			text = appendReason(text, reviewDecided, string(f.Review.Reason), string(how.Action), how.By, how.Note)
		case factReasons[f.Type] != "":
			text = appendReason(text, factReasons[f.Type])
		case !d.before.Shown():
			text = appendReason(text, firstSeen, string(f.Data.Status))
		case d.before.held.announced.Object.Status != f.Data.Status:
			text = appendReason(text, wentTo, string(d.before.held.announced.Object.Status), string(f.Data.Status))
		default:
			text = appendReason(text, detailsChanged)
		}
	}
	return text
}
