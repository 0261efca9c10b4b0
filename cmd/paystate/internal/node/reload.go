package node

import (
	"reflect"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
)

// applyConfig puts a checked configuration's reloadable keys in force, all or none. Deliveries under way are not disturbed.
// It names the other sections that differ, which take a restart.
func applyConfig(n *Node, loaded *config.Config) (needRestart []string, err error) {
	old := n.Config()
	next := old.Reloaded(loaded)
	// The new tokens must suit the address that is still in use.
	if err := next.Check(); err != nil {
		return nil, err
	}
	reconciler, err := n.reconciler.build(&next)
	if err != nil {
		return nil, err
	}
	sources, err := receiverSources(n, &next)
	if err != nil {
		return nil, err
	}
	if err := n.reloadOutbox(old, &next); err != nil {
		return nil, err
	}
	n.config.Store(&next)
	n.receiver.SetSources(sources)
	if !reflect.DeepEqual(asked(old), asked(&next)) {
		n.reconciler.replace(reconciler)
	}
	for field, value := range reflect.ValueOf(next).Fields() {
		if !reflect.DeepEqual(value.Interface(), reflect.ValueOf(*loaded).FieldByIndex(field.Index).Interface()) {
			needRestart = append(needRestart, field.Tag.Get("yaml"))
		}
	}
	return needRestart, nil
}

// asked gives all that the reconciler depends on, so that a new signing secret does not interrupt it.
func asked(c *config.Config) map[string]config.Source {
	sources := map[string]config.Source{}
	for name, s := range c.Sources {
		if s.API == nil {
			continue
		}
		s.Secrets, s.Tolerance = nil, 0
		sources[name] = s
	}
	return sources
}
