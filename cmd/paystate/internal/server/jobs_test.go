package server

import (
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/jobs"
	"github.com/paystate/paystate/projection/view"
)

func TestAScheduledBackfillStaysWithinWhatPaystateHasKnown(t *testing.T) {
	hour := func(n int) time.Time { return time.Date(2026, time.March, 1, n, 0, 0, 0, time.UTC) }
	firstAt := func(n int) []view.Event { return []view.Event{{ReceivedAt: hour(n)}} }
	for name, c := range map[string]struct {
		succeeded time.Time
		takenBack bool
		first     []view.Event
		want      time.Time
	}{
		"a source with no event":             {want: hour(100)},
		"a source that began a day before":   {first: firstAt(76), want: hour(76)},
		"an old source":                      {first: firstAt(0), want: hour(28)},
		"after a success":                    {succeeded: hour(200), first: firstAt(0), want: hour(199)},
		"after a success at the very outset": {succeeded: hour(100), first: firstAt(110), want: hour(100)},
		"a schedule that was taken back":     {takenBack: true, first: firstAt(110), want: hour(110)},
		"the same, with no event, fails":     {takenBack: true},
		"or with one from the future":        {takenBack: true, first: firstAt(400)},
	} {
		r := jobs.Record{ScheduledAt: hour(100), StartedAt: hour(300), SucceededAt: c.succeeded, Rescheduled: c.takenBack}
		if got, err := backfillSince(r, c.first); !got.Equal(c.want) || (err != nil) != c.want.IsZero() {
			t.Errorf("%s: since %s (%v), not %s", name, got, err, c.want)
		}
	}
}
