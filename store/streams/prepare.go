package streams

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
)

// ErrUnfit marks a server or stream that waiting will not fix.
var ErrUnfit = errors.New("NATS is unfit for paystate")

// Handles exist once the streams do. They are shared, and so must not be asked for their Info.
type Handles struct {
	Events, Journal, Archive jetstream.Stream
	shared                   jetstream.KeyValue
}

// History is the settings of a stream that never forgets.
func (c *Conn) History(name, subjects string, duplicates time.Duration) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: name, Subjects: []string{subjects}, Replicas: c.Replicas, Duplicates: duplicates,
		Storage: jetstream.FileStorage, Retention: jetstream.LimitsPolicy, Discard: jetstream.DiscardNew,
		MaxAge: 0, MaxMsgs: -1, MaxBytes: -1, MaxMsgsPerSubject: -1, MaxMsgSize: -1, MaxConsumers: -1,
		DenyDelete: true, DenyPurge: true, AllowAtomicPublish: true, PersistMode: jetstream.DefaultPersistMode,
	}
}

// EventsConfig is the settings of EVENTS. A stream that forbids deletes is accepted too, though no body can leave it.
func (c *Conn) EventsConfig() jetstream.StreamConfig {
	config := c.History(c.Events(), c.Subject("events", "*"), c.DuplicateWindow)
	config.DenyDelete = false
	return config
}

// ArchiveConfig is the settings of ARCHIVE, from which a salvaged event's body can be deleted.
func (c *Conn) ArchiveConfig() jetstream.StreamConfig {
	config := c.History(c.Archive(), c.Subject("archive", "*"), time.Second)
	config.DenyDelete = false
	return config
}

// JournalConfig is the settings of JOURNAL.
func (c *Conn) JournalConfig() jetstream.StreamConfig {
	// The expected sequence keeps a commit from landing twice, so a longer window would only cost memory.
	config := c.History(c.Journal(), c.Subject("commit", ">"), time.Second)
	// Facts repeat their field names. EVENTS is left plain, so that a flipped bit there can still be put right.
	// Only the embedded server compresses. After a power cut a clustered one can fail to truncate a compressed block,
	// and the stream then has no leader.
	if c.Embedded {
		config.Compression = jetstream.S2Compression
	}
	// A plain subscriber sees even a commit that is then refused, so facts get their public subject only in the stream.
	config.SubjectTransform = &jetstream.SubjectTransformConfig{Source: c.Subject("commit", ">"), Destination: c.Subject(">")}
	return config
}

