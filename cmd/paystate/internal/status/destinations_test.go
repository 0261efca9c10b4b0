package status

import (
	"testing"
	"time"

	"github.com/paystate/paystate/projection/outbox"
)

func TestWhenADestinationMakesANodeUnwell(t *testing.T) {
	booked := func(ago time.Duration) *outbox.Undelivered {
		return &outbox.Undelivered{BookedAt: time.Now().Add(-ago)}
	}
	for name, c := range map[string]struct {
		destination        outbox.Status
		problems, warnings int
	}{
		"idle":            {outbox.Status{}, 0, 0},
		"busy":            {outbox.Status{Waiting: 9, Oldest: booked(time.Minute)}, 0, 0},
		"retrying":        {outbox.Status{Retrying: 1, Oldest: booked(time.Minute)}, 0, 1},
		"stuck":           {outbox.Status{Retrying: 1, Oldest: booked(time.Hour)}, 1, 0},
		"dead":            {outbox.Status{Dead: 1}, 1, 0},
		"paused":          {outbox.Status{Paused: true}, 0, 1},
		"paused too long": {outbox.Status{Paused: true, Waiting: 1, Oldest: booked(time.Hour)}, 1, 1},
		"unreadable":      {outbox.Status{Unknown: "timeout"}, 1, 0},
	} {
		s := Status{Ready: true}
		s.judgeDestination(c.destination)
		if len(s.Problems) != c.problems || len(s.Warnings) != c.warnings {
			t.Errorf("%s: problems %q, warnings %q", name, s.Problems, s.Warnings)
		}
	}
}
