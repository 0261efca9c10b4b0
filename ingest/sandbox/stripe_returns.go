package sandbox

import (
	"encoding/json"
	"errors"
	"slices"
	"time"
)

// refund is a Stripe refund object. A release is one that returns nothing, since the money was never captured.
type refund struct {
	id              string
	amount          int64
	created         time.Time
	failed, release bool
}

type dispute struct {
	id, status   string
	amount       int64
	created      time.Time
	transactions []*transaction
}

func needsFinalCapture(apply func(*turn) error) func(*turn) error {
	return func(t *turn) error {
		if t.capturable() > 0 {
			return errors.New("part of the authorisation is still open: capture first")
		}
		return apply(t)
	}
}

func (t *turn) addRefund(units int64) *refund {
	r := &refund{id: t.sandbox.newID("re"), amount: units, created: t.at}
	t.stripe.refunds = append(t.stripe.refunds, r)
	t.register(refunds, r.id, t.refundRenderer(r))
	return r
}

// release lets go of what was not captured, and gives the refund object that shows it, if there is one.
func (t *turn) release(showsAsRefund bool) *refund {
	if !showsAsRefund || t.received == t.amount {
		return nil
	}
	r := t.addRefund(t.amount - t.received)
	r.release = true
	return r
}

func (t *turn) tellOfNewRefund(r *refund) {
	if r != nil && t.stripe.version >= withRefundEvents {
		t.sendStripe("refund.created", refunds, r.id)
	}
}

func stripeRefundSome(t *turn) error {
	units, err := t.portion(t.received-t.refunded, t.received-t.refunded)
	if err != nil {
		return err
	}
	t.refunded += units
	r := t.addRefund(units)
	t.transact(categoryRefund, refunds, r.id, -units)
	t.tellOfNewRefund(r)
	t.tellOfCharge("refunded")
	return nil
}

func stripeFailRefund(t *turn) error {
	for _, r := range slices.Backward(t.stripe.refunds) {
		if r.failed || r.release {
			continue
		}
		r.failed = true
		t.refunded -= r.amount
		t.transact(categoryRefundFailure, refunds, r.id, r.amount)
		t.sendStripe("charge.refund.updated", refunds, r.id)
		if t.stripe.version >= withRefundEvents {
			t.sendStripe("refund.failed", refunds, r.id)
		}
		// Within one second nothing tells a total from before the failure from one after it.
		t.updated = t.at.Truncate(time.Second).Add(time.Second)
		return nil
	}
	return errors.New("the charge has no refund that could fail")
}

// lastDispute is the newest dispute, if it has one of the statuses.
func (s *stripePayment) lastDispute(statuses ...string) *dispute {
	if n := len(s.disputes); n > 0 && slices.Contains(statuses, s.disputes[n-1].status) {
		return s.disputes[n-1]
	}
	return nil
}

func (t *turn) addDispute(status string) (*dispute, error) {
	if t.stripe.lastDispute("warning_needs_response", "needs_response") != nil {
		return nil, errors.New("a dispute is already open")
	}
	units, err := t.portion(t.received-t.disputed, t.received-t.disputed)
	if err != nil {
		return nil, err
	}
	d := &dispute{id: t.sandbox.newID("du"), status: status, amount: units, created: t.at}
	t.stripe.disputes = append(t.stripe.disputes, d)
	t.register(disputes, d.id, t.disputeRenderer(d))
	t.sendStripe("charge.dispute.created", disputes, d.id)
	return d, nil
}

func stripeInquire(t *turn) error {
	_, err := t.addDispute("warning_needs_response")
	return err
}

// stripeOpenDispute withholds funds, for an open inquiry or for a new dispute.
func stripeOpenDispute(t *turn) error {
	d := t.stripe.lastDispute("warning_needs_response")
	if d != nil && t.given == 0 {
		d.status = "needs_response"
		t.sendStripe("charge.dispute.updated", disputes, d.id)
	} else {
		var err error
		if d, err = t.addDispute("needs_response"); err != nil {
			return err
		}
	}
	t.disputed += d.amount
	t.moveDisputed(d, categoryDispute, -d.amount)
	t.sendStripe("charge.dispute.funds_withdrawn", disputes, d.id)
	return nil
}

func (t *turn) moveDisputed(d *dispute, c category, units int64) {
	if moved := t.transact(c, disputes, d.id, units); moved != nil {
		d.transactions = append(d.transactions, moved)
	}
}

func stripeWarnOfFraud(t *turn) error {
	id := t.sandbox.newID("issfr")
	warning := encode(stripeWarning{
		id, objectNames[warnings], t.at.Unix(), !t.account.Test, t.stripe.lastAttempt().id, nullable(t.stripe.intentID), "misc",
	})
	t.register(warnings, id, func(string) json.RawMessage { return warning })
	t.sendStripe("radar.early_fraud_warning.created", warnings, id)
	return nil
}

var errNoDispute = errors.New("the charge has no such dispute")

func stripeWinDispute(t *turn) error {
	if d := t.stripe.lastDispute("warning_needs_response"); d != nil {
		d.status = "warning_closed"
		t.sendStripe("charge.dispute.closed", disputes, d.id)
		return nil
	}
	d := t.stripe.lastDispute("needs_response", "lost")
	if d == nil {
		return errNoDispute
	}
	d.status = "won"
	t.disputed -= d.amount
	t.moveDisputed(d, categoryDisputeReversal, d.amount)
	t.sendStripe("charge.dispute.closed", disputes, d.id)
	t.sendStripe("charge.dispute.funds_reinstated", disputes, d.id)
	return nil
}

func stripeLoseDispute(t *turn) error {
	d := t.stripe.lastDispute("needs_response")
	if d == nil {
		return errNoDispute
	}
	d.status = "lost"
	t.sendStripe("charge.dispute.closed", disputes, d.id)
	return nil
}
