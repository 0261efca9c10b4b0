package jobs

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
)

// Report adds a line and metrics for each job to a status.
func (s *Schedule) Report(ctx context.Context, r status.Report) {
	if !slices.ContainsFunc(s.Jobs(), func(j Job) bool { return j.Kind == kindBackup }) {
		r.Line("Backup", "not scheduled")
	}
	for _, job := range s.Jobs() {
		standing, err := s.Status(ctx, job)
		if err != nil {
			r.Line(title(job), "not known: %s", err)
			continue
		}
		reportJob(r, job, standing)
	}
}

func title(job Job) string {
	return strings.TrimSpace(strings.ToUpper(job.Kind[:1]) + job.Kind[1:] + " " + job.Source)
}

func reportJob(r status.Report, job Job, s JobStatus) {
	line, succeeded, failed := "has not succeeded yet", 0.0, 0.0
	if !s.SucceededAt.IsZero() {
		line, succeeded = fmt.Sprintf("succeeded %s (%s)", terminal.Ago(&s.SucceededAt), s.Result), float64(s.SucceededAt.Unix())
	}
	if s.Running {
		line += "; running on " + s.Node
	} else {
		line += fmt.Sprintf("; next in %s", max(0, time.Until(s.DueAt)).Round(time.Second))
	}
	r.Line(title(job), "%s", line)
	complain := r.Problem
	if job.Kind == kindBackfill && !s.Overdue { // a provider's outage is no fault of the node's
		complain = r.Warn
	}
	switch {
	case s.Error != "":
		failed = 1
		complain("The job %s failed on %s: %s", s.Name, s.Node, s.Error)
	case s.Overdue:
		complain("The job %s is overdue, though it should run every %s", s.Name, job.Every)
	}
	// Prometheus keeps the label "job" for itself.
	labels := prometheus.Labels{"kind": job.Kind, "source": job.Source}
	r.Gauge("job_last_success_timestamp_seconds", "When a job's last successful run began, on any node, or 0.", succeeded, labels)
	r.Gauge("job_failed", "A job's last run failed.", failed, labels)
	if !s.ScheduledAt.IsZero() {
		r.Gauge("job_deadline_timestamp_seconds", "When a job will be overdue.", float64(job.deadline(s.Record).Unix()), labels)
	}
}
