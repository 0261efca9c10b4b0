package store

import (
	"cmp"
	"context"
	"io"

	"github.com/paystate/paystate/store/backup"
	"github.com/paystate/paystate/store/streams"
)

// Backup writes a consistent copy of the streams and their consumers while they are in use. If the store is damaged, it
// writes all that can be read, and then returns ErrHole.
func (s *Store) Backup(ctx context.Context, w io.Writer) error {
	summary, err := backup.Write(ctx, s.conn, w)
	return cmp.Or(err, summary.Damage)
}

// Target is the store as a restore sees it.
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
