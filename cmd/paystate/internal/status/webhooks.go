package status

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/signature"
	"github.com/paystate/paystate/internal/wait"
	"github.com/paystate/paystate/store/kv"
)

const (
	// latestKey holds each source's latestWebhooks in the shared bucket, so that they outlast a restart and reach every node.
	latestKey        = "webhooks"
	shareLatestEvery = time.Second
	// acceptedShareEvery spares a busy source a write each second.
	acceptedShareEvery = 10 * time.Minute
	// wrongSignatureStands is how long unsigned pings cannot clear a wrong signature. A provider whose secret is wrong
	// tries again within that time. If nobody does, the signature was a stranger's.
	wrongSignatureStands = 24 * time.Hour

	// Anyone can make names up, so only the latest are kept, and only their first bytes.
	maxUnknownSources = 20
	maxUnknownName    = 64
)

// results are all that a configured source's delivery can have. Each series starts at 0, so that an alert sees the first.
var results = []ingest.Result{
	ingest.Stored, ingest.Repeated, ingest.NothingNew, ingest.WrongMethod, ingest.TooLarge, ingest.Incomplete, ingest.Overloaded,
	ingest.NotStored, ingest.Unverified, ingest.Result(signature.Missing), ingest.Result(signature.Malformed),
	ingest.Result(signature.Wrong), ingest.Result(signature.Untimely), ingest.Result(signature.WrongCredentials),
	ingest.Result(signature.Untrusted), ingest.Result(signature.OtherEnvironment),
}

func accepted(result ingest.Result) bool { return result == ingest.Stored || result == ingest.Repeated }

func refused(result ingest.Result) bool { return !accepted(result) && result != ingest.NothingNew }

// UnknownSource is a name to which webhooks were posted, and which no source has.
type UnknownSource struct {
	Name   string    `json:"name" doc:"The sender's own text, cut to 64 bytes."`
	Posts  int64     `json:"posts"`
	LastAt time.Time `json:"last_at"`
}

// latestWebhooks is what decides whether a source is refusing.
type latestWebhooks struct {
	AcceptedAt time.Time     `json:"accepted_at,omitzero"`
	RefusedAt  time.Time     `json:"refused_at,omitzero"`
	Refusal    ingest.Result `json:"refusal,omitempty"`
	// SignedAt and WronglySignedAt are the evidence about the secret, of which an unsigned ping gives none.
	SignedAt        time.Time `json:"signed_at,omitzero"`
	WronglySignedAt time.Time `json:"wrongly_signed_at,omitzero"`
}

func (l latestWebhooks) refusing() bool { return l.RefusedAt.After(l.AcceptedAt) }

func (l latestWebhooks) secretInDoubt() bool {
	return l.WronglySignedAt.After(l.SignedAt) && l.AcceptedAt.Before(l.WronglySignedAt.Add(wrongSignatureStands))
}

func (l latestWebhooks) merged(other latestWebhooks) latestWebhooks {
	if other.AcceptedAt.After(l.AcceptedAt) {
		l.AcceptedAt = other.AcceptedAt
	}
	if other.RefusedAt.After(l.RefusedAt) {
		l.RefusedAt, l.Refusal = other.RefusedAt, other.Refusal
	}
	if other.SignedAt.After(l.SignedAt) {
		l.SignedAt = other.SignedAt
	}
	if other.WronglySignedAt.After(l.WronglySignedAt) {
		l.WronglySignedAt = other.WronglySignedAt
	}
	return l
}

// withoutFutureTimes drops the times from a clock that was ahead, since no later webhook could replace them.
func (l latestWebhooks) withoutFutureTimes() latestWebhooks {
	limit := time.Now().Add(time.Minute)
	for _, at := range []*time.Time{&l.AcceptedAt, &l.SignedAt, &l.WronglySignedAt} {
		if at.After(limit) {
			*at = time.Time{}
		}
	}
	if l.RefusedAt.After(limit) {
		l.RefusedAt, l.Refusal = time.Time{}, ""
	}
	return l
}

// webhookStats is what has come to this node since it started.
type webhookStats struct {
	mu      sync.Mutex
	sources map[string]*sourceStats // with "" for paths that name none
	unknown []UnknownSource         // the latest first
}

type sourceStats struct {
	counts map[ingest.Result]int64
	lastAt map[ingest.Result]time.Time
	latest latestWebhooks
}

// of needs the lock.
func (w *webhookStats) of(source string) *sourceStats {
	if w.sources[source] == nil {
		w.sources[source] = &sourceStats{counts: map[ingest.Result]int64{}, lastAt: map[ingest.Result]time.Time{}}
	}
	return w.sources[source]
}

// ObserveDelivery counts one answer of the receiver.
func (m *Monitor) ObserveDelivery(source string, result ingest.Result, took time.Duration) {
	if accepted(result) {
		m.took.Observe(took.Seconds())
	}
	m.webhooks.count(source, result)
}

// AddSource starts a source's counters at 0.
func (m *Monitor) AddSource(name string) {
	m.webhooks.mu.Lock()
	defer m.webhooks.mu.Unlock()
	for _, result := range results {
		m.webhooks.of(name).counts[result] += 0
	}
}

