package retention

import (
	"encoding/json"
	"log/slog"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store"
)

func TestTheNoticeBeginsAgainWhenRetentionIsShortenedOrSetAnew(t *testing.T) {
	const day = 24 * time.Hour
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	s, err := store.Open(store.Options{
		Namespace: "test", Replicas: 1, DuplicateWindow: time.Minute, Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler),
	})
	must(err)
	defer s.Close()
	must(s.Prepare(t.Context()))
	longAgo := time.Now().Add(-1000 * day)
	for name, c := range map[string]struct {
		days   []int
		notice bool
	}{
		"unchanged":                 {[]int{30}, false},
		"lengthened":                {[]int{365}, false},
		"shortened":                 {[]int{20}, true},
		"lengthened, and shortened": {[]int{365, 90}, true},
		"removed, and set again":    {[]int{0, 30}, true},
	} {
		old, err := json.Marshal(schedule{Retention: 30 * day, Since: longAgo, Clock: longAgo})
		must(err)
		must(s.Conn().PutShared(t.Context(), scheduleKey, old))
		k := New(Options{Conn: s.Conn(), Retention: func() time.Duration { return 0 }})
		var got schedule
		began := time.Now()
		for _, days := range c.days {
			if days == 0 {
				k.expireIfDue(t.Context())
				continue
			}
			got, err = k.advance(t.Context(), time.Duration(days)*day)
			must(err)
		}
		due := got.unreadableDue(longAgo, got.Retention)
		if notice := !due.Before(began.Add(limits.UnreadableNotice)); notice != c.notice {
			t.Errorf("%s: an old unreadable event is due at %s", name, due)
		}
		if c.days[0] != 0 && got.Clock.After(longAgo.Add(2*limits.ExpiryStep)) {
			t.Errorf("%s: the clock has leapt to %s", name, got.Clock)
		}
	}
}
