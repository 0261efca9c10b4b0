package stripe

import (
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// A capture made under an API version before basil turns the uncaptured rest into a refund object, and counts it in
// amount_refunded. The version of the capture call decides that, and no payload names it.
const (
	basil        = "2025-03-31"
	captureEvent = "charge.captured"
)

// releasesAsRefund goes by the event's version, which is only a guess at the capture call's.
func (r *reader) releasesAsRefund() bool { return r.event != "" && r.version < basil }

func uncaptured(s input.Snapshot) domain.Amount {
	if !s.PartialCapture {
		return domain.Amount{}
	}
	return s.Amount.Sub(*s.Received)
}

// release says how much of a captured charge's amount_refunded is no refund. It is all that was uncaptured, or nothing.
func (r *reader) release(s input.Snapshot, allRefunded bool) *input.Release {
	rest, refunded := uncaptured(s), orZero(s.RefundedTotal)
	switch {
	case refunded.Cmp(rest) < 0:
		return &input.Release{Certain: true}
	case r.event == captureEvent:
		return &input.Release{Amount: rest, Certain: true}
	case rest.IsZero():
		return nil
	case refunded.Cmp(*s.Received) > 0: // more than was taken cannot have gone back
		return &input.Release{Amount: rest, Certain: true}
	case allRefunded: // with a release, that would take the whole amount
		return &input.Release{Certain: true}
	case r.releasesAsRefund():
		return &input.Release{Amount: rest}
	}
	return nil
}

// releaseAmong finds the release in a lookup, which has no capture event but all the refunds, newest first.
func (r *reader) releaseAmong(s input.Snapshot, refunds []object) *input.Release {
	rest, matched := uncaptured(s), false
	var sum domain.Amount
	for i, o := range slices.Backward(refunds) {
		item := r.refund(&o).Refund
		if item.Failed {
			continue
		}
		sum = sum.Add(item.Amount)
		if item.Amount.Equal(rest) && !o.requestedRefund() {
			if i == len(refunds)-1 {
				return &input.Release{Amount: rest}
			}
			matched = true
		}
	}
	if matched || !sum.Equal(orZero(s.RefundedTotal)) {
		return nil
	}
	return &input.Release{Certain: true}
}

// requestedRefund reports the marks that a release never has: a merchant's reason, or a credit to the card.
func (o *object) requestedRefund() bool {
	reason := o.Reason.Word()
	return reason != "" && reason != "expired_uncaptured_charge" || o.DestinationDetails.Member("card").Member("type").Word() == "refund"
}
