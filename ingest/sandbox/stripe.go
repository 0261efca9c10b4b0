package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/signature"
)

// The API versions at which something changed. Versions compare as text.
const (
	withAmountCaptured = "2020-08-27"
	withoutNestedLists = "2022-11-15"
	withRefundEvents   = "2024-10-28"
	basil              = "2025-03-31.basil"
	currentVersion     = "2026-03-25.dahlia"
)

var apiVersion = regexp.MustCompile(`^20\d\d-\d\d-\d\d(\.[a-z]{1,20})?$`)

var stripe = provider{
	scheme:   signature.Scheme{Header: "Stripe-Signature", Timestamped: true},
	attempts: 8, patience: 10 * time.Second,
	currencies: []string{"USD", "EUR", "JPY", "KWD", "ISK"}, digits: stripeDigits,
	open: stripeOpen,
	moves: map[Action]move{
		Confirm:     {from: from(domain.Pending, domain.Failed), weight: 10, apply: stripeConfirm},
		Process:     {from: from(domain.Pending), weight: 2, apply: needsAttempts(stripeProcess)},
		Decline:     {from: from(domain.Pending), weight: 4, apply: needsAttempts(stripeDecline)},
		Authorize:   {from: from(domain.Pending), weight: 10, apply: needsAttempts(stripeAuthorize)},
		Cancel:      {from: from(domain.Pending, domain.Authorized), weight: 1, apply: needsAttempts(stripeCancel)},
		Expire:      {from: from(domain.Pending, domain.Authorized), weight: 2, apply: stripeExpire},
		Capture:     {from: from(domain.Authorized, domain.Paid), weight: 10, takesAmount: true, apply: stripeCapture},
		CapturePart: {from: from(domain.Authorized, domain.Paid), weight: 4, takesAmount: true, apply: stripeCapturePart},
		Refund:      {from: from(domain.Paid), weight: 6, takesAmount: true, apply: needsFinalCapture(stripeRefundSome)},
		FailRefund:  {from: from(domain.Paid), weight: 3, apply: stripeFailRefund},
		Inquire:     {from: from(domain.Paid), weight: 1, takesAmount: true, apply: needsFinalCapture(stripeInquire)},
		Dispute:     {from: from(domain.Paid), weight: 2, takesAmount: true, apply: needsFinalCapture(stripeOpenDispute)},
		WarnOfFraud: {from: from(domain.Paid), weight: 1, apply: needsAttempts(stripeWarnOfFraud)},
		WinDispute:  {from: from(domain.Paid), weight: 2, apply: stripeWinDispute},
		LoseDispute: {from: from(domain.Paid), weight: 2, apply: stripeLoseDispute},
	},
	read: readStripe,
}

// stripePayment is the objects behind one payment.
type stripePayment struct {
	flow Flow
	// endpoint's version is also that of the calls that capture and cancel the payment.
	endpoint

	intentID, intentStatus   string
	sessionID, sessionStatus string
	manual                   bool
	attempts                 []*attempt
	refunds                  []*refund
	disputes                 []*dispute
}

// attempt is a Stripe charge. Only the last one can hold money.
type attempt struct {
	id, status string
	created    time.Time
	debit      bool // a bank debit, as opposed to a card
}

func stripeDigits(currency string) (uint8, bool) {
	switch currency {
	case "BIF", "CLP", "DJF", "GNF", "JPY", "KMF", "KRW", "MGA", "PYG", "RWF", "VND", "VUV", "XAF", "XOF", "XPF":
		return 0, true
	case "BHD", "JOD", "KWD", "OMR", "TND":
		return 3, true
	}
	return 2, len(currency) == 3
}

