package stripe

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// paymentEvent is a thin event that may have been sent at the moment of payment. No object holds that time, so it goes
// with the question, in the Ref's type, and is stored with the answer.
type paymentEvent struct {
	Type    string `json:"type"`
	Created int64  `json:"created"`
}

// authorisedWithin is more than a charge takes from its creation to an authorisation, and less than a bank debit takes.
const authorisedWithin = time.Hour

// withPaymentEvent gives a type such as "stripe_charge@charge.captured@1780315200", if the event is of that sort.
func withPaymentEvent(refType, event string, created time.Time) string {
	if created.IsZero() || !slices.Contains(paymentEvents, event) {
		return refType
	}
	return fmt.Sprintf("%s@%s@%d", refType, event, created.Unix())
}

func cutPaymentEvent(refType string) (string, paymentEvent) {
	plain, rest, _ := strings.Cut(refType, "@")
	event, created, _ := strings.Cut(rest, "@")
	seconds, err := strconv.ParseInt(created, 10, 64)
	if err != nil {
		return refType, paymentEvent{}
	}
	return plain, paymentEvent{event, seconds}
}

// date gives a paid subject the event's time. Two of the events are also sent before payment, and the answer does not
// show how the object stood then.
func (e paymentEvent) date(subject *input.Snapshot, o *object) {
	at := time.Unix(e.Created, 0).UTC()
	switch {
	case e.Created == 0, subject.Status != domain.Paid:
	case e.Type == "charge.succeeded" && at.Sub(subject.PaidAt) < authorisedWithin:
	case e.Type == completedEvent && o.kind() != kindSession:
	default:
		subject.PaidAt, subject.PaidAtGuessed = at, false
	}
}
