package adyen

import (
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// stage is a step of a dispute, as an event code tells it.
type stage int

const (
	inquiry stage = iota
	// announced is a chargeback that has not taken the money yet.
	announced
	chargedBack
	// reversed has the money back, though the issuer may still answer.
	reversed
	chargedBackAgain
	lost
	won
	// undecided says nothing of the money, so it counts only if its disputeStatus ends the dispute.
	undecided
)

// item gives the dispute at this stage, or false if the event changes nothing. disputeStatus can end a dispute early:
// a returned SEPA debit cannot be defended, and its CHARGEBACK already says Lost.
func (st stage) item(data payload.Metadata) (d input.Dispute, counts bool) {
	status := data["disputeStatus"].Word()
	isLost := status == "lost" || status == "accepted"
	// Disputes in Brazil have no disputeStatus.
	final := status == "" && flagText(data["defendable"]) == "false" && flagText(data["autoDefended"]) != "true"
	switch {
	case (st == inquiry || st == lost) && status == "expired": // only a request for information expires
		return input.Dispute{Status: domain.DisputeClosed, Closed: true}, true
	case st == inquiry:
		return input.Dispute{Status: domain.DisputeInquiry}, true
	case st == won, (st == reversed || st == undecided) && status == "won":
		return input.Dispute{Closed: true}, true
	case st == announced, st == reversed:
		return input.Dispute{Status: domain.DisputeOpen}, true
	case st == chargedBack:
		return input.Dispute{Withheld: true, Closed: isLost || final}, true
	}
	return input.Dispute{Withheld: true, Closed: true}, st != undecided || isLost
}

// read makes the dispute's id an alias of the payment, because some dispute events name no payment. If such an event
// holds the payment's id instead, the rules match it by its amount. Failing that it is a reversal, so a loss is booked once.
func (st stage) read(e *event) input.Reading {
	d, counts := st.item(e.AdditionalData)
	if !counts {
		return input.Reading{Ignored: "The dispute goes on, and no money has moved."}
	}
	s, optional, namesPayment := input.Snapshot{Dispute: &d}, payload.Optional(), e.OriginalReference.Text() != ""
	s.Currency, d.Amount = e.money()
	d.ID, d.Reason = e.id(), strings.TrimSpace(optional.OptionalID("", e.AdditionalData["chargebackReasonCode"]))
	if status := e.AdditionalData["disputeStatus"].Word(); !d.Closed && st != reversed && status != "pending" && status != "responded" {
		d.RespondBy = optional.Time("", e.AdditionalData["defensePeriodEndsAt"])
	}
	if st == chargedBack || st == reversed || st == chargedBackAgain {
		d.MovedAt = e.at
	}
	d.Unnamed, d.Reversal = !namesPayment, !namesPayment && d.Withheld
	if namesPayment && d.ID != e.OriginalReference.Text() {
		s.Aliases = []string{d.ID}
	}
	reading := e.charge(s)
	reading.Provisional = !namesPayment
	return reading
}
