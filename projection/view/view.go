// Package view is each node's SQLite copy of what JOURNAL says: states, event ids, the ledger and the search indexes.
// It is written from JOURNAL alone, in whole commits, and can be deleted at any time.
package view

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/paystate/paystate/projection/internal/journal"
)

var (
	// ErrNotFound means that the view holds no such thing.
	ErrNotFound = errors.New("not found")
	// ErrDamaged means that the view cannot be trusted or written.
	ErrDamaged = errors.New("the view is damaged (paystate replay rebuilds it)")
)

// View is the query model, which any number of readers may use at once. Only its Memory writes.
type View struct {
	dir                  string
	mu                   sync.RWMutex // held for writing only to change files
	file                 *file
	head                 atomic.Pointer[published]
	complete             atomic.Bool
	scratch, onlyForFold bool

	writing       sync.Mutex // held to open or end a transaction on the writer's one connection, and to keep one open
	inTransaction bool
}

type published struct {
	journal.Head
	superseded chan struct{}
}

// Open opens the view in dir, or starts an empty one if there is none that can be used.
func Open(dir string, log *slog.Logger) (*View, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	v := &View{dir: dir}
	if err := errors.Join(os.RemoveAll(v.scratchDir()), os.MkdirAll(v.scratchDir(), 0o700)); err != nil {
		return nil, fmt.Errorf("view: %w", err)
	}
	path := filepath.Join(dir, "view.db")
	if err := v.open(path); err != nil {
		log.Warn("the view cannot be used, and is rebuilt from the journal", "error", err)
		if err := errors.Join(removeFile(path), v.open(path)); err != nil {
			return nil, fmt.Errorf("view %s: %w", path, err)
		}
	}
	return v, nil
}

func (v *View) scratchDir() string { return filepath.Join(v.dir, "scratch") }

func (v *View) open(path string) error {
	f, err := openFile(path, !v.scratch)
	if err != nil {
		return err
	}
	head, complete, err := readHead(context.Background(), f.writer.db, "head")
	if err != nil {
		return errors.Join(err, f.close())
	}
	v.file = f
	v.complete.Store(complete)
	v.publish(head)
	return nil
}

func (v *View) publish(head journal.Head) {
	if old := v.head.Swap(&published{head, make(chan struct{})}); old != nil {
		close(old.superseded)
	}
}

// Head is where the view stands.
func (v *View) Head() journal.Head { return v.head.Load().Head }

// Changed is closed when the view next moves.
func (v *View) Changed() <-chan struct{} { return v.head.Load().superseded }

// Close closes the files.
func (v *View) Close() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.scratch {
		return errors.Join(v.file.close(), removeFile(v.file.path))
	}
	return v.file.close()
}

// each runs one query, which sees whole commits only.
func (v *View) each(ctx context.Context, row func(*sql.Rows) error, query string, args ...any) error {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return classify(v.file.readers.each(ctx, row, query, args...))
}

// all collects what scan makes of each row.
func all[T any](ctx context.Context, v *View, scan func(*sql.Rows) (T, error), query string, args ...any) ([]T, error) {
	items := []T{}
	err := v.each(ctx, func(rows *sql.Rows) error {
		item, err := scan(rows)
		items = append(items, item)
		return err
	}, query, args...)
	return items, err
}

// one is all for a query that gives at most one row.
func one[T any](ctx context.Context, v *View, scan func(*sql.Rows) (T, error), query string, args ...any) (item T, err error) {
	items, err := all(ctx, v, scan, query, args...)
	if err != nil {
		return item, err
	}
	if len(items) == 0 {
		return item, ErrNotFound
	}
	return items[0], nil
}

func scanValue[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}
