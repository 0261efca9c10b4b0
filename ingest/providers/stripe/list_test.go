package stripe

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/input"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

// ago is a time in a payload. The reach of a walk depends on the real clock.
func ago(seconds int) string { return strconv.FormatInt(time.Now().Unix()-int64(seconds), 10) }

func backfill(t *testing.T, a account, days int) *at.Ledger {
	t.Helper()
	l := at.NewLedger(t, Describe(), input.Settings{CanLookUp: true})
	if err := listSince(t.Context(), at.Serve(t, a.serve), time.Now().Add(-time.Duration(days)*day*time.Second), l.Hear); err != nil {
		t.Fatal(err)
	}
	return l
}

func TestAnOldInvoiceDoesNotReviveItsSubscription(t *testing.T) {
	ended := subscription("canceled", "created", ago(400*day), "ended_at", ago(100*day))
	paid := func(daysAgo int) at.Object {
		return renewal("in_1", "created", ago(110*day), "status_transitions", `{"paid_at":`+ago(daysAgo*day)+`}`)
	}
	event := func(name string, o at.Object) at.Object { return hook(0, name, o).With("created", ago(5*day)) }
	open := renewal("in_1", "created", ago(110*day), "status", `"open"`, "attempt_count", "2")
	for name, c := range map[string]struct {
		account account
		days    int
	}{
		"it is listed":      {account{ended, paid(80)}, 90},
		"its event is too":  {account{ended, paid(5), event("invoice.paid", paid(5))}, 90},
		"only its event is": {account{ended, event("invoice.paid", paid(5))}, 10},
		"an attempt failed": {account{ended, event("invoice.payment_failed", open)}, 10},
	} {
		l := backfill(t, c.account, c.days)
		if l.Objects() != "sub_1 canceled" || l.Facts["subscription.active"]+l.Facts["subscription.past_due"] > 0 {
			t.Errorf("%s: %s, with facts %v", name, l.Objects(), l.Facts)
		}
	}
	if l := backfill(t, account{paid(80)}, 90); l.Objects() != "sub_1 active" || len(l.Asks) > 0 {
		t.Errorf("with no subscription to be found: %s, and it asks %v", l.Objects(), l.Asks)
	}
}

func TestARenewalThatIsPaidLateAsksAboutItsSubscription(t *testing.T) {
	for after, asks := range map[int]bool{3600: false, 20 * day: true} {
		l := at.NewLedger(t, Describe(), input.Settings{CanLookUp: true})
		_ = l.Hear(at.Webhook(hook(after, "invoice.paid", renewal("in_1", "status_transitions", `{"paid_at":`+at.Unix(after)+`}`))))
		if slices.Contains(l.Asks, input.Ref{Type: "subscription", ID: "sub_1"}) != asks {
			t.Errorf("paid after %d s, it asks %v", after, l.Asks)
		}
	}
}

func TestListFindsReferencesInSessionsFromBeforeItsReach(t *testing.T) {
	const since = 90 * day
	before, after, weekBefore := ago(since+600), ago(since-600), ago(since+7*day)
	signUp := func(created string) at.Object {
		return session("complete", "paid", "mode", `"subscription"`, "payment_intent", "null", "subscription", `"sub_1"`, "invoice", `"in_1"`, "created", created)
	}
	firstInvoice := func(created string) at.Object {
		return renewal("in_1", "billing_reason", `"subscription_create"`, "created", created, "payment_intent", `"pi_1"`,
			"status_transitions", `{"paid_at":`+after+`}`)
	}
	paid := intent("succeeded", 8000, "created", after)
	for name, c := range map[string]struct {
		account account
		want    string
	}{
		"a purchase": {account{paid, session("complete", "paid", "created", before)}, "pi_1 paid order=o1"},
		"a sign-up": {
			account{paid, subscription("active", "created", after), firstInvoice(after), signUp(before)}, "pi_1 paid order=o1, sub_1 active order=o1",
		},
		"a sign-up that took a week to pay": {
			account{paid, subscription("active", "created", weekBefore), firstInvoice(weekBefore), signUp(weekBefore)},
			"pi_1 paid order=o1, sub_1 active order=o1",
		},
		"a purchase that is all before": {account{paid.With("created", before), session("complete", "paid", "created", before)}, ""},
		"a free one":                    {account{session("complete", "no_payment_required", lone...).With("created", before)}, ""},
		"a sign-up that ended before":   {account{subscription("canceled", "created", before, "ended_at", before), signUp(before)}, ""},
	} {
		if got := backfill(t, c.account, since/day).Objects(); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
