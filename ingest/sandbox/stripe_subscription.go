package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
)

const (
	period = 30 * 24 * time.Hour
	trial  = 14 * 24 * time.Hour
	// notCanceled is the status that Stripe's list of subscriptions takes when it is given none.
	notCanceled = "not canceled"
)

// Plan is what a new subscription is for. Every field may be left out.
type Plan struct {
	// Amount is the price of a period in major units, 100 by default.
	Amount     domain.Amount `json:"amount"`
	Currency   string        `json:"currency"`
	OrderRef   string        `json:"order_ref"`
	Trial      bool          `json:"trial"`
	APIVersion string        `json:"api_version"`
	Thin       bool          `json:"thin"`
	// Price is the id of its price, price_1 by default. Metadata is the subscription's.
	Price    string            `json:"price"`
	Metadata map[string]string `json:"metadata"`

	// session is the open Checkout session that it completes, if there is one.
	session         string
	sessionMetadata map[string]string
}

// Subscription is the truth about a subscription, in the words of paystate's own API.
type Subscription struct {
	ID               string        `json:"id"`
	Status           domain.Status `json:"status"`
	OrderRef         string        `json:"order_ref,omitempty"`
	CustomerID       string        `json:"customer_id"`
	Items            []domain.Item `json:"items"`
	CurrentPeriodEnd time.Time     `json:"current_period_end"`
	TrialEnd         time.Time     `json:"trial_end,omitzero"`
	CancelAt         time.Time     `json:"cancel_at,omitzero"`
	CollectionPaused bool          `json:"collection_paused"`
	Renewals         int           `json:"renewals"`
	FailedPayments   int           `json:"failed_payments"`
	// Charges are its payments' ids, oldest first.
	Charges []string `json:"charges"`
}

type subscription struct {
	endpoint
	unit
	id, customer, orderRef string
	plan                   Plan
	status                 domain.Status
	// The price is amount times tier, which an upgrade raises.
	amount, tier                          int64
	created, periodEnd, trialEnd, endedAt time.Time
	endsWithPeriod, paused                bool
	invoices                              []*invoice
	steps, failures                       int
}

type invoice struct {
	of                 *subscription
	id, reason, status string
	amount             int64
	attempts           int
	created, paidAt    time.Time
	payment            *payment // nil if nothing is due
	paymentID          string   // of the invoice payment that ties the two
}

// Subscribe begins a Stripe subscription through Checkout, and pays for its first period unless that is a trial.
func (s *Sandbox) Subscribe(source string, plan Plan) (truth Subscription, err error) {
	err = s.withAccount(source, func(a *account) error {
		sub, err := s.rightNow().subscribe(a, plan)
		if err == nil {
			truth = sub.truth()
		}
		return err
	})
	return truth, err
}

// ChangeSubscription moves a subscription on, or says why Stripe could not.
func (s *Sandbox) ChangeSubscription(source, id string, action Action) (truth Subscription, err error) {
	err = s.withAccount(source, func(a *account) error {
		sub := a.subscriptions[id]
		if sub == nil {
			return fmt.Errorf("subscription %.60q %w", id, errUnknown)
		}
		err := s.rightNow().change(sub, action)
		truth = sub.truth()
		return err
	})
	return truth, err
}

// Subscriptions lists a source's subscriptions in the order in which they were made.
func (s *Sandbox) Subscriptions(source string) ([]Subscription, error) {
	all := []Subscription{}
	err := s.withAccount(source, func(a *account) error {
		for _, sub := range slices.SortedFunc(maps.Values(a.subscriptions), func(p, q *subscription) int { return p.lane - q.lane }) {
			all = append(all, sub.truth())
		}
		return nil
	})
	return all, err
}

