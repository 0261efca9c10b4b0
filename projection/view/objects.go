package view

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
)

// State finds an object by its id, or else by an alias. Of those that users do not see, it finds only the store's own.
func (v *View) State(ctx context.Context, key domain.Key) (fold.State, error) {
	s, err := v.stored(ctx, key)
	return s.State, err
}

// Object is State, with the customer that the object inherits.
func (v *View) Object(ctx context.Context, key domain.Key) (Listed, error) {
	return one(ctx, v, func(rows *sql.Rows) (Listed, error) { return scanListed(rows, new(int64)) },
		"SELECT "+listedColumns+byIDOrAlias, key.ID, key.ID, key.Source, string(key.Kind), key.ID)
}

const byIDOrAlias = " FROM objects WHERE number IN " + objectsNamed + " AND +source = ? AND +kind = ? AND +status != '' ORDER BY id != ?, number LIMIT 1"

func (v *View) stored(ctx context.Context, key domain.Key) (Stored, error) {
	if key.Kind.SpansSources() {
		return v.storedByID(ctx, key)
	}
	return one(ctx, v, scanStored, "SELECT "+storedColumns+byIDOrAlias, key.ID, key.ID, key.Source, string(key.Kind), key.ID)
}

// storedByID is for the kinds that have no aliases, such as customers.
func (v *View) storedByID(ctx context.Context, key domain.Key) (s Stored, err error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	err = v.file.quick.each(ctx, func(rows *sql.Rows) (err error) {
		s, err = scanStored(rows)
		return err
	}, "SELECT "+storedColumns+" FROM objects WHERE id = ? AND source = ? AND kind = ? AND (+status != '' OR ?)",
		key.ID, key.Source, string(key.Kind), key == domain.StoreKey())
	if err == nil && !s.State.Exists() {
		err = ErrNotFound
	}
	return s, classify(err)
}

// ObjectAt is the object as its last fact booked by that time showed it.
func (v *View) ObjectAt(ctx context.Context, key domain.Key, at time.Time) (domain.Object, error) {
	s, err := v.stored(ctx, key)
	if err != nil {
		return domain.Object{}, err
	}
	then, err := one(ctx, v, scanFactData,
		"SELECT seq, body FROM facts INDEXED BY facts_by_object WHERE object = ? AND booked_at <= ? ORDER BY version DESC LIMIT 1",
		s.Number, at.UnixMicro())
	if o := s.State.Object(); errors.Is(err, ErrNotFound) && o.Version == 0 && !o.UpdatedAt.After(at) {
		return o, nil // an order that is pending, or was worked out at an upgrade, has had no fact
	}
	if errors.Is(err, ErrNotFound) && key.Kind == domain.Order {
		return v.unannouncedOrder(ctx, s, at)
	}
	return then, err
}

// firstRecorded is the object as its first fact showed it, or as it stands if it has had none.
func (v *View) firstRecorded(ctx context.Context, s Stored) (domain.Object, error) {
	first, err := one(ctx, v, scanFactData,
		"SELECT seq, body FROM facts INDEXED BY facts_by_object WHERE object = ? ORDER BY version LIMIT 1", s.Number)
	if errors.Is(err, ErrNotFound) {
		return s.State.Object(), nil
	}
	return first, err
}

// scanFactData gives the object as a row of facts shows it.
func scanFactData(rows *sql.Rows) (domain.Object, error) {
	facts, err := scanFacts(rows, new(int64))
	if err != nil {
		return domain.Object{}, err
	}
	return facts[0].Data, nil
}

// timeInto scans Unix microseconds, of which 0 is the zero time.
type timeInto struct{ time *time.Time }

func (t timeInto) Scan(value any) error {
	micros, ok := value.(int64)
	if !ok {
		return errors.Join(ErrDamaged, errors.New("a time is not a number"))
	}
	*t.time = (time.Time{})
	if micros != 0 {
		*t.time = time.UnixMicro(micros).UTC()
	}
	return nil
}