func stripeOpen(t *turn, order Order) error {
	to, err := newEndpoint(t.account, t.serial, order)
	if err != nil {
		return err
	}
	s := &stripePayment{flow: cmp.Or(order.Flow, IntentFlow), endpoint: to}
	if t.tax > 0 {
		if s.flow = cmp.Or(order.Flow, CheckoutFlow); s.flow != CheckoutFlow {
			return errors.New("only the flow checkout has tax")
		}
	}
	flows := []Flow{IntentFlow, CheckoutFlow, ChargeFlow, SessionFlow, FreeFlow}
	if !slices.Contains(flows, s.flow) {
		return fmt.Errorf("flow %.40q is not one of %v", s.flow, flows)
	}
	t.stripe = s
	if s.flow != IntentFlow && s.flow != ChargeFlow {
		s.sessionID, s.sessionStatus = t.sandbox.newID("cs"), "open"
		t.id = s.sessionID
		t.register(sessions, s.sessionID, t.renderSession)
	}
	switch s.flow {
	case IntentFlow, CheckoutFlow:
		s.intentID = t.sandbox.newID("pi")
		t.id = s.intentID
		t.register(intents, s.intentID, t.renderIntent)
		t.moveIntent("requires_payment_method", "created")
	case ChargeFlow:
		t.id = t.sandbox.newID("ch")
	case FreeFlow:
		t.amount = 0
	case SessionFlow:
	}
	return nil
}

var errNoIntent = errors.New("the session has no intent")

func needsAttempts(apply func(*turn) error) func(*turn) error {
	return func(t *turn) error {
		if t.stripe.flow == SessionFlow || t.stripe.flow == FreeFlow {
			return errNoIntent
		}
		return apply(t)
	}
}

func (s *stripePayment) lastAttempt() *attempt {
	if len(s.attempts) == 0 {
		return &attempt{}
	}
	return s.attempts[len(s.attempts)-1]
}

func (s *stripePayment) processing() bool { return s.lastAttempt().status == "pending" }

var errProcessing = errors.New("an attempt is being processed: confirm or decline it")

// moveAttempt ends the attempt that is being processed, or makes a new one.
func (t *turn) moveAttempt(status string) {
	s, p := t.stripe, t.payment
	if !s.processing() {
		a := &attempt{id: t.id, created: t.at}
		if s.flow != ChargeFlow {
			a.id = t.sandbox.newID("ch")
		}
		s.attempts = append(s.attempts, a)
		t.register(charges, a.id, p.chargeRenderer(a))
	}
	s.lastAttempt().status = status
}

func (t *turn) tellOfCharge(event string) {
	t.sendStripe("charge."+event, charges, t.stripe.lastAttempt().id)
}

func (t *turn) moveIntent(status, event string) {
	if s := t.stripe; s.intentID != "" {
		s.intentStatus = status
		t.sendStripe("payment_intent."+event, intents, s.intentID)
	}
}

// moveSession tells of the session's end, or, if it has ended, of what came of it later.
func (t *turn) moveSession(status, laterEvent string) {
	switch s := t.stripe; {
	case s.sessionStatus == "open" && status != "":
		s.sessionStatus = status
		t.sendStripe("checkout.session."+map[string]string{"complete": "completed", "expired": "expired"}[status], sessions, s.sessionID)
	case s.sessionStatus == "complete" && laterEvent != "":
		t.sendStripe("checkout.session."+laterEvent, sessions, s.sessionID)
	}
}

func stripeConfirm(t *turn) error {
	switch flow := t.stripe.flow; {
	case flow == SessionFlow:
		return errNoIntent
	case flow == ChargeFlow && t.status == domain.Failed:
		return errors.New("a charge with no intent is not tried again")
	case flow == FreeFlow:
		t.status = domain.Paid
		t.moveSession("complete", "")
		return nil
	}
	t.status, t.received = domain.Paid, t.amount
	t.moveAttempt("succeeded")
	t.transact(categoryCharge, charges, t.stripe.lastAttempt().id, t.amount)
	t.tellOfCharge("succeeded")
	t.moveIntent("succeeded", "succeeded")
	t.moveSession("complete", "async_payment_succeeded")
	return nil
}

func stripeProcess(t *turn) error {
	if t.stripe.processing() {
		return errProcessing
	}
	t.moveAttempt("pending")
	t.stripe.lastAttempt().debit = true
	t.tellOfCharge("pending")
	t.moveIntent("processing", "processing")
	t.moveSession("complete", "")
	return nil
}

