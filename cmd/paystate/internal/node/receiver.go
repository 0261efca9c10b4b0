package node

import (
	"context"
	"fmt"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
)

// receiverSources gives the configured sources as the receiver needs them.
func receiverSources(n *Node, c *config.Config) (map[string]ingest.Source, error) {
	sources := make(map[string]ingest.Source, len(c.Sources))
	for name, s := range c.Sources {
		source, err := s.Receiving()
		if err != nil {
			return nil, fmt.Errorf("sources.%s.%w", name, err)
		}
		source.Read = n.readings.saving(source.Read)
		if len(s.Secrets) > 0 {
			source.Accept = n.Monitor.NoteSignatures(name, source.Accept)
		}
		source.Ping = func(ctx context.Context, ref input.Ref) (bool, error) { return n.Reconciler().Ping(ctx, name, ref) }
		if mapping := s.Mapping(); mapping != nil {
			settings := input.Settings{Provider: source.Settings.Provider, Test: source.Settings.Test}
			n.mappings.add(input.Event{Source: name, ID: source.Settings.Mapping, Origin: input.FromMapping, Settings: settings, Body: mapping})
		}
		sources[name] = source
		n.Monitor.AddSource(name)
	}
	return sources, nil
}
