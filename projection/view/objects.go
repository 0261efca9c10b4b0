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
		" AND +source = ? AND +kind = ? AND +status != '' ORDER BY id != ?, number LIMIT 1", key.ID, key.ID, key.Source, string(key.Kind), key.ID)
}

// ObjectAt is the object as its last fact booked by that time showed it.
func (v *View) ObjectAt(ctx context.Context, key domain.Key, at time.Time) (domain.Object, error) {
	s, err := v.stored(ctx, key)
	if err != nil {
		return domain.Object{}, err
	}
	facts, err := one(ctx, v, func(rows *sql.Rows) ([]domain.Fact, error) { return scanFacts(rows, new(int64)) },
		"SELECT seq, body FROM facts INDEXED BY facts_by_object WHERE object = ? AND booked_at <= ? ORDER BY version DESC LIMIT 1", s.Number, at.UnixMicro())
	if o := s.State.Object(); errors.Is(err, ErrNotFound) && o.Version == 0 && !o.UpdatedAt.After(at) {
		return o, nil // an order that is pending, or was worked out at an upgrade, has had no fact
	}
	if err != nil {
		return domain.Object{}, err
	}
	return facts[0].Data, nil
}

// ObjectFilter picks objects. An empty field matches all.
type ObjectFilter struct {
	Kind       domain.Kind
	Source     string
	Status     domain.Status
	OrderRef   string
	CustomerID string
	// Name is an id or an alias.
	Name string
}

// Objects lists objects in the order in which they became known.
func (v *View) Objects(ctx context.Context, f ObjectFilter, w Window) (Page[domain.Object], error) {
	l := listing{from: "SELECT " + storedColumns + " FROM objects", key: "number"}
	if f.OrderRef == "" && f.CustomerID == "" && f.Name == "" && f.Kind != "" {
		l.from += " INDEXED BY objects_by_status"
		l.whereSource("source", f.Source)
		l.where("kind = ?", string(f.Kind))
		whereOneOf(&l, "status", f.Status, f.Kind.Statuses())
	} else {
		if f.Name != "" {
			l.where("number IN "+objectsNamed, f.Name, f.Name)
		}
		if f.Kind == domain.Order {
			l.whereSet("id = ?", f.OrderRef)
		} else {
			l.whereSet("order_ref = ?", f.OrderRef)
		}
		l.whereSet("customer_id = ?", f.CustomerID)
		l.where("+status != ''")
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