func stripeDecline(t *turn) error {
	if t.stripe.flow == ChargeFlow || t.stripe.sessionStatus == "complete" {
		t.status = domain.Failed
	}
	t.moveAttempt("failed")
	if last := t.stripe.lastAttempt(); last.debit {
		t.transact(categoryCharge, charges, last.id, t.amount)
		t.transact(categoryChargeFailure, charges, last.id, -t.amount)
	}
	t.tellOfCharge("failed")
	t.moveIntent("requires_payment_method", "payment_failed")
	t.moveSession("", "async_payment_failed")
	return nil
}

func stripeAuthorize(t *turn) error {
	if t.stripe.processing() {
		return errProcessing
	}
	t.status, t.stripe.manual = domain.Authorized, true
	t.moveAttempt("succeeded")
	t.tellOfCharge("succeeded")
	t.moveIntent("requires_capture", "amount_capturable_updated")
	t.moveSession("complete", "")
	return nil
}

func (p *payment) capturable() int64 {
	if p.status == domain.Authorized || p.stripe.intentStatus == "requires_capture" {
		return p.amount - p.received
	}
	return 0
}

var errNothingHeld = errors.New("no authorised money is left")

// stripeCapture is the final capture: what it leaves is released.
func stripeCapture(t *turn) error {
	held := t.capturable()
	if held == 0 {
		return errNothingHeld
	}
	units, err := t.portion(held, held)
	if err != nil {
		return err
	}
	t.status, t.received = domain.Paid, t.received+units
	release := t.release(t.stripe.version < basil)
	if release == nil {
		t.transact(categoryCharge, charges, t.stripe.lastAttempt().id, units)
	} else {
		t.transact(categoryCharge, charges, t.stripe.lastAttempt().id, held)
		t.transact(categoryRelease, refunds, release.id, -release.amount)
	}
	t.tellOfCharge("captured")
	t.tellOfNewRefund(release)
	t.moveIntent("succeeded", "succeeded")
	return nil
}

// stripeCapturePart keeps the rest of the authorisation for another capture.
func stripeCapturePart(t *turn) error {
	held := t.capturable()
	switch {
	case t.stripe.flow == ChargeFlow:
		return errors.New("only an intent can be captured more than once")
	case held == 0:
		return errNothingHeld
	}
	units, err := t.portion(held/2, held-1)
	if err != nil {
		return err
	}
	t.status, t.received = domain.Paid, t.received+units
	t.transact(categoryCharge, charges, t.stripe.lastAttempt().id, units)
	t.tellOfCharge("captured")
	t.moveIntent("requires_capture", "amount_capturable_updated")
	return nil
}

func stripeCancel(t *turn) error { return t.abandon("refunded") }

func stripeExpire(t *turn) error {
	if t.status == domain.Pending && t.stripe.sessionStatus != "open" {
		return errors.New("only an authorisation or an open Checkout session expires")
	}
	if t.stripe.flow == SessionFlow || t.stripe.flow == FreeFlow {
		t.status = domain.Expired
		t.moveSession("expired", "")
		return nil
	}
	return t.abandon("expired")
}

// abandon ends a payment of which nothing was captured.
func (t *turn) abandon(chargeEvent string) error {
	s, authorized := t.stripe, t.status == domain.Authorized
	switch {
	case s.processing():
		return errProcessing
	case s.flow == ChargeFlow && !authorized:
		return errors.New("a charge with no intent can be canceled only once it is authorised")
	}
	t.status = domain.Canceled
	if authorized {
		// With no intent to cancel, an authorisation is released by refunding it, in every version.
		release := t.release(s.version < basil || s.flow == ChargeFlow)
		if release != nil || chargeEvent == "expired" {
			t.tellOfCharge(chargeEvent)
		}
		t.tellOfNewRefund(release)
	}
	t.moveIntent("canceled", "canceled")
	t.moveSession("expired", "")
	return nil
}
