package node

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/status"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store"
)

// The keys of the certificates.
const (
	webhookTLS    = "tls"
	adminTLS      = "admin.tls"
	subscriberTLS = "nats.subscriber_tls"
)

// certificates are by key. A port with no TLS has none.
type certificates map[string]*tls.Certificate

func loadCertificates(c *config.Config) (certificates, error) {
	loaded := certificates{}
	for key, files := range map[string]config.TLS{webhookTLS: c.TLS, adminTLS: c.Admin.TLS, subscriberTLS: c.NATS.SubscriberTLS} {
		certificate, err := files.Certificate()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", key, err)
		}
		if certificate != nil {
			loaded[key] = certificate
		}
	}
	return loaded, nil
}

// reloader keeps the configuration in force in step with its files.
type reloader struct {
	node  *Node
	mu    sync.Mutex
	state atomic.Pointer[reloadState]
}

func newReloader(n *Node) (*reloader, error) {
	l, c := &reloader{node: n}, n.Config()
	certificates, err := loadCertificates(c)
	if err != nil {
		return nil, err
	}
	l.putInForce(c, certificates)
	l.state.Store(&reloadState{inputs: c.Inputs, certificates: certificates, loadedAt: time.Now()})
	n.Monitor.Add(l.report)
	return l, nil
}

// reloadState is how the latest attempt to load the configuration ended.
type reloadState struct {
	inputs       config.Inputs
	certificates certificates
	triedAt      time.Time
	loadedAt     time.Time
	failure      error
	needRestart  []string
}

// putInForce gives the listeners and the store their part of a configuration that the node has taken.
func (l *reloader) putInForce(c *config.Config, loaded certificates) {
	l.node.webhookPort.certificate.Store(loaded[webhookTLS])
	l.node.adminPort.certificate.Store(loaded[adminTLS])
	l.node.Store.SetCredentials(store.Credentials{
		Password: string(c.NATS.Password), Token: string(c.NATS.Token),
		SubscriberToken: string(c.NATS.SubscriberToken), SubscriberCertificate: loaded[subscriberTLS],
	})
}

// watchFiles reloads when a file has changed and then stood still for one look, so that half a write is not taken.
func (l *reloader) watchFiles(ctx context.Context) {
	var previous config.Inputs
	for wait.Sleep(ctx, limits.FileCheckEvery) == nil {
		previous = l.reloadIfDue(previous)
	}
}

// reloadIfDue gives the files as they are now. It waits for a reload that is under way, which may be taking the same change.
func (l *reloader) reloadIfDue(previous config.Inputs) config.Inputs {
	l.mu.Lock()
	defer l.mu.Unlock()
	state := l.state.Load()
	current := state.inputs.Current()
	changed := !maps.Equal(current, state.inputs)
	// A reload can also fail for a cause that passes, such as NATS being away.
	retry := state.failure != nil && time.Since(state.triedAt) >= limits.ReloadRetry
	if (changed || retry) && maps.Equal(current, previous) {
		_ = l.reload(changed) // the log and the status say why
	}
	return current
}

// Reload reads the configuration, its secret files and the certificates again. If anything is wrong, nothing changes.
func (n *Node) Reload() error {
	n.reloader.mu.Lock()
	defer n.reloader.mu.Unlock()
	return n.reloader.reload(true)
}

// reload needs mu to be held.
func (l *reloader) reload(logFailure bool) error {
	log, state := l.node.Log, *l.state.Load()
	state.triedAt = time.Now()
	state.failure = l.load(&state)
	l.state.Store(&state)
	if state.failure != nil {
		if logFailure {
			log.Error("the configuration was not reloaded, and the old one stays in force", "error", state.failure)
		}
		return state.failure
	}
	log.Info("configuration reloaded")
	if len(state.needRestart) > 0 {
		log.Warn("some changes take effect only at the next start", "keys", state.needRestart)
	}
	return nil
}

func (l *reloader) load(state *reloadState) error {
	running := l.node.Config()
	state.inputs = state.inputs.Current()
	loaded, err := config.Load(running.File, running.Providers)
	if loaded != nil {
		state.inputs = loaded.Inputs
	}
	if err != nil {
		return err
	}
	if !running.OrdersStarted.IsZero() { // until then, awaitStarts has yet to add them
		if loaded.Sources, err = withStarts(context.Background(), l.node, loaded.Sources); err != nil {
			return err
		}
	}
	next := running.Reloaded(loaded)
	// The new tokens must suit the address that is still in use.
	if err := next.Check(); err != nil {
		return err
	}
	certificates, err := loadCertificates(&next)
	if err != nil {
		return err
	}
	if err := ApplyConfig(l.node, &next); err != nil {
		return err
	}
	l.putInForce(&next, certificates)
	state.certificates, state.needRestart, state.loadedAt = certificates, needingRestart(&next, loaded), time.Now()
	return nil
}

func (l *reloader) report(_ context.Context, r status.Report) {
	state := l.state.Load()
	r.Line("Configuration", "loaded at %s", state.loadedAt.UTC().Format(time.RFC3339))
	if state.failure != nil {
		r.Problem("A change to the configuration was refused, and the old one stays in force: %s",
			strings.ReplaceAll(state.failure.Error(), "\n", "; "))
	}
	if len(state.needRestart) > 0 {
		r.Warn("Changes take effect only at the next start, under: %s", strings.Join(state.needRestart, ", "))
	}
	r.Flag("config_refused", "The latest change to the configuration was refused.", state.failure != nil, nil)
	r.Flag("config_needs_restart", "A change to the configuration waits for a restart.", len(state.needRestart) > 0, nil)
	r.Gauge("config_loaded_timestamp_seconds", "When the configuration in force was read.", float64(state.loadedAt.Unix()), nil)
	for _, key := range []string{webhookTLS, adminTLS, subscriberTLS} {
		if certificate := state.certificates[key]; certificate != nil {
			reportExpiry(r, key, certificate.Leaf.NotAfter)
		}
	}
}

func reportExpiry(r status.Report, key string, expiry time.Time) {
	r.Gauge("certificate_expiry_timestamp_seconds", "When a certificate in force expires.",
		float64(expiry.Unix()), prometheus.Labels{"key": key})
	if time.Now().After(expiry) {
		r.Problem("The certificate of %s expired at %s", key, expiry.UTC().Format(time.RFC3339))
	}
}
