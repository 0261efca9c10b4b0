// Package booktest gives tests of the journal's consumers a real server, and books made-up facts in it.
package booktest

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/record"
)

// Token opens the subscribers' port.
const Token = "subscriber-token"

// Silent discards.
var Silent = slog.New(slog.DiscardHandler)

// Open starts an embedded server on dir, until the test ends.
func Open(t testing.TB, dir, listen string) *store.Store {
	t.Helper()
	return OpenWith(t, store.Options{Dir: dir, Listen: listen, SubscriberToken: Token})
}

// OpenWith fills in the options that no test cares about.
func OpenWith(t testing.TB, o store.Options) *store.Store {
	t.Helper()
	o.Namespace, o.Replicas, o.DuplicateWindow, o.Log = "paystate", 1, time.Minute, Silent
	s, err := store.Open(o)
	assert.NoError(t, err)
	t.Cleanup(s.Close)
	assert.NoError(t, s.Prepare(t.Context()))
	return s
}

// Book commits n facts of a type, and gives their ids and the first one's sequence.
func Book(t testing.TB, s *store.Store, factType domain.FactType, n int) (ids []string, first uint64) {
	t.Helper()
	extent, err := s.Extent(t.Context())
	assert.NoError(t, err)
	var facts []record.Fact
	for i := range n {
		id := fmt.Sprintf("fact_%d_%06d", extent.Journal, i)
		body, err := json.Marshal(domain.Fact{
			ID: id, Type: factType, Timestamp: time.Now().UTC(), Source: "shop", ObjectID: "charge of\r\n" + id,
		})
		assert.NoError(t, err)
		ids, facts = append(ids, id), append(facts, record.Fact{ID: id, Source: "shop", Type: factType, JSON: body})
	}
	at := record.Position{Seq: extent.Journal}
	for part := range slices.Chunk(facts, 900) {
		at, err = s.Commit(t.Context(), at, record.Commit{ID: rand.Text(), Facts: part, Checkpoint: []byte("private")})
		assert.NoError(t, err)
	}
	return ids, extent.Journal + 1
}

// Until waits for a condition.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}
