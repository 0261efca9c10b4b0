package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/clocktest"
	"github.com/paystate/paystate/scripts/internal/rig"
)

// storedAhead is the clock of a server that was 400 days ahead when it stored one event.
func storedAhead(id string) func([]byte) time.Duration {
	return func(record []byte) time.Duration {
		if bytes.Contains(record, []byte(id)) {
			return 400 * 24 * time.Hour
		}
		return 0
	}
}

func TestBooksComeBackFromTheFuture(t *testing.T) {
	t.Parallel()
	for _, wrong := range []string{"evt_ch_1", "evt_ch_2"} {
		t.Run(wrong, func(t *testing.T) {
			t.Parallel()
			began, n := time.Now(), startNode(t, rig.Sources)
			deliver(t, n, paid("ch_1"), paid("ch_2"), paid("ch_3"))
			expectText(t, run(t, n, 1, "redate", "--yes"), "nothing is booked in the future")
			assert.NoError(t, n.Stop())
			assert.NoError(t, errors.Join(clocktest.Shift(n.DataDir(), storedAhead(wrong)), n.Start(t.Context()), n.Settle(t.Context())))
			expectStatus(t, n, false, "in this node's future")
			run(t, n, 1, "redate")
			expectText(t, run(t, n, 0, "redate", "--yes"), "back in the present")
			expectStatus(t, n, true, "")
			deliver(t, n, paid("ch_4"))
			for range 2 {
				expectText(t, run(t, n, 0, "verify"), "agree: 5 events")
				entries := run(t, n, 0, "ledger", "export", "--from", began.Format(time.RFC3339Nano), "--to", time.Now().Format(time.RFC3339Nano))
				assert.Equal(t, "entries booked so far", strings.Count(entries, ",order_paid,"), 4)
				later := url.QueryEscape(time.Now().Add(2 * time.Hour).Format(time.RFC3339))
				sums := list[struct{ Balance string }](t, n, "/v1/balances?as_of="+later)
				assert.Equal(t, "balances by the hour", sums, []struct{ Balance string }{{"40"}, {"-40"}})
				run(t, n, 0, "replay")
			}
		})
	}
}

func TestAnEventFromAWrongClockNeitherHoldsUpExpiryNorExpiresEarly(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	// Bodies are kept for 10 days.
	for name, c := range map[string]struct {
		ages []time.Duration
		gone string
	}{
		"ahead, by stamps that have passed": {[]time.Duration{20 * day, 2 * day, day, 19 * day, 5 * day}, "1,4"},
		"ahead twice, and from the first":   {[]time.Duration{-time.Minute, 20 * day, 9*day + time.Hour, 19 * day, 0}, "2,4"},
		"behind":                            {[]time.Duration{20 * day, 2 * day, 400 * day, day}, "1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := startNode(t, rig.Sources)
			for i := range c.ages {
				deliver(t, n, paid(fmt.Sprint("ch_", i)))
			}
			assert.NoError(t, n.Stop())
			stored := 0
			assert.NoError(t, clocktest.Shift(n.DataDir(), func([]byte) time.Duration {
				stored++
				return -c.ages[stored-1]
			}))
			assert.NoError(t, errors.Join(n.Configure(rig.Sources+"retention: {bodies: 240h}"), n.Start(t.Context())))
			eventually(t, "a round of expiry has ended", func() bool {
				output, _, _ := n.Run(t.Context(), "status")
				return strings.Contains(output, "expired up to")
			})
			assert.Equal(t, "gone", goneBodies(t, n), c.gone)
		})
	}
}
