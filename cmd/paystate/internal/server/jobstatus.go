package server

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/paystate/paystate/cmd/paystate/internal/jobs"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/projection/view"
)

func (s *Server) reportJobs(ctx context.Context, r node.Report) {
	if b := s.Node.Config().Backup; b == nil || b.Every == 0 {
		r.Line("Backup", "not scheduled")
	}
	for _, job := range s.schedule.Jobs() {
		status, err := s.schedule.Status(ctx, job)
		if err != nil {
			r.Line(title(job), "not known: %s", err)
			continue
		}
		reportJob(r, job, status)
	}
}

func title(job jobs.Job) string {
	return strings.TrimSpace(strings.ToUpper(job.Kind[:1]) + job.Kind[1:] + " " + job.Source)
}

func reportJob(r node.Report, job jobs.Job, s jobs.JobStatus) {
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
	if job.Kind == backfillJob && !s.Overdue { // a provider's outage is no fault of the node's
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
		r.Gauge("job_deadline_timestamp_seconds", "When a job will be overdue.", float64(job.Deadline(s.Record).Unix()), labels)
	}
}

func (s *Server) reportOldestReview(ctx context.Context, r node.Report) {
	if !s.Node.Projector.Status().Readable {
		return
	}
	v, err := s.Node.View(ctx)
	if err != nil {
		return
	}
	oldest, err := v.Reviews(ctx, view.ReviewFilter{}, view.Window{Limit: 1})
	if err != nil { // the status has said why the view cannot be read
		return
	}
	var age time.Duration
	if len(oldest.Items) > 0 {
		age = max(0, time.Since(oldest.Items[0].OpenedAt))
	}
	r.Gauge("oldest_review_age_seconds", "How long the oldest open review has waited, or 0.", age.Seconds(), nil)
}
