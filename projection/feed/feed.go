// Package feed gives paystate's facts to a Go service, from a named position that NATS keeps.
//
// A fact can come more than once, and after a later one. So keep the version of each object with your copy of it, and
// ignore a fact whose version is not greater. The example directory holds a whole program that does so.
package feed

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/lease"
)

const (
	// leaseTerm is how long a fact stays with a process that has died.
	leaseTerm = 10 * time.Second
	// maxUnfinished facts may be failing at once before the rest wait.
	maxUnfinished = 10_000
	maxRetryWait  = 5 * time.Minute
	pullWait      = time.Second
	ackTimeout    = 2 * time.Second
)

// Options name a position and pick its facts.
type Options struct {
	// Name is the durable position: 1 to 64 letters, digits, _ or -. Processes that use one name share its facts.
	Name string
	// Types are such as "order.fulfill" or "ledger.*". None means all.
	Types []domain.FactType
	// FromNow makes a new position skip the facts that are already booked. It does nothing to one that exists.
	FromNow bool
	// Test also gives the facts about test payments. They are skipped by default, so that a test card ships nothing.
	Test bool
	// RetryWait follows a fact's first failure, and doubles with each further one up to 5 minutes. The default is 1 s.
	RetryWait time.Duration
	// Namespace is the engine's nats.namespace. The default is "paystate".
	Namespace string
	// Log is told of each failure. The default is slog.Default().
	Log *slog.Logger
}

type handler = func(ctx context.Context, fact domain.Fact) error

// Run calls handle for one fact at a time, in the order of booking, except that a fact which failed does not hold back
// those after it. handle may take as long as it needs, and after an error its fact comes again, without end.
// Run waits out any loss of NATS for as long as conn keeps reconnecting: see [nats.MaxReconnects].
//
// It returns nil once ctx has ended, and an error if the options are refused or conn is closed.
func Run(ctx context.Context, conn *nats.Conn, options Options, handle func(context.Context, domain.Fact) error) error {
	f, err := newFollower(conn, options, handle)
	if err != nil {
		return fmt.Errorf("feed: %w", err)
	}
	for ctx.Err() == nil {
		err := f.follow(ctx)
		refusal, refused := errors.AsType[*jetstream.APIError](err)
		switch {
		case ctx.Err() != nil:
		case conn.IsClosed():
			return fmt.Errorf("feed %s: %w", f.Name, cmp.Or(conn.LastError(), nats.ErrConnectionClosed))
		case refused && (refusal.Code == http.StatusBadRequest || refusal.Code == http.StatusForbidden):
			return fmt.Errorf("feed %s: %w", f.Name, err)
		default:
			f.Log.Warn("facts cannot be read, and are asked for again", "feed", f.Name, "stream", f.stream, "error", err)
			select {
			case <-ctx.Done():
			case <-time.After(pullWait):
			}
		}
	}
	return nil
}

type follower struct {
	Options
	js       jetstream.JetStream
	stream   string
	filters  []string
	handle   handler
	warnOnce sync.Once
}

func newFollower(conn *nats.Conn, o Options, handle handler) (f *follower, err error) {
	o.Namespace, o.RetryWait, o.Log = cmp.Or(o.Namespace, "paystate"), cmp.Or(max(0, o.RetryWait), time.Second), cmp.Or(o.Log, slog.Default())
	if !isWord(o.Name) || !isWord(o.Namespace) {
		return nil, fmt.Errorf("the name %q and the namespace %q must each be 1 to 64 letters, digits, _ or -", o.Name, o.Namespace)
	}
	if lower := strings.ToLower(o.Name); strings.HasPrefix(lower, "outbox_") || strings.HasPrefix(lower, "paystate_") {
		return nil, fmt.Errorf("the name %q starts as the engine's own consumers do", o.Name)
	}
	f = &follower{Options: o, stream: o.Namespace + "_journal", handle: handle}
	if f.filters, err = filters(o.Namespace, o.Types); err != nil {
		return nil, err
	}
	f.js, err = jetstream.New(conn)
	return f, err
}

func isWord(text string) bool {
	return text != "" && len(text) <= 64 && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789_-") == ""
}

