package feed_test

import (
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/feed"
	"github.com/paystate/paystate/projection/internal/booktest"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/record"
)

func connect(t *testing.T, s *store.Store) *nats.Conn {
	t.Helper()
	conn, err := nats.Connect(s.SubscriberAddress().String(), nats.Token(booktest.Token), nats.MaxReconnects(-1), nats.ReconnectWait(50*time.Millisecond))
	assert.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// service is a running feed, and the facts that its handler has accepted.
type service struct {
	mu   sync.Mutex
	ids  []string
	stop func()
}

func start(t *testing.T, conn *nats.Conn, o feed.Options, act func(domain.Fact) error) *service {
	ctx, cancel := context.WithCancel(context.Background())
	s, ended := &service{}, make(chan struct{})
	o.Log, o.RetryWait = booktest.Silent, 10*time.Millisecond
	go func() {
		defer close(ended)
		if err := feed.Run(ctx, conn, o, func(_ context.Context, fact domain.Fact) error {
			if err := act(fact); err != nil {
				return err
			}
			s.mu.Lock()
			defer s.mu.Unlock()
			s.ids = append(s.ids, fact.ID)
			return nil
		}); err != nil {
			t.Error(err)
		}
	}()
	s.stop = func() { cancel(); <-ended }
	t.Cleanup(s.stop)
	return s
}

func accept(domain.Fact) error { return nil }

func (s *service) got() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.ids)
}

func (s *service) expect(t *testing.T, want []string) {
	t.Helper()
	booktest.Until(t, "the facts have come", func() bool { return len(s.got()) >= len(want) })
	if got := s.got(); !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestAPositionOutlastsTheServiceAndTheEngine(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	s := booktest.Open(t, dir, "127.0.0.1:0")
	conn, options := connect(t, s), feed.Options{Name: "shop", Types: []domain.FactType{"ledger.refund", domain.ChargeFulfill, "ledger.*"}}
	first, _ := booktest.Book(t, s, domain.ChargeFulfill, 5)
	booktest.Book(t, s, "charge.paid", 5)
	before := start(t, conn, options, accept)
	before.expect(t, first)
	before.stop()

	second, _ := booktest.Book(t, s, "ledger.refund", 5)
	options.FromNow = true
	after := start(t, conn, options, accept)
	after.expect(t, second)
	address := s.SubscriberAddress().String()
	s.Close()
	third, _ := booktest.Book(t, booktest.Open(t, dir, address), domain.ChargeFulfill, 1)
	booktest.Until(t, "a fact comes from the restarted engine", func() bool { return slices.Contains(after.got(), third[0]) })
}

func TestAFailingFactComesAgainAndHoldsBackNoOther(t *testing.T) {
	t.Parallel()
	s := booktest.Open(t, t.TempDir(), "127.0.0.1:0")
	ids, _ := booktest.Book(t, s, domain.ChargeFulfill, 20)
	others := 0
	start(t, connect(t, s), feed.Options{Name: "shop"}, func(fact domain.Fact) error {
		if fact.ID != ids[0] {
			others++
		} else if others < len(ids)-1 {
			return errors.New("not yet")
		}
		return nil
	}).expect(t, append(slices.Clone(ids[1:]), ids[0]))
}

func TestATestPaymentComesOnlyToThoseWhoAsk(t *testing.T) {
	t.Parallel()
	s := booktest.Open(t, t.TempDir(), "127.0.0.1:0")
	body, err := json.Marshal(domain.Fact{ID: "fact_test", Type: domain.OrderFulfill, Source: domain.TestOrders})
	assert.NoError(t, err)
	facts := []record.Fact{{ID: "fact_test", Source: domain.TestOrders, Type: domain.OrderFulfill, JSON: body}}
	_, err = s.Commit(t.Context(), record.Position{}, record.Commit{ID: "first", Facts: facts, Checkpoint: []byte("private")})
	assert.NoError(t, err)
	live, _ := booktest.Book(t, s, domain.ChargeFulfill, 1)
	start(t, connect(t, s), feed.Options{Name: "shop"}, accept).expect(t, live)
	start(t, connect(t, s), feed.Options{Name: "staging", Test: true}, accept).expect(t, []string{"fact_test", live[0]})
}

func TestFromNowSkipsHistory(t *testing.T) {
	t.Parallel()
	s := booktest.Open(t, t.TempDir(), "127.0.0.1:0")
	old, _ := booktest.Book(t, s, domain.ChargeFulfill, 1)
	service := start(t, connect(t, s), feed.Options{Name: "shop", FromNow: true}, accept)
	booktest.Until(t, "a new fact comes", func() bool {
		booktest.Book(t, s, domain.ChargeFulfill, 1)
		return len(service.got()) > 0
	})
	if slices.Contains(service.got(), old[0]) {
		t.Fatal("an old fact came")
	}
}

func TestASlowHandlerKeepsItsFactFromOtherProcesses(t *testing.T) {
	t.Parallel()
	s := booktest.Open(t, t.TempDir(), "127.0.0.1:0")
	ids, _ := booktest.Book(t, s, domain.ChargeFulfill, 1)
	began := make(chan struct{}, 2)
	slow := start(t, connect(t, s), feed.Options{Name: "shop"}, func(domain.Fact) error {
		began <- struct{}{}
		time.Sleep(12 * time.Second) // beyond the lease
		return nil
	})
	<-began
	other := start(t, connect(t, s), feed.Options{Name: "shop"}, accept)
	slow.expect(t, ids)
	other.expect(t, nil)
}

func TestWhatCannotWorkIsAnError(t *testing.T) {
	t.Parallel()
	conn := connect(t, booktest.Open(t, t.TempDir(), "127.0.0.1:0"))
	conn.Close()
	for want, options := range map[string]feed.Options{
		`name ""`:           {},
		`name "a.b"`:        {Name: "a.b"},
		"engine's own":      {Name: "outbox_orders"},
		`"charge.fulfil"`:   {Name: "shop", Types: []domain.FactType{"charge.fulfil"}},
		"connection closed": {Name: "shop"},
	} {
		if err := feed.Run(t.Context(), conn, options, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %s", err, want)
		}
	}
}

func TestThePackagePullsInNoServerAndNoDatabase(t *testing.T) {
	t.Parallel()
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	assert.NoError(t, err)
	if !strings.Contains(string(out), "nats.go/jetstream") {
		t.Fatalf("these are not the package's dependencies: %s", out)
	}
	for _, heavy := range []string{"nats-server", "sqlite", "paystate/store"} {
		if strings.Contains(string(out), heavy) {
			t.Errorf("it depends on %s", heavy)
		}
	}
}
