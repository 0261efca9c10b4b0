package jobs

import (
	"context"
	"encoding/json"
	"log/slog"
	"time"
)

// Shared holds small values that all nodes see. Reads can be stale, and a swap of a stale value fails.
type Shared interface {
	Shared(ctx context.Context, key string) (value []byte, revision uint64, err error)
	SwapShared(ctx context.Context, key string, value []byte, revision uint64) (swapped bool, err error)
}

// Schedule is one node's side of the jobs.
type Schedule struct {
	Shared Shared
	Node   string
	Log    *slog.Logger
	// Jobs gives those of the configuration in force.
	Jobs func() []Job
	// CheckEvery is how often this node looks for a job that is due.
	CheckEvery time.Duration
	// Lease is how long a running job's record may stand still before another node takes the run to be cut off.
	Lease time.Duration
}

func (s *Schedule) read(ctx context.Context, j Job) (r Record, revision uint64, err error) {
	data, revision, err := s.Shared.Shared(ctx, "job."+j.Name())
	_ = json.Unmarshal(data, &r) // a missing or damaged record is that of a job that has never run
	return r, revision, err
}

// update applies change to the current record, and stores the result if it differs.
func (s *Schedule) update(ctx context.Context, j Job, change func(*Record)) (before, after Record, err error) {
	for {
		before, revision, err := s.read(ctx, j)
		if err != nil {
			return Record{}, Record{}, err
		}
		after := before
		change(&after)
		if after == before {
			return before, after, nil
		}
		data, _ := json.Marshal(after) // strings, numbers and present times always encode
		swapped, err := s.Shared.SwapShared(ctx, "job."+j.Name(), data, revision)
		if swapped || err != nil {
			return before, after, err
		}
	}
}

// Status reads how a job stands.
func (s *Schedule) Status(ctx context.Context, j Job) (JobStatus, error) {
	r, _, err := s.read(ctx, j)
	return j.status(r, time.Now()), err
}

// Request makes a job due at once. The run that it asks for is the next after the status's Runs.
func (s *Schedule) Request(ctx context.Context, j Job) (JobStatus, error) {
	_, r, err := s.update(ctx, j, func(r *Record) { r.Requested = true })
	return j.status(r, time.Now()), err
}