func (w *webhookStats) count(source string, result ingest.Result) {
	now := time.Now().UTC()
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.of(source)
	s.counts[result]++
	s.lastAt[result] = now
	switch {
	case accepted(result):
		s.latest.AcceptedAt = now
	// A browser, a crawler or a dropped connection says nothing of the source.
	case refused(result) && result != ingest.WrongMethod && result != ingest.Incomplete:
		s.latest.RefusedAt, s.latest.Refusal = now, result
	}
}

// NoteSignatures wraps a source's check of signatures, since a delivery's result does not say whether it was signed.
func (m *Monitor) NoteSignatures(source string, accept ingest.AcceptFunc) ingest.AcceptFunc {
	w := &m.webhooks
	return func(ctx context.Context, d ingest.Delivery) (ingest.Accepted, error) {
		found, err := accept(ctx, d)
		now := time.Now().UTC()
		w.mu.Lock()
		defer w.mu.Unlock()
		switch latest := &w.of(source).latest; {
		case errors.Is(err, signature.Wrong):
			latest.WronglySignedAt = now
		case err == nil && found.Authentic:
			latest.SignedAt = now
		}
		return found, err
	}
}

func (w *webhookStats) counts() map[string]map[ingest.Result]int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	counts := map[string]map[ingest.Result]int64{}
	for source, s := range w.sources {
		counts[source] = maps.Clone(s.counts)
	}
	return counts
}

func (w *webhookStats) describe(status *SourceStatus) {
	w.mu.Lock()
	defer w.mu.Unlock()
	s := w.of(status.Name)
	status.Refusals, status.RefusedAt = map[ingest.Result]int64{}, map[ingest.Result]time.Time{}
	for result, at := range s.lastAt {
		if refused(result) {
			status.Refusals[result], status.RefusedAt[result] = s.counts[result], at
		}
	}
	if latest := s.latest.merged(latestWebhooks{SignedAt: status.lastSigned}); latest.secretInDoubt() {
		status.wronglySignedAt = latest.WronglySignedAt
	}
	status.accepted(s.latest.AcceptedAt)
	if !s.latest.RefusedAt.IsZero() {
		status.LastRefusedAt, status.LastRefusal = new(s.latest.RefusedAt), s.latest.Refusal
	}
}

// NoteUnknownSources wraps the receiver, which passes no sender's text on.
func (m *Monitor) NoteUnknownSources(receiver http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, isWebhook := strings.CutPrefix(r.URL.Path, "/webhooks/")
		_, known := m.node.Config().Sources[name]
		if isWebhook && !known && r.Method == http.MethodPost {
			m.webhooks.countUnknown(strings.ToValidUTF8(strings.Clone(name[:min(len(name), maxUnknownName)]), ""))
		}
		receiver.ServeHTTP(w, r)
	})
}

func (w *webhookStats) countUnknown(name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	entry := UnknownSource{Name: name, Posts: 1, LastAt: time.Now().UTC()}
	if i := slices.IndexFunc(w.unknown, func(u UnknownSource) bool { return u.Name == name }); i >= 0 {
		entry.Posts += w.unknown[i].Posts
		w.unknown = slices.Delete(w.unknown, i, i+1)
	}
	w.unknown = slices.Insert(w.unknown[:min(len(w.unknown), maxUnknownSources-1)], 0, entry)
}

// unknownSources leaves out the names that have since been configured.
func (m *Monitor) unknownSources() []UnknownSource {
	w := &m.webhooks
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(append([]UnknownSource{}, w.unknown...), func(u UnknownSource) bool {
		_, known := m.node.Config().Sources[u.Name]
		return known
	})
}

// shareWebhookStats runs until ctx ends, and then once more.
func (m *Monitor) shareWebhookStats(ctx context.Context) {
	m.exchangeLatest(ctx)
	for wait.Sleep(ctx, shareLatestEvery) == nil {
		m.exchangeLatest(ctx)
	}
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), shareLatestEvery)
	defer cancel()
	m.exchangeLatest(last)
}

// exchangeLatest leaves a failure to the next round.
func (m *Monitor) exchangeLatest(ctx context.Context) {
	_, _ = kv.Update(ctx, m.node.Store, latestKey, func(shared *map[string]latestWebhooks) (news bool, _ error) {
		*shared, news = m.webhooks.merge(*shared, slices.Collect(maps.Keys(m.node.Config().Sources)))
		return news, nil
	})
}

// merge takes in what the other nodes know, and says whether this one has news for them.
func (w *webhookStats) merge(shared map[string]latestWebhooks, sources []string) (all map[string]latestWebhooks, news bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	all = map[string]latestWebhooks{}
	for _, source := range sources {
		theirs, s := shared[source].withoutFutureTimes(), w.of(source)
		s.latest = s.latest.withoutFutureTimes().merged(theirs)
		all[source] = s.latest
		news = news || s.latest.RefusedAt.After(theirs.RefusedAt) || s.latest.refusing() != theirs.refusing() ||
			s.latest.WronglySignedAt.After(theirs.WronglySignedAt) || s.latest.secretInDoubt() != theirs.secretInDoubt() ||
			s.latest.AcceptedAt.Sub(theirs.AcceptedAt) > acceptedShareEvery
	}
	return all, news
}
