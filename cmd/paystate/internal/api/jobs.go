package api

import (
	"context"
	"encoding/json"
	"reflect"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/projection/audit"
)

const (
	jsonLines     = "application/jsonl"
	progressEvery = 200 * time.Millisecond
)

// JobLine is one line of a long job's answer. The last has done or error.
type JobLine struct {
	Progress   *audit.Progress    `json:"progress,omitempty"`
	Difference *audit.Difference  `json:"difference,omitempty"`
	Note       string             `json:"note,omitempty"`
	Summary    *audit.Summary     `json:"summary,omitempty"`
	Finding    *reconcile.Finding `json:"finding,omitempty"`
	Report     *reconcile.Report  `json:"report,omitempty" doc:"A backfill's counts so far."`
	Done       bool               `json:"done,omitempty"`
	Error      string             `json:"error,omitempty"`
}

type replayQuery struct {
	Repair          bool `query:"repair" doc:"Also have whatever verify finds different read again."`
	CurrentSettings bool `query:"current_settings" doc:"Repair under the sources' present settings."`
	NoFulfill       bool `query:"no_fulfill" doc:"Ship nothing for the repair."`
	DryRun          bool `query:"dry_run" doc:"Change nothing, and say what the repair would book and ship."`
}

type backfillQuery struct {
	Source    string    `path:"source"`
	Since     time.Time `query:"since" required:"true"`
	DryRun    bool      `query:"dry_run" doc:"Store nothing."`
	NoFulfill bool      `query:"no_fulfill" doc:"Keep the payments that it finds from giving order.fulfill or charge.fulfill."`
}

func (a *api) jobRoutes() {
	job(a, post("verify", "/v1/verify", "Fold the events again, and compare with the journal and the view"),
		func(ctx context.Context, _ *struct{}, j *jobWriter) (JobLine, error) {
			summary, err := a.node.Maintenance.Verify(ctx, j)
			return JobLine{Summary: &summary}, err
		})
	job(a, post("replay", "/v1/replay", "Rebuild this node's view"),
		func(ctx context.Context, in *replayQuery, j *jobWriter) (JobLine, error) {
			how := audit.Repairs{By: caller(ctx).Name, UseSettings: in.CurrentSettings, NoFulfill: in.NoFulfill, DryRun: in.DryRun}
			summary, err := a.node.Maintenance.Replay(ctx, in.Repair, how, j)
			return JobLine{Summary: &summary}, err
		})
	job(a, post("backfill", "/v1/sources/{source}/backfill", "Store what the provider's list has and the log lacks"),
		func(ctx context.Context, in *backfillQuery, j *jobWriter) (JobLine, error) {
			request := reconcile.Backfill{Source: in.Source, Since: in.Since, DryRun: in.DryRun, Imported: in.NoFulfill}
			report, err := a.node.Reconciler().Backfill(ctx, request, func(soFar reconcile.Report, found *reconcile.Finding) {
				j.write(JobLine{Report: &soFar, Finding: found}, found == nil)
			})
			return JobLine{Report: &report}, err
		})
	stream(a, post("backup", "/v1/backup", "A consistent copy of the streams, raw bodies included"), []string{"application/zip"},
		func(ctx context.Context, _ *struct{}, out *streamWriter) error {
			a.node.Log.Info("backup", "by", caller(ctx).Name)
			return a.node.Store.Backup(ctx, out)
		})
}

// job serves work that reports as it goes. It stops when the client leaves.
func job[In any](a *api, op huma.Operation, work func(context.Context, *In, *jobWriter) (JobLine, error)) {
	stream(a, op, []string{jsonLines}, func(ctx context.Context, in *In, out *streamWriter) error {
		j := &jobWriter{lines: json.NewEncoder(out)}
		last, err := work(ctx, in, j)
		if err != nil && !out.begun {
			return err
		}
		last.Done = err == nil
		if err != nil {
			last.Error = err.Error()
		}
		return j.lines.Encode(last)
	})
	lineSchema := a.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[JobLine](), true, "")
	a.OpenAPI().Paths[op.Path].Post.Responses["200"].Content[jsonLines].Schema = lineSchema
}

// jobWriter is a audit.Observer.
type jobWriter struct {
	mu        sync.Mutex
	lines     *json.Encoder
	writtenAt time.Time
}

func (j *jobWriter) write(line JobLine, mayDrop bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !mayDrop || time.Since(j.writtenAt) >= progressEvery {
		j.writtenAt = time.Now()
		_ = j.lines.Encode(line) // a failed write ends the request's context, and so the job
	}
}

func (j *jobWriter) Progress(p audit.Progress)     { j.write(JobLine{Progress: &p}, p.Done < p.Total) }
func (j *jobWriter) Difference(d audit.Difference) { j.write(JobLine{Difference: &d}, false) }
func (j *jobWriter) Note(text string)              { j.write(JobLine{Note: text}, false) }
