package outbox

import (
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/store/queues"
)

// failure is the stored state of a delivery that has failed.
type failure struct {
	Format   int             `json:"format"`
	Type     domain.FactType `json:"type"`
	Source   string          `json:"source"`
	ObjectID string          `json:"object_id"`
	BookedAt time.Time       `json:"timestamp"`

	Attempts int `json:"attempts"`
	// Step is how many of the schedule's waits are used up. A redrive from the dead sets it back.
	Step          int       `json:"step"`
	LastError     string    `json:"last_error"`
	LastAttemptAt time.Time `json:"last_attempt_at"`
	DueAt         time.Time `json:"due_at,omitzero"`
	// AskedToWait says that the last answer had Retry-After, which the end of an outage does not cut short.
	AskedToWait bool `json:"asked_to_wait,omitempty"`

	// BroughtForwardAt is when the end of an outage last gave the delivery an extra attempt. Until that attempt is made,
	// ScheduledAt is the due time to go back to.
	BroughtForwardAt time.Time `json:"brought_forward_at,omitzero"`
	ScheduledAt      time.Time `json:"scheduled_at,omitzero"`
}

// isTest reports whether a fact is about a provider's test environment.
func isTest(fact []byte) bool {
	var parts struct {
		Source string `json:"source"`
		Data   struct {
			Test bool `json:"test"`
		} `json:"data"`
	}
	_ = json.Unmarshal(fact, &parts) // paystate wrote it
	return parts.Data.Test || parts.Source == domain.TestOrders
}

// failureOf does not fail: a fact whose record cannot be read is still worth sending.
func failureOf(d queues.Delivery) failure {
	var r failure
	if d.State != "" {
		_ = json.Unmarshal([]byte(d.State), &r)
		r.Step = max(0, r.Step)
		return r
	}
	// The record's first fields are named as a fact's are.
	_ = json.Unmarshal(d.JSON, &r)
	return failure{Type: r.Type, Source: r.Source, ObjectID: r.ObjectID, BookedAt: r.BookedAt}
}

// dueSoon reports whether an attempt is under way, or may start before the record could be rewritten.
func (r failure) dueSoon() bool { return time.Until(r.DueAt) <= time.Second }

func (r failure) on(d queues.Delivery) queues.Delivery {
	r.Format = format
	state, _ := json.Marshal(r) // its times came from JSON or from the clock
	d.State = string(state)
	return d
}

// State is where a delivery stands.
type State string

// The states.
const (
	// Waiting has had no attempt that ended.
	Waiting   State = "waiting"
	Retrying  State = "retrying"
	Dead      State = "dead"
	Delivered State = "delivered"
)

// Delivery is one fact at one destination. Attempts are remembered only while it is retrying or dead.
type Delivery struct {
	FactID        string          `json:"fact_id"`
	Destination   string          `json:"destination"`
	State         State           `json:"state" enum:"waiting,retrying,dead,delivered"`
	Type          domain.FactType `json:"type"`
	Source        string          `json:"source"`
	ObjectID      string          `json:"object_id"`
	BookedAt      time.Time       `json:"booked_at"`
	Attempts      int             `json:"attempts" doc:"Those that failed, redrives included."`
	LastError     string          `json:"last_error"`
	LastAttemptAt *time.Time      `json:"last_attempt_at"`
	DueAt         *time.Time      `json:"due_at" doc:"The next attempt. Null unless it is retrying."`

	seq uint64
}

func (w *worker) describe(queue queues.Queue, stored queues.Delivery) Delivery {
	r := failureOf(stored)
	d := Delivery{
		FactID: stored.FactID, Destination: w.name, State: Dead, Type: r.Type, Source: r.Source, ObjectID: r.ObjectID, BookedAt: r.BookedAt,
		Attempts: r.Attempts, LastError: r.LastError, LastAttemptAt: &r.LastAttemptAt, seq: stored.Seq,
	}
	if queue == queues.Retrying {
		d.State, d.DueAt = Retrying, &r.DueAt
	}
	return d
}