func (m moment) subscribe(a *account, plan Plan) (*subscription, error) {
	switch {
	case a.Provider != "stripe":
		return nil, errors.New("subscriptions are for Stripe alone")
	case len(a.subscriptions) >= maxSubscriptions:
		return nil, fmt.Errorf("%w: it holds %d subscriptions; restart it", errFull, maxSubscriptions)
	}
	order := Order{Amount: plan.Amount, Currency: plan.Currency, OrderRef: plan.OrderRef, APIVersion: plan.APIVersion, Thin: plan.Thin}
	u, amount, priceErr := a.price(order)
	to, endpointErr := newEndpoint(a, len(a.subscriptions), order)
	if err := cmp.Or(priceErr, endpointErr, m.checkRoomToBill()); err != nil {
		return nil, err
	}
	if amount > maxWithFees/maxSteps {
		return nil, fmt.Errorf("a subscription costs at most %s %s", u.major(maxWithFees/maxSteps), u.currency)
	}
	start := m.at.Truncate(time.Second).UTC()
	sub := &subscription{
		endpoint: to, unit: u, id: m.sandbox.newID("sub"), customer: m.sandbox.newID("cus"), orderRef: plan.OrderRef, plan: plan,
		status: domain.Incomplete, amount: amount, tier: 1, created: start, periodEnd: start.Add(period),
	}
	if plan.Trial {
		sub.status, sub.periodEnd, sub.trialEnd, amount = domain.Trialing, start.Add(trial), start.Add(trial), 0
	}
	a.subscriptions[sub.id] = sub
	m.list(a, subscriptions, sub.id, sub.render).has = func(_, status string) bool {
		return status == "all" || status == string(sub.status) || status == notCanceled && sub.status != domain.Canceled
	}
	m.announce(to, "customer.subscription.created", subscriptions, sub.id, nil)
	if err := m.charge(sub, "subscription_create", amount); err != nil {
		return nil, err
	}
	if !plan.Trial {
		m.update(sub, func() { sub.status = domain.Active })
	}
	session := a.catalog(sessions).byID[plan.session]
	if session == nil {
		session = m.list(a, sessions, m.sandbox.newID("cs"), nil)
	}
	session.render, session.has = sub.sessionRenderer(session.id), func(_, id string) bool { return id == sub.id }
	m.announce(to, "checkout.session.completed", sessions, session.id, nil)
	return sub, nil
}

func (m moment) checkRoomToBill() error {
	if m.sandbox.charges >= maxCharges {
		return fmt.Errorf("%w: it holds %d charges; restart it", errFull, maxCharges)
	}
	return m.sandbox.checkRoom()
}

func (m moment) change(sub *subscription, action Action) error {
	switch {
	case sub.status == domain.Canceled && !slices.Contains([]Action{Refund, Dispute, WinDispute, LoseDispute}, action):
		return errors.New("the subscription is canceled")
	case sub.steps >= maxSteps:
		return fmt.Errorf("a subscription takes at most %d steps", maxSteps)
	}
	err := m.checkRoomToBill()
	if err != nil {
		return err
	}
	switch action {
	case Renew, FailRenewal:
		err = m.renew(sub, action == Renew)
	case Upgrade:
		err = m.upgrade(sub)
	case Refund, Dispute, WinDispute, LoseDispute:
		err = m.stepLatest(sub, action)
	case Pause:
		m.update(sub, func() { sub.paused = true })
	case Resume:
		m.update(sub, func() { sub.paused, sub.endsWithPeriod = false, false })
	case CancelLater:
		m.update(sub, func() { sub.endsWithPeriod = true })
	case Cancel:
		m.end(sub)
	default:
		actions := []Action{Renew, FailRenewal, Upgrade, Refund, Dispute, WinDispute, LoseDispute, Pause, Resume, CancelLater, Cancel}
		err = fmt.Errorf("a subscription has no action %.40q: it has %v", action, actions)
	}
	if err == nil {
		sub.steps++
	}
	return err
}

// update makes a change, and tells of it if anything differs.
func (m moment) update(sub *subscription, change func()) {
	before := sub.render(sub.version)
	change()
	if !slices.Equal(before, sub.render(sub.version)) {
		m.announce(sub.endpoint, "customer.subscription.updated", subscriptions, sub.id, before)
	}
}

func (m moment) end(sub *subscription) {
	sub.status, sub.endedAt = domain.Canceled, m.at
	m.announce(sub.endpoint, "customer.subscription.deleted", subscriptions, sub.id, nil)
}

