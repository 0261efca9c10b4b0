// Package payers finds events by a payer's email address or a card's last four digits. Each node keeps keyed hashes of
// those beside its view. They are worked out from the bodies and deleted with them, so nothing personal enters JOURNAL.
package payers

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store"
	"github.com/paystate/paystate/store/archive"
	"github.com/paystate/paystate/store/kv"
	"github.com/paystate/paystate/store/record"
)

const (
	// roundEvery is how often new bodies are read, and the hashes of those that are gone are deleted.
	roundEvery = 5 * time.Second
	// busyRound is a number of new events in one round above which the node has better things to do. The index then
	// catches up at the next quiet moment, or at the next search.
	busyRound = 1000
	// batchEvents are read in one transaction.
	batchEvents = 2000
	// findWait is how long a search waits for the index to catch up.
	findWait = 3 * time.Second
	// keyName is where the nodes share the key. It is not in the file, so the file alone gives nobody's address away.
	keyName = "payer_search_key"
)

const schema = `
CREATE TABLE IF NOT EXISTS hashes (seq INTEGER NOT NULL, hash INTEGER NOT NULL, stored_at INTEGER NOT NULL, PRIMARY KEY (seq, hash)) WITHOUT ROWID;
CREATE INDEX IF NOT EXISTS hashes_by_hash ON hashes (hash);
CREATE TABLE IF NOT EXISTS progress (key_check INTEGER PRIMARY KEY, seq INTEGER NOT NULL, id TEXT NOT NULL, time INTEGER NOT NULL);`

// Index is one node's. Set its exported fields, and Run it.
type Index struct {
	// Dir is the view's directory.
	Dir   string
	Store *store.Store
	// Retention is how long bodies are kept at present, or 0 for ever.
	Retention func() time.Duration
	Log       *slog.Logger

	mu      sync.Mutex // held for one batch or one search
	db      *sql.DB
	key     []byte
	reached record.Position
	// erased are the sequences of the erasures whose hashes have been deleted, by the erasure's id.
	erased map[string]archive.Ranges
}

// Run keeps the index up until ctx ends.
func (x *Index) Run(ctx context.Context) {
	var lastEnd uint64
	for failing := false; wait.Sleep(ctx, roundEvery) == nil; {
		extent, err := x.Store.Extent(ctx)
		if err == nil {
			err = x.step(ctx, x.dropGone)
		}
		if err == nil && extent.Events < lastEnd+busyRound {
			roundCtx, cancel := context.WithTimeout(ctx, roundEvery)
			_, err = x.catchUp(roundCtx, extent.Events)
			cancel()
		}
		if err != nil && !failing && ctx.Err() == nil {
			x.Log.Warn("the index of email addresses and cards is not being kept up", "error", err)
		}
		lastEnd, failing = extent.Events, err != nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.close()
}

// Find gives the newest events whose bodies hold a value that Recognize gave. If the index is far behind, the answer is
// not complete.
func (x *Index) Find(ctx context.Context, value string) (events []uint64, complete bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*findWait)
	defer cancel()
	extent, err := x.Store.Extent(ctx)
	if err != nil {
		return nil, false, err
	}
	waitCtx, stopWaiting := context.WithTimeout(ctx, findWait)
	defer stopWaiting()
	if complete, err = x.catchUp(waitCtx, extent.Events); err != nil {
		return nil, false, err
	}
	var candidates []uint64
	if err := x.step(ctx, func(ctx context.Context) (err error) {
		candidates, err = x.lookUp(ctx, value)
		return err
	}); err != nil {
		return nil, false, err
	}
	// Each body has the last word, since another node may have erased it a moment ago.
	for _, seq := range candidates {
		e, _, err := x.Store.Event(ctx, seq)
		if err != nil {
			return nil, false, err
		}
		if slices.Contains(detailsIn(e.Body), value) {
			events = append(events, seq)
		}
	}
	return events, complete, nil
}

func (x *Index) lookUp(ctx context.Context, value string) (events []uint64, err error) {
	rows, err := x.db.QueryContext(ctx, "SELECT seq FROM hashes WHERE hash = ? ORDER BY seq DESC LIMIT ?", x.hash(value), limits.PayerEvents)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var seq uint64
		if err := rows.Scan(&seq); err != nil {
			return nil, err
		}
		events = append(events, seq)
	}
	return events, rows.Err()
}

func (x *Index) hash(value string) int64 {
	mac := hmac.New(sha256.New, x.key)
	mac.Write([]byte(value))
	return int64(binary.BigEndian.Uint64(mac.Sum(nil)))
}

// step does work with the file open. After a failure the file is opened and checked afresh.
func (x *Index) step(ctx context.Context, work func(context.Context) error) (err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.db == nil {
		err = x.open(ctx)
	}
	if err == nil {
		err = work(ctx)
	}
	if err != nil {
		x.close()
	}
	if cause, isSQL := errors.AsType[*sqlite.Error](err); isSQL && cause.Code()&0xff == sqlite3.SQLITE_CORRUPT {
		return errors.Join(err, x.remove())
	}
	return err
}

func (x *Index) close() {
	if x.db != nil {
		_ = x.db.Close() // whatever is lost is read again
	}
	x.db = nil
}

