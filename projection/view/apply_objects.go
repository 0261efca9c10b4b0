package view

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/internal/journal"
)

var (
	insertAliases = newBulk("INSERT OR IGNORE INTO aliases VALUES ", 2, "")
	insertObjects = newNumbered("objects", `source, kind, id, status, order_ref, order_key, customer_id, subscription_id, customer_ref,
		names_customer, amount, negative, currency, test, provider_at, doubt, doubt_since, checksum, state`)
)

// objectRow is what the table objects holds of a state beside the state itself.
type objectRow struct {
	status                               string
	orderRef, customerID, subscriptionID *string
	customerRef, amount, currency        *string
	orderKey, providerAt                 *int64
	doubt, doubtSince                    int64
	test, namesCustomer, negative        bool
}

// shown reports whether users see the object. The others are stored for the fold alone.
func shown(state fold.State, o *domain.Object) bool { return state.Shown() && o.Kind.Plural() != "" }

func rowOf(state fold.State, o *domain.Object) (row objectRow) {
	if !shown(state, o) {
		return objectRow{customerRef: orNull(state.LinkedCustomer())}
	}
	doubt, since := state.Doubt()
	row = objectRow{
		status: string(o.Status), orderRef: o.OrderRef, customerID: orNull(o.CustomerID), subscriptionID: orNull(o.SubscriptionID),
		amount: sortable(cmp.Or(o.Amount, o.AmountPaid)), currency: o.Currency, doubt: int64(doubt), doubtSince: int64(journal.TimeOf(since)),
		test: o.Test, customerRef: orNull(o.CustomerRef), namesCustomer: state.NamesCustomer(), negative: o.Amount != nil && o.Amount.Sign() < 0,
	}
	if at := state.ProviderTime(); !at.IsZero() {
		row.providerAt = new(at.UnixMicro())
	}
	if o.OrderRef != nil && len(o.Members) == 0 {
		row.orderKey = new(orderKey(*o.OrderRef))
	}
	if o.Kind == domain.Order {
		row.orderRef = nil
	}
	return row
}

func (w *writing) writeObjects() error {
	objects := make([]any, 0, (1+insertObjects.rest.columns)*len(w.objects))
	var aliases, transactions, changed, changedCharges, disputes, marks []any
	for _, number := range slices.Sorted(maps.Keys(w.objects)) {
		stored := w.objects[number]
		o := stored.State.Object()
		row, state := rowOf(stored.State, &o), w.pack(stored.Encoded)
		if number > w.known {
			w.ids.add(o.ID)
			objects = append(objects, number, o.Source, string(o.Kind), o.ID, row.status, row.orderRef, row.orderKey, row.customerID,
				row.subscriptionID, row.customerRef, row.namesCustomer, row.amount, row.negative, row.currency, row.test, row.providerAt,
				row.doubt, row.doubtSince, checksum(state), state)
		} else if err := errors.Join(w.dropAliases(stored, &o), w.updateObject(number, row, state)); err != nil {
			return err
		}
		for _, alias := range o.Aliases {
			aliases = append(aliases, alias, number)
		}
		if w.onlyForFold {
			continue
		}
		if number <= w.known {
			changed = append(changed, number)
		}
		if number <= w.known && o.Kind == domain.Charge {
			changedCharges = append(changedCharges, number)
		}
		marks = appendMarks(marks, number, stored.State, &o)
		transactions, disputes = appendTransaction(transactions, number, &o), appendDisputes(disputes, number, &o)
		if err := w.updateReviews(stored.State.Reviews()); err != nil {
			return err
		}
	}
	return errors.Join(w.insertNumbered(insertObjects, objects), insertAliases.run(aliases, w.exec),
		replaceTransactions.run(transactions, w.exec), deleteDisputes.run(changedCharges, w.exec), insertDisputes.run(disputes, w.exec),
		deleteMarks.run(changed, w.exec), insertMarks.run(marks, w.exec))
}

func (w *writing) updateObject(number int64, row objectRow, state []byte) error {
	return errors.Join(
		w.exec(`UPDATE OR FAIL objects SET status = ?, names_customer = ?, negative = ?, currency = ?, test = ?, provider_at = ?, doubt = ?,
			doubt_since = ?, checksum = ?, state = ? WHERE number = ?`,
			row.status, row.namesCustomer, row.negative, row.currency, row.test, row.providerAt, row.doubt, row.doubtSince,
			checksum(state), state, number),
		// Setting these to what they were would still rewrite pages at random places in their indexes.
		w.exec(`UPDATE OR FAIL objects SET order_ref = ?1, order_key = ?2, customer_id = ?3, subscription_id = ?4, customer_ref = ?5, amount = ?6
			WHERE number = ?7 AND (order_ref, order_key, customer_id, subscription_id, customer_ref, amount) IS NOT (?1, ?2, ?3, ?4, ?5, ?6)`,
			row.orderRef, row.orderKey, row.customerID, row.subscriptionID, row.customerRef, row.amount, number),
	)
}

// dropAliases removes those of the state that is about to be replaced, if the new one may have lost any.
func (w *writing) dropAliases(stored journal.Object, o *domain.Object) error {
	if !w.reread[stored.Number] && len(o.Aliases) < limits.Aliases && o.MergedInto == "" {
		return nil
	}
	var old Stored
	err := w.each(context.Background(), func(rows *sql.Rows) (err error) {
		old, err = scanStored(rows)
		return err
	}, "SELECT "+storedColumns+" FROM objects WHERE number = ?", stored.Number)
	for _, alias := range old.State.Object().Aliases {
		err = errors.Join(err, w.exec("DELETE FROM aliases WHERE alias = ? AND object = ?", alias, stored.Number))
	}
	return err
}

// updateReviews keeps up with details that change while a review is open, which no fact announces.
func (w *writing) updateReviews(open []domain.Review) error {
	for _, review := range open {
		body, err := json.Marshal(review)
		if err == nil {
			err = w.exec("UPDATE reviews SET body = ? WHERE id = ?", body, review.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
