package streams

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/oklog/ulid/v2"

	"github.com/paystate/paystate/internal/limits"
)

// The names of the values in the identity stream.
const (
	storeIDName     = "id"
	sourceStartName = "started."
)

// IdentityConfig is the settings of the stream that says which store this is, and when each source started.
// Each value has a subject of its own, and is written once.
func (c *Conn) IdentityConfig() jetstream.StreamConfig {
	return c.History(c.Identity(), c.Subject("identity", ">"), time.Second)
}

// StoreID names this store. The first node to ask chooses it, and a restore keeps it.
func (c *Conn) StoreID(ctx context.Context) (string, error) {
	return c.SetOnce(ctx, storeIDName, strings.ToLower(ulid.Make().String()))
}

// SourceStart is when a node first ran with the source, in whole seconds. The first node to ask sets it, and a restore keeps it.
func (c *Conn) SourceStart(ctx context.Context, source string) (time.Time, error) {
	text, err := c.SetOnce(ctx, sourceStartName+source, time.Now().UTC().Format(time.RFC3339))
	if err != nil {
		return time.Time{}, err
	}
	return time.Parse(time.RFC3339, text)
}

// SetOnce stores a value in the identity stream unless the name has one, and returns the one that stands.
func (c *Conn) SetOnce(ctx context.Context, name, value string) (string, error) {
	handles, err := c.Handles()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, limits.Publish)
	defer cancel()
	subject := c.Subject("identity", name)
	for {
		m, err := handles.identity.GetLastMsgForSubject(ctx, subject)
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
