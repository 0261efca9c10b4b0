package node

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/store"
)

// Lock takes the data directory for this process alone. The lock ends with the process, however that ends.
func Lock(dir config.Path) (unlock func() error, err error) {
	if err := os.MkdirAll(string(dir), 0o700); err != nil {
		return nil, fmt.Errorf("data_dir: %w", err)
	}
	lock := flock.New(filepath.Join(string(dir), "lock"))
	if held, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the data directory: %w", err)
	} else if !held {
		return nil, fmt.Errorf("the data directory %s is in use by another paystate process: stop that one, or set another data_dir", dir)
	}
	return lock.Close, nil
}

// StoreOptions says where a configuration's streams are.
func StoreOptions(c *config.Config, log *slog.Logger) store.Options {
	n := c.NATS
	return store.Options{
		Namespace: n.Namespace, Replicas: n.Replicas, DuplicateWindow: n.DuplicateWindow, Log: log,
		Dir: filepath.Join(string(c.DataDir), "nats"), MaxBytes: n.MaxBytes, Listen: n.Listen, SubscriberToken: string(n.SubscriberToken),
		SubscriberTLS: n.SubscriberTLS.Enabled(),
		URL:           string(n.URL), CredentialsFile: string(n.CredentialsFile), User: n.User,
		Password: string(n.Password), Token: string(n.Token),
		CAFile: string(n.TLS.CAFile), CertFile: string(n.TLS.CertFile), KeyFile: string(n.TLS.KeyFile), MonitorURLs: n.MonitorURLs,
	}
}
