package provider

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// Set holds providers by name.
type Set map[string]*Description

// NewSet names each provider as it names itself.
func NewSet(providers ...Description) Set {
	set := Set{}
	for _, p := range providers {
		set[p.Name] = &p
	}
	return set
}

// Names lists the providers, sorted.
func (s Set) Names() []string { return slices.Sorted(maps.Keys(s)) }

// Knows reports whether there is a provider of that name.
func (s Set) Knows(name string) bool { return s[name] != nil }

// Read reads an event with the provider that its settings name.
func (s Set) Read(e input.Event) (input.Reading, error) {
	p := s[e.Settings.Provider]
	if p == nil {
		return input.Reading{}, fmt.Errorf("this build has no provider %.40q", e.Settings.Provider)
	}
	return p.ReadEvent(e)
}

// ReadEvent reads an event that came from the provider. The caller runs Check on the reading.
// An error makes the event unreadable; the reading beside it has only the type, kind and object id, as far as known.
func (d *Description) ReadEvent(e input.Event) (input.Reading, error) {
	r, err := d.readByOrigin(e)
	if len(r.Type) > limits.Text {
		r.Type, err = "", fmt.Errorf("the event's type is longer than %d bytes", limits.Text)
	}
	if err != nil {
		return input.Reading{Type: r.Type, Kind: r.Kind, ObjectID: r.ObjectID}, err
	}
	if r.Ask == e.Answers { // an answer that asked its own question again would never end
		r.Ask = input.Ref{}
	}
	if len(r.Snapshots) > 0 {
		r.Resolution = cmp.Or(r.Resolution, d.Resolution)
	}
	return r, nil
}

// The bodies of lookup events that end an ask to which the provider has no answer.
const (
	NotFound    = `{"paystate":"not_found"}`
	Unsupported = `{"paystate":"unsupported"}`
)

func unanswered(ref input.Ref, reason string) input.Reading {
	return input.Reading{Type: "lookup", Kind: domain.Kind(ref.Type), ObjectID: ref.ID, Ignored: fmt.Sprintf(reason, ref.Type)}
}

func (d *Description) readByOrigin(e input.Event) (input.Reading, error) {
	switch {
	case e.Origin == input.FromLookup && string(e.Body) == NotFound:
		return unanswered(e.Answers, "The provider knows no such %.40s."), nil
	case e.Origin == input.FromLookup && string(e.Body) == Unsupported:
		return unanswered(e.Answers, "The provider cannot be asked about a %.40s."), nil
	case (e.Origin == input.FromWebhook || e.Origin == input.FromBackfill) && d.ReadMapped != nil:
		return d.ReadMapped(e.Body, e.Mapping, e.Settings)
	case e.Origin == input.FromWebhook, e.Origin == input.FromBackfill:
		return d.Read(e.Body, e.Settings)
	case e.Origin == input.FromLookup && d.ReadLookup != nil:
		return d.ReadLookup(e.Body, e.Settings)
	}
	return input.Reading{}, fmt.Errorf("%s has no events of origin %.40q", d.Name, e.Origin)
}
