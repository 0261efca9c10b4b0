package projection_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/record"
)

// shippedInFormat1 is the state of a charge that was paid and shipped. It takes the id and the order's reference.
const shippedInFormat1 = `{"known":{"status":{"v":"paid","r":4},"price":{"v":"10","c":"EUR","r":4},"order_ref":{"v":%[2]q,"r":4},` +
	`"received_in":"EUR","stays_paid":true},"told":{"object":{"source":"shop","kind":"charge","id":%[1]q,"version":1,"status":"paid",` +
	`"settlement":null,"currency":"EUR","amount":"10","amount_received":"10","amount_refunded":"0","amount_disputed":"0","order_ref":%[2]q,` +
	`"updated_at":"2026-03-02T09:00:00Z"},"counts":[{"type":"charge.paid","n":1},{"type":"ledger.order_paid","n":1},` +
	`{"type":"charge.fulfill","n":1}],"booked":[{"type":"order_paid","currency":"EUR","amount":"10"}]}}`

// format1History stores a payment for each reference, and a commit in format 1 that has folded them. The last is test money.
// It gives that commit's position and head.
func format1History(t *testing.T, s *store.Store, refs ...string) (record.Position, string) {
	var events, objects []string
	for i, ref := range refs {
		id := fmt.Sprint("ch", i)
		e := report{Charge: id, Status: domain.Paid, Amount: "10", Order: ref}.event("shop", id)
		e.Settings.Test = i == len(refs)-1
		appendAll(t, s, e)
		events = append(events, fmt.Sprintf(`{"seq":%d,"source":"shop","id":%q,"origin":"webhook","outcome":"applied","object":%[1]d,"booked":1}`, i+1, id))
		objects = append(objects, fmt.Sprintf(`{"number":%d,"state":%s}`, i+1, fmt.Sprintf(shippedInFormat1, id, ref)))
	}
	_, last, err := s.Event(t.Context(), uint64(len(refs)))
	assert.NoError(t, err)
	head := fmt.Sprintf(`{"event":{"seq":%d,"id":%q},"booked_at":1,"objects":%[1]d,"node":"old"}`, last.Seq, last.ID)
	checkpoint := fmt.Sprintf(`{"format":1,"previous":"","head":%s,"events":[%s],"objects":[%s]}`,
		head, strings.Join(events, ","), strings.Join(objects, ","))
	at, err := s.Commit(t.Context(), record.Position{}, record.Commit{ID: "old", Checkpoint: s2.Encode(nil, []byte(checkpoint))})
	assert.NoError(t, err)
	return at, head
}

// flaky loses the answer to every other commit.
type flaky struct {
	projection.Streams
	commits atomic.Int64
}

func (f *flaky) Commit(ctx context.Context, after record.Position, c record.Commit) (record.Position, error) {
	at, err := f.Streams.Commit(ctx, after, c)
	if f.commits.Add(1)%2 == 0 {
		return at, errors.New("the answer was lost")
	}
	return at, err
}

func TestHistorysOrdersAreWorkedOutInSilence(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	format1History(t, s, "twice", "a", "b", "c", "d", "e", "f", "twice", "g", "a")
	r := start(t, "", projection.Options{Streams: &flaky{Streams: s}})
	r.settle(t)
	assert.Equal(t, "facts", journalFacts(t, s), map[domain.FactType]int{})
	for source, want := range map[string]int{domain.LiveOrders: 8, domain.TestOrders: 1} {
		orders, err := r.view.Objects(t.Context(), view.ObjectFilter{Kind: domain.Order, Source: source, Status: domain.Paid}, view.Window{Limit: 99})
		assert.NoError(t, err)
		assert.Equal(t, "paid orders at "+source, len(orders.Items), want)
	}
	twice, err := r.view.State(t.Context(), domain.OrderKey("twice", false))
	assert.NoError(t, err)
	assert.Equal(t, "paid twice", len(twice.Object().Surplus), 1)

	appendAll(t, s, report{Charge: "new", Status: domain.Paid, Amount: "10", Order: "b"}.event("shop", "new"))
	r.settle(t)
	assert.Equal(t, "facts of a further payment", journalFacts(t, s), map[domain.FactType]int{
		"charge.paid": 1, "ledger.order_paid": 1, "charge.fulfill": 1, "order.updated": 1, "review.opened": 1,
	})
}

// busyOldNode is a cluster in which a node of format 1 commits whenever an event is read, until it is fenced.
type busyOldNode struct {
	projection.Streams
	mu   sync.Mutex
	last record.Position
	head string
}

func (*busyOldNode) Embedded() bool { return false }

func (b *busyOldNode) Event(ctx context.Context, seq uint64) (input.Event, record.Position, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	checkpoint := fmt.Sprintf(`{"format":1,"previous":%q,"head":%s}`, b.last.ID, b.head)
	c := record.Commit{ID: fmt.Sprint("old", b.last.Seq), Checkpoint: s2.Encode(nil, []byte(checkpoint))}
	if at, err := b.Commit(ctx, b.last, c); err == nil {
		b.last = at
	}
	return b.Streams.Event(ctx, seq)
}

func TestABusyOldNodeDoesNotHoldTheUpgradeOff(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	last, head := format1History(t, s, "a", "b", "c")
	r := start(t, "", projection.Options{Streams: &busyOldNode{Streams: s, last: last, head: head}})
	eventually(t, "the upgrade ends", func() bool { h := r.view.Head(); return h.Objects > 0 && !h.Upgrading() })
	_, err := r.view.State(t.Context(), domain.OrderKey("a", false))
	assert.NoError(t, err)
}

func TestWhatANewerNodeWroteIsLeftToIt(t *testing.T) {
	t.Parallel()
	for name, e := range map[string]input.Event{
		"an action": {Origin: input.FromOperator, Body: []byte(`{"kind":"charge","object_id":"x","freeze":true}`)},
		"a field":   {Origin: input.FromOperator, Body: []byte(`{"kind":"charge","object_id":"x","reread":{"later":true}}`)},
		"an origin": {Origin: "import"},
	} {
		s := openStore(t)
		e.Source, e.ID = "shop", "newer"
		appendAll(t, s, e)
		r := start(t, "", projection.Options{Streams: s})
		eventually(t, "it halts at "+name, func() bool { return errors.Is(r.Status().Halted, input.ErrNewerFormat) })
		assert.Equal(t, "the last event folded", r.view.Head().Event.Seq, 0)
	}

	s := openStore(t)
	_, err := s.Commit(t.Context(), record.Position{}, record.Commit{ID: "newer", Checkpoint: s2.Encode(nil, []byte(`{"format":2,"later":1}`))})
	assert.NoError(t, err)
	r := start(t, "", projection.Options{Streams: s})
	eventually(t, "it halts at a commit's field", func() bool { return errors.Is(r.Status().Halted, input.ErrNewerFormat) })
}