// filters refuses a misspelt type, which would miss facts in silence, and leaves out overlaps, which JetStream refuses.
func filters(namespace string, types []domain.FactType) ([]string, error) {
	family := func(t domain.FactType) domain.FactType {
		first, _, _ := strings.Cut(string(t), ".")
		return domain.FactType(first + ".*")
	}
	var subjects []string
	for _, t := range types {
		if !slices.ContainsFunc(domain.FactTypes(), func(known domain.FactType) bool { return t == known || t == family(known) }) {
			return nil, fmt.Errorf("the type %q matches no fact", t)
		}
		if t == family(t) || !slices.Contains(types, family(t)) {
			subjects = append(subjects, namespace+".facts.*."+string(t))
		}
	}
	if len(subjects) == 0 {
		return []string{namespace + ".facts.>"}, nil
	}
	return slices.Compact(slices.Sorted(slices.Values(subjects))), nil
}

// consumer finds or creates the durable consumer. One that exists keeps all its settings except the filters.
func (f *follower) consumer(ctx context.Context) (jetstream.Consumer, error) {
	config := jetstream.ConsumerConfig{
		Durable: f.Name, AckPolicy: jetstream.AckExplicitPolicy, AckWait: leaseTerm, MaxDeliver: -1, MaxAckPending: maxUnfinished,
	}
	if f.FromNow {
		config.DeliverPolicy = jetstream.DeliverNewPolicy
	}
	if existing, err := f.js.Consumer(ctx, f.stream, f.Name); err == nil {
		// A cluster may let a subscriber use its consumer and not change it.
		config = existing.CachedInfo().Config
		if slices.Equal(slices.Sorted(slices.Values(config.FilterSubjects)), f.filters) ||
			slices.Equal([]string{config.FilterSubject}, f.filters) {
			return existing, nil
		}
	} else if !errors.Is(err, jetstream.ErrConsumerNotFound) {
		return nil, err
	}
	config.FilterSubject, config.FilterSubjects = "", f.filters
	return f.js.CreateOrUpdateConsumer(ctx, f.stream, config)
}

func (f *follower) follow(ctx context.Context) error {
	consumer, err := f.consumer(ctx)
	for err == nil && ctx.Err() == nil {
		var m jetstream.Msg
		if m, err = consumer.Next(jetstream.FetchMaxWait(pullWait)); err == nil {
			err = f.deliver(ctx, m)
		} else if errors.Is(err, nats.ErrTimeout) {
			err = nil
		}
	}
	return err
}

func (f *follower) deliver(ctx context.Context, m jetstream.Msg) error {
	meta, err := m.Metadata()
	if err != nil {
		return err
	}
	if err = ctx.Err(); err == nil {
		err = f.call(ctx, m)
	}
	switch {
	case err == nil:
		// What was done is acknowledged even while stopping.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), ackTimeout)
		defer cancel()
		return m.DoubleAck(ctx)
	case ctx.Err() != nil:
		return m.Nak()
	}
	wait := f.RetryWait
	for n := uint64(1); n < meta.NumDelivered && wait < maxRetryWait; n++ {
		wait = min(2*wait, maxRetryWait)
	}
	f.Log.Warn("a fact failed, and will come again", "feed", f.Name, "fact", m.Headers().Get(jetstream.MsgIDHeader),
		"after", wait, "error", err)
	return m.NakWithDelay(wait)
}

// call runs the handler, and meanwhile renews the lease so that no other process is given the same fact.
func (f *follower) call(ctx context.Context, m jetstream.Msg) error {
	var fact domain.Fact
	if err := json.Unmarshal(m.Data(), &fact); err != nil {
		return fmt.Errorf("read the fact: %w", err)
	}
	if !f.Test && (fact.Data.Test || fact.Source == domain.TestOrders) {
		f.warnOnce.Do(func() {
			f.Log.Warn("facts about test payments are skipped: set Options.Test to get them", "feed", f.Name)
		})
		return nil
	}
	defer lease.Keep(leaseTerm, m.InProgress)()
	return f.handle(ctx, fact)
}
