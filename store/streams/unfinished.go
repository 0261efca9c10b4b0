package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// Job is a command that replaces streams, and so leaves the store unusable until it has finished.
type Job string

// The jobs, by their commands' names.
const (
	Restoring  Job = "restore"
	Converting Job = "convert"
)

// CutShort is why nothing else may use the store.
func (j Job) CutShort() error {
	return fmt.Errorf("a %s of this store was cut short, or is still running: repeat paystate %[1]s, and let it finish", j)
}

// MarkUnfinished keeps every node from starting until the stream that Unfinished names is deleted.
func (c *Conn) MarkUnfinished(ctx context.Context, job Job) error {
	marked, _, err := c.UnfinishedJob(ctx)
	if err != nil || marked == job {
		return err
	}
	_, err = c.JS.CreateStream(ctx, jetstream.StreamConfig{
		Name: c.Unfinished(), Description: string(job), Subjects: []string{c.Subject("unfinished")},
		Storage: jetstream.FileStorage, Replicas: c.Replicas,
	})
	if err != nil {
		return fmt.Errorf("stream %s: %w", c.Unfinished(), err)
	}
	return nil
}

// UnfinishedJob gives the job that has marked the store, if any, and when it first did.
func (c *Conn) UnfinishedJob(ctx context.Context) (Job, time.Time, error) {
	mark, err := c.JS.Stream(ctx, c.Unfinished())
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return "", time.Time{}, nil
	} else if err != nil {
		return "", time.Time{}, fmt.Errorf("stream %s: %w", c.Unfinished(), err)
	}
	return Job(mark.CachedInfo().Config.Description), mark.CachedInfo().Created, nil
}
