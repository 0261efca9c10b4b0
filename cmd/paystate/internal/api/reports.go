package api

import (
	"context"
	"errors"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/internal/limits"
)

type reportUpload struct {
	Source    string `path:"source"`
	DryRun    bool   `query:"dry_run" doc:"Store nothing."`
	NoFulfill bool   `query:"no_fulfill" doc:"Keep the payments that it finds from shipping."`
	RawBody   []byte `contentType:"text/csv"`
}

func (a *api) reportRoutes() {
	op := post("import-report", "/v1/sources/{source}/reports", "Store what a provider's report file has and the log lacks")
	op.MaxBodyBytes, op.BodyReadTimeout = limits.ReportFile, 5*time.Minute
	job(a, op, func(ctx context.Context, in *reportUpload, _ *jobWriter) (JobLine, error) {
		request := reconcile.Backfill{Source: in.Source, DryRun: in.DryRun, Imported: in.NoFulfill}
		report, err := a.node.Reconciler().Import(ctx, request, in.RawBody, nil)
		if errors.Is(err, reconcile.ErrBadReport) {
			err = refusal.New(refusal.Invalid, "%s", err)
		}
		return JobLine{Report: &report}, err
	})
}
