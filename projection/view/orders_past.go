package view

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
)

// unannouncedOrder gives an order at a time before its first fact. A pending order gives no facts, and nor does one that
// an upgrade made from history, so it is folded again from its members as they then stood.
func (v *View) unannouncedOrder(ctx context.Context, s Stored, at time.Time) (domain.Object, error) {
	key := s.State.Object().Key()
	next, err := v.firstRecorded(ctx, s)
	if err != nil {
		return domain.Object{}, err
	}
	priced, repriced, err := v.expectationsAround(ctx, s.Number, at, next.UpdatedAt)
	if err != nil {
		return domain.Object{}, err
	}
	folded := fold.Objects{}
	if priced && !repriced && next.Amount != nil {
		price := &input.Expectation{Amount: *next.Amount, Currency: *next.Currency}
		folded.Apply(input.Event{Source: key.Source}, input.Reading{Kind: key.Kind, ObjectID: key.ID, Command: &input.Command{Expect: price}})
	}
	for _, m := range next.Members {
		if err := v.foldMember(ctx, folded, key, m, at); err != nil {
			return domain.Object{}, err
		}
	}
	switch o := folded[key].Object(); {
	case o.Status != "":
		o.Version = 0
		return o, nil
	case priced:
		return domain.Object{Source: key.Source, Kind: key.Kind, ID: key.ID, Status: domain.Pending, AmountPaid: &domain.Amount{}}, nil
	}
	return domain.Object{}, ErrNotFound
}

// expectationsAround reports whether an order had a price at one time, and whether it got another between then and until.
func (v *View) expectationsAround(ctx context.Context, order int64, at, until time.Time) (before, after bool, err error) {
	err = v.each(ctx, func(rows *sql.Rows) error { return rows.Scan(&before, &after) },
		`SELECT coalesce(min(booked_at) <= ?2, 0), coalesce(max(booked_at) > ?2, 0) FROM events
		WHERE object = ?1 AND booked_at <= ?3 AND +type = 'expectation' AND +outcome = 'applied'`, order, at.UnixMicro(), until.UnixMicro())
	return before, after, err
}

// foldMember tells an order of a charge as that showed at a time, if it had the reference by then.
func (v *View) foldMember(ctx context.Context, folded fold.Objects, order domain.Key, m domain.Member, at time.Time) error {
	key := domain.Key{Source: m.Source, Kind: domain.Charge, ID: m.ID}
	then, err := v.ObjectAt(ctx, key, at)
	switch {
	case errors.Is(err, ErrNotFound):
		return nil
	case err != nil || then.OrderRef == nil || *then.OrderRef != order.ID:
		return err
	}
	s := input.Snapshot{Status: domain.Pending, OrderRef: order.ID, Currency: *cmp.Or(then.Currency, new(""))}
	if then.HoldsPayment() || then.Status == domain.Refunded {
		now, err := v.State(ctx, key)
		if err != nil {
			return err
		}
		// Facts of format 1 have no paid_at. PartialCapture keeps a charge that showed as paid from being found short.
		s.Status, s.PaidAt, s.PartialCapture = domain.Paid, *cmp.Or(then.PaidAt, new(now.ProviderTime())), true
		s.Amount, s.Received = then.Amount, then.AmountReceived
		s.RefundedTotal, s.AllReturned = then.AmountRefunded, then.Status == domain.Refunded
		s.Dispute = &input.Dispute{Amount: *cmp.Or(then.AmountDisputed, &domain.Amount{}), Withheld: true, Closed: !then.InDispute()}
	}
	e := input.Event{Source: m.Source, Settings: input.Settings{Test: order.Source == domain.TestOrders}}
	folded.Apply(e, input.Reading{Kind: key.Kind, ObjectID: key.ID, Snapshots: []input.Snapshot{s}})
	return nil
}
