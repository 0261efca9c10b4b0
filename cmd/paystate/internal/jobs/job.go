// Package jobs runs jobs at intervals, on one node at a time. What became of each is kept where all nodes see it.
package jobs

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/paystate/paystate/internal/limits"
)

// errNotNow is a run that must wait, such as for the view to be built. It is neither a success nor a failure.
var errNotNow = errors.New("the job cannot begin now")

// The kinds of job.
const (
	kindBackup   = "backup"
	kindVerify   = "verify"
	kindBackfill = "backfill"
)

// Job is work that is done at intervals.
type Job struct {
	// Kind is backup, verify or backfill.
	Kind string
	// Source is empty for a job that is not about one source.
	Source string
	// Every is the time from one start to the next.
	Every time.Duration
	// Retry is that time after a run that failed or was cut off, if it is shorter.
	Retry time.Duration
	// WaitsFirst puts the first run an interval after the job is scheduled, instead of at once.
	WaitsFirst bool
	// Run gets the record as it stood when the run began. It says what it did, in plain words.
	Run func(ctx context.Context, r Record) (result string, err error)
}

// Name is how people and keys name the job.
func (j Job) Name() string {
	if j.Source == "" {
		return j.Kind
	}
	return j.Kind + "." + j.Source
}

func (j Job) key() string { return "job." + j.Name() }

// Record is what the nodes share about a job. A time is zero if the thing has not happened.
type Record struct {
	ScheduledAt time.Time `json:"scheduled_at,omitzero" doc:"When a node first saw the job in its configuration."`
	Requested   bool      `json:"requested" doc:"Somebody has asked for a run, which has yet to begin."`
	Runs        uint64    `json:"runs" doc:"How many runs have begun."`
	Running     bool      `json:"running" doc:"The latest run has not ended."`
	Node        string    `json:"node" doc:"Where the latest run began."`
	StartedAt   time.Time `json:"started_at,omitzero"`
	Error       string    `json:"error" doc:"Why the last run that ended failed. Empty if it succeeded."`

	SucceededAt time.Time `json:"succeeded_at,omitzero" doc:"When the last successful run began."`
	Result      string    `json:"result" doc:"What that run did."`
}

// isAhead reports whether a time was written by a clock that was ahead, or is read by one that is behind.
func isAhead(t, now time.Time) bool { return t.After(now.Add(limits.JobGrace)) }

// takeBack forgets the times that lie ahead, which would keep the job from ever counting as overdue.
func (r *Record) takeBack(now time.Time) {
	if isAhead(r.ScheduledAt, now) || isAhead(r.SucceededAt, now) {
		r.ScheduledAt, r.SucceededAt = now, time.Time{}
	}
}

// waitsSince is when the job last succeeded, or else was scheduled.
func (r *Record) waitsSince() time.Time {
	if r.SucceededAt.IsZero() {
		return r.ScheduledAt
	}
	return r.SucceededAt
}

// JobStatus is how a job stands.
type JobStatus struct {
	Name         string  `json:"name"`
	EverySeconds float64 `json:"every_seconds"`
	Record
	DueAt   time.Time `json:"due_at"`
	Overdue bool      `json:"overdue" doc:"It has not succeeded for twice its interval and ten minutes."`
}

// deadline is when a job that has not succeeded again counts as overdue.
func (j Job) deadline(r Record) time.Time {
	return r.waitsSince().Add(2*j.Every + limits.JobGrace)
}

func (j Job) dueAt(r Record, now time.Time) time.Time {
	switch {
	case j.WaitsFirst && !r.Requested && r.StartedAt.IsZero():
		return cmp.Or(r.ScheduledAt, now).Add(j.Every)
	case r.Requested || r.StartedAt.IsZero() || isAhead(r.StartedAt, now):
		return now
	case r.Error != "" || r.Running:
		return r.StartedAt.Add(min(j.Retry, j.Every))
	}
	return r.StartedAt.Add(j.Every)
}

func (j Job) isDue(r Record) bool {
	now := time.Now()
	return !now.Before(j.dueAt(r, now))
}

func (j Job) status(r Record, now time.Time) JobStatus {
	overdue := !r.ScheduledAt.IsZero() && now.After(j.deadline(r))
	return JobStatus{Name: j.Name(), EverySeconds: j.Every.Seconds(), Record: r, DueAt: j.dueAt(r, now).UTC(), Overdue: overdue}
}