// Prepare waits for NATS, creates the streams that are missing, and refuses a server or stream that could lose history.
func (c *Conn) Prepare(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		err := c.prepare(ctx)
		if err == nil || errors.Is(err, ErrUnfit) {
			return err
		}
		if attempt%20 == 4 {
			c.Log.Warn("waiting for NATS", "error", err)
		}
		if err := wait.Sleep(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}

func (c *Conn) prepare(ctx context.Context) (err error) {
	if err := c.Connected(); err != nil {
		return err
	}
	if err := CheckServer(c.NATS.ConnectedServerVersion(), c.NATS.MaxPayload()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*limits.Request)
	defer cancel()
	job, _, err := c.UnfinishedJob(ctx)
	if err != nil {
		return err
	}
	if job != "" {
		return fmt.Errorf("%w: %w", ErrUnfit, job.CutShort())
	}
	var p Handles
	if p.Events, err = c.ensure(ctx, c.EventsConfig()); err != nil {
		return err
	}
	if p.Journal, err = c.ensure(ctx, c.JournalConfig()); err != nil {
		return err
	}
	if p.Archive, err = c.ensure(ctx, c.ArchiveConfig()); err != nil {
		return err
	}
	if _, err = c.ensure(ctx, c.IdentityConfig()); err != nil {
		return err
	}
	if p.shared, err = c.ensureShared(ctx); err != nil {
		return err
	}
	c.handles.Store(&p)
	return nil
}

// Attach takes EVENTS and JOURNAL as they are, for a Job that only reads them.
func (c *Conn) Attach(ctx context.Context) error {
	events, eventsErr := c.JS.Stream(ctx, c.Events())
	journal, journalErr := c.JS.Stream(ctx, c.Journal())
	archive, archiveErr := c.ensure(ctx, c.ArchiveConfig())
	err := errors.Join(eventsErr, journalErr, archiveErr)
	if err == nil {
		c.handles.Store(&Handles{Events: events, Journal: journal, Archive: archive})
	}
	return err
}

// Handles fails while there is no server, and before Prepare has returned.
func (c *Conn) Handles() (*Handles, error) {
	if err := c.Connected(); err != nil {
		return nil, err
	}
	if p := c.handles.Load(); p != nil {
		return p, nil
	}
	return nil, errors.New("waiting for JetStream to provide the streams")
}

// SetOutboxHandle keeps the handle of the outbox's stream, which exists only once there is a destination.
func (c *Conn) SetOutboxHandle(stream jetstream.Stream) { c.outbox.Store(&stream) }

// OutboxHandle gives a handle that is shared, and so must not be asked for its Info.
func (c *Conn) OutboxHandle() (jetstream.Stream, error) {
	if _, err := c.Handles(); err != nil {
		return nil, err
	}
	if stream := c.outbox.Load(); stream != nil {
		return *stream, nil
	}
	return nil, errors.New("waiting for JetStream to provide the outbox")
}

// Older reports whether a server's version is below the given one, or cannot be read.
func Older(version string, than ...int) bool {
	var v [3]int
	_, err := fmt.Sscanf(version, "%d.%d.%d", &v[0], &v[1], &v[2])
	return err != nil || slices.Compare(v[:], than) < 0
}

// CheckServer refuses a server that lacks what paystate needs.
func CheckServer(version string, maxPayload int64) error {
	if Older(version, 2, 12, 1) {
		return fmt.Errorf("%w: the server is version %s, and atomic batches need 2.12.1 or later", ErrUnfit, version)
	}
	if maxPayload < 1<<20 {
		return fmt.Errorf("%w: max_payload is %d, and a delivery needs 1 MiB", ErrUnfit, maxPayload)
	}
	return nil
}

func (c *Conn) ensure(ctx context.Context, want jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := c.JS.Stream(ctx, want.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = c.JS.CreateStream(ctx, want)
	}
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && slices.Contains(lastingRefusals, refusal.ErrorCode) {
		return nil, fmt.Errorf("%w: stream %s: %w", ErrUnfit, want.Name, err)
	} else if err != nil {
		return nil, fmt.Errorf("stream %s: %w", want.Name, err)
	}
	got := stream.CachedInfo().Config
	if faults := unsafeSettings(got, want); len(faults) > 0 {
		return nil, fmt.Errorf("%w: stream %s could lose history: %s", ErrUnfit, want.Name, strings.Join(faults, "; "))
	}
	if got.Duplicates != want.Duplicates || got.Compression != want.Compression {
		got.Duplicates, got.Compression = want.Duplicates, want.Compression
		return c.JS.UpdateStream(ctx, got)
	}
	return stream, nil
}

// lastingRefusals are: invalid stream settings, subjects that another stream has, and replicas on a lone server.
var lastingRefusals = []jetstream.ErrorCode{10052, 10065, 10074}

func unsafeSettings(got, want jetstream.StreamConfig) (faults []string) {
	sameTransform := got.SubjectTransform == want.SubjectTransform ||
		got.SubjectTransform != nil && want.SubjectTransform != nil && *got.SubjectTransform == *want.SubjectTransform
	for _, rule := range []struct {
		holds bool
		text  string
	}{
		{got.Storage == jetstream.FileStorage, "storage must be file"},
		{got.Retention == jetstream.LimitsPolicy, "retention must be limits"},
		{got.Discard == jetstream.DiscardNew, "discard must be new"},
		{got.MaxAge == 0, "max_age must be 0"},
		{got.MaxMsgsPerSubject <= 0, "max_msgs_per_subject must be unlimited"},
		{got.MaxMsgSize <= 0, "max_msg_size must be unlimited"},
		{got.DenyDelete || !want.DenyDelete, "deny_delete must be on"},
		{got.DenyPurge, "deny_purge must be on"},
		{!got.AllowRollup && !got.AllowMsgTTL, "rollups and message TTLs must be off"},
		{!got.NoAck && got.PersistMode == jetstream.DefaultPersistMode, "no_ack and async persistence must be off"},
		{got.Mirror == nil && len(got.Sources) == 0, "it must have no mirror or sources"},
		{got.AllowAtomicPublish, "allow_atomic must be on"},
		{got.Replicas >= want.Replicas, fmt.Sprintf("it has %d replicas, and nats.replicas is %d", got.Replicas, want.Replicas)},
		{slices.Equal(got.Subjects, want.Subjects) && sameTransform, "its subjects and transform must be paystate's own"},
	} {
		if !rule.holds {
			faults = append(faults, rule.text)
		}
	}
	return faults
}
