package view

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
)

// Transaction is one movement of a provider's balance, or a manual entry.
type Transaction struct {
	Source     string        `json:"source"`
	ID         string        `json:"id"`
	Cause      domain.Cause  `json:"cause" doc:"Empty for a manual entry."`
	Category   string        `json:"category" doc:"The provider's word for it."`
	Currency   string        `json:"currency"`
	Amount     domain.Amount `json:"amount" doc:"Gross, and negative when money leaves the balance."`
	Fee        domain.Amount `json:"fee"`
	Tax        domain.Amount `json:"tax"`
	Net        domain.Amount `json:"net"`
	Original   *domain.Money `json:"original,omitempty" doc:"The gross before conversion."`
	ChargeID   *string       `json:"charge_id" doc:"What it is about. Where the cause is payout, that is a payout."`
	PayoutID   *string       `json:"payout_id" doc:"The payout that carried it."`
	OccurredAt time.Time     `json:"occurred_at"`
	Test       bool          `json:"test,omitempty"`
}

var replaceTransactions = newBulk("INSERT OR REPLACE INTO transactions VALUES ", 15, "")

// appendTransaction adds an object's row of the table transactions, if it has one.
func appendTransaction(rows []any, number int64, o *domain.Object) []any {
	if o.Kind != domain.Transaction || o.Net == nil {
		return rows
	}
	figure := func(a *domain.Amount) string {
		if a == nil {
			return "0"
		}
		return a.String()
	}
	original, gross, at := cmp.Or(o.Original, &domain.Money{}), o.Amount, cmp.Or(o.OccurredAt, &o.UpdatedAt)
	if o.Cause == "" {
		gross = o.Net
	}
	return append(rows, number, o.Source, o.ID, string(o.Cause), o.Category, o.Currency,
		figure(gross), figure(o.Fee), figure(o.Tax), original.Amount.String(), original.Currency,
		orNull(o.ChargeID), orNull(o.PayoutID), at.UnixMicro(), o.Test)
}

// selectTransactions gives a charge's own id where the provider named it by an alias.
const selectTransactions = `SELECT number, source, id, cause, category, currency, amount, fee, tax, original, original_currency,
	coalesce((SELECT o.id FROM aliases a CROSS JOIN objects o ON o.number = a.object
		WHERE a.alias = t.charge_id AND o.source = t.source AND o.kind = 'charge' AND o.status != ''), charge_id),
	payout_id, occurred_at, test FROM transactions t`

func scanTransaction(rows *sql.Rows, number *int64) (t Transaction, err error) {
	var original domain.Money
	err = rows.Scan(number, &t.Source, &t.ID, &t.Cause, &t.Category, &t.Currency,
		amountInto{&t.Amount}, amountInto{&t.Fee}, amountInto{&t.Tax}, amountInto{&original.Amount}, &original.Currency,
		&t.ChargeID, &t.PayoutID, timeInto{&t.OccurredAt}, &t.Test)
	t.Net = t.Amount.Sub(t.Fee).Sub(t.Tax)
	if original.Currency != "" {
		t.Original = &original
	}
	return t, err
}

// PayoutTransactions lists those that a payout carried, oldest first.
func (v *View) PayoutTransactions(ctx context.Context, source, payoutID string, w Window) (Page[Transaction], error) {
	// A cursor is the number of a page's last transaction. The query orders by time, so listing.query cannot write it.
	p, number := Page[Transaction]{Items: []Transaction{}}, int64(0)
	beyond := " > "
	if w.NewestFirst {
		beyond = " < "
	}
	err := v.each(ctx, func(rows *sql.Rows) error {
		if len(p.Items) == w.size() {
			p.Next = number
			return nil
		}
		t, err := scanTransaction(rows, &number)
		p.Items = append(p.Items, t)
		return err
	}, selectTransactions+` INDEXED BY transactions_by_payout WHERE payout_id = ?1 AND source = ?2
		AND (?3 = 0 OR (occurred_at, number)`+beyond+`(SELECT occurred_at, number FROM transactions WHERE number = ?3))
		ORDER BY occurred_at`+w.direction()+", number"+w.direction()+" LIMIT ?4", payoutID, source, w.After, w.size()+1)
	return p, err
}

// TransactionsNamed gives those that have one of the ids, or are about an object that does.
func (v *View) TransactionsNamed(ctx context.Context, source string, ids ...string) ([]Transaction, error) {
	list, _ := json.Marshal(ids) // strings always encode
	scan := func(rows *sql.Rows) (Transaction, error) { return scanTransaction(rows, new(int64)) }
	return all(ctx, v, scan, selectTransactions+` WHERE +source = ?1 AND number IN (
		SELECT number FROM transactions WHERE charge_id IN (SELECT value FROM json_each(?2)) UNION ALL
		SELECT number FROM objects WHERE id IN (SELECT value FROM json_each(?2))) ORDER BY occurred_at, number`, source, string(list))
}

// EachTransaction calls each for a source's transactions in a range of the provider's time, oldest first. It holds one
// page in memory, and no read open while each runs.
func (v *View) EachTransaction(ctx context.Context, source string, from, to time.Time, each func(Transaction) error) error {
	at, end := Range{From: from, To: to}.micros()
	var number int64
	scan := func(rows *sql.Rows) (Transaction, error) { return scanTransaction(rows, &number) }
	for {
		page, err := all(ctx, v, scan, selectTransactions+` INDEXED BY transactions_by_time
			WHERE source = ?1 AND occurred_at >= ?2 AND (occurred_at > ?2 OR number > ?3) AND occurred_at < ?4
			ORDER BY occurred_at, number LIMIT ?5`, source, at, number, end, MaxLimit)
		for i := 0; err == nil && i < len(page); i++ {
			err = each(page[i])
		}
		if err != nil || len(page) < MaxLimit {
			return err
		}
		at = page[len(page)-1].OccurredAt.UnixMicro()
	}
}

// FirstTransaction is when the earliest that a source's provider has reported took place. It is ErrNotFound if there is none.
func (v *View) FirstTransaction(ctx context.Context, source string) (time.Time, error) {
	scan := func(rows *sql.Rows) (at time.Time, err error) {
		err = rows.Scan(timeInto{&at})
		return at, err
	}
	return one(ctx, v, scan, "SELECT occurred_at FROM transactions WHERE source = ? AND cause != '' ORDER BY occurred_at LIMIT 1", source)
}
