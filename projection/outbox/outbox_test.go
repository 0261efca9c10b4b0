package outbox

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/internal/booktest"
	"github.com/paystate/paystate/store/queues"
)

const soon = 10 * time.Millisecond

func TestThreeNodesShareTheFactsAndTheirRetries(t *testing.T) {
	t.Parallel()
	shop := newReceiver(t, func(_ http.ResponseWriter, _ *http.Request, _ string, attempt int) int {
		return map[bool]int{true: http.StatusOK, false: http.StatusInternalServerError}[attempt > 2]
	})
	first := newRig(t, shop.destination(soon, soon))
	nodes := []rig{first, join(t, first.store, shop.destination(soon, soon)), join(t, first.store, shop.destination(soon, soon))}
	ids := first.book(200)
	shop.await(t, ids...)
	for _, node := range nodes {
		if s := node.reach(0, 0, 0); s.Attempts[Accepted]+s.Attempts[Refused] == 0 || s.Oldest != nil {
			t.Errorf("a node did no work, or sees some left: %+v", s)
		}
	}
	for _, id := range ids {
		assert.Same(t, "attempts", len(shop.tried(id)), 3)
	}
	assert.Same(t, "records left", len(first.list("")), 0)
}

func TestAttemptsAndDueTimesOutlastARestart(t *testing.T) {
	t.Parallel()
	shop := newReceiver(t, func(w http.ResponseWriter, _ *http.Request, _ string, attempt int) int {
		if attempt == 1 {
			w.Header().Set("Retry-After", "5")
		}
		return http.StatusServiceUnavailable
	})
	r := newRig(t, shop.destination(soon, time.Hour))
	id := r.book(1)[0]
	r.reach(0, 1, 0)
	r = r.restart(shop.destination(soon, time.Hour))
	until(t, "the second attempt is recorded", func() bool { l := r.list(Retrying); return len(l) == 1 && l[0].Attempts == 2 })
	if at := shop.tried(id); len(at) != 2 || at[1].Sub(at[0]) < 5*time.Second {
		t.Fatalf("attempts at %v", at)
	}
	d := r.list(Retrying)[0]
	if wait := d.DueAt.Sub(*d.LastAttemptAt); wait < time.Hour || d.LastError != "HTTP 503 Service Unavailable" || d.ObjectID != "charge of\r\n"+id {
		t.Fatalf("got %+v", d)
	}
	assert.Same(t, "the oldest", r.reach(0, 1, 0).Oldest.FactID, id)
	shop.set(always(http.StatusOK))
	moved, err := r.Redrive(t.Context(), "shop", true)
	assert.NoError(t, err)
	assert.Same(t, "moved", moved, 1)
	r.reach(0, 0, 0)
	shop.await(t, id)
}

func TestDeadDeliveriesAreListedAndRedriven(t *testing.T) {
	t.Parallel()
	shop := newReceiver(t, always(http.StatusBadRequest))
	r := newRig(t, shop.destination(soon))
	ids := r.book(redrivePage + 10)
	r.reach(0, 0, uint64(len(ids)))
	moved, err := r.Redrive(t.Context(), "shop", false)
	assert.NoError(t, err)
	assert.Same(t, "moved", moved, len(ids))
	r.reach(0, 0, uint64(len(ids)))
	var listed []string
	for _, d := range r.list(Dead) {
		listed = append(listed, d.FactID)
		if d.Attempts != 4 || d.LastError != "HTTP 400 Bad Request" || d.DueAt != nil || d.Type != domain.ChargeFulfill {
			t.Fatalf("got %+v", d)
		}
	}
	slices.Sort(listed)
	if !slices.Equal(listed, ids) {
		t.Fatalf("listed %v", listed)
	}

	shop.set(always(http.StatusOK))
	assert.NoError(t, r.RedriveFact(t.Context(), "shop", ids[3]))
	shop.await(t, ids[3])
	r.reach(0, 0, uint64(len(ids)-1))
	for _, id := range []string{ids[3], "*", ">", "", "a b", "a.b\r\n"} {
		if err := r.RedriveFact(t.Context(), "shop", id); !errors.Is(err, ErrNoDelivery) {
			t.Errorf("%q: %v", id, err)
		}
	}
	if _, err := r.Redrive(t.Context(), "*", false); !errors.Is(err, ErrNoDestination) {
		t.Error(err)
	}
	_, err = r.Redrive(t.Context(), "shop", false)
	assert.NoError(t, err)
	shop.await(t, ids...)
	r.reach(0, 0, 0)
}

func TestFactsThatAlwaysFailHoldBackNoOther(t *testing.T) {
	t.Parallel()
	shop := newReceiver(t, func(_ http.ResponseWriter, _ *http.Request, id string, _ int) int {
		return map[bool]int{true: http.StatusInternalServerError, false: http.StatusOK}[strings.HasPrefix(id, "fact_0_")]
	})
	r := newRig(t, shop.destination(time.Hour))
	r.book(1100) // more than JetStream lets wait by default
	shop.await(t, r.book(50)...)
	r.reach(0, 1100, 0)
}

