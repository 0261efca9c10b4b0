package view

import (
	"cmp"
	"context"
	"database/sql"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/projection/internal/journal"
)

// A mark says that an object needs attention, now or at some time. Few objects have one, so they are found and counted
// without a look at the others.
type mark string

const (
	// These two have no scope. Their times are those of fold.State.Timer.
	markWake   mark = "wake"
	markJudged mark = "judged"

	// markHeld is on whatever has a hold, beside a mark for each reason. The scope is the kind, and the detail the source.
	markHeld mark = "held"

	// The scope of the rest is the source.
	markUnreferenced    mark = "unreferenced" // at the time of payment, with the metadata keys as its detail
	markGuessedPurchase mark = "guessed purchase"
	markGuessedPaidTime mark = "guessed paid time"
	markEmailReference  mark = "email reference"
	markPeriodEnd       mark = "period end" // at the time by which news of a renewal is due
)

func holdMark(reason domain.Hold) mark {
	if reason == AnyHold {
		return markHeld
	}
	return markHeld + " " + mark(reason)
}

var (
	deleteMarks = newBulk("DELETE FROM marks WHERE object IN (VALUES ", 1, ")")
	insertMarks = newBulk("INSERT INTO marks VALUES ", 5, "")
)

var emailLike = regexp.MustCompile(`^[^@\s]+@[^@\s]+\.[A-Za-z]{2,}(~|$)`)

// appendMarks adds an object's rows of the table marks.
func appendMarks(rows []any, number int64, state fold.State, o *domain.Object) []any {
	add := func(m mark, scope string, at time.Time, detail string) {
		rows = append(rows, string(m), scope, int64(journal.TimeOf(at)), number, detail)
	}
	flag := func(m mark, applies bool) {
		if applies {
			add(m, o.Source, time.Time{}, "")
		}
	}
	judgedAt, wakeAt := state.Timer()
	if !judgedAt.IsZero() {
		add(markJudged, "", judgedAt, "")
	}
	if !wakeAt.IsZero() {
		add(markWake, "", wakeAt, "")
	}
	if !shown(state, o) {
		return rows
	}
	if holds := state.Holds(); len(holds) > 0 {
		for _, reason := range append(slices.Clip(holds), AnyHold) {
			add(holdMark(reason), string(o.Kind), time.Time{}, o.Source)
		}
	}
	if keys, is := state.Unreferenced(); is {
		list, _ := json.Marshal(slices.Sorted(slices.Values(keys))) // strings always encode
		add(markUnreferenced, o.Source, *cmp.Or(o.PaidAt, &o.UpdatedAt), string(list))
	}
	flag(markGuessedPurchase, state.GuessedPurchase())
	flag(markGuessedPaidTime, state.PaidTimeGuessed())
	flag(markEmailReference, hasEmailReference(o))
	if awaitsRenewal(o) {
		add(markPeriodEnd, o.Source, *o.CurrentPeriodEnd, "")
	}
	return rows
}

// hasEmailReference leaves out an order with charges, since those are counted already.
func hasEmailReference(o *domain.Object) bool {
	if o.Kind == domain.Customer {
		return looksLikeEmail(o.ID)
	}
	return len(o.Members) == 0 && (looksLikeEmail(o.CustomerRef) || o.OrderRef != nil && looksLikeEmail(*o.OrderRef))
}

func looksLikeEmail(text string) bool {
	return strings.Contains(text, "@") && emailLike.MatchString(text)
}

// awaitsRenewal reports a subscription that keeps its access after its period's end, unless there is news.
func awaitsRenewal(o *domain.Object) bool {
	return o.Kind == domain.Subscription && (o.Status == domain.Active || o.Status == domain.Trialing) &&
		o.Access != nil && o.Access.Granted && o.CurrentPeriodEnd != nil &&
		(o.AccessUntil == nil || o.AccessUntil.After(*o.CurrentPeriodEnd))
}

func scanKey(rows *sql.Rows) (key domain.Key, err error) {
	err = rows.Scan(&key.Source, &key.Kind, &key.ID)
	return key, err
}

// clockSlack is how far ahead of this node's clock an object may have been judged before it is judged again.
const clockSlack = time.Minute

// Due lists the objects that must look at the time again, earliest first: those whose timer has run out, and then those
// that were judged by a clock that had jumped ahead.
func (v *Memory) Due(ctx context.Context, now time.Time, limit int) ([]domain.Key, error) {
	const query = `SELECT source, kind, id FROM marks CROSS JOIN objects ON number = object
		WHERE mark = ? AND scope = '' AND at > ? AND at <= ? ORDER BY at, object LIMIT ?`
	due, err := all(ctx, v.View, scanKey, query, string(markWake), int64(math.MinInt64), now.UnixMicro(), limit)
	if err != nil {
		return nil, err
	}
	ahead, err := all(ctx, v.View, scanKey, query, string(markJudged), now.Add(clockSlack).UnixMicro(), int64(math.MaxInt64), limit-len(due))
	return append(due, slices.DeleteFunc(ahead, func(key domain.Key) bool { return slices.Contains(due, key) })...), err
}

// HeldFor lists the charges and then the orders that are held for a reason, oldest first by the provider's time.
func (v *Memory) HeldFor(ctx context.Context, reason domain.Hold, limit int) ([]domain.Key, error) {
	return all(ctx, v.View, scanKey, `SELECT source, kind, id FROM marks CROSS JOIN objects ON number = object
		WHERE mark = ? ORDER BY kind != 'charge', provider_at, number LIMIT ?`, string(holdMark(reason)), limit)
}
