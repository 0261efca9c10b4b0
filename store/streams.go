package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// errUnfit marks a server or stream that waiting will not mend.
var errUnfit = errors.New("NATS is unfit for paystate")

// prepared holds the handles that exist once the streams do.
type prepared struct {
	events, journal jetstream.Stream
	shared          jetstream.KeyValue
}

func (s *Store) eventsName() string  { return s.options.Namespace + "_events" }
func (s *Store) journalName() string { return s.options.Namespace + "_journal" }

func (s *Store) subject(tokens ...string) string {
	return s.options.Namespace + "." + strings.Join(tokens, ".")
}

// history is the settings of a stream that never forgets.
func (s *Store) history(name, subjects string, duplicates time.Duration) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: name, Subjects: []string{subjects}, Replicas: s.options.Replicas, Duplicates: duplicates,
		Storage: jetstream.FileStorage, Retention: jetstream.LimitsPolicy, Discard: jetstream.DiscardNew,
		MaxAge: 0, MaxMsgs: -1, MaxBytes: -1, MaxMsgsPerSubject: -1, MaxMsgSize: -1, MaxConsumers: -1,
		DenyDelete: true, DenyPurge: true, AllowAtomicPublish: true, PersistMode: jetstream.DefaultPersistMode,
	}
}

func (s *Store) eventsConfig() jetstream.StreamConfig {
	return s.history(s.eventsName(), s.subject("events", "*"), s.options.DuplicateWindow)
}

func (s *Store) journalConfig() jetstream.StreamConfig {
	// The expected sequence keeps a commit from landing twice, so a longer window would only cost memory.
	config := s.history(s.journalName(), s.subject("commit", ">"), time.Second)
	// A plain subscriber sees even a commit that is then refused, so facts get their public subject only in the stream.
	config.SubjectTransform = &jetstream.SubjectTransformConfig{Source: s.subject("commit", ">"), Destination: s.subject(">")}
	return config
}

// Prepare waits for NATS, creates the streams that are missing, and refuses a server or stream that could lose history.
func (s *Store) Prepare(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		err := s.prepare(ctx)
		if err == nil || errors.Is(err, errUnfit) {
			return err
		}
		if attempt%20 == 4 {
			s.options.Log.Warn("waiting for NATS", "error", err)
		}
		if err := pause(ctx, 250*time.Millisecond); err != nil {
			return err
		}
	}
}

func (s *Store) prepare(ctx context.Context) (err error) {
	if err := s.connected(); err != nil {
		return err
	}
	if err := checkServer(s.conn.ConnectedServerVersion(), s.conn.MaxPayload()); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 2*requestTimeout)
	defer cancel()
	var p prepared
	if p.events, err = s.ensure(ctx, s.eventsConfig()); err != nil {
		return err
	}
	if p.journal, err = s.ensure(ctx, s.journalConfig()); err != nil {
		return err
	}
	if p.shared, err = s.ensureShared(ctx); err != nil {
		return err
	}
	s.prepared.Store(&p)
	return nil
}

func (s *Store) handles() (*prepared, error) {
	if err := s.connected(); err != nil {
		return nil, err
	}
	if p := s.prepared.Load(); p != nil {
		return p, nil
	}
	return nil, errors.New("waiting for JetStream to provide the streams")
}

func checkServer(version string, maxPayload int64) error {
	var v [3]int
	if _, err := fmt.Sscanf(version, "%d.%d.%d", &v[0], &v[1], &v[2]); err != nil {
		return fmt.Errorf("read the server's version %q: %w", version, err)
	}
	if slices.Compare(v[:], []int{2, 12, 1}) < 0 {
		return fmt.Errorf("%w: the server is version %s, and atomic batches need 2.12.1 or later", errUnfit, version)
	}
	if maxPayload < 1<<20 {
		return fmt.Errorf("%w: max_payload is %d, and a delivery needs 1 MiB", errUnfit, maxPayload)
	}
	return nil
}

func (s *Store) ensure(ctx context.Context, want jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := s.js.Stream(ctx, want.Name)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = s.js.CreateStream(ctx, want)
	}
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && slices.Contains(lastingRefusals, refusal.ErrorCode) {
		return nil, fmt.Errorf("%w: stream %s: %w", errUnfit, want.Name, err)
	} else if err != nil {
		return nil, fmt.Errorf("stream %s: %w", want.Name, err)
	}
	got := stream.CachedInfo().Config
	if faults := unsafeSettings(got, want); len(faults) > 0 {
		return nil, fmt.Errorf("%w: stream %s could lose history: %s", errUnfit, want.Name, strings.Join(faults, "; "))
	}
	if got.Duplicates != want.Duplicates {
		got.Duplicates = want.Duplicates
		return s.js.UpdateStream(ctx, got)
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
		{got.DenyDelete && got.DenyPurge, "deny_delete and deny_purge must be on"},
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
