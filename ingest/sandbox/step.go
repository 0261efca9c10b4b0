package sandbox

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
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
	read func(*account, *http.Request) (int, json.RawMessage)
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

// turn is one step of one payment.
type turn struct {
	*payment
	sandbox *Sandbox
	// given is the step's amount, or zero.
	given int64
	// at is the provider's time for the step, and now the real one: they differ in a simulation.
	at, now time.Time
}

func (s *Sandbox) open(a *account, order Order, at, now time.Time) (*payment, error) {
	if s.charges >= maxCharges {
		return nil, fmt.Errorf("%w: it holds %d charges; restart it", errFull, maxCharges)
	}
	p := &payment{
		account: a, serial: s.charges, orderRef: order.OrderRef, currency: strings.ToUpper(cmp.Or(order.Currency, a.Currency)),
		status: domain.Pending, created: at, updated: at,
	}
	var known bool
	if p.digits, known = a.provider.digits(p.currency); !known || domain.CheckCurrency(p.currency) != nil {
		return nil, fmt.Errorf("%s has no currency %.40q", a.Provider, p.currency)
	}
	if len(order.OrderRef) > domain.MaxText {
		return nil, fmt.Errorf("order_ref is longer than %d bytes", domain.MaxText)
	}
	if a.Provider != "stripe" && (order.Flow != "" || order.APIVersion != "" || order.Thin) {
		return nil, errors.New("flow, api_version and thin are for Stripe alone")
	}
	var err error
	if p.amount, err = p.minor(order.Amount); err != nil {
		return nil, err
	}
	if p.amount == 0 {
		p.amount, _ = strconv.ParseInt("100"+strings.Repeat("0", int(p.digits)), 10, 64)
	}
	if err := s.checkRoom(); err != nil {
		return nil, err
	}
	if err := a.provider.open(&turn{payment: p, sandbox: s, at: at, now: now}, order); err != nil {
		return nil, err
	}
	s.charges++
	a.payments[p.id] = p
	return p, nil
}

func (s *Sandbox) step(p *payment, step Step, at, now time.Time) error {
	a := p.account
	m, known := a.provider.moves[step.Action]
	given, err := p.minor(step.Amount)
	switch {
	case !known:
		return fmt.Errorf("%s has no action %.40q: it has %v", a.Provider, step.Action, slices.Sorted(maps.Keys(a.provider.moves)))
	case err != nil:
		return err
	case given != 0 && !m.takesAmount:
		return fmt.Errorf("%s takes no amount at %s", step.Action, a.Provider)
	case !slices.Contains(m.from, p.status):
		return fmt.Errorf("cannot %s a charge that is %s: it must be one of %v", step.Action, p.status, m.from)
	case len(p.actions) >= maxSteps:
		return fmt.Errorf("a charge takes at most %d steps", maxSteps)
	}
	if err := s.checkRoom(); err != nil {
		return err
	}
	if at.Before(p.updated) {
		at = p.updated
	}
	p.updated = at
	if err := m.apply(&turn{payment: p, sandbox: s, given: given, at: at, now: now}); err != nil {
		return fmt.Errorf("cannot %s: %w", step.Action, err)
	}
	p.actions = append(p.actions, step.Action)
	if p.changed != nil {
		close(p.changed)
		p.changed = nil
	}
	return nil
}

// send queues a webhook, as the faults allow.
func (t *turn) send(body []byte) {
	t.announced = true
	t.sandbox.events++
	t.sandbox.courier.post(t.payment, body, t.now, t.sandbox.faults.waits(t.account.mishaps))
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

func (p *payment) minor(amount domain.Amount) (int64, error) {
	scaled, err := domain.ParseAmount(amount.String() + "e" + strconv.Itoa(int(p.digits)))
	if err != nil {
		return 0, fmt.Errorf("amount %.40s is negative or too long", amount)
	}
	units, err := strconv.ParseInt(scaled.String(), 10, 64)
	if err != nil || units > maxUnits {
		return 0, fmt.Errorf("amount %.40s %s must have at most %d decimal places and %d digits before them", amount, p.currency, p.digits, 18-p.digits)
	}
	return units, nil
}

func (p *payment) major(units int64) domain.Amount {
	amount, err := domain.ParseMinorUnits(strconv.FormatInt(units, 10), p.digits)
	if err != nil {
		panic(fmt.Sprintf("charge %s holds a negative figure: %v", p.id, err))
	}
	return amount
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
