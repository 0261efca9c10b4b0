package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/paystate/paystate/cmd/paystate/internal/jobs"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/projection/view"
)

type jobName struct {
	Name string `path:"name" doc:"backup, verify or backfill.SOURCE"`
}

func (a *api) scheduleRoutes() {
	listFrom(a, "list-jobs", "/v1/jobs", "The scheduled jobs", a.listJobs)
	route(a, command(http.MethodPost, "run-job", "/v1/jobs/{name}/run", "Make a scheduled job due now"), a.requestJob)
}

func (a *api) listJobs(ctx context.Context, _ *Paging, w view.Window) (view.Page[jobs.JobStatus], error) {
	due := pageOf(a.node.Jobs.Jobs(), w)
	page := view.Page[jobs.JobStatus]{Next: due.Next}
	for _, job := range due.Items {
		status, err := a.node.Jobs.Status(ctx, job)
		if err != nil {
			return page, refusal.StoreFailed(a.node.Log, err, "the jobs' records cannot be read just now")
		}
		page.Items = append(page.Items, status)
	}
	return page, nil
}

func (a *api) requestJob(ctx context.Context, in *jobName) (jobs.JobStatus, error) {
	var names []string
	for _, job := range a.node.Jobs.Jobs() {
		if job.Name() != in.Name {
			names = append(names, job.Name())
			continue
		}
		a.node.Log.Info("a job was requested", "job", in.Name, "by", caller(ctx).Name)
		status, err := a.node.Jobs.Request(ctx, job)
		if err != nil {
			return status, refusal.StoreFailed(a.node.Log, err, "the request is not known to be stored")
		}
		return status, nil
	}
	if in.Name == "verify" {
		return jobs.JobStatus{}, refusal.New(refusal.NotFound, "no job \"verify\" is scheduled: paystate verify runs one now")
	}
	return jobs.JobStatus{}, refusal.New(refusal.NotFound, "no job %.80q is scheduled, only these: [%s]", in.Name, strings.Join(names, ", "))
}
