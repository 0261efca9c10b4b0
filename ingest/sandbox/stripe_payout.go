package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/paystate/paystate/domain"
)

// withdrawal asks for a payout. Every field may be left out.
type withdrawal struct {
	Currency string `json:"currency"`
	// Amount makes it a manual payout. An automatic one carries all that none has carried yet, even if that is negative.
	Amount domain.Amount `json:"amount"`
	Thin   bool          `json:"thin"`
}

// Payout is the truth about a payout.
type Payout struct {
	ID       string        `json:"id"`
	Status   domain.Status `json:"status"`
	Currency string        `json:"currency"`
	Amount   domain.Amount `json:"amount"`
}

type payout struct {
	endpoint
	unit
	id, status string
	amount     int64
	manual     bool
	created    time.Time
}

var errNothingToPayOut = errors.New("there is nothing to pay out")

// startPayout sends money on its way from the balance of an account with fees to its bank.
func (s *Sandbox) startPayout(source string, w withdrawal) (truth Payout, err error) {
	err = s.withAccount(source, func(a *account) error {
		p, err := s.rightNow().payOut(a, w)
		if err == nil {
			truth = p.truth()
		}
		return err
	})
	return truth, err
}

// endPayout makes a payout arrive, with Confirm, or fail, with Decline.
func (s *Sandbox) endPayout(source, id string, action Action) (truth Payout, err error) {
	err = s.withAccount(source, func(a *account) error {
		p := a.payouts[id]
		if p == nil {
			return fmt.Errorf("payout %.60q %w", id, errUnknown)
		}
		err := s.rightNow().movePayout(p, action)
		truth = p.truth()
		return err
	})
	return truth, err
}

func (m moment) payOut(a *account, w withdrawal) (*payout, error) {
	if !a.Fees {
		return nil, errors.New("only a Stripe source with reconcile.transactions has a balance")
	}
	u, err := a.unit(w.Currency)
	if err != nil {
		return nil, err
	}
	p := &payout{endpoint: endpoint{a, len(a.payouts), currentVersion, w.Thin}, unit: u, status: "in_transit", created: m.at}
	p.amount, err = u.minor(w.Amount)
	if err = errors.Join(err, m.sandbox.checkRoom()); err != nil {
		return nil, err
	}
	p.manual = p.amount > 0
	if p.manual && p.amount > a.balance(u) {
		return nil, fmt.Errorf("the balance is only %s %s", u.major(a.balance(u)), u.currency)
	}
	var carried []*transaction
	for _, t := range a.transactions {
		if !p.manual && t.unit == u && t.payout == nil && !t.created.After(m.at) {
			carried, p.amount = append(carried, t), p.amount+t.amount-t.fee
		}
	}
	if p.amount == 0 {
		return nil, errNothingToPayOut
	}
	p.id = m.sandbox.newID("po")
	a.payouts[p.id] = p
	listed := m.list(a, payouts, p.id, p.render)
	listed.has = func(_, status string) bool { return status == p.status }
	own := &transaction{category: categoryPayout, unit: u, amount: -p.amount, source: listed}
	m.record(a, own)
	m.announce(p.endpoint, "payout.created", payouts, p.id, nil)
	if !p.manual {
		for _, t := range append(carried, own) {
			t.payout = p
		}
		m.announce(p.endpoint, "payout.reconciliation_completed", payouts, p.id, nil)
	}
	return p, nil
}

func (m moment) movePayout(p *payout, action Action) error {
	if err := m.sandbox.checkRoom(); err != nil {
		return err
	}
	switch {
	case action == Confirm && p.status == "in_transit":
		p.status = "paid"
	case action == Decline && p.status != "failed":
		p.status = "failed"
		source := p.to.catalog(payouts).byID[p.id]
		m.record(p.to, &transaction{category: categoryPayoutReversal, unit: p.unit, amount: p.amount, source: source})
	default:
		return fmt.Errorf("cannot %.40q a payout that is %s: its actions are %s and %s", action, p.status, Confirm, Decline)
	}
	m.announce(p.endpoint, "payout."+p.status, payouts, p.id, nil)
	return nil
}

func (p *payout) truth() Payout {
	status := domain.Status(p.status)
	if p.status == "in_transit" {
		status = domain.Requested
	}
	return Payout{p.id, status, p.currency, p.major(p.amount)}
}

type stripePayout struct {
	stripeHead
	Livemode             bool   `json:"livemode"`
	Amount               int64  `json:"amount"`
	ArrivalDate          int64  `json:"arrival_date"`
	Automatic            bool   `json:"automatic"`
	ReconciliationStatus string `json:"reconciliation_status"`
	TraceID              struct {
		Status string  `json:"status"`
		Value  *string `json:"value"`
	} `json:"trace_id"`
}

func (p *payout) render(string) json.RawMessage {
	object := stripePayout{
		stripeHead: p.head(p.id, "payout", p.status, p.created), Livemode: !p.to.Test, Amount: p.amount,
		ArrivalDate: p.created.Unix(), Automatic: !p.manual, ReconciliationStatus: "completed",
	}
	if p.manual {
		object.ReconciliationStatus = "not_applicable"
	}
	object.TraceID.Status = "pending"
	if p.status != "in_transit" {
		object.TraceID.Status, object.TraceID.Value = "supported", new(fmt.Sprintf("TRACE%06d", p.lane))
	}
	return encode(object)
}
