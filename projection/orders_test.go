package projection_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/record"
)

// orderAt puts the order o into words, as it stood at a booking time.
func (r running) orderAt(t *testing.T, at time.Time) string {
	t.Helper()
	o, err := r.view.ObjectAt(t.Context(), domain.OrderKey("o", false), at)
	if errors.Is(err, view.ErrNotFound) {
		return "unknown"
	}
	assert.NoError(t, err)
	text := fmt.Sprintf("v%d %s %s", o.Version, o.Status, o.AmountPaid)
	if o.Amount != nil {
		text += " of " + o.Amount.String()
	}
	if o.Currency != nil {
		text += " " + *o.Currency
	}
	for _, m := range o.Members {
		text += " " + m.ID
	}
	for _, s := range o.Surplus {
		text += fmt.Sprintf(" surplus=%s:%s", s.ID, s.Amount)
	}
	return text
}

// booked folds an event, and gives its booking time.
func (r running) booked(t *testing.T, e input.Event) time.Time {
	t.Helper()
	appendAll(t, r.streams, e)
	r.settle(t)
	return r.view.Head().BookedAt.UTC()
}

func TestAnOrderAsItStoodAtEachEvent(t *testing.T) {
	t.Parallel()
	costs := func(figure string) input.Event {
		e := operator("costs_"+figure, input.Command{Kind: domain.Order, ObjectID: "o", Expect: &input.Expectation{Amount: decimal(figure), Currency: "EUR"}})
		e.Source = domain.LiveOrders
		return e
	}
	charge := func(id string, status domain.Status, figure, refunded string) input.Event {
		return report{Charge: id, Status: status, Amount: figure, Refunded: refunded, Order: "o"}.event("shop", id+string(status)+refunded)
	}
	story := []struct {
		event input.Event
		want  string
	}{
		{payment("other"), "unknown"},
		{costs("90"), "v0 pending 0"}, // no fact ever showed this price
		{costs("100"), "v0 pending 0 of 100 EUR"},
		{charge("a", domain.Pending, "60", ""), "v0 pending 0 of 100 EUR a"},
		{charge("b", domain.Paid, "50", ""), "v1 partially_paid 50 of 100 EUR a b"},
		{charge("a", domain.Paid, "60", ""), "v2 paid 110 of 100 EUR a b surplus=b:10"},
		{costs("110"), "v3 paid 110 of 110 EUR a b"},
		{charge("a", domain.Paid, "60", "60"), "v4 revoked 50 of 110 EUR a b"},
	}
	r := start(t, "", projection.Options{Streams: openStore(t)})
	var times []time.Time
	for _, step := range story {
		times = append(times, r.booked(t, step.event))
	}
	for i, step := range story {
		assert.Equal(t, "the order after "+step.event.ID, r.orderAt(t, times[i]), step.want)
	}
}

// paidInFormat1 stores a commit in which each charge paid 10 for the order o, an hour after the one before, with its fact.
func paidInFormat1(t *testing.T, s *store.Store, first time.Time, ids ...string) {
	var events, objects []string
	var facts []record.Fact
	var at time.Time
	for i, id := range ids {
		appendAll(t, s, report{Charge: id, Status: domain.Paid, Amount: "10", Order: "o"}.event("shop", id))
		at = first.Add(time.Duration(i) * time.Hour)
		state := strings.NewReplacer(
			"2026-03-02T09:00:00Z", at.Format(time.RFC3339),
			`"status":{"v":"paid","r":4}`, fmt.Sprintf(`"newest":%d,"status":{"v":"paid","r":4,"t":%[1]d}`, at.UnixMicro()),
		).Replace(fmt.Sprintf(shippedInFormat1, id, "o"))
		_, object, _ := strings.Cut(state, `"object":`)
		object, _, _ = strings.Cut(object, `,"counts"`)
		facts = append(facts, record.Fact{
			ID: "fact_" + id, Source: "shop", Type: "charge.paid", JSON: fmt.Appendf(nil, `{"id":"fact_%s","type":"charge.paid","data":%s}`, id, object),
		})
		events = append(events, fmt.Sprintf(`{"seq":%d,"source":"shop","id":%q,"origin":"webhook","outcome":"applied","object":%[1]d,`+
			`"booked":%[3]d,"facts":1,"version":1}`, i+1, id, at.UnixMicro()))
		objects = append(objects, fmt.Sprintf(`{"number":%d,"state":%s}`, i+1, state))
	}
	_, last, err := s.Event(t.Context(), uint64(len(ids)))
	assert.NoError(t, err)
	checkpoint := fmt.Sprintf(`{"format":1,"previous":"","head":{"event":{"seq":%d,"id":%q},"booked_at":%d,"objects":%[1]d,"node":"old"},`+
		`"events":[%[4]s],"objects":[%s]}`, last.Seq, last.ID, at.UnixMicro(), strings.Join(events, ","), strings.Join(objects, ","))
	_, err = s.Commit(t.Context(), record.Position{}, record.Commit{ID: "old", Facts: facts, Checkpoint: s2.Encode(nil, []byte(checkpoint))})
	assert.NoError(t, err)
}

func TestAnUpgradedOrderKeepsItsPast(t *testing.T) {
	t.Parallel()
	s, first := openStore(t), time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	paidInFormat1(t, s, first, "b", "a")
	r := start(t, "", projection.Options{Streams: s})
	r.settle(t)
	checkPast := func() {
		t.Helper()
		assert.Equal(t, "before its payment", r.orderAt(t, first.Add(-time.Second)), "unknown")
		assert.Equal(t, "after one", r.orderAt(t, first), "v0 paid 10 EUR b")
		assert.Equal(t, "after both", r.orderAt(t, first.Add(time.Hour)), "v0 paid 20 EUR a b surplus=a:10")
	}
	checkPast()
	refunded := r.booked(t, report{Charge: "a", Status: domain.Paid, Amount: "10", Refunded: "3", Order: "o"}.event("shop", "refund"))
	assert.Equal(t, "after a refund", r.orderAt(t, refunded), "v1 paid 17 EUR a b surplus=a:7")
	assert.Equal(t, "just before it", r.orderAt(t, refunded.Add(-time.Microsecond)), "v0 paid 20 EUR a b surplus=a:10")
	checkPast()
}
