package appstore

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

// Type is a type of product.
type Type string

// The types.
const (
	Subscription Type = "subscription"
	Consumable   Type = "consumable"
	Lasting      Type = "lasting"
)

// Order is what a user buys. By default it is the subscription pro, at 9.99 USD for 30 days.
type Order struct {
	Product string `json:"product"`
	// User is Apple's appAccountToken, or Google's obfuscated account id.
	User     string         `json:"user"`
	Type     Type           `json:"type"`
	Amount   *domain.Amount `json:"amount"`
	Currency string         `json:"currency"`
	// Test makes it a sandbox purchase at Apple, or a tester's at Google.
	Test bool `json:"test"`
	Step
}

// Step is how a purchase or an action is announced.
type Step struct {
	// Silent loses the notification. The store's API still knows.
	Silent bool `json:"silent"`
}

// Action moves a purchase on.
type Action string

// The actions. The first four are for subscriptions.
const (
	// Renew begins a new period at once, also after a failure or an expiry.
	Renew Action = "renew"
	// FailRenewal ends the period at once, and begins a grace period.
	FailRenewal Action = "fail_renewal"
	// Cancel turns renewal off.
	Cancel Action = "cancel"
	Expire Action = "expire"
	// Refund gives the latest payment back, and revokes what it bought.
	Refund Action = "refund"
	// Acknowledge is what an app must do at Google. It also consumes a consumable. No notification follows.
	Acknowledge Action = "acknowledge"

	buy Action = "buy"
)

const (
	periodLength = 30 * 24 * time.Hour
	graceLength  = 16 * 24 * time.Hour
	maxPeriods   = 64
)

// Purchase names what was bought. Its ID is Apple's original transaction id, or Google's purchase token.
type Purchase struct {
	ID     string        `json:"id"`
	Status domain.Status `json:"status"`
}

type purchase struct {
	Order
	Purchase
	// serial is in every id that the purchase has.
	serial int64
	// periods are its payments. A one-off purchase has one.
	periods              []period
	renews, acknowledged bool
	graceEnds            time.Time
}

type period struct {
	began, ends, refunded time.Time
}

func newPurchase(o Order, serial int64, now time.Time) (*purchase, error) {
	usual, _ := domain.ParseAmount("9.99")
	o.Product, o.Type = cmp.Or(o.Product, "pro"), cmp.Or(o.Type, Subscription)
	o.Amount, o.Currency = cmp.Or(o.Amount, &usual), cmp.Or(o.Currency, "USD")
	limit, _ := domain.ParseAmount("1000000")
	switch {
	case o.Type != Subscription && o.Type != Consumable && o.Type != Lasting:
		return nil, fmt.Errorf("type %.40q is not subscription, consumable or lasting", o.Type)
	case o.Amount.Sign() < 0 || o.Amount.Cmp(limit) > 0 || !scaled(*o.Amount, "1000", 9).Equal(scaled(*o.Amount, "1000", 0)):
		return nil, errors.New("amount must be from 0 to 1000000, with at most three decimals")
	}
	p := &purchase{Order: o, serial: serial, periods: []period{{began: now}}}
	if p.Status = domain.Paid; o.Type == Subscription {
		p.Status, p.renews, p.periods[0].ends = domain.Active, true, now.Add(periodLength)
	}
	return p, input.CheckCurrency(o.Currency)
}

// scaled is an amount times a factor, rounded to a number of decimals.
func scaled(amount domain.Amount, factor string, decimals uint8) domain.Amount {
	one, _ := domain.ParseAmount("1")
	by, _ := domain.ParseAmount(factor)
	return amount.Share(by, one, decimals)
}

func (p *purchase) latest() *period { return &p.periods[len(p.periods)-1] }

func (p *purchase) apply(action Action, now time.Time) error {
	latest, running := p.latest(), p.Status == domain.Active || p.Status == domain.PastDue
	switch {
	case action == Acknowledge:
		p.acknowledged = true
	case action == Refund && latest.refunded.IsZero():
		if latest.refunded, p.renews, p.Status = now, false, domain.Refunded; p.Type == Subscription {
			p.Status = domain.Expired
		}
	case action == Renew && p.Type == Subscription && len(p.periods) < maxPeriods:
		p.periods = append(p.periods, period{began: now, ends: now.Add(periodLength)})
		p.Status, p.renews = domain.Active, true
	case action == FailRenewal && p.Status == domain.Active && p.renews:
		p.Status, latest.ends, p.graceEnds = domain.PastDue, now, now.Add(graceLength)
	case action == Cancel && p.Status == domain.Active:
		p.renews = false
	case action == Expire && running:
		p.Status, p.renews, latest.ends = domain.Expired, false, now
	default:
		return fmt.Errorf("%.40q is no action for a %s that is %s", action, p.Type, p.Status)
	}
	return nil
}
