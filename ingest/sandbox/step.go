package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/signature"
)

// maxUnits keeps the sum of two amounts inside an int64.
const maxUnits = 1e18 - 1

// provider is how one provider behaves.
type provider struct {
	scheme   signature.Scheme
	attempts int           // of one delivery
	patience time.Duration // for one attempt
	// currencies are those that a simulation uses. The first is the default.
	currencies []string
	digits     func(currency string) (uint8, bool)
	open       func(*turn, Order) error
	moves      map[Action]move
	// read answers a request to the read API, if there is one.
	read reader
}

// move is one action at one provider. apply changes nothing if it returns an error.
type move struct {
	from []domain.Status
	// weight is how likely a simulation is to pick the move.
	weight      int
	takesAmount bool
	apply       func(*turn) error
}

var providers = map[string]*provider{"krokopay": &krokopay, "kriptogo": &kriptogo, "klappay": &klappay, "stripe": &stripe}

// moment is when something happens. at is the provider's time for it, and now the real one: they differ in a simulation.
type moment struct {
	sandbox *Sandbox
	at, now time.Time
}

// turn is one step of one payment.
type turn struct {
	moment
	*payment
	// given is the step's amount, or zero.
	given int64
}

func (s *Sandbox) rightNow() moment {
	now := time.Now()
	return moment{s, now, now}
}

// open makes a payment, which pays the invoice if there is one.
func (m moment) open(a *account, order Order, pays *invoice) (*payment, error) {
	s := m.sandbox
	if s.charges >= maxCharges {
		return nil, fmt.Errorf("%w: it holds %d charges; restart it", errFull, maxCharges)
	}
	p := &payment{
		account: a, serial: s.charges, orderRef: order.OrderRef, invoice: pays, keys: order.Metadata, intentKeys: order.intentMetadata,
		status: domain.Pending, created: m.at, updated: m.at,
	}
	var err error
	if p.unit, p.amount, err = a.price(order); err != nil {
		return nil, err
	}
	if p.tax, err = p.minor(order.Tax); err != nil || p.tax >= p.amount {
		return nil, cmp.Or(err, errors.New("the tax is a part of the amount, so it must be less"))
	}
	if err := s.checkRoom(); err != nil {
		return nil, err
	}
	if err := a.provider.open(&turn{moment: m, payment: p}, order); err != nil {
		return nil, err
	}
	s.charges++
	a.payments[p.id] = p
	return p, nil
}

// price checks an order, and gives its currency and amount.
func (a *account) price(order Order) (u unit, amount int64, err error) {
	if u, err = a.unit(order.Currency); err != nil {
		return u, 0, err
	}
	if len(order.OrderRef) > domain.MaxText {
		return u, 0, fmt.Errorf("order_ref is longer than %d bytes", domain.MaxText)
	}
	if a.Provider != "stripe" && (order.Flow != "" || order.APIVersion != "" || order.Thin || !order.Tax.IsZero()) {
		return u, 0, errors.New("tax, flow, api_version and thin are for Stripe alone")
	}
	if amount, err = u.minor(order.Amount); err == nil && amount == 0 {
		amount = 100 * u.scale()
	}
	if a.Fees && amount > maxWithFees {
		return u, 0, fmt.Errorf("an account with fees takes at most %s %s", u.major(maxWithFees), u.currency)
	}
	return u, amount, err
}

func (m moment) step(p *payment, step Step) error {
	s, a := m.sandbox, p.account
	mv, known := a.provider.moves[step.Action]
	given, err := p.minor(step.Amount)
	switch {
	case !known:
		return fmt.Errorf("%s has no action %.40q: it has %v", a.Provider, step.Action, slices.Sorted(maps.Keys(a.provider.moves)))
	case err != nil:
		return err
	case given != 0 && !mv.takesAmount:
		return fmt.Errorf("%s takes no amount at %s", step.Action, a.Provider)
	case !slices.Contains(mv.from, p.status):
		return fmt.Errorf("cannot %s a charge that is %s: it must be one of %v", step.Action, p.status, mv.from)
	case len(p.actions) >= maxSteps:
		return fmt.Errorf("a charge takes at most %d steps", maxSteps)
	}
	if err := s.checkRoom(); err != nil {
		return err
	}
	if m.at.Before(p.updated) {
		m.at = p.updated
	}
	p.updated = m.at
	if err := mv.apply(&turn{m, p, given}); err != nil {
		return fmt.Errorf("cannot %s: %w", step.Action, err)
	}
	p.actions = append(p.actions, step.Action)
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
	return nil
}

func (t *turn) send(body []byte) {
	t.announced = true
	t.post(t.account, t.serial, body)
}

// post queues a webhook, as the faults allow. Those of one lane keep their order.
func (m moment) post(a *account, lane int, body []byte) {
	m.sandbox.events++
	m.sandbox.courier.post(a, lane, body, m.now, m.sandbox.faults.waits(a.mishaps))
}

// portion is the step's amount, or else the default, provided that it is between one minor unit and most.
func (t *turn) portion(byDefault, most int64) (int64, error) {
	units := cmp.Or(t.given, byDefault)
	if units < 1 || units > most {
		return 0, fmt.Errorf("the amount must be above 0 and at most %s %s", t.major(most), t.currency)
	}
	return units, nil
}

// receivePart takes a transfer that leaves the charge short: by default half of what is missing.
func (t *turn) receivePart() error {
	missing := t.amount - t.received
	units, err := t.portion(missing/2, missing-1)
	t.received += units
	return err
}

// receiveExtra takes the whole amount and more: by default a tenth more.
func (t *turn) receiveExtra() error {
	extra, err := t.portion(max(1, t.amount/10), maxUnits-t.amount)
	if err == nil {
		t.received = t.amount + extra
	}
	return err
}

// encode is for the sandbox's own types, which always have a JSON form.
func encode[T any](value T) json.RawMessage {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return text
}

func isoTime(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }

// nullable is JSON's null for the zero value.
func nullable[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func from(statuses ...domain.Status) []domain.Status { return statuses }

// tokenDigits is the precision of the stablecoins that the crypto providers take.
func tokenDigits(string) (uint8, bool) { return 6, true }
