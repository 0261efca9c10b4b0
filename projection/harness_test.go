package projection_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/audit"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/record"
)

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came true that %s", what)
		}
	}
}

func logger(t *testing.T) *slog.Logger {
	return slog.New(slog.NewTextHandler(t.Output(), &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// openStore has a duplicate window so short that repeats reach the fold.
func openStore(t *testing.T) *store.Store {
	t.Helper()
	s, err := store.Open(store.Options{Namespace: "test", Replicas: 1, DuplicateWindow: 100 * time.Millisecond, Dir: t.TempDir(), Log: logger(t)})
	assert.NoError(t, err)
	t.Cleanup(s.Close)
	assert.NoError(t, s.Prepare(t.Context()))
	return s
}

// report is the payload of this package's own provider.
type report struct {
	Charge   string
	Status   domain.Status
	Amount   string
	Refunded string
	Order    string
}

func readReport(e input.Event) (input.Reading, error) {
	var r report
	if err := json.Unmarshal(e.Body, &r); err != nil {
		return input.Reading{}, err
	}
	reading := input.Reading{Type: string(r.Status), Kind: domain.Charge, ObjectID: r.Charge, Succeeded: r.Status == domain.Paid}
	amount, err := domain.ParseAmount(r.Amount)
	if e.Settings.Currency == "" {
		err = errors.New("no currency")
	}
	snapshot := input.Snapshot{Status: r.Status, Amount: &amount, Currency: e.Settings.Currency, OrderRef: r.Order}
	if refunded, parseErr := domain.ParseAmount(r.Refunded); parseErr == nil {
		snapshot.RefundedTotal = &refunded
	}
	reading.Snapshots = []input.Snapshot{snapshot}
	return reading, err
}

var shopSettings = input.Settings{Provider: "test", Currency: "EUR", Started: time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)}

func (r report) event(source, id string) input.Event {
	body, _ := json.Marshal(r) // strings always encode
	return input.Event{Source: source, ID: id, Origin: input.FromWebhook, Settings: shopSettings, Body: body}
}

func payment(charge string) input.Event {
	return report{Charge: charge, Status: domain.Paid, Amount: "10"}.event("shop", "paid_"+charge)
}

func payments(prefix string, count int) (events []input.Event) {
	for i := range count {
		events = append(events, payment(fmt.Sprint(prefix, i)))
	}
	return events
}

// appendAll stores the events side by side, in no particular order.
func appendAll(t *testing.T, s projection.Streams, events ...input.Event) {
	t.Helper()
	failures := make([]error, len(events))
	var appends sync.WaitGroup
	for i, e := range events {
		appends.Go(func() { _, failures[i] = s.Append(t.Context(), e) })
	}
	appends.Wait()
	assert.NoError(t, errors.Join(failures...))
}

// running is a projector with its view.
type running struct {
	*projection.Projector
	*audit.Auditor
	view    *view.Memory
	streams projection.Streams
	dir     string
	stop    func()
}

// start fills in whatever the options leave out. An empty dir makes a new view.
func start(t *testing.T, dir string, o projection.Options) running {
	t.Helper()
	if dir == "" {
		dir = t.TempDir()
	}
	var err error
	o.Log, o.Node = logger(t), filepath.Base(dir)
	o.View, err = view.Open(dir, o.Log)
	assert.NoError(t, err)
	if o.Read == nil {
		o.Read = readReport
	}
	if o.Knows == nil {
		o.Knows = func(provider string) bool { return provider == "test" }
	}
	p, ended := projection.New(o), make(chan struct{})
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		defer close(ended)
		p.Run(ctx)
	}()
	stop := sync.OnceFunc(func() {
		cancel()
		<-ended
		assert.NoError(t, o.View.Close())
	})
	t.Cleanup(stop)
	return running{p, audit.New(p, o.Streams, o.View), o.View.Memory(), o.Streams, dir, stop}
}

func (r running) settle(t *testing.T) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	assert.NoError(t, r.CatchUp(ctx))
}

// sales is the balance of that account, over all sources and currencies, as a positive figure.
func (r running) sales(t *testing.T) string {
	t.Helper()
	r.settle(t)
	totals, err := r.view.Totals(t.Context(), view.Range{})
	assert.NoError(t, err)
	var sum domain.Amount
	for _, total := range totals {
		if total.Credit == domain.AccountSales {
			sum = sum.Add(total.Amount)
		} else if total.Debit == domain.AccountSales {
			sum = sum.Sub(total.Amount)
		}
	}
	return sum.String()
}

// edit changes the view's file behind the projector's back.
func (r running) edit(t *testing.T, statement string) {
	t.Helper()
	db, err := sql.Open("sqlite", "file:"+filepath.Join(r.dir, "view.db")+"?_pragma=busy_timeout(30000)")
	assert.NoError(t, err)
	defer db.Close()
	_, err = db.Exec(statement)
	assert.NoError(t, err)
}

// findings is an audit.Observer.
type findings struct {
	mu          sync.Mutex
	differences []audit.Difference
	notes       []string
}

func (*findings) Progress(audit.Progress) {}

func (f *findings) Difference(d audit.Difference) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.differences = append(f.differences, d)
}

func (f *findings) Note(text string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.notes = append(f.notes, text)
}

func (r running) differences(t *testing.T) []audit.Difference {
	t.Helper()
	var found findings
	summary, err := r.Verify(t.Context(), &found)
	assert.NoError(t, err)
	assert.Equal(t, "the differences in the summary", summary.Differences, len(found.differences))
	return found.differences
}

// journalFacts counts JOURNAL's facts by type, and fails if two have one id.
func journalFacts(t *testing.T, s projection.Streams) map[domain.FactType]int {
	t.Helper()
	extent, err := s.Extent(t.Context())
	assert.NoError(t, err)
	counts, ids := map[domain.FactType]int{}, map[string]bool{}
	assert.NoError(t, s.ReadJournal(t.Context(), record.Position{}, extent.Journal, func(c record.Commit, _ uint64, _ record.Position) error {
		for _, f := range c.Facts {
			if ids[f.ID] {
				return fmt.Errorf("the fact %s is in the journal twice", f.ID)
			}
			ids[f.ID] = true
			counts[f.Type]++
		}
		return nil
	}))
	return counts
}

func expectPaidOnce(t *testing.T, r running, charges int) {
	t.Helper()
	assert.Equal(t, "sales", r.sales(t), fmt.Sprint(10*charges))
	assert.Equal(t, "facts", journalFacts(t, r.streams), map[domain.FactType]int{"charge.paid": charges, "ledger.order_paid": charges, "charge.fulfill": charges})
	assert.Equal(t, "differences", r.differences(t), nil)
}
