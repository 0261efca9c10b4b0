package node

import (
	"reflect"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
)

// ApplyConfig puts a configuration in force, wholly or not at all. Deliveries under way are not disturbed.
func ApplyConfig(n *Node, next *config.Config) error {
	old := n.Config()
	reconciler, err := n.reconciler.build(next)
	if err != nil {
		return err
	}
	sources, err := receiverSources(n, next)
	if err != nil {
		return err
	}
	if err := n.reloadOutbox(old, next); err != nil {
		return err
	}
	n.config.Store(next)
	n.receiver.SetSources(sources)
	if !reflect.DeepEqual(reconcilerSettings(old), reconcilerSettings(next)) {
		n.reconciler.replace(reconciler)
	}
	return nil
}

// needingRestart names the sections of a loaded configuration that differ from the one in force.
func needingRestart(inForce, loaded *config.Config) (keys []string) {
	for field, value := range reflect.ValueOf(*inForce).Fields() {
		key := field.Tag.Get("yaml")
		if key != "" && !reflect.DeepEqual(value.Interface(), reflect.ValueOf(*loaded).FieldByIndex(field.Index).Interface()) {
			keys = append(keys, key)
		}
	}
	return keys
}

// reconcilerSettings gives all that the reconciler depends on, so that a new signing secret does not interrupt it.
func reconcilerSettings(c *config.Config) map[string]config.Source {
	sources := map[string]config.Source{}
	for name, s := range c.Sources {
		s.Secrets, s.Tolerance = nil, 0
		sources[name] = s
	}
	return sources
}
