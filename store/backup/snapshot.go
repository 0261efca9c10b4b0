package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

const (
	// chunkTimeout is for each part of a snapshot, in either direction.
	chunkTimeout = time.Minute
	// restoreChunk counts a chunk's bytes before compression. The server gives up on a restore if one chunk takes it 5 s,
	// and it may sync for each message in it.
	restoreChunk = 32 << 10
	// snapshotTries is how often a snapshot may fail to begin, as it does in the middle of a commit.
	snapshotTries = 40
	snapshotPause = 25 * time.Millisecond
)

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

// openSnapshot has the server begin a snapshot.
func openSnapshot(ctx context.Context, conn *streams.Conn, name string) (*snapshotReader, error) {
	for try := 1; ; try++ {
		r, err := beginSnapshot(ctx, conn, name)
		if err == nil || try == snapshotTries || streams.HasCode(err, jetstream.JSErrCodeStreamNotFound) {
			return r, err
		}
		if wait.Sleep(ctx, snapshotPause) != nil {
			return nil, err
		}
	}
}

func (r *snapshotReader) copyTo(ctx context.Context, w io.Writer) error {
	for len(r.chunk) > 0 {
		if _, err := w.Write(r.chunk); err != nil {
			return err
		}
		if err := r.next(ctx); err != nil {
			return err
		}
	}
	return nil
}

// sendSnapshot has the server make a stream of a snapshot, and gives that stream's state.
func sendSnapshot(ctx context.Context, conn *streams.Conn, taken snapshot, chunks io.Reader) (jetstream.StreamState, error) {
	request, err := json.Marshal(taken)
	if err != nil {
		return jetstream.StreamState{}, err
	}
	var begun snapshotAnswer
	err = awaitCluster(ctx, func() (err error) {
		begun, err = askSnapshotAPI(ctx, conn, "$JS.API.STREAM.RESTORE."+taken.Config.Name, request)
		return err
	})
	if err != nil {
		return jetstream.StreamState{}, err
	}
	err = inSmallChunks(chunks, func(chunk []byte) error {
		_, err := askSnapshotAPI(ctx, conn, begun.DeliverSubject, chunk)
		return err
	})
	if err != nil {
		return jetstream.StreamState{}, err
	}
	end, err := askSnapshotAPI(ctx, conn, begun.DeliverSubject, nil)
	return end.State, err
}

// inSmallChunks compresses a snapshot anew, a block to a chunk. One of the server's own blocks can hold thousands of messages.
func inSmallChunks(compressed io.Reader, send func([]byte) error) error {
	var chunk bytes.Buffer
	plain := s2.NewReader(compressed)
	packer := s2.NewWriter(&chunk, s2.WriterConcurrency(1), s2.WriterBlockSize(restoreChunk))
	for block := make([]byte, restoreChunk); ; chunk.Reset() {
		n, err := io.CopyBuffer(struct{ io.Writer }{packer}, io.LimitReader(plain, restoreChunk), block)
		if err = errors.Join(err, packer.Flush()); err != nil || n == 0 {
			return err
		}
		if err := send(chunk.Bytes()); err != nil {
			return err
		}
	}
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
	r.subscription, err = conn.NATS.SubscribeSync(inbox)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			r.close()
		}
	}()
	// The server is not asked to check the messages (jsck), since it would cut a live block at the first bad one.
	request, err := json.Marshal(struct {
		DeliverSubject string `json:"deliver_subject"`
		NoConsumers    bool   `json:"no_consumers"`
	}{inbox, name == conn.Events() || name == conn.Archive()})
	if err != nil {
		return nil, err
	}
	answer, err := askSnapshotAPI(ctx, conn, "$JS.API.STREAM.SNAPSHOT."+name, request)
	if err != nil {
		return nil, err
	}
	// The server takes no heed of atomic batches here.
	r.snapshot = answer.snapshot
	if name == conn.Journal() {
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
	r.chunk = m.Data
	if m.Reply == "" {
		return nil
	}
	// Chunks travel over plain NATS, which drops messages while it reconnects. Their reply subjects count them.
	r.received++
	if !strings.HasSuffix(m.Reply, "."+strconv.Itoa(r.received)) {
		return fmt.Errorf("chunk %d was lost on the way", r.received)
	}
	return m.Respond(nil)
}

func (r *snapshotReader) close() { _ = r.subscription.Unsubscribe() } // fails only once the connection has gone

func checkCommitEnds(ctx context.Context, conn *streams.Conn, seq uint64) error {
	if seq == 0 {
		return nil
	}
	journal, err := openStream(ctx, conn, conn.Journal())
	if err != nil {
		return err
	}
	last, err := streams.FetchFrom(ctx, journal, seq)
	if errors.Is(err, record.ErrHole) {
		return nil // the copy will be found to lack it
	}
	if err == nil && last.Subject != conn.Subject("checkpoint", "end") {
		return fmt.Errorf("message %d is in the middle of a commit", seq)
	}
	return err
}

func askSnapshotAPI(ctx context.Context, conn *streams.Conn, subject string, request []byte) (answer snapshotAnswer, err error) {
	ctx, cancel := context.WithTimeout(ctx, chunkTimeout)
	defer cancel()
	reply, err := conn.NATS.RequestWithContext(ctx, subject, request)
	// In a cluster, the first chunk can outrun the news that another server listens for it. Nobody has it then.
	for try := 1; errors.Is(err, nats.ErrNoResponders) && try < snapshotTries && wait.Sleep(ctx, snapshotPause) == nil; try++ {
		reply, err = conn.NATS.RequestWithContext(ctx, subject, request)
	}
	if err != nil || len(reply.Data) == 0 {
		return answer, err
	}
	if err := json.Unmarshal(reply.Data, &answer); err != nil || answer.Error == nil {
		return answer, err
	}
	return answer, answer.Error
}
