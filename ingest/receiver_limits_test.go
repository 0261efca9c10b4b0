package ingest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/limits"
)

func TestBodiesUpToTheLimitAreStoredWhole(t *testing.T) {
	d := newDoor(t, nil)
	for i, size := range []int{1, readStep - 1, readStep, readStep + 1, 4 * readStep, MaxBody - 1, MaxBody, MaxBody + 1, MaxBody + 1000} {
		for j, chunked := range []bool{false, true} {
			body := strings.Repeat(string(rune('a'+2*i+j)), size)
			reader, before := io.Reader(strings.NewReader(body)), len(d.stored())
			if chunked {
				reader = io.MultiReader(reader) // hides the length
			}
			got, stored := d.send(http.MethodPost, "/webhooks/shop", sign(body, oldSecret), reader), d.stored()[before:]
			if size > MaxBody && (got.status != 413 || len(stored) > 0) || size <= MaxBody && (got.status != 200 || len(stored) != 1 || string(stored[0].Body) != body) {
				t.Errorf("%d bytes, chunked %t: got %d %q, and %d stored", size, chunked, got.status, got.text, len(stored))
			}
		}
	}
}

func TestABodyDeclaredTooLargeIsNotAskedFor(t *testing.T) {
	d := newDoor(t, nil)
	_, next := d.begin(sign("", oldSecret), 1<<30)
	if got := next(); got.status != http.StatusRequestEntityTooLarge {
		t.Errorf("got %+v", got)
	}
}

func TestABodyCutShortIsNotStored(t *testing.T) {
	d := newDoor(t, nil)
	conn, next := d.begin(sign(delivery, oldSecret), len(delivery)+1)
	next()
	fmt.Fprint(conn, delivery)
	if err := conn.CloseWrite(); err != nil {
		t.Fatal(err)
	}
	if got := next(); got.status != http.StatusRequestTimeout || len(d.stored()) > 0 {
		t.Errorf("got %+v, and stored %v", got, d.stored())
	}
}

func TestNoAnswerUntilStoredAndNoQueueBeyondTheLimit(t *testing.T) {
	appending, onDisk := make(chan struct{}, 2), make(chan struct{})
	d := newDoor(t, func(d *door) {
		d.before = func(context.Context) error {
			appending <- struct{}{}
			<-onDisk
			return nil
		}
	})
	d.inFlight.TryAcquire(limits.DeliveriesInFlight - 1)
	defer d.inFlight.Release(limits.DeliveriesInFlight - 1)
	first := make(chan reply, 1)
	go func() { first <- d.post(delivery, oldSecret) }()
	<-appending

	if got := d.post(`{"id":"e2"}`, oldSecret); got.status != 503 || got.header.Get("Retry-After") == "" || d.lastObserved() != "shop overloaded" {
		t.Errorf("one too many got %+v", got)
	}
	if got := d.post(`{"id":"e2"}`, "whsec_other"); got.status != 400 || len(first) > 0 {
		t.Errorf("a bad signature got %d, and %d deliveries were answered before they were stored", got.status, len(first))
	}
	close(onDisk)
	if held, again := <-first, d.post(`{"id":"e2"}`, oldSecret); held.status != 200 || again.status != 200 || len(d.stored()) != 2 {
		t.Errorf("got %d and %d, with %d stored", held.status, again.status, len(d.stored()))
	}
}

func TestBodiesInMemoryAreBounded(t *testing.T) {
	d := newDoor(t, nil)
	const room = 3 * readStep
	d.bytesHeld.TryAcquire(limits.BodyBytesHeld - room)
	defer d.bytesHeld.Release(limits.BodyBytesHeld - room)

	conn, next := d.begin(sign("", oldSecret), MaxBody)
	defer conn.Close()
	if stalled := next(); stalled.status != http.StatusContinue {
		t.Errorf("a body that has not arrived counted in full: %+v", stalled)
	}
	if large, small := d.post(strings.Repeat("x", room), oldSecret), d.post(delivery, oldSecret); large.status != 503 || small.status != 200 {
		t.Errorf("with little room, a large body got %d and a small one %d", large.status, small.status)
	}
}
