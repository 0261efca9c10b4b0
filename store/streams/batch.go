package streams

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/limits"
)

// The headers of JetStream's atomic batches. The server stores them with each message for ever, so the id is short.
const (
	batchIDHeader       = "Nats-Batch-Id"
	batchSequenceHeader = "Nats-Batch-Sequence"
	batchCommitHeader   = "Nats-Batch-Commit"
	batchIDLength       = 10
)

// Batch stores all its messages or none. Each is sent as it is added, and only the last is acknowledged.
type Batch struct {
	conn         *nats.Conn
	id, sequence []string
	count        int
	sending      nats.Msg
}

// NewBatch sends nothing yet. The server drops a batch that is never committed.
func (c *Conn) NewBatch() *Batch {
	return &Batch{conn: c.NATS, id: []string{rand.Text()[:batchIDLength]}, sequence: []string{""}, sending: nats.Msg{Header: nats.Header{}}}
}

// Add does not change or keep the message, so the caller can use it again.
func (b *Batch) Add(m *nats.Msg) error { return b.conn.PublishMsg(b.numbered(m)) }

// Commit adds the last message, and gives its sequence.
func (b *Batch) Commit(ctx context.Context, m *nats.Msg) (uint64, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.Publish)
	defer cancel()
	if b.count > 0 { // one message is atomic by itself, and much cheaper alone
		m = b.numbered(m)
		m.Header.Set(batchCommitHeader, "1")
	}
	reply, err := b.conn.RequestMsgWithContext(ctx, m)
	if errors.Is(err, nats.ErrNoResponders) {
		return 0, jetstream.ErrNoStreamResponse
	} else if err != nil {
		return 0, err
	}
	var ack struct {
		Error    *jetstream.APIError `json:"error"`
		Sequence uint64              `json:"seq"`
		Count    int                 `json:"count"`
	}
	switch err := json.Unmarshal(reply.Data, &ack); {
	case ack.Error != nil:
		return 0, ack.Error
	case err != nil || ack.Sequence == 0 || ack.Count != b.count:
		return 0, fmt.Errorf("the server did not acknowledge a batch of %d as one", b.count)
	}
	return ack.Sequence, nil
}

func (b *Batch) numbered(m *nats.Msg) *nats.Msg {
	b.count++
	b.sequence[0] = strconv.Itoa(b.count)
	header := b.sending.Header
	clear(header)
	maps.Copy(header, m.Header)
	header[batchIDHeader], header[batchSequenceHeader] = b.id, b.sequence
	b.sending.Subject, b.sending.Data = m.Subject, m.Data
	return &b.sending
}

// PublishAtomically stores all the messages or none, and gives the last one's sequence.
func (c *Conn) PublishAtomically(ctx context.Context, messages []*nats.Msg) (uint64, error) {
	batch, last := c.NewBatch(), len(messages)-1
	for _, m := range messages[:last] {
		if err := batch.Add(m); err != nil {
			return 0, err
		}
	}
	return batch.Commit(ctx, messages[last])
}
