package fold

import (
	"cmp"
	"fmt"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// concern is the newest report of something that a person must look at if it lasts.
type concern struct {
	Reason domain.Reason `json:"reason"`
	From   instant       `json:"from,omitempty"`
	About  string        `json:"about,omitempty"`
	Over   bool          `json:"over,omitempty"`
	At     instant       `json:"at,omitempty"`
	// Accepted says that a person has accepted its review, which no later report undoes.
	Accepted bool `json:"accepted,omitempty"`
}

// or keeps the newer report. Of two reports of one moment, the one that says that it is over wins.
func (c *concern) or(seen *input.Concern, at instant) *concern {
	if seen == nil {
		return c
	}
	offered := &concern{Reason: seen.Reason, From: instantOf(seen.From), About: seen.About, Over: seen.Over, At: at}
	if c == nil {
		return offered
	}
	offered.Accepted = c.Accepted
	if cmp.Or(cmp.Compare(at, c.At), compareFlags(offered.Over, c.Over), cmp.Compare(jsonText(offered), jsonText(c))) > 0 {
		return offered
	}
	return c
}

func (c *concern) lasts() bool { return c != nil && !c.Over && !c.Accepted }

func (c *concern) accepted() *concern {
	accepted := *c
	accepted.Accepted = true
	return &accepted
}

// causes gives the concern's review once its time has come. The provider is asked then too, in case a webhook was lost.
func (c *concern) causes(now *clock) []cause {
	if !c.lasts() {
		return nil
	}
	if c.Reason == domain.ReviewUnacknowledged && c.From != 0 {
		now.askAt(c.From - 10*minute) // no webhook tells of an acknowledgement, so nearly every purchase needs this answer first
	}
	if now.askAt(c.From); c.From > now.now {
		return nil
	}
	review := cause{reason: c.Reason, mark: markOf(c.About)}
	switch c.Reason {
	case domain.ReviewCaptureUnknown:
		review.canAccept = true
		review.detail = fmt.Sprintf("The payment is still only authorised, and paystate does not know whether its method, %q, sends a "+
			"capture. If the provider shows the money as received, accept this review, and it counts as paid.", c.About)
	case domain.ReviewAccountUnknown:
		review.canAccept = true
		review.detail = fmt.Sprintf("The payout belongs to the account %q, which may be a seller's, so it is not booked. "+
			"Accept this review if the account is yours, and set the source's account so that you are not asked again.", c.About)
	case domain.ReviewUnacknowledged:
		review.detail = "Your app has not acknowledged this purchase. The store refunds it unless your app does so in time."
	case domain.ReviewAmountMissing:
		review.detail = c.About
	case domain.ReviewUnknownRow:
		review.detail = fmt.Sprintf("The provider's report has a row of the type %q, which paystate does not know. Check how it is booked.", c.About)
	default:
		review.detail = "The provider reports something that paystate cannot decide: " + c.About
	}
	return []cause{review}
}
