package jobs

import (
	"context"
	"log/slog"
	"time"

	"github.com/paystate/paystate/store/kv"
)

// Schedule is one node's side of the jobs.
type Schedule struct {
	Shared kv.Bucket
	Node   string
	Log    *slog.Logger
	// Jobs gives those of the configuration in force.
	Jobs func() []Job
	// CheckEvery is how often this node looks for a job that is due.
	CheckEvery time.Duration
	// Lease is how long a node that runs a job may be silent before another takes the run to be cut off.
	Lease time.Duration
}

// update applies change to the current record, and stores the result if it differs.
func (s *Schedule) update(ctx context.Context, j Job, change func(*Record)) (before, after Record, err error) {
	after, err = kv.Update(ctx, s.Shared, j.key(), func(r *Record) (bool, error) {
		before = *r
		change(r)
		return *r != before, nil
	})
	return before, after, err
}

// Status reads how a job stands.
func (s *Schedule) Status(ctx context.Context, j Job) (JobStatus, error) {
	r, err := kv.Load[Record](ctx, s.Shared, j.key())
	return j.status(r, time.Now()), err
}

// Request makes a job due at once. The run that it asks for is the next after the status's Runs.
func (s *Schedule) Request(ctx context.Context, j Job) (JobStatus, error) {
	_, r, err := s.update(ctx, j, func(r *Record) { r.Requested = true })
	return j.status(r, time.Now()), err
}
