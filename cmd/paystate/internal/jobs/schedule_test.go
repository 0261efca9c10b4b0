package jobs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/kv"
)

// link is one node's way to a bucket in memory, so that hours can pass on a virtual clock. The end-to-end tests use NATS.
type link struct {
	*kv.Memory
	cut atomic.Bool
}

func (l *link) Shared(ctx context.Context, key string) ([]byte, uint64, error) {
	if l.cut.Load() {
		return nil, 0, errors.New("not connected")
	}
	return l.Memory.Shared(ctx, key)
}

// site is three nodes with one hourly job, which fails the test if it ever runs twice at once.
type site struct {
	t       *testing.T
	job     Job
	nodes   map[string]*Schedule
	stop    map[string]func()
	starts  atomic.Int64
	outside *Schedule
}

func newSite(t *testing.T, work func(ctx context.Context, attempt int64) error) *site {
	s := &site{t: t, nodes: map[string]*Schedule{}, stop: map[string]func(){}}
	var active atomic.Int64
	s.job = Job{Kind: "backup", Every: time.Hour, Retry: 5 * time.Minute, Run: func(ctx context.Context, _ Record) (string, error) {
		defer active.Add(-1)
		if active.Add(1) > 1 {
			t.Error("the job runs twice at once")
		}
		return "done", work(ctx, s.starts.Add(1))
	}}
	shared := &kv.Memory{}
	s.outside = &Schedule{Shared: &link{Memory: shared}}
	for i := range 3 {
		node := &Schedule{
			Shared: &link{Memory: shared}, Node: fmt.Sprint("node", i), Log: slog.New(slog.DiscardHandler),
			Jobs: func() []Job { return []Job{s.job} }, CheckEvery: 5 * time.Second, Lease: limits.JobLease,
		}
		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { node.Run(ctx) })
		s.nodes[node.Node], s.stop[node.Node] = node, func() { cancel(); running.Wait() }
		t.Cleanup(s.stop[node.Node])
	}
	return s
}

// after lets time pass, and checks how often the job has begun by then.
func (s *site) after(d time.Duration, starts int64) JobStatus {
	s.t.Helper()
	time.Sleep(d)
	status, err := s.outside.Status(s.t.Context(), s.job)
	if got := s.starts.Load(); err != nil || got != starts {
		s.t.Fatalf("%d starts, not %d: %+v (%v)", got, starts, status, err)
	}
	return status
}

func TestALongJobRunsOnceAnIntervalAcrossNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, func(ctx context.Context, _ int64) error { return wait.Sleep(ctx, 20*time.Minute) })
		if status := s.after(3*time.Hour+30*time.Minute, 4); status.Error != "" || status.Overdue || status.Result != "done" {
			t.Errorf("%+v", status)
		}
		if _, err := s.outside.Request(t.Context(), s.job); err != nil {
			t.Fatal(err)
		}
		s.after(time.Minute, 5)
	})
}

func TestAFailingJobIsTriedSoonerAndBecomesOverdue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var fixed atomic.Bool
		s := newSite(t, func(context.Context, int64) error {
			if fixed.Load() {
				return nil
			}
			return errors.New("no\nroom")
		})
		if status := s.after(12*time.Minute, 3); status.Error != "no: room" || status.Overdue || !status.SucceededAt.IsZero() {
			t.Errorf("%+v", status)
		}
		if status := s.after(2*time.Hour, 27); !status.Overdue {
			t.Errorf("%+v", status)
		}
		fixed.Store(true)
		if status := s.after(30*time.Minute, 28); status.Overdue || status.Error != "" {
			t.Errorf("%+v", status)
		}
	})
}

func firstRunHangs(ctx context.Context, attempt int64) error {
	if attempt == 1 {
		<-ctx.Done()
	}
	return ctx.Err()
}

func TestANodeThatIsCutOffStopsBeforeAnotherTakesOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, firstRunHangs)
		first := s.after(time.Minute, 1).Node
		cutOff := s.nodes[first].Shared.(*link)
		cutOff.cut.Store(true)
		if status := s.after(time.Minute, 1); !strings.Contains(status.Error, "cut off") {
			t.Errorf("%+v", status)
		}
		s.after(5*time.Minute, 2)
		cutOff.cut.Store(false)
		if status := s.after(time.Minute, 2); status.Error != "" || status.Node == first {
			t.Errorf("the late failure replaced the success: %+v", status)
		}
	})
}

func TestANodeThatStopsHandsItsJobOnWithNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, firstRunHangs)
		s.stop[s.after(time.Minute, 1).Node]()
		if status := s.after(10*time.Second, 2); status.Error != "" || status.Runs != 1 || status.SucceededAt.IsZero() {
			t.Errorf("%+v", status)
		}
	})
}

func TestAJobThatCannotBeginIsNeitherASuccessNorAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, func(context.Context, int64) error { return errNotNow })
		time.Sleep(3*time.Hour + time.Second)
		if status, _ := s.outside.Status(t.Context(), s.job); status.Error != "" || !status.SucceededAt.IsZero() || !status.Overdue {
			t.Errorf("%+v", status)
		}
	})
}

func TestTimesFromAClockThatWasAheadAreTakenBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, func(context.Context, int64) error { return nil })
		s.after(time.Minute, 1)
		// The virtual clock cannot go back, so the record's times are moved ahead instead.
		ahead := time.Now().Add(400 * 24 * time.Hour)
		_, _, _ = s.outside.update(t.Context(), s.job, func(r *Record) { r.ScheduledAt, r.StartedAt, r.SucceededAt = ahead, ahead, ahead })

		status := s.after(time.Minute, 2)
		if status.DueAt.After(time.Now().Add(s.job.Every)) || s.job.deadline(status.Record).After(time.Now().Add(3*s.job.Every)) {
			t.Errorf("the next run or the deadline stays in the future: %+v", status)
		}
	})
}
