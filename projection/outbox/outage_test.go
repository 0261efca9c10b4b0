package outbox

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/internal/booktest"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/backup"
	"github.com/paystate/paystate/store/queues"
	"github.com/paystate/paystate/store/record"
)

func TestAnOutageHoldsNewFactsBackUntilAnySuccess(t *testing.T) {
	t.Parallel()
	shop := newReceiver(t, always(http.StatusBadGateway))
	r := newRig(t, shop.destination(time.Hour))
	for c := r.all()[0]; c.stats.failures < throttleAfter-1; {
		c.stats.count(outcome{result: Unreachable}, true)
	}
	failed := r.book(1)[0]
	r.reach(0, 1, 0)
	ids := r.book(300)
	time.Sleep(3 * time.Second)
	if tried, _, _ := shop.counts(); tried > 100 {
		t.Fatalf("%d facts were tried during the outage", tried)
	}
	shop.set(always(http.StatusOK))
	shop.await(t, ids[100:]...)
	shop.await(t, append(ids, failed)...)
}

// beginOutage gives a shop that is down, and has missed three facts whose retries are an hour away.
func beginOutage(t *testing.T) (r rig, shop *receiver, missed []string) {
	t.Helper()
	shop = newReceiver(t, always(http.StatusServiceUnavailable))
	r = newRig(t, shop.destination(time.Hour))
	missed = r.book(3)
	r.reach(0, 3, 0)
	return r, shop, missed
}

func TestAShopThatIsBackGetsWhatItMissedOnceForEachOutage(t *testing.T) {
	t.Parallel()
	r, shop, missed := beginOutage(t)
	r = r.restart(shop.destination(time.Hour))
	bad := missed[0]
	shop.set(func(_ http.ResponseWriter, _ *http.Request, id string, _ int) int {
		return map[bool]int{true: http.StatusServiceUnavailable, false: http.StatusOK}[id == bad]
	})
	shop.await(t, append(r.book(1), missed[1:]...)...)
	until(t, "the bad fact is back on its schedule", func() bool {
		left := r.list(Retrying)
		return len(left) == 1 && len(shop.tried(bad)) == 2 && time.Until(*left[0].DueAt) > time.Minute
	})
	shop.await(t, r.book(1)...)
	time.Sleep(3 * outageCheck)
	assert.Same(t, "attempts at a fact that always fails", len(shop.tried(bad)), 2)
	assert.Same(t, "attempts used up", r.list(Retrying)[0].Attempts, 1)

	shop.set(always(http.StatusServiceUnavailable))
	missed = r.book(2)
	r.reach(0, 3, 0)
	shop.set(always(http.StatusOK))
	shop.await(t, append(missed, r.book(1)...)...)
}

// An operator redrives as soon as the shop is back, which is when the end of the outage makes the same facts due.
func TestARedriveDoesNotRepeatAnAttemptThatIsUnderWayOrAccepted(t *testing.T) {
	t.Parallel()
	r, shop, missed := beginOutage(t)
	w := r.all()[0]
	var readEarlier []queues.Delivery
	for _, id := range missed {
		f, _, err := w.find(t.Context(), id)
		assert.NoError(t, err)
		readEarlier = append(readEarlier, f.Delivery)
	}
	redriven, answerNow := context.WithCancel(t.Context())
	shop.set(func(_ http.ResponseWriter, _ *http.Request, _ string, attempt int) int {
		if attempt > 1 {
			<-redriven.Done()
		}
		return http.StatusOK
	})
	r.book(1)
	until(t, "the missed facts are being sent", func() bool {
		return !slices.ContainsFunc(missed, func(id string) bool { return len(shop.tried(id)) < 2 })
	})
	due, err := r.Redrive(t.Context(), "shop", true)
	assert.NoError(t, err)
	assert.Same(t, "facts due", due, 3)
	assert.NoError(t, r.RedriveFact(t.Context(), "shop", missed[0]))
	answerNow()
	until(t, "no record is left", func() bool { return len(r.list("")) == 0 })

	// A redrive that read its page before the others were accepted still moves the one that waits.
	waiting := failure{DueAt: time.Now().Add(time.Hour), AskedToWait: true}.on(queues.Delivery{FactID: "waits", JSON: []byte(`{"id":"waits"}`)})
	assert.NoError(t, w.state.Keep(t.Context(), queues.Retrying, waiting))
	f, _, err := w.find(t.Context(), "waits")
	assert.NoError(t, err)
	assert.NoError(t, w.makeDue(t.Context(), queues.Retrying, append(readEarlier, f.Delivery)...))
	shop.await(t, "waits")
	r.reach(0, 0, 0)
	for _, id := range missed {
		assert.Same(t, "attempts", len(shop.tried(id)), 2)
	}
}

func TestAQuietShopIsFoundToBeBackWithNoNewFact(t *testing.T) {
	t.Parallel()
	shop := newReceiver(t, always(http.StatusOK))
	down := shop.destination(time.Hour)
	down.URL = "http://127.0.0.1:0"
	r := newRig(t, down)
	missed := r.book(3)
	r.reach(0, 3, 0)
	r.use(shop.destination(time.Hour))
	shop.await(t, missed...)
	r.reach(0, 0, 0)
}

