package view

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/paystate/paystate/domain"
)

// State finds an object by its id, or else by an alias.
func (v *View) State(ctx context.Context, key domain.Key) (domain.State, error) {
	s, err := v.stored(ctx, key)
	return s.State, err
}

func (v *View) stored(ctx context.Context, key domain.Key) (Stored, error) {
	return one(ctx, v, scanStored, "SELECT "+storedColumns+" FROM objects WHERE number IN "+objectsNamed+
		" AND +source = ? AND +kind = ? ORDER BY id != ?, number LIMIT 1", key.ID, key.ID, key.Source, string(key.Kind), key.ID)
}

// ObjectAt is the object as its last fact booked by that time showed it.
func (v *View) ObjectAt(ctx context.Context, key domain.Key, at time.Time) (domain.Object, error) {
	s, err := v.stored(ctx, key)
	if err != nil {
		return domain.Object{}, err
	}
	facts, err := one(ctx, v, func(rows *sql.Rows) ([]domain.Fact, error) { return scanFacts(rows, new(int64)) },
		"SELECT seq, body FROM facts INDEXED BY facts_by_object WHERE object = ? AND booked_at <= ? ORDER BY version DESC LIMIT 1", s.Number, at.UnixMicro())
	if err != nil {
		return domain.Object{}, err
	}
	return facts[0].Data, nil
}

// ObjectFilter picks objects. An empty field matches all.
type ObjectFilter struct {
	Kind     domain.Kind
	Source   string
	Status   domain.Status
	OrderRef string
	// Name is an id or an alias.
	Name string
}

// Objects lists objects in the order in which they became known.
func (v *View) Objects(ctx context.Context, f ObjectFilter, w Window) (Page[domain.Object], error) {
	l := listing{from: "SELECT " + storedColumns + " FROM objects", key: "number"}
	if f.OrderRef == "" && f.Name == "" && f.Kind != "" {
		l.from += " INDEXED BY objects_by_status"
		l.whereSource("source", f.Source)
		l.where("kind = ?", string(f.Kind))
		whereOneOf(&l, "status", f.Status, f.Kind.Statuses())
	} else {
		if f.Name != "" {
			l.where("number IN "+objectsNamed, f.Name, f.Name)
		}
		l.whereSet("order_ref = ?", f.OrderRef)
		l.whereSet("+source = ?", f.Source)
		l.whereSet("+kind = ?", string(f.Kind))
		l.whereSet("+status = ?", string(f.Status))
	}
	return page(ctx, v, l, w, func(rows *sql.Rows, key *int64) (domain.Object, error) {
		s, err := scanStored(rows)
		*key = s.Number
		return s.State.Object(), err
	})
}

// Order is every attempt to pay for one order, at any source.
type Order struct {
	Ref       string          `json:"ref"`
	Charges   []domain.Object `json:"charges" doc:"The first 1,000 attempts, oldest first."`
	Paid      bool            `json:"paid" doc:"Some attempt is paid and not fully refunded."`
	PaidTwice bool            `json:"paid_twice" doc:"More than one is."`
}

// Order finds an order by its reference.
func (v *View) Order(ctx context.Context, ref string) (Order, error) {
	if ref == "" {
		return Order{}, ErrNotFound
	}
	order, paid := Order{Ref: ref}, 0
	for w := (Window{Limit: MaxLimit}); ; {
		p, err := v.Objects(ctx, ObjectFilter{Kind: domain.Charge, OrderRef: ref}, w)
		if err != nil {
			return Order{}, err
		}
		if order.Charges == nil {
			order.Charges = p.Items
		}
		for _, charge := range p.Items {
			if charge.HoldsPayment() {
				paid++
			}
		}
		if w.After = p.Next; w.After == 0 {
			break
		}
	}
	if len(order.Charges) == 0 {
		return Order{}, ErrNotFound
	}
	order.Paid, order.PaidTwice = paid > 0, paid > 1
	return order, nil
}

// timeInto scans Unix microseconds, of which 0 is the zero time.
type timeInto struct{ time *time.Time }

func (t timeInto) Scan(value any) error {
	micros, ok := value.(int64)
	if !ok {
		return errors.Join(ErrDamaged, errors.New("a time is not a number"))
	}
	if *t.time = (time.Time{}); micros != 0 {
		*t.time = time.UnixMicro(micros).UTC()
	}
	return nil
}
