package projection_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/view"
)

// All is stored before the fold begins, so that it runs ahead of the view while it forgets.
func TestWhatTheFoldHasForgottenStillCountsOnce(t *testing.T) {
	t.Parallel()
	s, random := openStore(t), rand.New(rand.NewPCG(1, 2))
	count := 10 * tuning.Projection.GenerationEvents
	var events []input.Event
	for i := range count {
		events = append(events, literal(fmt.Sprint("paid", i), paidFor(fmt.Sprint("pi", i), fmt.Sprint("order", i/2), fmt.Sprint("cs", i))))
	}
	appendAll(t, s, events...)
	time.Sleep(300 * time.Millisecond) // JetStream's duplicate window must pass
	for i := range count {
		expected := &input.Expectation{Amount: decimal("10"), Currency: "EUR"}
		events = append(events, operator(fmt.Sprint("expect", i), input.Command{Kind: domain.Charge, ObjectID: fmt.Sprint("cs", i), Expect: expected}))
	}
	random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	appendAll(t, s, events...)

	r := start(t, "", projection.Options{Streams: s, Read: misreading(nil)})
	assert.Equal(t, "sales", r.sales(t), fmt.Sprint(10*count))
	facts := journalFacts(t, s)
	assert.Equal(t, "orders shipped, and pending charges", [2]int{facts[domain.OrderFulfill], facts["charge.pending"]}, [2]int{count / 2, 0})
	duplicates, err := r.view.Events(t.Context(), view.EventFilter{Outcome: input.Duplicate}, view.Window{Limit: view.MaxLimit})
	assert.NoError(t, err)
	assert.Equal(t, "some repeats reached the fold", len(duplicates.Items) > count/2, true)
	assert.Equal(t, "differences", r.differences(t), nil)
}
