package view

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/paystate/paystate/internal/disk"
)

// Memory is the projector's side of a view. It writes the rows, recalls states for the fold, and rebuilds and checks the
// file. One goroutine at a time may write.
type Memory struct{ *View }

// Memory is for the projector alone.
func (v *View) Memory() *Memory { return &Memory{v} }

// Complete reports whether the view has reached the journal's end, now or at some time before, and has its indexes.
func (v *Memory) Complete() bool { return v.complete.Load() }

// Finish makes the view complete. Indexes come last because building one is much cheaper than keeping it up.
func (v *Memory) Finish(ctx context.Context) error {
	err := v.write(ctx, foldIndexes+queryIndexes+"UPDATE head SET complete = 1; PRAGMA wal_checkpoint(PASSIVE);")
	v.complete.Store(err == nil)
	return err
}

// OnlyForFold lets a scratch view be folded into. It then keeps states, events and balances, and nothing for queries.
func (v *Memory) OnlyForFold(ctx context.Context) error {
	v.onlyForFold = true
	return v.write(ctx, foldIndexes)
}

func (v *Memory) write(ctx context.Context, script string) error {
	v.mu.RLock()
	defer v.mu.RUnlock()
	v.writing.Lock()
	defer v.writing.Unlock()
	// The pool closes a connection whose statement was interrupted.
	if err := v.file.writer.closeStatements(); err != nil {
		return err
	}
	// Building an index sorts the whole history, which must not be done in memory.
	_, err := v.file.writer.db.ExecContext(ctx, "PRAGMA temp_store = FILE;"+script+"PRAGMA temp_store = MEMORY")
	return classify(err)
}

// Scratch starts an empty view beside this one. Close deletes it.
func (v *Memory) Scratch(name string) (*Memory, error) {
	scratch := &Memory{&View{dir: v.dir, scratch: true}}
	path := filepath.Join(v.scratchDir(), name+".db")
	if err := errors.Join(os.MkdirAll(v.scratchDir(), 0o700), removeFile(path)); err != nil {
		return nil, err
	}
	return scratch, scratch.open(path)
}

// Replace makes a scratch view the real one, in one step for readers. Nothing may be writing to either.
func (v *Memory) Replace(scratch *Memory) error {
	if err := errors.Join(scratch.file.close(), disk.Sync(scratch.file.path)); err != nil {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	path := v.file.path
	_ = v.file.close() // it may be damaged, and is about to go
	return errors.Join(removeFile(path), os.Rename(scratch.file.path, path), v.open(path))
}

// UnreadableFor lists the events that are unreadable for exactly that reason.
func (v *Memory) UnreadableFor(ctx context.Context, reason string) ([]uint64, error) {
	return all(ctx, v.View, scanValue[uint64], "SELECT seq FROM events WHERE outcome = 'unreadable' AND reason = ? AND seq > 0", reason)
}

// A sync of a long write-ahead log delays the syncs that deliveries wait for, so the log is usually kept short. Under
// heavy load a long one is better, since each page is then copied to the database less often. These are in pages of 4 KiB.
const shortLog, longLog = 1 << 10, 1 << 15

// checkpoint empties the write-ahead log if that is due. SQLite's own would run before readers heard of the commit.
// A failure loses nothing, and the next transaction tries again.
func (v *Memory) checkpoint(busy bool) {
	v.writing.Lock()
	defer v.writing.Unlock()
	var pages int
	db := v.file.writer.db
	_ = db.QueryRow("PRAGMA wal_checkpoint(NOOP)").Scan(new(int), &pages, new(int))
	if pages >= longLog || pages >= shortLog && !busy {
		_, _ = db.Exec("PRAGMA wal_checkpoint(PASSIVE)")
	}
}
