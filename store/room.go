package store

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go/jetstream"
)

// reserve lies between the store's limit and the embedded server's, for the writes that are under way. A lone server
// checks its limit at each message of an atomic batch, and so would keep half of one.
const reserve = 64 << 20

const (
	codeAccountFull jetstream.ErrorCode = 10002
	codeServerFull  jetstream.ErrorCode = 10023
)

var errFull = errors.New("the store is full")

// serverLimit is the embedded server's own limit, where 0 leaves it to the disk.
func (o Options) serverLimit() int64 {
	if o.MaxBytes == 0 {
		return 0
	}
	return min(o.MaxBytes, 1<<62) + reserve
}

// embeddedLimit is 0 once the server has shut JetStream down.
func (s *Store) embeddedLimit() uint64 {
	config := s.embedded.JetStreamConfig()
	if config == nil {
		return 0
	}
	return uint64(max(1, config.MaxStore-reserve))
}

// checkRoom leaves it to the servers unless the server is embedded.
func (s *Store) checkRoom() error {
	if !s.Embedded() {
		return nil
	}
	account, err := s.embedded.LookupAccount(ownAccount)
	if err != nil {
		return err
	}
	if used, limit := account.JetStreamUsage().Store, s.embeddedLimit(); limit > 0 && used >= limit {
		return fmt.Errorf("%w: it holds %s of %s", errFull, humanize.IBytes(used), humanize.IBytes(limit))
	}
	return nil
}

// nameFull says in plain words that a server has refused for want of room.
func nameFull(err error) error {
	if hasCode(err, codeAccountFull, codeServerFull) {
		return fmt.Errorf("%w: %w", errFull, err)
	}
	return err
}
