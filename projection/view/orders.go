package view

import (
	"context"
	"errors"
	"time"

	"github.com/paystate/paystate/domain"
)

// Order is an order, with the charges that have its reference.
type Order struct {
	Ref        string           `json:"ref"`
	Source     string           `json:"source" doc:"@live or @test."`
	Version    int              `json:"version" doc:"That of the order's last fact, or 0 before the first."`
	Status     domain.Status    `json:"status"`
	Amount     *domain.Amount   `json:"amount" doc:"The expectation."`
	Currency   *string          `json:"currency"`
	AmountPaid domain.Amount    `json:"amount_paid" doc:"The members' net in the order's currency."`
	Surplus    []domain.Surplus `json:"surplus" doc:"What to refund, and where."`
	Members    []domain.Member  `json:"members" doc:"The charges that take part in the order."`
	Attempts   int              `json:"attempts" doc:"How many charges have the reference, members or not. If a source was asked for, only its money counts."`
	Charges    []domain.Object  `json:"charges" doc:"The first 1,000 of those, oldest first."`
	Paid       bool             `json:"paid" doc:"The status is paid."`
	PaidTwice  bool             `json:"paid_twice" doc:"There is a surplus."`
}

// Order finds the live order with a reference, or else the test one.
func (v *View) Order(ctx context.Context, ref string) (Order, error) {
	return v.OrderAt(ctx, "", ref, time.Time{})
}

// OrderAt is Order for one of the two sources unless that is empty, and as of a booking time unless that is zero.
// A reference that only charges outside any order have, as under `orders: off`, is paid if one of them holds a payment.
func (v *View) OrderAt(ctx context.Context, source, ref string, at time.Time) (Order, error) {
	if ref == "" {
		return Order{}, ErrNotFound
	}
	o, err := v.orderObject(ctx, source, ref, at)
	folded := err == nil
	if !folded && !errors.Is(err, ErrNotFound) {
		return Order{}, err
	}
	order := Order{
		Ref: ref, Source: o.Source, Version: o.Version, Status: o.Status, Amount: o.Amount, Currency: o.Currency,
		Surplus: append([]domain.Surplus{}, o.Surplus...), Members: append([]domain.Member{}, o.Members...),
	}
	if order.Charges, err = v.firstAttempts(ctx, source, ref, at); err != nil {
		return Order{}, err
	}
	if order.Attempts, err = v.Attempts(ctx, source, ref, at); err != nil {
		return Order{}, err
	}
	if folded {
		order.AmountPaid = *o.AmountPaid
	} else if !order.fromCharges() {
		return Order{}, ErrNotFound
	}
	order.Paid, order.PaidTwice = order.Status == domain.Paid, len(order.Surplus) > 0
	return order, nil
}

func (v *View) orderObject(ctx context.Context, source, ref string, at time.Time) (domain.Object, error) {
	if source == "" {
		o, err := v.orderObject(ctx, domain.LiveOrders, ref, at)
		if !errors.Is(err, ErrNotFound) {
			return o, err
		}
		source = domain.TestOrders
	}
	key := domain.Key{Source: source, Kind: domain.Order, ID: ref}
	if !at.IsZero() {
		return v.ObjectAt(ctx, key, at)
	}
	state, err := v.State(ctx, key)
	return state.Object(), err
}

// firstAttempts gives the oldest of the charges that Attempts counts.
func (v *View) firstAttempts(ctx context.Context, source, ref string, at time.Time) ([]domain.Object, error) {
	page, err := v.Objects(ctx, ObjectFilter{Kind: domain.Charge, OrderRef: ref, OrderSource: source}, Window{Limit: MaxLimit})
	if err != nil || at.IsZero() {
		return page.Items, err
	}
	then := []domain.Object{}
	for _, charge := range page.Items {
		if o, err := v.ObjectAt(ctx, charge.Key(), at); err == nil {
			then = append(then, o)
		} else if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	return then, nil
}

// fromCharges fills in an order that was never folded, and reports whether any charge has its reference.
func (o *Order) fromCharges() bool {
	for _, charge := range o.Charges {
		if o.Source == domain.LiveOrders && charge.Test {
			continue
		}
		if own := domain.OrderKey(o.Ref, charge.Test).Source; o.Source != own {
			o.Source, o.Status = own, domain.Pending
		}
		if charge.HoldsPayment() {
			o.Status = domain.Paid
		}
	}
	return o.Source != ""
}
