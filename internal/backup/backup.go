// Package backup copies the streams to a file, and back.
package backup

import (
	"archive/zip"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/queues"
	"github.com/paystate/paystate/internal/streams"
	"github.com/paystate/paystate/internal/wait"
)

const (
	backupFormat = 1
	manifestName = "paystate.json"

	// chunkTimeout is for each part of a snapshot, in either direction.
	chunkTimeout = time.Minute
	// snapshotTries is how often a snapshot may fail to begin, as it does in the middle of a commit.
	snapshotTries = 40
)

// manifest is the last member of a backup, which is a zip file. The others are JetStream's snapshots, named after their streams.
type manifest struct {
	Format    int        `json:"format"`
	Namespace string     `json:"namespace"`
	TakenAt   time.Time  `json:"taken_at"`
	Streams   []snapshot `json:"streams"`
}

// snapshot is what JetStream says of a snapshot, and wants to hear again before it restores one.
type snapshot struct {
	Config jetstream.StreamConfig `json:"config"`
	State  jetstream.StreamState  `json:"state"`
}

// snapshotAnswer is any answer of the snapshot and restore API, for which the client library has no calls.
type snapshotAnswer struct {
	snapshot
	DeliverSubject string              `json:"deliver_subject"`
	Error          *jetstream.APIError `json:"error"`
}

// backedUp are the streams of a backup, in order. JOURNAL comes before EVENTS, so that it names no event that the copy
// lacks, and before the outbox, so that a fact which its consumer has passed on is in the outbox or was delivered.
func backedUp(conn *streams.Conn) []string {
	return []string{conn.Journal(), conn.Outbox(), conn.Events(), conn.Archive()}
}

// Write writes a consistent copy of the streams and their consumers while they are in use.
func Write(ctx context.Context, conn *streams.Conn, w io.Writer) error {
	archive, m := zip.NewWriter(w), manifest{Format: backupFormat, Namespace: string(conn.Namespace), TakenAt: time.Now().UTC()}
	for _, name := range backedUp(conn) {
		var taken snapshot
		var err error
		take := func() (err error) {
			taken, err = copyStream(ctx, conn, name, archive)
			return err
		}
		if name == conn.Outbox() {
			err = queues.Hold(ctx, conn, take)
		} else {
			err = take()
		}
		if streams.HasCode(err, jetstream.JSErrCodeStreamNotFound) && name != conn.Journal() && name != conn.Events() {
			continue
		} else if err != nil {
			return fmt.Errorf("snapshot of %s: %w", name, err)
		}
		m.Streams = append(m.Streams, taken)
	}
	member, err := archive.CreateHeader(&zip.FileHeader{Name: manifestName, Modified: m.TakenAt})
	if err == nil {
		err = json.NewEncoder(member).Encode(m)
	}
	if err != nil {
		return err
	}
	return archive.Close()
}

func copyStream(ctx context.Context, conn *streams.Conn, name string, archive *zip.Writer) (snapshot, error) {
	var chunks *snapshotReader
	var err error
	for range snapshotTries {
		if chunks, err = beginSnapshot(ctx, conn, name); err == nil || streams.HasCode(err, jetstream.JSErrCodeStreamNotFound) || wait.Sleep(ctx, 25*time.Millisecond) != nil {
			break
		}
	}
	if err != nil {
		return snapshot{}, err
	}
	defer chunks.close()
	// A snapshot is already compressed.
	member, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store, Modified: time.Now()})
	for err == nil && len(chunks.chunk) > 0 {
		if _, err = member.Write(chunks.chunk); err == nil {
			err = chunks.next(ctx)
		}
	}
	return chunks.snapshot, err
}

// snapshotReader holds one chunk at a time. An empty one is the end.
type snapshotReader struct {
	snapshot
	subscription *nats.Subscription
	chunk        []byte
	received     int
}

// beginSnapshot returns with the first chunk read.
func beginSnapshot(ctx context.Context, conn *streams.Conn, name string) (_ *snapshotReader, err error) {
	r, inbox := &snapshotReader{}, conn.NATS.NewInbox()
	if r.subscription, err = conn.NATS.SubscribeSync(inbox); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			r.close()
		}
	}()
	request, err := json.Marshal(struct {
		DeliverSubject string `json:"deliver_subject"`
		NoConsumers    bool   `json:"no_consumers"`
		CheckMessages  bool   `json:"jsck"`
	}{inbox, name == conn.Events(), true})
	if err != nil {
		return nil, err
	}
	answer, err := askSnapshotAPI(ctx, conn, "$JS.API.STREAM.SNAPSHOT."+name, request)
	if err != nil {
		return nil, err
	}
	// The server takes no heed of atomic batches here.
	if r.snapshot = answer.snapshot; name == conn.Journal() {
		if err := checkCommitEnds(ctx, conn, r.State.LastSeq); err != nil {
			return nil, err
		}
	}
	return r, r.next(ctx)
}

func (r *snapshotReader) next(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, chunkTimeout)
	defer cancel()
	m, err := r.subscription.NextMsgWithContext(ctx)
	if err != nil {
		return err
	}
	if status := m.Header.Get("Status"); status != "" && status != "204" {
		return fmt.Errorf("the server gave up: %s %s", status, m.Header.Get("Description"))
	}
	if r.chunk = m.Data; m.Reply == "" {
		return nil
	}
	// Chunks travel over plain NATS, which drops messages while it reconnects. Their reply subjects count them.
	if r.received++; !strings.HasSuffix(m.Reply, "."+strconv.Itoa(r.received)) {
		return fmt.Errorf("chunk %d was lost on the way", r.received)
	}
	return m.Respond(nil)
}

func (r *snapshotReader) close() { _ = r.subscription.Unsubscribe() } // fails only once the connection has gone

func checkCommitEnds(ctx context.Context, conn *streams.Conn, seq uint64) error {
	if seq == 0 {
		return nil
	}
	journal, err := conn.JS.Stream(ctx, conn.Journal())
	if err != nil {
		return err
	}
	last, err := streams.FetchFrom(ctx, journal, seq)
	if err == nil && last.Subject != conn.Subject("checkpoint", "end") {
		return fmt.Errorf("message %d is in the middle of a commit", seq)
	}
	return err
}

func askSnapshotAPI(ctx context.Context, conn *streams.Conn, subject string, request []byte) (answer snapshotAnswer, err error) {
	ctx, cancel := context.WithTimeout(ctx, chunkTimeout)
	defer cancel()
	reply, err := conn.NATS.RequestWithContext(ctx, subject, request)
	if err != nil || len(reply.Data) == 0 {
		return answer, err
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil || answer.Error == nil {
		return answer, err
	}
	return answer, answer.Error
}
