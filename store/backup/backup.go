// Package backup is the formats of a full backup and of the segments between two, and the restore that reads both.
package backup

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/store/archive"
	"github.com/paystate/paystate/store/queues"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

const (
	backupFormat = 3
	manifestName = "paystate.json"
)

// manifest is the last member of a backup, which is a zip file. The others are JetStream's snapshots, named after their streams.
type manifest struct {
	Format    int        `json:"format"`
	Namespace string     `json:"namespace"`
	History   HistoryID  `json:"history,omitzero"`
	TakenAt   time.Time  `json:"taken_at"`
	Streams   []snapshot `json:"streams"`
	// Damage is what the store was found to lack.
	Damage []string `json:"damage,omitempty"`
}

func (m manifest) stream(name string) (snapshot, bool) {
	for _, taken := range m.Streams {
		if taken.Config.Name == name {
			return taken, true
		}
	}
	return snapshot{}, false
}

// Summary says what a backup holds.
type Summary struct {
	// TakenAt is when the backup began. It holds every event that was stored by then.
	TakenAt time.Time
	Events  uint64
	History HistoryID
	Mark    Mark
	// Damage is nil, or wraps record.ErrHole and says what the store had lost. Such a backup is restored only on request.
	Damage error
}

func (m manifest) summary() Summary {
	last := func(name string) uint64 {
		taken, _ := m.stream(name)
		return taken.State.LastSeq
	}
	n := streams.Namespace(m.Namespace)
	s := Summary{TakenAt: m.TakenAt, Events: last(n.Events()), History: m.History}
	s.Mark = Mark{Events: s.Events, Archive: last(n.Archive()), Identity: last(n.Identity())}
	if len(m.Damage) > 0 {
		s.Damage = fmt.Errorf("%w: %s", record.ErrHole, strings.Join(m.Damage, "; "))
	}
	return s
}

// backedUp are the streams of a backup, in order. JOURNAL comes before EVENTS, so that it names no event that the copy
// lacks, and before the outbox, so that a fact which its consumer has passed on is in the outbox or was delivered.
// ARCHIVE comes after EVENTS, so that it has every event that left meanwhile.
func backedUp(n streams.Namespace) []string {
	return []string{n.Journal(), n.Outbox(), n.Events(), n.Archive(), n.Identity()}
}

// Write writes a consistent copy of the streams and their consumers while they are in use, and checks it as it goes.
// The copy of a damaged store is whole too, and its summary says so. The server gives up if w stalls for 5 s.
func Write(ctx context.Context, conn *streams.Conn, w io.Writer) (Summary, error) {
	if _, err := conn.Handles(); err != nil {
		return Summary{}, err
	}
	history, err := HistoryOf(ctx, conn)
	if err != nil {
		return Summary{}, err
	}
	return write(ctx, conn, w, history, backedUp(conn.Namespace))
}

func write(ctx context.Context, conn *streams.Conn, w io.Writer, history HistoryID, names []string) (Summary, error) {
	file, found := zip.NewWriter(w), map[string]contents{}
	m := manifest{Format: backupFormat, Namespace: string(conn.Namespace), History: history, TakenAt: time.Now().UTC()}
	for _, name := range names {
		take := func() error {
			taken, held, err := copyStream(ctx, conn, name, file)
			if err == nil {
				m.Streams, found[name] = append(m.Streams, taken), held
			}
			return err
		}
		var err error
		if name == conn.Outbox() {
			err = queues.Hold(ctx, conn, take)
		} else {
			err = take()
		}
		optional := name != conn.Journal() && name != conn.Events()
		if err != nil && (!optional || !streams.HasCode(err, jetstream.JSErrCodeStreamNotFound)) {
			return Summary{}, fmt.Errorf("snapshot of %s: %w", name, err)
		}
	}
	m.Damage = findDamage(m, found)
	if !found[conn.Events()].listed {
		unread, err := readLive(ctx, conn, m)
		if err != nil {
			return Summary{}, err
		}
		m.Damage = append(m.Damage, unread...)
	}
	member, err := file.CreateHeader(&zip.FileHeader{Name: manifestName, Modified: m.TakenAt})
	if err != nil {
		return Summary{}, err
	}
	if err := json.NewEncoder(member).Encode(m); err != nil {
		return Summary{}, err
	}
	return m.summary(), file.Close()
}

func copyStream(ctx context.Context, conn *streams.Conn, name string, file *zip.Writer) (snapshot, contents, error) {
	chunks, err := openSnapshot(ctx, conn, name)
	if err != nil {
		return snapshot{}, contents{}, err
	}
	defer chunks.close()
	// A snapshot is already compressed.
	member, err := file.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store, Modified: time.Now()})
	if err != nil {
		return snapshot{}, contents{}, err
	}
	r, w := io.Pipe()
	copied := make(chan error, 1)
	go func() {
		err := chunks.copyTo(ctx, io.MultiWriter(member, w))
		w.CloseWithError(err)
		copied <- err
	}()
	held, err := survey(r, name == conn.Archive())
	r.CloseWithError(err)
	return chunks.snapshot, held, cmp.Or(<-copied, err)
}

// readLive looks for damage in the streams themselves, where their snapshots are only copies of a server's files.
func readLive(ctx context.Context, conn *streams.Conn, m manifest) (damage []string, err error) {
	journal, _ := m.stream(conn.Journal())
	err = conn.Read(ctx, streams.JournalSource, record.Position{}, journal.State.LastSeq, func(streams.Message) error { return nil })
	if errors.Is(err, record.ErrHole) {
		damage = append(damage, strings.TrimPrefix(err.Error(), record.ErrHole.Error()+": "))
	} else if err != nil {
		return nil, err
	}
	holes, err := archive.Of(conn).Holes(ctx)
	if len(holes) > 0 {
		damage = append(damage, fmt.Sprintf("%s lacks %d of its messages", conn.Events(), len(holes)))
	}
	return damage, err
}
