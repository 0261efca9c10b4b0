package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/disk"
	"github.com/paystate/paystate/store/streams"
)

// Convert makes EVENTS anew so that it allows deletes, which no update can. Meanwhile the events are kept at path.
// It reports whether there was anything to do. If it is cut short, no node starts until it has been repeated.
func Convert(ctx context.Context, t Target, path string) (converted bool, err error) {
	if err := reach(ctx, t.Conn()); err != nil {
		return false, err
	}
	job, since, err := unfinishedJob(ctx, t.Conn())
	if err != nil {
		return false, err
	}
	if job != "" && job != streams.Converting {
		return false, job.CutShort()
	}
	events, err := find(ctx, t.Conn(), t.Conn().Events())
	switch {
	case err != nil:
	case events != nil && events.CachedInfo().Config.DenyDelete:
		err = t.setAside(ctx, events.CachedInfo().Config, path)
	case job != "":
		err = checkNothingSince(ctx, t.Conn(), since)
	case events == nil:
		err = fmt.Errorf("there is no stream %s: check data_dir and nats in the configuration", t.Conn().Events())
	default:
		return false, removeIfThere(path)
	}
	if err != nil {
		return false, err
	}
	if err := t.putBack(ctx, path); err != nil {
		return false, fmt.Errorf("%w; the events are in %s on the machine where convert began: run it again there", err, path)
	}
	return true, removeIfThere(path)
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// setAside closes EVENTS to writers and copies it. If that fails, it leaves the store as it was.
func (t Target) setAside(ctx context.Context, config jetstream.StreamConfig, path string) error {
	if err := checkUnread(ctx, t.Conn()); err != nil {
		return err
	}
	if err := t.mark(ctx, streams.Converting); err != nil {
		return err
	}
	conn := t.Conn()
	// A node that was overlooked then answers 503, instead of storing what the copy would lack.
	config.Subjects = []string{conn.Subject("converting")}
	_, err := conn.JS.UpdateStream(ctx, config)
	if err == nil {
		err = conn.Attach(ctx)
	}
	if err == nil {
		err = writeCopy(ctx, conn, path)
	}
	if err == nil {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	config.Subjects = conn.EventsConfig().Subjects
	if _, undoErr := conn.JS.UpdateStream(ctx, config); undoErr != nil {
		return errors.Join(err, undoErr)
	}
	return errors.Join(err, removeIfThere(path), t.unmark(ctx))
}

func writeCopy(ctx context.Context, conn *streams.Conn, path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	summary, err := write(ctx, conn, file, HistoryID{}, []string{conn.Journal(), conn.Events(), conn.Archive()})
	if err := errors.Join(err, file.Sync(), file.Close(), disk.Sync(filepath.Dir(path))); err != nil {
		return err
	}
	if summary.Damage != nil {
		return fmt.Errorf("%w: run paystate mend first", summary.Damage)
	}
	return nil
}

func (t Target) putBack(ctx context.Context, path string) error {
	b, err := Open(path)
	if err != nil {
		return err
	}
	defer b.Close()
	conn := t.Conn()
	taken, has := b.manifest.stream(conn.Events())
	if !has {
		return fmt.Errorf("the copy has no stream %s", conn.Events())
	}
	if err := deleteStreams(ctx, conn, conn.Events()); err != nil {
		return err
	}
	taken.Config.Subjects, taken.Config.DenyDelete = conn.EventsConfig().Subjects, false
	if err := b.restoreStream(ctx, conn, taken, false); err != nil {
		return err
	}
	return t.unmark(ctx)
}

// SyncTree puts a directory on disk, with all that is in it.
func SyncTree(dir string) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err == nil {
			err = disk.Sync(path)
		}
		if errors.Is(err, fs.ErrNotExist) { // the server removes a deleted stream's files in the background
			return nil
		}
		return err
	})
}
