package store

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/paystate/paystate/internal/backup"
)

// Backup writes a consistent copy of the streams and their consumers while they are in use.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	extent, err := s.Extent(ctx)
	if err != nil || extent.Damage != nil {
		return errors.Join(err, extent.Damage)
	}
	return backup.Write(ctx, s.conn, w)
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
func (b *BackupFile) Events() uint64 { return b.file.Events() }

// TakenAt is when the backup began. It holds every event that was stored by then.
func (b *BackupFile) TakenAt() time.Time { return b.file.TakenAt() }

// Close closes the file.
func (b *BackupFile) Close() error { return b.file.Close() }

// Restore puts a backup into a store that has not been prepared. It refuses one that has history or a running node.
// If it fails, it takes away what it had put there.
func (s *Store) Restore(ctx context.Context, b *BackupFile) error {
	return backup.Restore(ctx, s.conn, b.file)
}
