package store

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/paystate/paystate/internal/limits"
)

// ConfirmSync returns nil only if the servers are known to sync each write before they acknowledge it.
func (s *Store) ConfirmSync(ctx context.Context) error {
	if s.Embedded() {
		return nil
	}
	if n := len(s.options.MonitorURLs); n < s.conn.Replicas {
		return fmt.Errorf("nats.monitor_urls names %d of at least %d servers, and a client cannot ask otherwise", n, s.conn.Replicas)
	}
	for i, address := range s.options.MonitorURLs {
		if err := confirmSync(ctx, address); err != nil {
			return fmt.Errorf("nats.monitor_urls[%d]: %w", i, err)
		}
	}
	return nil
}

func confirmSync(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeout(ctx, limits.Request)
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
