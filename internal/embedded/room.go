package embedded

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/paystate/paystate/internal/streams"
)

// reserve lies between the store's limit and the embedded server's, for the writes that are under way. A lone server
// checks its limit at each message of an atomic batch, and so would keep half of one.
const reserve = 64 << 20

// serverLimit is the embedded server's own limit, where 0 leaves it to the disk.
func (o Options) serverLimit() int64 {
	if o.MaxBytes == 0 {
		return 0
	}
	return min(o.MaxBytes, 1<<62) + reserve
}

// Limit is the most bytes that the streams may hold. It is 0 once the server has shut JetStream down.
func (s *Server) Limit() uint64 {
	config := s.nats.JetStreamConfig()
	if config == nil {
		return 0
	}
	return uint64(max(1, config.MaxStore-reserve))
}

// CheckRoom returns ErrFull if nothing more may be stored.
func (s *Server) CheckRoom() error {
	account, err := s.nats.LookupAccount(ownAccount)
	if err != nil {
		return err
	}
	if used, limit := account.JetStreamUsage().Store, s.Limit(); limit > 0 && used >= limit {
		return fmt.Errorf("%w: it holds %s of %s", streams.ErrFull, humanize.IBytes(used), humanize.IBytes(limit))
	}
	return nil
}