func (x *Index) path() string { return filepath.Join(x.Dir, "payers.db") }

func (x *Index) remove() error {
	x.close()
	return errors.Join(os.RemoveAll(x.path()), os.RemoveAll(x.path()+"-journal"))
}

// open starts again from an empty file if this one is unreadable, or was made under another key or from another log.
func (x *Index) open(ctx context.Context) (err error) {
	x.key, err = kv.Update(ctx, x.Store, keyName, func(key *[]byte) (changed bool, err error) {
		if changed = len(*key) == 0; changed {
			*key = []byte(rand.Text())
		}
		return changed, nil
	})
	if err != nil {
		return err
	}
	if x.openFile(ctx) == nil {
		if err := x.Store.CheckEvents(ctx, x.reached); !errors.Is(err, record.ErrDiverged) {
			return err
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(x.remove(), x.openFile(ctx))
}

func (x *Index) openFile(ctx context.Context) (err error) {
	// A deleted hash is overwritten, and the rollback journal that held it is deleted at each commit.
	pragmas := url.Values{"_pragma": {"secure_delete(1)", "journal_mode(DELETE)", "synchronous(NORMAL)"}}
	address := url.URL{Scheme: "file", Opaque: (&url.URL{Path: filepath.ToSlash(x.path())}).EscapedPath(), RawQuery: pragmas.Encode()}
	if x.db, err = sql.Open("sqlite", address.String()); err != nil {
		return err
	}
	x.db.SetMaxOpenConns(1)
	x.erased = map[string]archive.Ranges{}
	keyCheck := x.hash("")
	if _, err := x.db.ExecContext(ctx, schema+"INSERT INTO progress SELECT ?, 0, '', 0 WHERE NOT EXISTS (SELECT 1 FROM progress)", keyCheck); err != nil {
		return err
	}
	const progress = "SELECT seq, id, time FROM progress WHERE key_check = ?"
	return x.db.QueryRowContext(ctx, progress, keyCheck).Scan(&x.reached.Seq, &x.reached.ID, &x.reached.Time)
}

// catchUp reads bodies up to a sequence. When ctx ends it stops between two batches, with no error.
func (x *Index) catchUp(ctx context.Context, end uint64) (done bool, err error) {
	for !done && err == nil && ctx.Err() == nil {
		batchCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), findWait+roundEvery)
		err = x.step(batchCtx, func(ctx context.Context) error {
			err := x.readBatch(ctx, min(end, x.reached.Seq+batchEvents))
			done = x.reached.Seq >= end
			return err
		})
		cancel()
	}
	return done, err
}

func (x *Index) readBatch(ctx context.Context, through uint64) error {
	if x.reached.Seq >= through {
		return nil
	}
	tx, err := x.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails only after a commit
	insert, err := tx.PrepareContext(ctx, "INSERT OR IGNORE INTO hashes VALUES (?, ?, ?)")
	if err != nil {
		return err
	}
	defer insert.Close()
	reached := x.reached
	err = x.Store.ReadEvents(ctx, x.reached, through, func(e input.Event, at record.Position) error {
		reached = at
		// A command's body is never erased, so a note that holds an address must not be found by it.
		if e.Origin == input.FromOperator || e.Origin == input.FromMapping || x.isErased(at.Seq) {
			return nil
		}
		for _, value := range detailsIn(e.Body) {
			if _, err := insert.Exec(int64(at.Seq), x.hash(value), e.StoredAt.Unix()); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("read the events after %d: %w", x.reached.Seq, err)
	}
	if _, err := tx.ExecContext(ctx, "UPDATE progress SET seq = ?, id = ?, time = ?", int64(reached.Seq), reached.ID, reached.Time); err != nil {
		return err
	}
	x.reached = reached
	return tx.Commit()
}

// isErased covers a body that an erasure has named and not yet removed.
func (x *Index) isErased(seq uint64) bool {
	for _, events := range x.erased {
		if events.Has(seq) {
			return true
		}
	}
	return false
}

// dropGone deletes the hashes of the bodies that have been erased, or have expired.
func (x *Index) dropGone(ctx context.Context) error {
	erasures, err := archive.Of(x.Store.Conn()).Erasures(ctx)
	if err != nil {
		return err
	}
	for _, erasure := range erasures {
		if _, dropped := x.erased[erasure.ID]; dropped {
			continue
		}
		events, err := archive.ParseRanges(erasure.Events)
		for i := 0; i < len(events) && err == nil; i++ {
			_, err = x.db.ExecContext(ctx, "DELETE FROM hashes WHERE seq BETWEEN ? AND ?", int64(events[i].First), int64(events[i].Last))
		}
		if err != nil {
			return err
		}
		x.erased[erasure.ID] = events
	}
	if retention := x.Retention(); retention > 0 {
		// The log is in the order of time, so the rows to go are those before the first that stays.
		_, err = x.db.ExecContext(ctx, `DELETE FROM hashes
			WHERE seq < coalesce((SELECT seq FROM hashes WHERE stored_at > ? ORDER BY seq LIMIT 1), 1 << 62)`, time.Now().Add(-retention).Unix())
	}
	return err
}