func TestASlowDestinationDelaysNoOtherAndKeepsItsTasks(t *testing.T) {
	t.Parallel()
	var open atomic.Int64
	release := make(chan struct{})
	slow := newReceiver(t, func(_ http.ResponseWriter, r *http.Request, _ string, _ int) int {
		open.Add(1)
		select {
		case <-release:
		case <-r.Context().Done():
		}
		return http.StatusOK
	})
	quick, d := newReceiver(t, always(http.StatusOK)), slow.destination()
	d.Concurrency = 3
	r := newRig(t, d)
	assert.NoError(t, r.Configure(t.Context(), map[string]Destination{"shop": d, "the-other": quick.destination()}))
	ids := r.book(4)
	quick.await(t, ids...)
	time.Sleep(queues.TaskLease + time.Second)
	assert.Same(t, "attempts under way", open.Load(), 3)
	assert.Same(t, "the oldest", r.reach(4, 0, 0).Oldest.FactID, ids[0])
	close(release)
	r.reach(0, 0, 0)
	assert.Same(t, "attempts", open.Load(), 4)
}

func TestAPauseHoldsOnEveryNodeAndOverARestart(t *testing.T) {
	t.Parallel()
	shop := newReceiver(t, always(http.StatusOK))
	r := newRig(t, shop.destination())
	other := join(t, r.store, shop.destination())
	shop.await(t, r.book(5)...)
	assert.NoError(t, r.Pause(t.Context(), "shop", true))
	ids := r.book(100)
	other.Close()
	r = r.restart(shop.destination())
	time.Sleep(2 * settingsAge)
	if s := r.reach(100, 0, 0); !s.Paused || s.Oldest.FactID != ids[0] {
		t.Fatalf("got %+v", s)
	}
	tried, _, _ := shop.counts()
	assert.Same(t, "facts tried", tried, 5)
	assert.NoError(t, r.Pause(t.Context(), "shop", false))
	shop.await(t, ids...)
}

func TestANewDestinationStartsFromNowUnlessToldOtherwise(t *testing.T) {
	t.Parallel()
	s := booktest.Open(t, t.TempDir(), "")
	old, _ := booktest.Book(t, s, domain.ChargeFulfill, 3)
	shop, archive := newReceiver(t, always(http.StatusOK)), newReceiver(t, always(http.StatusOK))
	r, fromBeginning := join(t, s, shop.destination()), archive.destination()
	fromBeginning.FromBeginning = true
	// Said of one that exists, it changes nothing.
	late := shop.destination()
	late.FromBeginning = true
	assert.NoError(t, r.Configure(t.Context(), map[string]Destination{"shop": late, "the-archive": fromBeginning}))
	ids := r.book(2)
	archive.await(t, append(old, ids...)...)
	shop.await(t, ids...)
	r.reach(0, 0, 0)
	tried, _, _ := shop.counts()
	assert.Same(t, "facts tried", tried, 2)
}

func TestAChangeOfTypesAppliesToLaterFactsOnly(t *testing.T) {
	t.Parallel()
	shop := newReceiver(t, always(http.StatusOK))
	d := shop.destination()
	d.Types = []string{"charge.fulfill"}
	r := newRig(t, d)
	assert.NoError(t, r.Pause(t.Context(), "shop", true))
	want := r.book(1)
	r.bookType("ledger.refund", 1)
	d.Types = []string{"ledger.*", "ledger.refund"}
	r.use(d)
	r.book(1)
	want = append(want, r.bookType("ledger.refund", 1)...)
	r = r.restart(d)
	assert.NoError(t, r.Pause(t.Context(), "shop", false))
	shop.await(t, want...)
	r.reach(0, 0, 0)
	tried, _, _ := shop.counts()
	assert.Same(t, "facts tried", tried, 2)
}

func TestEverySecretSigns(t *testing.T) {
	t.Parallel()
	shop := newReceiver(t, always(http.StatusOK))
	d := shop.destination()
	r := newRig(t, d)
	d.Secrets = []string{secret, secretOf("b")}
	r.use(d)
	shop.await(t, r.book(50)...)
	shop.mu.Lock()
	shop.secret = secretOf("b")
	shop.mu.Unlock()
	shop.await(t, r.book(50)...)
}

func TestDeliveriesTellsEachState(t *testing.T) {
	t.Parallel()
	shop := newReceiver(t, always(http.StatusOK))
	d := shop.destination()
	d.Types = []string{"charge.fulfill"}
	r := newRig(t, d)
	var facts []Booked
	book := func(factType domain.FactType) {
		ids, seq := booktest.Book(t, r.store, factType, 1)
		facts = append(facts, Booked{Seq: seq, ID: ids[0], Type: factType})
	}
	book("charge.paid")
	book(domain.ChargeFulfill)
	shop.await(t, facts[1].ID)
	shop.set(always(http.StatusInternalServerError))
	book(domain.ChargeFulfill)
	r.reach(0, 0, 1)
	d.Retry = []time.Duration{time.Hour}
	r.use(d)
	book(domain.ChargeFulfill)
	r.reach(0, 1, 1)
	assert.NoError(t, r.Pause(t.Context(), "shop", true))
	book(domain.ChargeFulfill)
	byFact, err := r.Deliveries(t.Context(), facts)
	assert.NoError(t, err)
	assert.Same(t, "deliveries of a type that is not taken", len(byFact[facts[0].ID]), 0)
	for i, want := range []State{Delivered, Dead, Retrying, Waiting} {
		assert.Same(t, "state", byFact[facts[i+1].ID][0].State, want)
	}
}
