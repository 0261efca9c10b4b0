package streams

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/limits"
)

// IdentityConfig is the settings of the stream that says which store this is, and when each source started.
// Each value has a subject of its own. Unlike the shared bucket, it is backed up, and its reads are never stale.
func (c *Conn) IdentityConfig() jetstream.StreamConfig {
	return c.History(c.Identity(), c.Subject("identity", ">"), time.Second)
}

// SourceStart is when a node first ran with the source, in whole seconds. If that is not yet known, it becomes at.
func (c *Conn) SourceStart(ctx context.Context, source string, at time.Time) (time.Time, error) {
	text, err := c.SetOnce(ctx, "started."+source, at.UTC().Format(time.RFC3339))
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339, text)
}

// SetOnce stores a value in the identity stream unless the name has one, and returns the one that stands.
func (c *Conn) SetOnce(ctx context.Context, name, value string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, limits.Publish)
	defer cancel()
	stream, err := c.ensure(ctx, c.IdentityConfig())
	if err != nil {
		return "", err
	}
	for subject := c.Subject("identity", name); ; {
		m, err := stream.GetLastMsgForSubject(ctx, subject)
		if err == nil {
			return string(m.Data), nil
		}
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			_, err = c.JS.Publish(ctx, subject, []byte(value), jetstream.WithExpectLastSequencePerSubject(0))
		}
		if err != nil && !LostRace(err) {
			return "", fmt.Errorf("stream %s: %w", c.Identity(), err)
		}
	}
}

// SetAnew replaces a value in the identity stream.
func (c *Conn) SetAnew(ctx context.Context, name, value string) error {
	if _, err := c.ensure(ctx, c.IdentityConfig()); err != nil {
		return err
	}
	_, err := c.JS.Publish(ctx, c.Subject("identity", name), []byte(value))
	return err
}
