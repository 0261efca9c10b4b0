package outbox

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/paystate/paystate/projection/internal/booktest"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/queues"
)

func TestAnOutageHoldsNewFactsBackUntilAnySuccess(t *testing.T) {
	t.Parallel()
	shop := newReceiver(t, always(http.StatusBadGateway))
	r := newRig(t, shop.destination(time.Hour))
	for c := r.all()[0]; c.stats.failures < outageAfter-1; {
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
	_, err := r.Redrive(t.Context(), "shop", true)
	must(t, err)
	shop.await(t, append(ids, failed)...)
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
	var backup bytes.Buffer
	must(t, r.store.Backup(t.Context(), &backup))
	r.Close()

	path, dir := filepath.Join(t.TempDir(), "backup"), t.TempDir()
	must(t, os.WriteFile(path, backup.Bytes(), 0o600))
	file, err := store.OpenBackup(path)
	must(t, err)
	defer file.Close()
	empty, err := store.Open(store.Options{Namespace: "paystate", Replicas: 1, Dir: dir, Log: booktest.Silent})
	must(t, err)
	must(t, empty.Restore(t.Context(), file))
	empty.Close()

	shop.set(always(http.StatusOK))
	r = openRig(t, dir, d)
	shop.await(t, append(owed, r.book(3)...)...)
	r.reach(0, 0, uint64(len(dead)))
	for _, id := range delivered {
		equal(t, "attempts", len(shop.tried(id)), 1)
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
		equal(t, "facts accepted", accepted, facts)
		t.Logf("%d were accepted more than once", repeats)
	}
	t.Run("waiting", func(t *testing.T) {
		shop, d := newReceiver(t, always(http.StatusBadGateway)), []time.Duration{5 * time.Second, 30 * time.Second, time.Minute}
		r := newRig(t, shop.destination(d...))
		r.book(facts)
		until(t, "the outage is noticed", func() bool { tried, _, _ := shop.counts(); return tried >= outageAfter })
		time.Sleep(probeEvery)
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
				page[i] = record{Attempts: 1}.on(queues.Delivery{FactID: id, JSON: []byte(`{"id":"` + id + `"}`)})
			}
			must(t, queues.Of(r.store.Conn(), "shop").Keep(t.Context(), queues.Dead, page...))
		}
		r.reach(0, 0, facts)
		began := time.Now()
		_, err := r.Redrive(t.Context(), "shop", false)
		must(t, err)
		t.Logf("redriven in %s", time.Since(began))
		drain(t, r, shop)
		t.Logf("drained in %s", time.Since(began))
	})
}
