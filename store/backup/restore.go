package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/store/streams"
)

// restoreEventPrefix begins the id of the event that records a restore.
const restoreEventPrefix = "restore_"

// Target is a store that no node is using.
type Target struct {
	// Conn gives the connection, which has not been prepared.
	Conn func() *streams.Conn
	// Sync puts on disk all that was written so far. It may replace the connection.
	Sync func() error
	// Sources are the configured ones.
	Sources []string
	// DropView, if set, deletes what was worked out from the streams that a restore replaces.
	DropView func() error
}

// Source is what a restore puts back: a full backup, the segments after one, or both.
type Source struct {
	File *File
	Tail *Tail
}

// Events is how many it has.
func (s Source) Events() uint64 {
	if s.Tail != nil {
		return s.Tail.reached.Events
	}
	return s.File.Events
}

// Messages calls each for every message that it has of EVENTS, ARCHIVE or the identity stream, in order.
// It can be called once for each stream.
func (s Source) Messages(stream string, each func(streams.Message) error) error {
	if s.File != nil {
		if err := s.File.Messages(stream, each); err != nil {
			return err
		}
	}
	if s.Tail == nil {
		return nil
	}
	n := s.Tail.namespace
	return map[string]*spool{n.Events(): s.Tail.events, n.Archive(): s.Tail.archive, n.Identity(): s.Tail.identity}[stream].read(each)
}

// Close closes both.
func (s Source) Close() (err error) {
	if s.File != nil {
		err = s.File.Close()
	}
	if s.Tail != nil {
		err = errors.Join(err, s.Tail.Close())
	}
	return err
}

// Restore fills an empty store, or one whose restore was cut short, and records the restore as the log's next event.
// If it fails, it takes away what it had put there. No node starts on the store until it has returned.
func Restore(ctx context.Context, t Target, from Source, allowDamage bool) error {
	if err := from.checkFits(ctx, t.Conn(), allowDamage); err != nil {
		return err
	}
	if err := checkUnused(ctx, t.Conn()); err != nil {
		return err
	}
	if err := t.mark(ctx, streams.Restoring); err != nil {
		return err
	}
	conn := t.Conn()
	// What the nodes shared was about the empty store: that it was backed up, for one.
	all := append(backedUp(conn.Namespace), "KV_"+conn.Bucket())
	if err := deleteStreams(ctx, conn, all...); err != nil {
		return err
	}
	err := from.restoreStreams(ctx, conn, allowDamage)
	if err == nil && from.File != nil && from.File.History.Store == "" {
		err = awaitCluster(ctx, func() error { return startSources(ctx, conn, t.Sources, from.File.TakenAt) })
	}
	if err == nil {
		id := newID(time.Now())
		err = awaitCluster(ctx, func() error { return recordRestore(ctx, conn, id) })
	}
	if err == nil && t.DropView != nil {
		err = t.DropView()
	}
	if err != nil {
		// The mark goes last, and so stays if anything else does.
		undone := deleteStreams(context.WithoutCancel(ctx), conn, append(all, conn.Unfinished())...)
		return errors.Join(fmt.Errorf("restore: %w", err), undone)
	}
	return t.unmark(ctx)
}

func (s Source) restoreStreams(ctx context.Context, conn *streams.Conn, allowDamage bool) error {
	if s.File != nil {
		for _, taken := range s.File.manifest.Streams {
			// JOURNAL and the outbox come back as they were. The nodes fold the later events again.
			if name := taken.Config.Name; s.Tail.isEmpty() || name == conn.Journal() || name == conn.Outbox() {
				if err := s.File.restoreStream(ctx, conn, taken, allowDamage); err != nil {
					return err
				}
			}
		}
	}
	if s.Tail.isEmpty() {
		return nil
	}
	if s.File == nil || s.File.found[conn.Events()].listed {
		return s.Tail.restore(ctx, conn, s.File)
	}
	listed, err := s.File.relist(ctx, conn, s.Tail.dir, allowDamage)
	if err != nil {
		return err
	}
	defer listed.Close()
	return s.Tail.restore(ctx, conn, listed)
}

// relist makes a backup from a server older than 2.15 readable, by passing it through the newer server.
// That server already has its JOURNAL.
func (b *File) relist(ctx context.Context, conn *streams.Conn, dir string, allowDamage bool) (*File, error) {
	names := []string{conn.Events(), conn.Archive(), conn.Identity()}
	for _, taken := range b.manifest.Streams {
		if slices.Contains(names, taken.Config.Name) {
			if err := b.restoreStream(ctx, conn, taken, allowDamage); err != nil {
				return nil, err
			}
		}
	}
	file, err := namelessFile(dir)
	if err != nil {
		return nil, err
	}
	_, err = write(ctx, conn, file, b.History, names)
	if err = errors.Join(err, deleteStreams(ctx, conn, names...)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return check(file, "the backup as the server gave it back")
}

// startSources is for a backup of format 1 or 2, which does not say when its sources started. They were running when it
// was taken, so what was paid since must be backfilled and shipped.
func startSources(ctx context.Context, conn *streams.Conn, sources []string, at time.Time) error {
	for _, source := range append([]string{domain.LiveOrders}, sources...) {
		if _, err := conn.SourceStart(ctx, source, at); err != nil {
			return err
		}
	}
	return nil
}

// recordRestore begins a new branch, and appends the event on which the fold raises its versions and holds what is in doubt.
func recordRestore(ctx context.Context, conn *streams.Conn, id string) error {
	if err := conn.SetAnew(ctx, branchName, restoredBranch+id); err != nil {
		return err
	}
	started, err := conn.SourceStart(ctx, domain.LiveOrders, time.Now())
	if err != nil {
		return err
	}
	body, err := json.Marshal(input.Command{Kind: domain.Store, ObjectID: domain.StoreKey().ID, By: "restore", Restore: input.Restored})
	if err != nil {
		return err
	}
	e := input.Event{
		Source: domain.LiveOrders, ID: restoreEventPrefix + id, Origin: input.FromOperator, Settings: input.Settings{Started: started}, Body: body,
	}
	_, err = conn.JS.PublishMsg(ctx, conn.EventMessage(e, streams.EventMessageID(e)))
	return err
}

func (s Source) checkFits(ctx context.Context, conn *streams.Conn, allowDamage bool) error {
	listed := true
	if b := s.File; b != nil {
		if b.Namespace() != conn.Namespace {
			return fmt.Errorf("the backup is of the namespace %.80q, and nats.namespace is %q", b.Namespace(), conn.Namespace)
		}
		if b.Damage != nil && !allowDamage {
			return fmt.Errorf("the backup is of a damaged store (%w): use another, or restore what it has with --allow-damage", b.Damage)
		}
		listed = b.found[conn.Events()].listed
	}
	if err := reach(ctx, conn); err != nil {
		return err
	}
	if version := conn.NATS.ConnectedServerVersion(); (listed || !s.Tail.isEmpty()) && streams.Older(version, 2, 15, 0) {
		return fmt.Errorf("the server is %s, and restoring this backup needs 2.15 or later, as the embedded server is", version)
	}
	return nil
}

func checkUnused(ctx context.Context, conn *streams.Conn) error {
	job, since, err := unfinishedJob(ctx, conn)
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
	if err := awaitCluster(ctx, func() error { return t.Conn().MarkUnfinished(ctx, job) }); err != nil {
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
	if err == nil && last.Time.After(marked) && !strings.HasPrefix(last.Header.Get(jetstream.MsgIDHeader), domain.LiveOrders+":"+restoreEventPrefix) {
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
