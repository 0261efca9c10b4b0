package store

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/embedded"
	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

// failureMemory is how long one failed append keeps a node from being ready.
const failureMemory = 3 * time.Second

// Ready returns nil if an event can be stored now, and otherwise the reason.
func (s *Store) Ready(ctx context.Context) error {
	if err := s.checkRoom(); err != nil {
		return err
	}
	if _, err := s.conn.Handles(); err != nil {
		return err
	}
	info, err := s.conn.Info(ctx, s.conn.Events())
	if err != nil {
		return err
	}
	reachable := 1
	if info.Cluster != nil {
		for _, peer := range info.Cluster.Replicas {
			if !peer.Offline && peer.Active < 3*time.Second {
				reachable++
			}
		}
	}
	if reachable <= info.Config.Replicas/2 {
		return fmt.Errorf("stream %s has no quorum: %d of %d replicas answer", info.Config.Name, reachable, info.Config.Replicas)
	}
	failed := s.appender.failure.Load()
	if failed == nil {
		return nil
	}
	// A load balancer sends nothing to a node that is not ready, so a trial write must be able to clear the failure.
	if time.Since(failed.at) < failureMemory || s.tryWrite(ctx, failed) != nil {
		return fmt.Errorf("the last append failed: %w", failed.err)
	}
	s.appender.failure.CompareAndSwap(failed, nil)
	return nil
}

// tryWrite offers a webhook that was not stored to EVENTS again, since one stream can refuse writes while the others take
// them. Its sender was told that the outcome is unknown. A command is not repeated, since a later one may have replaced it.
func (s *Store) tryWrite(ctx context.Context, failed *failure) error {
	m := failed.message
	e, _ := streams.DecodeEvent(streams.Message{Position: record.Position{ID: m.Header.Get(jetstream.MsgIDHeader)}, Header: m.Header})
	if e.Origin == input.FromWebhook {
		header := nats.Header{jetstream.MsgIDHeader: m.Header[jetstream.MsgIDHeader], streams.EventHeader: m.Header[streams.EventHeader]}
		_, err := s.conn.PublishAtomically(ctx, []*nats.Msg{{Subject: m.Subject, Header: header, Data: m.Data}})
		return err
	}
	if err := s.conn.PutShared(ctx, "trial", make([]byte, 32<<10)); err != nil {
		return err
	}
	return s.conn.PutShared(ctx, "trial", nil)
}

// checkRoom leaves it to the servers unless the server is embedded.
func (s *Store) checkRoom() error {
	if !s.Embedded() {
		return nil
	}
	return s.embedded.CheckRoom()
}

// EmbeddedServer is nil for a store on other servers.
func (s *Store) EmbeddedServer() *embedded.Server { return s.embedded }

// Server names the NATS server in use, and its version. Both are empty while there is none.
func (s *Store) Server() (name, version string) {
	return s.conn.NATS.ConnectedServerName(), s.conn.NATS.ConnectedServerVersion()
}

// Space gives the bytes that the streams use, and their limit, which is 0 if it cannot be known from here.
func (s *Store) Space(ctx context.Context) (used, limit uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
	defer cancel()
	account, err := s.conn.JS.AccountInfo(ctx)
	if err != nil {
		return 0, 0, err
	}
	if s.Embedded() {
		limit, err := s.embedded.Limit(account.Store)
		return account.Store, limit, err
	}
	return account.Store, uint64(max(0, account.Limits.MaxStore)), nil
}
