package retention

import (
	"encoding/json"
	"errors"
	"log/slog"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/streams"
)

const day = 24 * time.Hour

func TestTheNoticeBeginsAgainWhenRetentionIsShortenedOrSetAnew(t *testing.T) {
	s, err := store.Open(store.Options{
		Namespace: "test", Replicas: 1, DuplicateWindow: time.Minute, Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler),
	})
	assert.NoError(t, err)
	defer s.Close()
	assert.NoError(t, s.Prepare(t.Context()))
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
		assert.NoError(t, err)
		assert.NoError(t, s.Conn().PutShared(t.Context(), scheduleKey, old))
		k := New(Options{Conn: s.Conn(), Retention: func() time.Duration { return 0 }})
		var got schedule
		began := time.Now()
		for _, days := range c.days {
			if days == 0 {
				k.expireIfDue(t.Context())
				continue
			}
			got, err = k.advance(t.Context(), time.Duration(days)*day)
			assert.NoError(t, err)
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

// Each overwritten body costs a whole block of writes, and a block whose bodies are all deleted costs none.
func TestASmallStoreRewritesNoBlockUnlessBytesWouldStayTooLong(t *testing.T) {
	const bodyBytes, days = 32 << 10, 150
	perBlock := tuning.Store.BlockBytes / bodyBytes
	for _, c := range []struct {
		retention, stay time.Duration
		perDay          int
		overwrites      bool
	}{
		{90 * day, 14 * day, 32, false}, // 1 MiB a day
		{90 * day, 14 * day, 20, false},
		{90 * day, 14 * day, 16, true},
		{30 * day, 5 * day, 64, false},
		{30 * day, 5 * day, 32, true},
		{2 * day, day, 300, false},
	} {
		// The store's own events stand for all, since expiring them needs no view.
		m := streams.Message{
			Header: nats.Header{streams.EventHeader: {"format=3&origin=" + string(input.FromOperator)}}, Data: make([]byte, bodyBytes),
		}
		storedAt := func(i int) time.Time { return time.Unix(0, 0).Add(time.Duration(i) * day / time.Duration(c.perDay)) }
		gone, overwritten := 0, 0
		for today := range days {
			r := &round{Remover: &Remover{}, retention: c.retention, ending: true, cutoff: storedAt(today * c.perDay).Add(-c.retention)}
			for i := gone; i < today*c.perDay; i++ {
				m.Seq, m.ID, m.Time = uint64(i+1), "shop:1", storedAt(i).UnixNano()
				err := r.take(t.Context(), m)
				if errors.Is(err, errEnough) {
					break
				}
				assert.NoError(t, err)
			}
			assert.NoError(t, r.moveWaiting(t.Context(), true))
			for _, move := range r.moves.group {
				lastInBlock := (gone/perBlock+1)*perBlock - 1
				if move.Overwrite {
					overwritten++
				} else if stay := storedAt(lastInBlock).Sub(r.cutoff); stay > c.stay {
					t.Fatalf("%+v: the bytes of event %d stay for %s", c, move.Seq, stay)
				}
				gone++
			}
		}
		assert.Same(t, "expired bodies", gone, (days-1-int(c.retention/day))*c.perDay+1)
		if (overwritten > 0) != c.overwrites {
			t.Errorf("%+v: %d blocks were rewritten for %d bodies", c, overwritten, gone)
		}
	}
}
