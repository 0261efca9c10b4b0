package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/streams"
)

// reachTimeout is how long a restore waits for JetStream to answer at all.
const reachTimeout = 30 * time.Second

// Target is a store that no node is using.
type Target struct {
	// Conn gives the connection, which has not been prepared.
	Conn func() *streams.Conn
	// Sync puts on disk all that was written so far. It may replace the connection.
	Sync func() error
}

// Restore puts a backup into an empty store, or into one whose restore was cut short. If it fails, it takes away what
// it had put there. No node starts on the store until it has returned.
func Restore(ctx context.Context, t Target, b *File, allowDamage bool) error {
	if err := b.checkFits(ctx, t.Conn(), allowDamage); err != nil {
		return err
	}
	if err := t.mark(ctx, streams.Restoring); err != nil {
		return err
	}
	conn := t.Conn()
	if err := deleteStreams(ctx, conn, backedUp(conn.Namespace)...); err != nil {
		return err
	}
	for _, taken := range b.manifest.Streams {
		err := b.restoreStream(ctx, conn, taken, allowDamage)
		if err == nil {
			continue
		}
		// The mark goes last, and so stays if anything else does.
		undone := deleteStreams(context.WithoutCancel(ctx), conn, append(backedUp(conn.Namespace), conn.Unfinished())...)
		return errors.Join(fmt.Errorf("restore %w", err), undone)
	}
	return t.unmark(ctx)
}

func (b *File) checkFits(ctx context.Context, conn *streams.Conn, allowDamage bool) error {
	if b.Namespace() != conn.Namespace {
		return fmt.Errorf("the backup is of the namespace %.80q, and nats.namespace is %q", b.Namespace(), conn.Namespace)
	}
	if b.Damage != nil && !allowDamage {
		return fmt.Errorf("the backup is of a damaged store (%w): use another, or restore what it has with --allow-damage", b.Damage)
	}
	if err := reach(ctx, conn); err != nil {
		return err
	}
	if version := conn.NATS.ConnectedServerVersion(); b.found[conn.Events()].listed && streams.Older(version, 2, 15, 0) {
		return fmt.Errorf("the backup was taken from NATS 2.15 or later, as the embedded server is, and the server is %s: "+
			"a restore needs 2.15 or later", version)
	}
	job, since, err := conn.UnfinishedJob(ctx)
	if err != nil {
		return err
	}
	if job == streams.Restoring {
		return checkNothingSince(ctx, conn, since)
	}
	if job != "" {
		return job.CutShort()
	}
	return errors.Join(checkEmpty(ctx, conn, conn.Events()), checkEmpty(ctx, conn, conn.Journal()), checkUnread(ctx, conn))
}

func (t Target) mark(ctx context.Context, job streams.Job) error {
	if err := t.Conn().MarkUnfinished(ctx, job); err != nil {
		return err
	}
	return t.Sync()
}

func (t Target) unmark(ctx context.Context) error {
	if err := t.Sync(); err != nil {
		return err
	}
	if err := deleteStreams(ctx, t.Conn(), t.Conn().Unfinished()); err != nil {
		return err
	}
	return t.Sync()
}

func reach(ctx context.Context, conn *streams.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	for {
		err := conn.Connected()
		if err == nil {
			_, err = conn.JS.AccountInfo(ctx)
		}
		if err == nil {
			return streams.CheckServer(conn.NATS.ConnectedServerVersion(), conn.NATS.MaxPayload())
		}
		if wait.Sleep(ctx, 100*time.Millisecond) != nil {
			return fmt.Errorf("JetStream does not answer: %w", err)
		}
	}
}

// find gives nil for a stream that does not exist.
func find(ctx context.Context, conn *streams.Conn, name string) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	stream, err := conn.JS.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("stream %s: %w", name, err)
	}
	if info := stream.CachedInfo(); info.Config.Replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "") {
		return nil, fmt.Errorf("the stream %s has no leader, so what it holds is not known", name)
	}
	return stream, nil
}

func checkEmpty(ctx context.Context, conn *streams.Conn, name string) error {
	stream, err := find(ctx, conn, name)
	if stream == nil || stream.CachedInfo().State.LastSeq == 0 {
		return err
	}
	return fmt.Errorf("the stream %s is not empty, and a restore overwrites nothing: use an empty data_dir or an empty NATS", name)
}

// checkUnread refuses a store that a node or a subscriber is following.
func checkUnread(ctx context.Context, conn *streams.Conn) error {
	for _, name := range []string{conn.Journal(), conn.Events()} {
		stream, err := find(ctx, conn, name)
		if err != nil {
			return err
		} else if stream == nil {
			continue
		}
		consumers, read := stream.ListConsumers(ctx), false
		for consumer := range consumers.Info() {
			read = read || consumer.NumWaiting > 0
		}
		if read {
			return fmt.Errorf("the stream %s is being read: stop every node and subscriber first", name)
		}
		if err := consumers.Err(); err != nil {
			return err
		}
	}
	return nil
}

// checkNothingSince protects webhooks that a release which does not know the mark has stored in spite of it.
func checkNothingSince(ctx context.Context, conn *streams.Conn, marked time.Time) error {
	events, err := find(ctx, conn, conn.Events())
	if events == nil {
		return err
	}
	last, err := events.GetLastMsgForSubject(ctx, conn.Subject("events", "*"))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil
	}
	if err == nil && last.Time.After(marked) {
		return fmt.Errorf("%s has taken events since the first attempt, and they are not overwritten: restore into an empty store",
			conn.Events())
	}
	return err
}

func deleteStreams(ctx context.Context, conn *streams.Conn, names ...string) error {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	for _, name := range names {
		if err := conn.JS.DeleteStream(ctx, name); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return fmt.Errorf("delete the stream %s: %w", name, err)
		}
	}
	return nil
}

func (b *File) restoreStream(ctx context.Context, conn *streams.Conn, taken snapshot, allowDamage bool) error {
	name := taken.Config.Name
	taken.Config.Replicas, taken.Config.Placement = conn.Replicas, nil
	want := b.found[name].messages.Count()
	if !b.found[name].listed && taken.Config.DenyDelete && !allowDamage {
		want = taken.State.Msgs
	}
	return b.read(name, func(r io.Reader) error {
		state, err := sendSnapshot(ctx, conn, taken, r)
		switch {
		case err != nil:
			return err
		case state.LastSeq < taken.State.LastSeq || state.Msgs < want:
			return fmt.Errorf("it has %d of its %d messages", state.Msgs, max(want, taken.State.Msgs))
		case name == conn.Journal() && state.LastSeq != taken.State.LastSeq:
			return checkCommitEnds(ctx, conn, state.LastSeq)
		}
		return nil
	})
}
