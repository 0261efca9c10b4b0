package server

import (
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/schedule"
	"github.com/paystate/paystate/projection/view"
)

func TestAScheduledBackfillStaysWithinWhatPaystateHasKnown(t *testing.T) {
	hour := func(n int) time.Time { return time.Date(2026, time.March, 1, n, 0, 0, 0, time.UTC) }
	firstAt := func(n int) []view.Event { return []view.Event{{ReceivedAt: hour(n)}} }
	for name, c := range map[string]struct {
		succeeded time.Time
		first     []view.Event
		want      time.Time
	}{
		"a source with no event":             {want: hour(100)},
		"a source that began a day before":   {first: firstAt(76), want: hour(76)},
		"an old source":                      {first: firstAt(0), want: hour(28)},
		"after a success":                    {succeeded: hour(200), first: firstAt(0), want: hour(199)},
		"after a success at the very outset": {succeeded: hour(100), first: firstAt(110), want: hour(100)},
	} {
		if got := backfillSince(schedule.Record{ScheduledAt: hour(100), SucceededAt: c.succeeded}, c.first); !got.Equal(c.want) {
			t.Errorf("%s: since %s, not %s", name, got, c.want)
		}
	}
}
