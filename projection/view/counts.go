package view

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// Counts is how much needs a person's attention. A map has no key whose count is 0.
type Counts struct {
	// HeldOrders and HeldTestOrders count an order under each of its reasons, and once under AnyHold.
	HeldOrders, HeldTestOrders map[domain.Hold]int64
	// HeldCharges includes the members of held orders.
	HeldCharges map[domain.Hold]int64

	// The rest are by source.

	// Unreferenced is the live payments that have had no order reference for limits.UnreferencedAfter.
	Unreferenced map[string]int64
	// MetadataKeys is the keys that the payments with no reference do have, sorted.
	MetadataKeys map[string][]string
	// GuessedPurchases is the payments that were taken for a new purchase under a loose reference.
	GuessedPurchases map[string]int64
	// GuessedPaidTime is the subscriptions whose end is estimated from their last payment.
	GuessedPaidTime map[string]int64
	// EmailReferences is the objects whose order or customer reference looks like an email address.
	EmailReferences map[string]int64
	// SilentSubscriptions still give access, although their period ended over limits.RenewalLateAfter ago with no news.
	SilentSubscriptions map[string]int64
	// Ignored is the events that were ignored for a cause with a code, newest first.
	Ignored []Ignored
}

// Ignored counts a source's events of one name that were ignored for one cause.
type Ignored struct {
	Source string
	Code   input.IgnoreCode
	Type   string
	Events int64
	// LastAt and Reason are those of the latest.
	LastAt time.Time
	Reason string
}

// Counts reads stored sums, and beside them only the last hour's payments with no reference and the silent subscriptions.
func (v *View) Counts(ctx context.Context, now time.Time) (Counts, error) {
	c := Counts{
		HeldOrders: map[domain.Hold]int64{}, HeldTestOrders: map[domain.Hold]int64{}, HeldCharges: map[domain.Hold]int64{},
		Unreferenced: map[string]int64{}, MetadataKeys: map[string][]string{}, GuessedPurchases: map[string]int64{},
		GuessedPaidTime: map[string]int64{}, EmailReferences: map[string]int64{}, SilentSubscriptions: map[string]int64{},
	}
	// One statement sees one moment, so the recent payments that it takes off are among those that it has counted.
	err := v.each(ctx, c.add, `SELECT mark, scope, detail, objects FROM mark_counts WHERE mark != ?1
		UNION ALL SELECT ?1, scope, '', (SELECT count(*) FROM marks WHERE mark = ?1 AND scope = c.scope AND at < ?2)
			FROM mark_counts AS c WHERE mark = ?1
		UNION ALL SELECT ?3, scope, 'null', -(SELECT count(*) FROM marks WHERE mark = ?3 AND scope = c.scope AND at > ?4)
			FROM mark_counts AS c WHERE mark = ?3 GROUP BY scope`,
		string(markPeriodEnd), now.Add(-limits.RenewalLateAfter).UnixMicro(),
		string(markUnreferenced), now.Add(-limits.UnreferencedAfter).UnixMicro())
	if err != nil {
		return c, err
	}
	for _, bySource := range []map[string]int64{c.Unreferenced, c.SilentSubscriptions} {
		maps.DeleteFunc(bySource, func(_ string, count int64) bool { return count == 0 })
	}
	for source, keys := range c.MetadataKeys {
		keys = slices.Compact(slices.Sorted(slices.Values(keys)))
		c.MetadataKeys[source] = keys[:min(len(keys), limits.MetadataKeys)]
	}
	c.Ignored, err = all(ctx, v, func(rows *sql.Rows) (i Ignored, err error) {
		err = rows.Scan(&i.Source, &i.Code, &i.Type, &i.Events, timeInto{&i.LastAt}, &i.Reason)
		i.Reason = fold.InWords(i.Reason)
		return i, err
	}, "SELECT * FROM ignored WHERE events > 0 ORDER BY last_at DESC LIMIT ?", MaxLimit)
	return c, err
}

func (c *Counts) add(rows *sql.Rows) error {
	var m mark
	var scope, detail string
	var count int64
	if err := rows.Scan(&m, &scope, &detail, &count); err != nil {
		return err
	}
	if reason, held := strings.CutPrefix(string(m), string(markHeld)); held {
		byReason := c.HeldOrders
		if domain.Kind(scope) == domain.Charge {
			byReason = c.HeldCharges
		} else if detail == domain.TestOrders {
			byReason = c.HeldTestOrders
		}
		byReason[cmp.Or(domain.Hold(strings.TrimSpace(reason)), AnyHold)] += count
		return nil
	}
	map[mark]map[string]int64{
		markUnreferenced: c.Unreferenced, markGuessedPurchase: c.GuessedPurchases, markGuessedPaidTime: c.GuessedPaidTime,
		markEmailReference: c.EmailReferences, markPeriodEnd: c.SilentSubscriptions,
	}[m][scope] += count
	if m != markUnreferenced {
		return nil
	}
	var keys []string
	if err := json.Unmarshal([]byte(detail), &keys); err != nil {
		return errors.Join(ErrDamaged, err)
	}
	c.MetadataKeys[scope] = append(c.MetadataKeys[scope], keys...)
	return nil
}
