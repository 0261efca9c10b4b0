package reconcile

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/tmaxmax/go-sse"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/limits"
)

const (
	// streamWindow is for how long after its last change a charge is worth a stream. Polling covers the rest.
	streamWindow = time.Hour
	// streamSilence is more than two of the provider's pings.
	streamSilence = 75 * time.Second
	// streamPause follows a stream that could not be opened, and one that ended, for the same charge.
	streamPause = 15 * time.Second
)

var errSilent = errors.New("the event stream fell silent")

// streams is the set of charges being followed.
type streams struct {
	*worker
	api     provider.Streamer
	slots   chan struct{}
	tried   *lru.Cache[input.Ref, attempts]
	running sync.WaitGroup
	// pausedUntil is guarded by the worker's lock.
	pausedUntil time.Time
}

// followStreams keeps streams open for the newest open charges. Polling goes on beside it, so it may fail freely.
func (w *worker) followStreams(ctx context.Context, api provider.Streamer) {
	s := &streams{worker: w, api: api, slots: make(chan struct{}, api.MaxStreams()), tried: newAttempts()}
	w.onChange(ctx, func() int { return s.fill(ctx) })
	s.running.Wait()
}

// fill gives each free slot a charge, and says how many it looked through.
func (s *streams) fill(ctx context.Context) (seen int) {
	free, now := cap(s.slots)-len(s.slots), time.Now()
	var paused bool
	s.update(func() { paused = now.Before(s.pausedUntil) })
	if paused || free == 0 {
		return 0
	}
	var newest []Question
	err := s.walk(ctx, OpenCharges, Question{Since: now.Add(-min(streamWindow, s.GiveUp))}, func(page []Question) {
		seen += len(page)
		for _, q := range page {
			if a, _ := s.tried.Get(q.Ref); !a.running && now.After(a.next) {
				newest = append(newest, q)
			}
		}
		slices.SortFunc(newest, func(a, b Question) int { return b.Since.Compare(a.Since) })
		newest = newest[:min(len(newest), free)]
	})
	s.reportError(ctx, "the view", err)
	for _, q := range newest {
		a, _ := s.tried.Get(q.Ref)
		s.tried.Add(q.Ref, attempts{running: true})
		s.slots <- struct{}{}
		s.running.Go(func() {
			s.reportError(ctx, "the event stream of "+s.named(q.Ref), s.follow(ctx, q.Ref))
			s.tried.Add(q.Ref, attempts{count: a.count + 1, next: time.Now().Add(backoff(streamPause, a.count+1))})
			<-s.slots
		})
	}
	return seen
}

func (s *streams) follow(ctx context.Context, ref input.Ref) error {
	if err := s.budget.take(ctx, routine); err != nil {
		return err
	}
	window, leave := context.WithTimeout(ctx, streamWindow)
	defer leave()
	reading, cut := context.WithCancelCause(window)
	defer cut(nil)
	path, name := s.api.Stream(ref.ID)
	// A snapshot has no time of its own. It is no older than the one before it, or than the request.
	notBefore := time.Now()
	body, err := s.client.Stream(reading, path)
	if hasStatus(err, http.StatusTooManyRequests) { // streams that are merely down must not hold polling up
		s.holdAfter(ctx, err)
	}
	if err != nil {
		if isTransient(err) {
			s.update(func() { s.pausedUntil = time.Now().Add(streamPause) })
		}
		return err
	}
	defer body.Close()
	s.update(func() { s.status.Streams++ })
	defer s.update(func() { s.status.Streams-- })
	silence := time.AfterFunc(streamSilence, func() { cut(errSilent) })
	defer silence.Stop()

	for event, err := range sse.Read(idleReader{body, silence}, &sse.ReadConfig{MaxEventSize: limits.Body}) {
		if err == nil && event.Type == name {
			answer := s.answer(ref, []byte(event.Data), notBefore)
			notBefore = time.Now()
			_, err = s.storeIfNews(ctx, planned(answer), false)
		}
		if err != nil && window.Err() == nil {
			return err
		}
	}
	return nil
}

// idleReader puts a timer back whenever bytes arrive, pings included.
type idleReader struct {
	reader  io.Reader
	silence *time.Timer
}

func (h idleReader) Read(p []byte) (int, error) {
	h.silence.Reset(streamSilence)
	return h.reader.Read(p)
}
