package store

import (
	"cmp"
	"context"
	"io"
	"time"

	"github.com/paystate/paystate/store/backup"
	"github.com/paystate/paystate/store/streams"
)

// Backup writes a consistent copy of the streams and their consumers while they are in use. If the store is damaged, it
// writes all that can be read, and then returns ErrHole.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	summary, err := backup.Write(ctx, s.conn, w)
	return cmp.Or(err, summary.Damage)
}

// BackupFile is a backup that has been found whole.
type BackupFile struct {
	file *backup.File
}

// OpenBackup reads all of a backup, and refuses one that is cut short or fails a checksum.
func OpenBackup(path string) (*BackupFile, error) {
	file, err := backup.Open(path)
	if err != nil {
		return nil, err
	}
	return &BackupFile{file: file}, nil
}

// Events is how many events it holds.
func (b *BackupFile) Events() uint64 { return b.file.Events }

// TakenAt is when the backup began. It holds every event that was stored by then.
func (b *BackupFile) TakenAt() time.Time { return b.file.TakenAt }

// Close closes the file.
func (b *BackupFile) Close() error { return b.file.Close() }

// Restore puts a backup into a store that has not been prepared. It refuses one that has history or a running node,
// and the backup of a damaged store. If it fails, it takes away what it had put there.
func (s *Store) Restore(ctx context.Context, b *BackupFile) error {
	return backup.Restore(ctx, s.Target(), b.file, false)
}

// Target is the store as a restore sees it. It is for paystate's own packages, and may change in any release.
func (s *Store) Target() backup.Target {
	return backup.Target{Conn: func() *streams.Conn { return s.conn }, Sync: s.syncFiles}
}

// syncFiles stops the server meanwhile, since only then has it written all that it holds in memory.
func (s *Store) syncFiles() error {
	if !s.Embedded() || !s.options.RestoreOnly {
		return nil
	}
	s.conn.NATS.Close()
	s.embedded.Stop()
	if err := backup.SyncTree(s.options.Dir); err != nil {
		return err
	}
	return s.connect()
}
