package projection_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store/record"
)

// randomBooks folds a seeded history at two sources, and gives the facts as JOURNAL holds them.
func randomBooks(t *testing.T) (running, []domain.Fact) {
	t.Helper()
	s, random := openStore(t), rand.New(rand.NewPCG(7, 7))
	r := start(t, "", projection.Options{Streams: s})
	for i := range 120 {
		e := report{Charge: fmt.Sprint("ch_", random.IntN(25)), Amount: "10", Order: fmt.Sprint("order_", random.IntN(5))}
		e.Status = []domain.Status{domain.Pending, domain.Paid, domain.Failed, domain.PartiallyRefunded}[random.IntN(4)]
		if e.Status == domain.PartiallyRefunded {
			e.Refunded = fmt.Sprint(1 + random.IntN(9))
		}
		appendAll(t, s, e.event([]string{"shop", "market"}[random.IntN(2)], fmt.Sprint("evt_", i)))
	}
	r.settle(t)
	var facts []domain.Fact
	assert.NoError(t, s.ReadJournal(t.Context(), record.Position{}, r.view.Head().Journal.Seq, func(c record.Commit, _ uint64, _ record.Position) error {
		for _, stored := range c.Facts {
			var f domain.Fact
			assert.NoError(t, json.Unmarshal(stored.JSON, &f))
			facts = append(facts, f)
		}
		return nil
	}))
	return r, facts
}

// everyWay pages through a list in both directions and with several limits, and expects the same items each time.
func everyWay[T any](t *testing.T, what string, want []T, list func(view.Window) (view.Page[T], error)) {
	t.Helper()
	for _, w := range []view.Window{{Limit: 1}, {Limit: 7}, {Limit: 1000}, {Limit: 1, NewestFirst: true}, {Limit: 7, NewestFirst: true}} {
		var got []T
		for more := true; more; more = w.After != 0 {
			p, err := list(w)
			assert.NoError(t, err)
			w.After = p.Next
			if p.Next != 0 && len(p.Items) != w.Limit || len(p.Items) == 0 && len(want) > 0 {
				t.Fatalf("%s: a page has %d items with a limit of %d", what, len(p.Items), w.Limit)
			}
			got = append(got, p.Items...)
		}
		if w.NewestFirst {
			slices.Reverse(got)
		}
		assert.Equal(t, fmt.Sprintf("%s, %+v", what, w), got, want)
	}
}

func TestListsAgreeWithTheJournal(t *testing.T) {
	t.Parallel()
	r, facts := randomBooks(t)
	for _, filter := range []view.FactFilter{
		{}, {Source: "shop"}, {Type: domain.ChargeFulfill}, {Source: "market", Type: "ledger.refund"}, {ObjectID: "ch_3"},
		{Source: "shop", ObjectID: "ch_3", Type: "ledger.order_paid"}, {Source: "nowhere"}, {Type: "payout.paid"},
	} {
		var matching []domain.Fact
		var entries []domain.Entry
		for _, f := range facts {
			if slices.Contains([]string{"", f.Source}, filter.Source) && slices.Contains([]string{"", f.ObjectID}, filter.ObjectID) && (filter.Type == "" || filter.Type == f.Type) {
				matching = append(matching, f)
				if f.Entry != nil {
					entries = append(entries, *f.Entry)
				}
			}
		}
		everyWay(t, fmt.Sprintf("facts %+v", filter), matching, func(w view.Window) (view.Page[domain.Fact], error) { return r.view.Facts(t.Context(), filter, w) })
		everyWay(t, fmt.Sprintf("ledger %+v", filter), entries, func(w view.Window) (view.Page[domain.Entry], error) { return r.view.Ledger(t.Context(), filter, w) })
	}

	var objects []domain.Object
	for _, f := range facts {
		if i := slices.IndexFunc(objects, func(o domain.Object) bool { return o.Key() == f.Data.Key() }); i >= 0 {
			objects[i] = f.Data
		} else {
			objects = append(objects, f.Data)
		}
	}
	for _, filter := range []view.ObjectFilter{{}, {Source: "market"}, {Status: domain.Paid}, {OrderRef: "order_4"}, {Name: "ch_3"}, {Source: "shop", Status: domain.PartiallyRefunded}} {
		var matching []domain.Object
		for _, o := range objects {
			if o.Kind == domain.Charge && slices.Contains([]string{"", o.Source}, filter.Source) && slices.Contains([]string{"", *o.OrderRef}, filter.OrderRef) &&
				slices.Contains([]string{"", o.ID}, filter.Name) && (filter.Status == "" || filter.Status == o.Status) {
				matching = append(matching, o)
			}
		}
		filter.Kind = domain.Charge
		everyWay(t, fmt.Sprintf("objects %+v", filter), matching, func(w view.Window) (view.Page[domain.Object], error) { return r.view.Objects(t.Context(), filter, w) })
	}
}

func TestThePastIsWhatHadBeenBookedByThen(t *testing.T) {
	t.Parallel()
	r, facts := randomBooks(t)
	for i := 0; i < len(facts); i += 9 {
		for _, at := range []time.Time{facts[i].Timestamp, facts[i].Timestamp.Add(-time.Nanosecond)} {
			var object domain.Object
			want, got := map[string]string{}, map[string]string{}
			sums := map[string]domain.Amount{}
			for _, f := range facts {
				if f.Timestamp.After(at) {
					break
				}
				if f.Data.Key() == facts[i].Data.Key() {
					object = f.Data
				}
				if e := f.Entry; e != nil {
					debit, credit := e.Source+string(e.Debit), e.Source+string(e.Credit)
					sums[debit], sums[credit] = sums[debit].Add(e.Amount), sums[credit].Sub(e.Amount)
					want[debit], want[credit] = sums[debit].String(), sums[credit].String()
				}
			}
			totals, err := r.view.Totals(t.Context(), view.Range{To: at.Truncate(time.Microsecond).Add(time.Microsecond)})
			assert.NoError(t, err)
			clear(sums)
			for _, total := range totals {
				debit, credit := total.Source+string(total.Debit), total.Source+string(total.Credit)
				sums[debit], sums[credit] = sums[debit].Add(total.Amount), sums[credit].Sub(total.Amount)
				got[debit], got[credit] = sums[debit].String(), sums[credit].String()
			}
			assert.Equal(t, fmt.Sprint("balances at ", at), got, want)
			then, err := r.view.ObjectAt(t.Context(), facts[i].Data.Key(), at)
			if object.ID != "" {
				assert.NoError(t, err)
			}
			assert.Equal(t, fmt.Sprint("the object at ", at), then, object)
		}
	}
}
