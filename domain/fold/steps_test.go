package fold_test

import (
	"time"

	. "github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

var epoch = time.Date(2026, 11, 3, 14, 0, 0, 0, time.UTC)

func second(n int) time.Time { return epoch.Add(time.Duration(n) * time.Second) }

func amount(text string) *Amount {
	if text == "" {
		return nil
	}
	a, err := ParseAmount(text)
	if err != nil {
		panic(err)
	}
	return &a
}

// step is an event before the log has given it an id and a time.
type step struct {
	reading  input.Reading
	origin   input.Origin
	imported bool
	// early makes a lookup begin before anything was stored, rather than just before it is itself.
	early bool
	// startedAt, if set, is when a lookup began.
	startedAt time.Time
	// storedAt, if set, is when the log took it.
	storedAt time.Time
}

func about(kind Kind, t int, snapshots ...input.Snapshot) step {
	return step{reading: input.Reading{Kind: kind, ObjectID: "x", At: second(t), Snapshots: snapshots}, origin: input.FromWebhook}
}

func hook(t int, snapshots ...input.Snapshot) step { return about(Charge, t, snapshots...) }

func lookup(snapshots ...input.Snapshot) step {
	return step{reading: input.Reading{Kind: Charge, ObjectID: "x", Snapshots: snapshots}, origin: input.FromLookup}
}

// lookupAt is a lookup at a provider whose times are whole seconds.
func lookupAt(kind Kind, startedAt time.Time, snapshots ...input.Snapshot) step {
	return step{reading: input.Reading{Kind: kind, ObjectID: "x", Resolution: time.Second, Snapshots: snapshots}, origin: input.FromLookup, startedAt: startedAt}
}

func early(s step) step    { s.early = true; return s }
func imported(s step) step { s.imported = true; return s }
func untimed(s step) step  { s.reading.At = time.Time{}; return s }

func command(c input.Command) step {
	c.Kind, c.ObjectID, c.By = Charge, "x", "ops"
	return step{reading: input.Reading{Kind: Charge, ObjectID: "x", Command: &c}, origin: input.FromOperator}
}

func expect(figure, currency string) step {
	return command(input.Command{Expect: &input.Expectation{Amount: *amount(figure), Currency: currency}})
}

// decide answers the review as it stands when the step is delivered.
func decide(action Action, reason Reason) step {
	return command(input.Command{Decide: &input.Decision{Reason: reason, Action: action, Note: "checked"}})
}

type change func(*input.Snapshot)

// is gives a snapshot of 100 USD.
func is(status Status, changes ...change) input.Snapshot {
	s := input.Snapshot{Status: status, Currency: "USD", Amount: amount("100")}
	for _, c := range changes {
		c(&s)
	}
	return s
}

func priced(a string) change      { return func(s *input.Snapshot) { s.Amount = amount(a) } }
func got(a string) change         { return func(s *input.Snapshot) { s.Received = amount(a) } }
func total(a string) change       { return func(s *input.Snapshot) { s.RefundedTotal = amount(a) } }
func in(currency string) change   { return func(s *input.Snapshot) { s.Currency = currency } }
func ref(order string) change     { return func(s *input.Snapshot) { s.OrderRef = order } }
func settled(x Settlement) change { return func(s *input.Snapshot) { s.Settlement = x } }
func declined(id string) change   { return func(s *input.Snapshot) { s.Declined = id } }
func renewal(id string) change    { return func(s *input.Snapshot) { s.Renewal = id } }
func bare(s *input.Snapshot)      { s.Amount, s.Currency = nil, "" }
func returned(s *input.Snapshot)  { s.AllReturned = true }

func captured(a string) change {
	return func(s *input.Snapshot) { s.Received, s.PartialCapture = amount(a), true }
}

func released(a string, certain bool) change {
	return func(s *input.Snapshot) { s.Release = &input.Release{Amount: *amount(a), Certain: certain} }
}

func refund(id, figure string, created int) input.Snapshot {
	return input.Snapshot{Currency: "USD", Refund: &input.Refund{ID: id, Amount: *amount(figure), CreatedAt: second(created)}}
}

func failedRefund(id, figure string, created int) input.Snapshot {
	s := refund(id, figure, created)
	s.Refund.Failed = true
	return s
}

type disputeStage struct{ withheld, closed bool }

var warning, contested, lost, won = disputeStage{}, disputeStage{true, false}, disputeStage{true, true}, disputeStage{false, true}

func dispute(id, figure string, stage disputeStage) input.Snapshot {
	return input.Snapshot{Currency: "USD", Dispute: &input.Dispute{ID: id, Amount: *amount(figure), Withheld: stage.withheld, Closed: stage.closed}}
}
