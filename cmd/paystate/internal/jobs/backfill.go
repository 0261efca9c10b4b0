package jobs

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/internal/limits"
)

// BackfillJobs gives the automatic backfill of each source that has one.
func (m *Maintenance) BackfillJobs(reconciler *reconcile.Reconciler) (all []Job) {
	sources := m.Config().Sources
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		r := sources[name].Reconcile
		if !r.Backfill {
			continue
		}
		every := cmp.Or(r.BackfillEvery, max(reconcile.BackfillRounds*r.Every, limits.ShortestJobInterval))
		run := func(ctx context.Context, last Record) (string, error) {
			if !m.Projector.Status().Readable {
				return "", errNotNow
			}
			return reconciler.CatchUp(ctx, name, last.SucceededAt)
		}
		all = append(all, Job{Kind: kindBackfill, Source: name, Every: every, Retry: limits.JobRetry, WaitsFirst: true, Run: run})
	}
	return all
}
