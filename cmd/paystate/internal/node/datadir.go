package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store"
)

// Lock takes the data directory for this process alone. The lock ends with the process, however that ends.
//
// Releases before format 3 lock a file named "lock", and would cut compressed blocks out of JOURNAL as damage.
// That name becomes a directory here, so they refuse to start.
func Lock(dir config.Path) (unlock func() error, err error) {
	path := filepath.Join(string(dir), "lock")
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		release, err := lockFile(dir, path)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(release(), os.Remove(path)); err != nil {
			return nil, fmt.Errorf("data_dir: %w", err)
		}
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("data_dir: %w", err)
	}
	return lockFile(dir, filepath.Join(path, "held"))
}

func lockFile(dir config.Path, path string) (unlock func() error, err error) {
	lock := flock.New(path)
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
		Dir: embeddedDir(c), MaxBytes: n.MaxBytes, Listen: n.Listen, SubscriberToken: string(n.SubscriberToken),
		SubscriberTLS: n.SubscriberTLS.Enabled(),
		URL:           string(n.URL), CredentialsFile: string(n.CredentialsFile), User: n.User,
		Password: string(n.Password), Token: string(n.Token),
		CAFile: string(n.TLS.CAFile), CertFile: string(n.TLS.CertFile), KeyFile: string(n.TLS.KeyFile), MonitorURLs: n.MonitorURLs,
	}
}

func embeddedDir(c *config.Config) string { return filepath.Join(string(c.DataDir), "nats") }

// checkBooksWereMoved keeps a node that had an embedded server from carrying on in an empty cluster, where it would
// know no price and ship every resent payment again.
func checkBooksWereMoved(ctx context.Context, n *Node) error {
	dir := embeddedDir(n.Config())
	if files, _ := os.ReadDir(dir); n.Store.Embedded() || len(files) == 0 {
		return nil
	}
	for {
		extent, err := n.Store.Extent(ctx)
		if err == nil && extent.Events == 0 {
			return fmt.Errorf("the servers at nats.url are empty, and the books are still in %s. Run without nats.url to take a backup, "+
				"and restore that into the cluster. To start with no books, move that directory away", dir)
		}
		if err == nil || wait.Sleep(ctx, time.Second) != nil {
			return nil
		}
	}
}