func TestALiveShopGetsNoTestFactAndATestShopNoLiveOne(t *testing.T) {
	t.Parallel()
	live, test := newReceiver(t, always(http.StatusOK)), newReceiver(t, always(http.StatusOK))
	toLive, toTest := live.destination(), test.destination()
	toLive.Environment, toTest.Environment = Live, Test
	r := newRig(t, toLive)
	assert.NoError(t, r.Configure(t.Context(), map[string]Destination{"shop": toLive, "staging": toTest}))
	_, err := r.store.Commit(t.Context(), record.Position{}, record.Commit{ID: "c", Checkpoint: []byte("private"), Facts: []record.Fact{
		{ID: "order", Source: "@test", Type: "order.fulfill", JSON: []byte(`{"id":"order","source":"@test","data":{}}`)},
		{ID: "charge", Source: "sandbox", Type: "charge.fulfill", JSON: []byte(`{"id":"charge","data":{"test":true}}`)},
	}})
	assert.NoError(t, err)
	live.await(t, r.book(1)...)
	test.await(t, "order", "charge")
	until(t, "nothing waits", func() bool { s := r.Status(t.Context()); return s[0].Waiting+s[1].Waiting == 0 })
	triedLive, _, _ := live.counts()
	triedTest, _, _ := test.counts()
	assert.Same(t, "facts tried at each", [2]int{triedLive, triedTest}, [2]int{1, 2})
}

// A backup is taken while every record is being replaced many times a second.
func TestARestoreKeepsWhatIsOwedAndResendsNothingElse(t *testing.T) {
	t.Parallel()
	shop := newReceiver(t, always(http.StatusOK))
	d := shop.destination()
	r := newRig(t, d)
	delivered := r.book(20)
	shop.await(t, delivered...)
	shop.set(always(http.StatusInternalServerError))
	dead := r.book(5)
	r.reach(0, 0, 5)
	for range 10_000 {
		d.Retry = append(d.Retry, time.Millisecond)
	}
	r.use(d)
	owed := r.book(300)
	until(t, "retries are under way", func() bool { return len(shop.tried(owed[len(owed)-1])) > 1 })
	var copied bytes.Buffer
	assert.NoError(t, r.store.Backup(t.Context(), &copied))
	r.Close()

	path, dir := filepath.Join(t.TempDir(), "backup"), t.TempDir()
	assert.NoError(t, os.WriteFile(path, copied.Bytes(), 0o600))
	file, err := backup.Open(path)
	assert.NoError(t, err)
	defer file.Close()
	empty, err := store.Open(store.Options{Namespace: "paystate", Replicas: 1, Dir: dir, Log: booktest.Silent})
	assert.NoError(t, err)
	assert.NoError(t, backup.Restore(t.Context(), empty.Target(), backup.Source{File: file}, false))
	empty.Close()

	shop.set(always(http.StatusOK))
	r = openRig(t, dir, d)
	shop.await(t, append(owed, r.book(3)...)...)
	r.reach(0, 0, uint64(len(dead)))
	for _, id := range delivered {
		assert.Same(t, "attempts", len(shop.tried(id)), 1)
	}
}

func TestAHundredThousandFactsDrainAfterAnOutage(t *testing.T) {
	if os.Getenv("PAYSTATE_LONG") == "" {
		t.Skip("set PAYSTATE_LONG=1 to run it")
	}
	const facts = 100_000
	drain := func(t *testing.T, r rig, shop *receiver) {
		for s := r.Status(t.Context())[0]; s.Unknown != "" || s.Waiting+s.Retrying+s.Dead > 0; s = r.Status(t.Context())[0] {
			time.Sleep(time.Second)
		}
		_, accepted, repeats := shop.counts()
		assert.Same(t, "facts accepted", accepted, facts)
		t.Logf("%d were accepted more than once", repeats)
	}
	t.Run("waiting", func(t *testing.T) {
		shop, d := newReceiver(t, always(http.StatusBadGateway)), []time.Duration{5 * time.Second, 30 * time.Second, time.Minute}
		r := newRig(t, shop.destination(d...))
		r.book(facts)
		until(t, "the outage is noticed", func() bool { tried, _, _ := shop.counts(); return tried >= throttleAfter })
		time.Sleep(throttledEvery)
		t.Logf("during the outage: %+v", r.Status(t.Context())[0])
		shop.set(always(http.StatusOK))
		began := time.Now()
		drain(t, r, shop)
		t.Logf("drained in %s", time.Since(began))
	})
	t.Run("dead", func(t *testing.T) {
		shop := newReceiver(t, always(http.StatusOK))
		r := newRig(t, shop.destination())
		for range facts / queues.MaxDeliveries {
			page := make([]queues.Delivery, queues.MaxDeliveries)
			for i := range page {
				id := "fact_" + rand.Text()
				page[i] = failure{Attempts: 1}.on(queues.Delivery{FactID: id, JSON: []byte(`{"id":"` + id + `"}`)})
			}
			assert.NoError(t, queues.Of(r.store.Conn(), "shop").Keep(t.Context(), queues.Dead, page...))
		}
		r.reach(0, 0, facts)
		began := time.Now()
		_, err := r.Redrive(t.Context(), "shop", false)
		assert.NoError(t, err)
		t.Logf("redriven in %s", time.Since(began))
		drain(t, r, shop)
		t.Logf("drained in %s", time.Since(began))
	})
}
