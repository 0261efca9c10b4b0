package store

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// failureMemory is how long one failed append keeps a node from being ready.
const failureMemory = 3 * time.Second

// Extent is how far the streams reach, as their leaders say.
type Extent struct {
	Events, Journal           uint64
	EventsBytes, JournalBytes uint64
	// Damage wraps ErrHole if a stream holds fewer messages than it has numbered.
	Damage error
}

// info uses a handle of its own, since the client writes each answer into the handle that asked.
func (s *Store) info(ctx context.Context, name string) (*jetstream.StreamInfo, error) {
	if _, err := s.handles(); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stream, err := s.js.Stream(ctx, name)
	if err != nil {
		return nil, fmt.Errorf("stream %s: %w", name, err)
	}
	info := stream.CachedInfo()
	if info.Config.Replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "") {
		return nil, fmt.Errorf("stream %s has no leader", name)
	}
	return info, nil
}

// Extent asks for JOURNAL first, so that in a sound store Events covers every event that JOURNAL names.
func (s *Store) Extent(ctx context.Context) (Extent, error) {
	journal, err := s.info(ctx, s.journalName())
	if err != nil {
		return Extent{}, err
	}
	events, err := s.info(ctx, s.eventsName())
	if err != nil {
		return Extent{}, err
	}
	extent := Extent{Events: events.State.LastSeq, Journal: journal.State.LastSeq, EventsBytes: events.State.Bytes, JournalBytes: journal.State.Bytes}
	for _, info := range []*jetstream.StreamInfo{events, journal} {
		if state := info.State; state.Msgs != state.LastSeq {
			extent.Damage = fmt.Errorf("%w: %s holds %d of its %d messages", ErrHole, info.Config.Name, state.Msgs, state.LastSeq)
		}
	}
	return extent, nil
}

// Ready returns nil if an event can be stored now, and otherwise the reason.
func (s *Store) Ready(ctx context.Context) error {
	info, err := s.info(ctx, s.eventsName())
	if err != nil {
		return err
	}
	if err := s.checkRoom(); err != nil {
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
	if time.Since(failed.at) < failureMemory || s.tryWrite(ctx) != nil {
		return fmt.Errorf("the last append failed: %w", failed.err)
	}
	s.appender.failure.CompareAndSwap(failed, nil)
	return nil
}

func (s *Store) tryWrite(ctx context.Context) error {
	p, err := s.handles()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if _, err := p.shared.Put(ctx, "trial", make([]byte, 32<<10)); err != nil {
		return err
	}
	_, err = p.shared.Put(ctx, "trial", nil)
	return err
}

// Server names the NATS server in use, and its version. Both are empty while there is none.
func (s *Store) Server() (name, version string) {
	return s.conn.ConnectedServerName(), s.conn.ConnectedServerVersion()
}

// Space gives the bytes that the streams use, and their limit, which is 0 if it cannot be known from here.
func (s *Store) Space(ctx context.Context) (used, limit uint64, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	account, err := s.js.AccountInfo(ctx)
	if err != nil {
		return 0, 0, err
	}
	if s.Embedded() {
		return account.Store, s.embeddedLimit(), nil
	}
	return account.Store, uint64(max(0, account.Limits.MaxStore)), nil
}

// ConfirmSync returns nil only if the servers are known to sync each write before they acknowledge it.
func (s *Store) ConfirmSync(ctx context.Context) error {
	if s.Embedded() {
		return nil
	}
	if n := len(s.options.MonitorURLs); n < s.options.Replicas {
		return fmt.Errorf("nats.monitor_urls names %d of at least %d servers, and a client cannot ask otherwise", n, s.options.Replicas)
	}
	for i, address := range s.options.MonitorURLs {
		if err := confirmSync(ctx, address); err != nil {
			return fmt.Errorf("nats.monitor_urls[%d]: %w", i, err)
		}
	}
	return nil
}

func confirmSync(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(address, "/")+"/varz", nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var varz struct {
		Name      string `json:"server_name"`
		JetStream struct {
			Config struct {
				SyncAlways bool `json:"sync_always"`
			} `json:"config"`
		} `json:"jetstream"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&varz); err != nil {
		return fmt.Errorf("read /varz (%s): %w", response.Status, err)
	}
	if !varz.JetStream.Config.SyncAlways {
		return fmt.Errorf("server %q does not have sync_interval: always", varz.Name)
	}
	return nil
}
