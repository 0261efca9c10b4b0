package adyen

import (
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// meaning is how an event code is read.
type meaning struct {
	read func(*event) input.Reading
	// evenIfRefused says that the event matters with success false too. Any other is then only a refused request.
	evenIfRefused bool
}

var eventCodes = payload.Table[meaning]{
	Read: map[string]meaning{
		"pending":                  {read: onCharge(func(e *event) input.Snapshot { return e.payment(domain.Pending) })},
		"authorisation":            {read: (*event).authorisation, evenIfRefused: true},
		"authorisation_adjustment": {read: onCharge((*event).adjustment)},
		"offer_closed":             {read: onCharge((*event).offerClosed)},
		"expire":                   {read: onCharge((*event).expiry)},
		"capture":                  {read: (*event).captured},
		"capture_failed":           {read: onCharge(func(e *event) input.Snapshot { return e.capture(true) })},
		"cancellation":             {read: onCharge((*event).cancellation)},
		"technical_cancel":         {read: onCharge((*event).cancellation)},
		"cancel_or_refund":         {read: onCharge((*event).cancelOrRefund)},

		"refund":            {read: onCharge(func(e *event) input.Snapshot { return e.refund(!e.succeeded) }), evenIfRefused: true},
		"refund_failed":     {read: onCharge(func(e *event) input.Snapshot { return e.refund(true) })},
		"refunded_reversed": {read: onCharge(func(e *event) input.Snapshot { return e.refund(true) })},

		"order_opened": {read: (*event).order},
		"order_closed": {read: (*event).order, evenIfRefused: true},

		"manual_review_accept":  {read: onCharge(func(*event) input.Snapshot { return input.Snapshot{Risk: input.RiskAccepted} })},
		"manual_review_reject":  {read: onCharge(func(*event) input.Snapshot { return input.Snapshot{Risk: input.RiskRejected} })},
		"notification_of_fraud": {read: onCharge(func(e *event) input.Snapshot { return input.Snapshot{FraudWarning: e.id()} })},

		"request_for_information":           {read: inquiry.read},
		"notification_of_chargeback":        {read: announced.read},
		"chargeback":                        {read: chargedBack.read},
		"chargeback_reversed":               {read: reversed.read},
		"second_chargeback":                 {read: chargedBackAgain.read},
		"dispute_defense_period_ended":      {read: lost.read},
		"prearbitration_accepted":           {read: lost.read},
		"prearbitration_lost":               {read: lost.read},
		"scheme_arbitration_lost":           {read: lost.read},
		"issuer_response_timeframe_expired": {read: won.read},
		"prearbitration_issuer_withdrawn":   {read: won.read},
		"prearbitration_won":                {read: won.read},
		"scheme_arbitration_won":            {read: won.read},
		"information_supplied":              {read: undecided.read},
		"prearbitration_open":               {read: undecided.read},
		"prearbitration_declined":           {read: undecided.read},
		"scheme_arbitration":                {read: undecided.read},

		"report_available": {read: (*event).reportAvailable},
	},
	Ignore: map[string][]string{
		"It is the card issuer's comment on a dispute.":               {"issuer_comments"},
		"The outcome comes as an AUTHORISATION or a REFUND.":          {"autorescue", "autorescue_next_attempt", "cancel_autorescue", "postponed_refund", "handled_externally"},
		"It names no payment that the money belongs to.":              {"refund_with_data", "void_pending_refund"},
		"It is about a payment to a third party.":                     {"payout_*", "paidout_reversed", "donation"},
		"It is about a saved way to pay, and moves no money.":         {"recurring_contract", "disable_recurring", "ach_notification_of_change", "direct_debit_notice_of_change_notification"},
		"It is about the payer's authentication, and moves no money.": {"authentication"},
	},
}

// onCharge makes a reader of an event that says one thing about its charge.
func onCharge(snapshot func(*event) input.Snapshot) func(*event) input.Reading {
	return func(e *event) input.Reading { return e.charge(snapshot(e)) }
}
