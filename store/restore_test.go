package store

import (
	"context"
	"errors"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/store/backup"
)

// electing carries out each request, and loses the answer to the first of each kind, as a cluster does during an election.
// Like the client, it waits for that answer until the context's deadline, if there is one.
type electing struct {
	jetstream.JetStream
	asked map[string]bool
}

func (e electing) answer(ctx context.Context, request string, err error) error {
	if !e.asked[request] {
		e.asked[request] = true
		if _, has := ctx.Deadline(); has {
			<-ctx.Done()
		}
		return context.DeadlineExceeded
	}
	return err
}

func (e electing) AccountInfo(ctx context.Context) (*jetstream.AccountInfo, error) {
	info, err := e.JetStream.AccountInfo(ctx)
	return info, e.answer(ctx, "account", err)
}

func (e electing) Stream(ctx context.Context, name string) (jetstream.Stream, error) {
	stream, err := e.JetStream.Stream(ctx, name)
	return stream, e.answer(ctx, "info "+name, err)
}

func (e electing) CreateStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := e.JetStream.CreateStream(ctx, config)
	return stream, e.answer(ctx, "create "+config.Name, err)
}

func (e electing) PublishMsg(ctx context.Context, m *nats.Msg, options ...jetstream.PublishOpt) (*jetstream.PubAck, error) {
	ack, err := e.JetStream.PublishMsg(ctx, m, options...)
	return ack, e.answer(ctx, "publish "+m.Subject, err)
}

func TestARestoreOutlastsTheElectionsOfANewCluster(t *testing.T) {
	t.Parallel()
	s := ready(t)
	_, err := s.Append(t.Context(), webhook("evt_1"))
	assert.NoError(t, err)
	file, err := backup.Open(backUp(t, s))
	assert.NoError(t, err)
	defer file.Close()

	restored := unprepared(t, t.TempDir())
	js := restored.conn.JS
	restored.conn.JS = electing{js, map[string]bool{}}
	err = backup.Restore(t.Context(), restored.Target(), backup.Source{File: file}, false)
	restored.conn.JS = js
	assert.NoError(t, errors.Join(err, restored.Prepare(t.Context())))
	extent, err := restored.Extent(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "events, with one that records the restore", extent.Events, 2)
}
