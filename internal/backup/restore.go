package backup

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/record"
	"github.com/paystate/paystate/internal/streams"
	"github.com/paystate/paystate/internal/wait"
)

const (
	restoreChunk = 128 << 10
	// reachTimeout is how long a restore waits for JetStream to answer at all.
	reachTimeout = 30 * time.Second
)

// File is a backup that has been found whole.
type File struct {
	archive  *zip.ReadCloser
	manifest manifest
}

// Open reads all of a backup, and refuses one that is cut short or fails a checksum.
func Open(path string) (*File, error) {
	archive, err := zip.OpenReader(path)
	if _, unopened := errors.AsType[*fs.PathError](err); unopened {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%s is cut short, or is no paystate backup: %w", path, err)
	}
	b := &File{archive: archive}
	if err := b.check(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s cannot be restored: %w", path, err), b.Close())
	}
	return b, nil
}

func (b *File) check() error {
	err := b.read(manifestName, func(r io.Reader) error {
		text, err := io.ReadAll(io.LimitReader(r, 1<<20))
		return errors.Join(err, json.Unmarshal(text, &b.manifest))
	})
	if b.manifest.Format > backupFormat {
		return fmt.Errorf("it has format %d, %w", b.manifest.Format, record.ErrNewerFormat)
	} else if err == nil && len(b.manifest.Streams) < 2 {
		return errors.New("it does not list both streams")
	}
	for i := 0; err == nil && i < len(b.manifest.Streams); i++ {
		err = b.read(b.manifest.Streams[i].Config.Name, func(r io.Reader) error {
			_, err := io.Copy(io.Discard, r)
			return err
		})
	}
	return err
}

func (b *File) read(name string, use func(io.Reader) error) error {
	member, err := b.archive.Open(name)
	if err != nil {
		return err
	}
	defer member.Close()
	if err := use(member); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// Events is how many events it holds.
func (b *File) Events() uint64 {
	for _, taken := range b.manifest.Streams {
		if taken.Config.Name == streams.Namespace(b.manifest.Namespace).Events() {
			return taken.State.LastSeq
		}
	}
	return 0
}

// TakenAt is when the backup began. It holds every event that was stored by then.
func (b *File) TakenAt() time.Time { return b.manifest.TakenAt }

// Close closes the file.
func (b *File) Close() error { return b.archive.Close() }

// Restore puts a backup into a store that has not been prepared. It refuses one that has history or a running node.
// If it fails, it takes away what it had put there.
func Restore(ctx context.Context, conn *streams.Conn, b *File) error {
	if b.manifest.Namespace != string(conn.Namespace) {
		return fmt.Errorf("the backup is of the namespace %.80q, and nats.namespace is %q", b.manifest.Namespace, string(conn.Namespace))
	}
	if err := reach(ctx, conn); err != nil {
		return err
	}
	if err := errors.Join(checkUnused(ctx, conn, conn.Events()), checkUnused(ctx, conn, conn.Journal())); err != nil {
		return err
	}
	if err := deleteStreams(ctx, conn); err != nil {
		return err
	}
	// Should this be killed midway, a journal without its events stops projection, where events alone would be booked anew.
	for _, taken := range b.manifest.Streams {
		if err := b.read(taken.Config.Name, func(r io.Reader) error { return restoreStream(ctx, conn, taken, r) }); err != nil {
			return errors.Join(fmt.Errorf("restore %w", err), deleteStreams(context.WithoutCancel(ctx), conn))
		}
	}
	return nil
}

func reach(ctx context.Context, conn *streams.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	for {
		err := conn.Connected()
		if err == nil {
			if _, err = conn.JS.AccountInfo(ctx); err == nil {
				return streams.CheckServer(conn.NATS.ConnectedServerVersion(), conn.NATS.MaxPayload())
			}
		}
		if wait.Sleep(ctx, 100*time.Millisecond) != nil {
			return fmt.Errorf("JetStream does not answer: %w", err)
		}
	}
}

func checkUnused(ctx context.Context, conn *streams.Conn, name string) error {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	stream, err := conn.JS.Stream(ctx, name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	} else if err != nil {
		return fmt.Errorf("stream %s: %w", name, err)
	}
	info := stream.CachedInfo()
	if info.State.LastSeq > 0 {
		return fmt.Errorf("the stream %s holds %d messages, and a restore overwrites nothing: use an empty data_dir or an empty NATS", name, info.State.Msgs)
	}
	if info.Config.Replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "") {
		return fmt.Errorf("the stream %s has no leader, so it is not known to be empty", name)
	}
	consumers := stream.ListConsumers(ctx)
	for consumer := range consumers.Info() {
		if consumer.NumWaiting > 0 {
			return fmt.Errorf("the stream %s is being read: stop every node and subscriber first", name)
		}
	}
	return consumers.Err()
}

func deleteStreams(ctx context.Context, conn *streams.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, reachTimeout)
	defer cancel()
	for _, name := range backedUp(conn) {
		if err := conn.JS.DeleteStream(ctx, name); err != nil && !errors.Is(err, jetstream.ErrStreamNotFound) {
			return fmt.Errorf("delete the stream %s: %w", name, err)
		}
	}
	return nil
}

func restoreStream(ctx context.Context, conn *streams.Conn, taken snapshot, chunks io.Reader) error {
	taken.Config.Replicas, taken.Config.Placement = conn.Replicas, nil
	request, err := json.Marshal(taken)
	if err != nil {
		return err
	}
	begun, err := askSnapshotAPI(ctx, conn, "$JS.API.STREAM.RESTORE."+taken.Config.Name, request)
	if err != nil {
		return err
	}
	for chunk := make([]byte, restoreChunk); ; {
		n, err := io.ReadFull(chunks, chunk)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return err
		}
		answer, err := askSnapshotAPI(ctx, conn, begun.DeliverSubject, chunk[:n])
		switch {
		case err != nil:
			return err
		case n > 0:
		case answer.State.LastSeq < taken.State.LastSeq || answer.State.Msgs < taken.State.Msgs && taken.Config.DenyDelete:
			return fmt.Errorf("it has %d of its %d messages", answer.State.Msgs, taken.State.Msgs)
		case taken.Config.Name == conn.Journal() && answer.State.LastSeq != taken.State.LastSeq:
			return checkCommitEnds(ctx, conn, answer.State.LastSeq)
		default:
			return nil
		}
	}
}
