package query

import (
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/providers"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
)

func TestAPreviewWaitsForAViewThatIsBeingChecked(t *testing.T) {
	log := slog.New(slog.DiscardHandler)
	s, err := store.Open(store.Options{Namespace: "test", Replicas: 1, DuplicateWindow: time.Minute, Dir: t.TempDir(), Log: log})
	assert.NoError(t, err)
	defer s.Close()
	assert.NoError(t, s.Prepare(t.Context()))
	v, err := view.Open(t.TempDir(), log)
	assert.NoError(t, err)
	defer v.Close()
	p := projection.New(projection.Options{Streams: s, View: v, Node: "test", Log: log, Read: providers.All().Read, Knows: providers.All().Knows})
	reads := New(Options{View: v, Projector: p, Store: s}).ForReconciler()
	event := input.Event{Source: "shop", ID: "1", Origin: input.FromWebhook, Settings: input.Settings{Provider: "stripe"}, Body: []byte("{")}

	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = reads.Preview(brief, event)
	assert.ErrorSays(t, err, "view is being checked")
	assert.Same(t, "how the wait ended", brief.Err(), context.DeadlineExceeded)

	ctx, stop := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { p.Run(ctx) })
	preview, err := reads.Preview(ctx, event)
	assert.NoError(t, err)
	assert.Same(t, "the outcome", preview.Outcome, input.Unreadable)
}
