package jobs

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/projection/audit"
)

// VerifyJobs gives the scheduled verify, if one is configured.
func (m *Maintenance) VerifyJobs() []Job {
	every := m.Config().Verify.Every
	if every == 0 {
		return nil
	}
	return []Job{{Kind: kindVerify, Every: every, Retry: limits.VerifyRetry, Run: m.runVerify}}
}

func (m *Maintenance) runVerify(ctx context.Context, _ Record) (string, error) {
	if status := m.Projector.Status(); !status.Readable && status.Halted == nil {
		return "", errNotNow
	}
	var first firstDifference
	summary, err := m.Verify(ctx, &first)
	switch {
	case errors.Is(err, audit.ErrBusy):
		return "", errNotNow
	case err != nil:
		return "", err
	case summary.Differences > 0:
		return "", fmt.Errorf("it found %s, first in the %s: %s. paystate verify lists them",
			terminal.Count(int64(summary.Differences), "difference"), first.Place, first.Detail)
	}
	return fmt.Sprintf("all agree on %s", terminal.Count(summary.Events, "event")), nil
}

// firstDifference is a audit.Observer.
type firstDifference struct {
	once   sync.Once
	Place  audit.Place
	Detail string
}

func (f *firstDifference) Progress(audit.Progress) {}
func (f *firstDifference) Note(string)             {}
func (f *firstDifference) Difference(d audit.Difference) {
	f.once.Do(func() { f.Place, f.Detail = d.Place, d.Detail })
}
