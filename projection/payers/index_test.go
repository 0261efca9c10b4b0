package payers

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/internal/booktest"
	"github.com/paystate/paystate/store"
)

const address = "ana@example.com"

func storeWith(t *testing.T, origins ...input.Origin) *store.Store {
	s := booktest.Open(t, t.TempDir(), "")
	for i, origin := range origins {
		_, err := s.Append(t.Context(), input.Event{Source: "shop", ID: fmt.Sprint(origin, i), Origin: origin, Body: []byte(`{"email":"` + address + `"}`)})
		assert.NoError(t, err)
	}
	return s
}

func expectFound(t *testing.T, x *Index, want string) {
	t.Helper()
	defer x.close()
	events, complete, err := x.Find(t.Context(), address)
	assert.NoError(t, err)
	if fmt.Sprint(events) != want || !complete {
		t.Errorf("found %v, complete %t; want %s", events, complete, want)
	}
}

func TestEachNodeIndexesTheBodiesThatCanBeErased(t *testing.T) {
	s := storeWith(t, input.FromWebhook, input.FromOperator, input.FromLookup)
	first, second := &Index{Dir: t.TempDir(), Store: s}, &Index{Dir: t.TempDir(), Store: s}
	assert.NoError(t, os.WriteFile(second.path(), []byte("this file is damaged, and is no database at all"), 0o600))
	expectFound(t, first, "[3 1]")
	expectFound(t, second, "[3 1]")

	first.Store = storeWith(t, input.FromOperator, input.FromWebhook) // as after a restore
	expectFound(t, first, "[2]")
}

func TestHashesExpireWithTheirBodies(t *testing.T) {
	x := &Index{Dir: t.TempDir(), Store: storeWith(t, input.FromWebhook)}
	expectFound(t, x, "[1]")
	for _, c := range []struct {
		retention time.Duration
		want      string
	}{{0, "[1]"}, {time.Hour, "[1]"}, {time.Nanosecond, "[]"}} {
		x.Retention = func() time.Duration { return c.retention }
		assert.NoError(t, x.step(t.Context(), x.dropGone))
		expectFound(t, x, c.want)
	}
}
