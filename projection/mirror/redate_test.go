package mirror_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/pgtest"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/internal/booktest"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/record"
)

// clockAhead is a store whose server stamped the second event 400 days ahead.
type clockAhead struct{ *store.Store }

func (s clockAhead) ReadEvents(ctx context.Context, after record.Position, through uint64, each func(input.Event, record.Position) error) error {
	return s.Store.ReadEvents(ctx, after, through, func(e input.Event, at record.Position) error {
		if e.Seq == 2 {
			e.StoredAt = e.StoredAt.AddDate(0, 0, 400)
		}
		return each(e, at)
	})
}

func TestEntriesComeBackFromTheFuture(t *testing.T) {
	server := pgtest.ForTest(t)
	b := &books{t: t, store: booktest.Open(t, t.TempDir(), "")}
	v, err := view.Open(t.TempDir(), booktest.Silent)
	assert.NoError(t, err)
	t.Cleanup(func() { v.Close() })
	b.projector = projection.New(projection.Options{
		Streams: clockAhead{b.store}, View: v, Node: "a", Log: booktest.Silent, Knows: func(string) bool { return true },
		Read: func(e input.Event) (r input.Reading, err error) { return r, json.Unmarshal(e.Body, &r) },
	})
	background(t, b.projector.Run)

	const future = "SELECT concat_ws(' of ', count(*) FILTER (WHERE booked_at > now()), count(*)) FROM paystate.entries"
	following, later := newDatabase(t, server), newDatabase(t, server)
	b.mirror("a", following.address)
	b.sell(3)
	following.await(future, "2 of 3")
	assert.NoError(t, b.projector.Redate(t.Context(), "test"))
	following.await(future, "0 of 3")
	b.mirror("a", later.address)
	later.await(future, "0 of 3")
}