// renew tries the open invoice again, or else ends the period, however early that is.
func (m moment) renew(sub *subscription, succeeds bool) error {
	if sub.status != domain.PastDue {
		switch {
		case sub.endsWithPeriod:
			m.end(sub)
			return nil
		case sub.paused:
			return errors.New("collection is paused: resume it first")
		}
		m.update(sub, func() { sub.status, sub.periodEnd = domain.Active, sub.periodEnd.Add(period) })
		if err := m.bill(sub, "subscription_cycle", sub.amount*sub.tier); err != nil {
			return err
		}
	}
	if err := m.collect(sub.latest(), succeeds); err != nil {
		return err
	}
	m.update(sub, func() {
		sub.status = domain.PastDue
		if succeeds {
			sub.status = domain.Active
		}
	})
	return nil
}

func (m moment) upgrade(sub *subscription) error {
	if sub.status == domain.PastDue {
		return errors.New("an invoice is open: renew first")
	}
	m.update(sub, func() { sub.tier++ })
	if sub.status == domain.Trialing {
		return nil
	}
	return m.charge(sub, "subscription_update", sub.amount)
}

func (m moment) stepLatest(sub *subscription, action Action) error {
	for _, in := range slices.Backward(sub.invoices) {
		if p := in.payment; p != nil && p.refunded < p.received {
			return m.step(p, Step{Action: action})
		}
	}
	return errors.New("the subscription has no payment that is not yet refunded")
}

func (sub *subscription) latest() *invoice { return sub.invoices[len(sub.invoices)-1] }

func (m moment) charge(sub *subscription, reason string, amount int64) error {
	if err := m.bill(sub, reason, amount); err != nil {
		return err
	}
	return m.collect(sub.latest(), true)
}

// bill issues an invoice, with a pending payment if anything is due.
func (m moment) bill(sub *subscription, reason string, amount int64) error {
	in := &invoice{of: sub, id: m.sandbox.newID("in"), reason: reason, status: "open", amount: amount, created: m.at}
	if amount > 0 {
		order := Order{Amount: sub.major(amount), Currency: sub.currency, APIVersion: sub.version, Thin: sub.thin}
		if len(sub.invoices) == 0 {
			order.OrderRef = sub.orderRef
		}
		var err error
		if in.payment, err = m.open(sub.to, order, in); err != nil {
			return err
		}
	}
	sub.invoices = append(sub.invoices, in)
	m.listInvoice(in)
	m.announce(sub.endpoint, "invoice.finalized", invoices, in.id, nil)
	return nil
}

// collect makes one attempt on an invoice.
func (m moment) collect(in *invoice, succeeds bool) error {
	sub, step := in.of, Step{Action: Decline}
	if succeeds {
		step.Action = Confirm
	}
	if in.payment != nil {
		if err := m.step(in.payment, step); err != nil {
			return err
		}
		in.attempts++
	}
	if !succeeds {
		sub.failures++
		m.announce(sub.endpoint, "invoice.payment_failed", invoices, in.id, nil)
		return nil
	}
	in.status, in.paidAt = "paid", m.at
	m.announce(sub.endpoint, "invoice.paid", invoices, in.id, nil)
	if in.payment != nil && sub.version >= basil {
		m.announce(sub.endpoint, "invoice_payment.paid", invoicePayments, in.paymentID, nil)
	}
	return nil
}

func (sub *subscription) price() string {
	if sub.plan.Price != "" && sub.tier == 1 {
		return sub.plan.Price
	}
	return fmt.Sprint(cmp.Or(sub.plan.Price, "price"), "_", sub.tier)
}

func (sub *subscription) truth() Subscription {
	truth := Subscription{
		ID: sub.id, Status: sub.status, OrderRef: sub.orderRef, CustomerID: sub.customer,
		Items: []domain.Item{{Price: sub.price(), Quantity: 1}}, CurrentPeriodEnd: sub.periodEnd, TrialEnd: sub.trialEnd,
		CollectionPaused: sub.paused, FailedPayments: sub.failures, Charges: []string{},
	}
	if sub.endsWithPeriod {
		truth.CancelAt = sub.periodEnd
	}
	for _, in := range sub.invoices {
		if in.payment != nil {
			truth.Charges = append(truth.Charges, in.payment.id)
		}
		if in.status == "paid" && in.reason == "subscription_cycle" {
			truth.Renewals++
		}
	}
	return truth
}
