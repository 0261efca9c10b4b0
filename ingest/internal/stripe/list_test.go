package stripe

import (
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

// ago is a time in a payload. The reach of a walk depends on the real clock.
func ago(seconds int) string { return strconv.FormatInt(time.Now().Unix()-int64(seconds), 10) }

func backfill(t *testing.T, a account, days int) *at.Ledger {
	t.Helper()
	l := at.NewLedger(t, Describe(), domain.Settings{CanLookUp: true})
	if err := (Adapter{}).List(t.Context(), at.Serve(t, a.serve), time.Now().Add(-time.Duration(days)*day*time.Second), l.Hear); err != nil {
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
		l := at.NewLedger(t, Describe(), domain.Settings{CanLookUp: true})
		_ = l.Hear(at.Webhook(hook(after, "invoice.paid", renewal("in_1", "status_transitions", `{"paid_at":`+at.Unix(after)+`}`))))
		if slices.Contains(l.Asks, domain.Ref{Type: "subscription", ID: "sub_1"}) != asks {
			t.Errorf("paid after %d s, it asks %v", after, l.Asks)
		}
	}
}
