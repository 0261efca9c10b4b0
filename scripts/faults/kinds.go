package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// kind is a sort of fault. Inflict returns once the fault has ended, which may be before its effects have.
type kind struct {
	name    string
	weight  int
	inflict func(*trial, context.Context) error
}

func (k kind) needsDisk() bool {
	return strings.HasPrefix(k.name, "power-cut") || k.name == "fill-disk"
}

var clusterKinds = []kind{
	{"kill-node", 6, (*trial).killNode},
	{"kill-projector", 4, (*trial).killProjector},
	{"pause-node", 2, (*trial).pauseNode},
	{"race-projectors", 2, (*trial).raceProjectors},
	{"cut-off-node", 3, (*trial).cutOffNode},
	{"delete-view", 1, (*trial).deleteView},
	{"kill-server", 2, (*trial).killServer},
	{"pause-server", 2, (*trial).pauseServer},
	{"cut-off-server", 2, (*trial).cutOffServer},
	{"lose-quorum", 1, (*trial).loseQuorum},
	{"kill-everything", 1, (*trial).killEverything},
	{"fill-store", 2, (*trial).fillAccount},
	{"power-cut", 2, (*trial).cutAllPower},
	{"power-cut-server", 2, (*trial).cutServerPower},
}

var embeddedKinds = []kind{
	{"kill-node", 6, (*trial).killNode},
	{"stop-node", 1, (*trial).stopNode},
	{"pause-node", 1, (*trial).pauseNode},
	{"delete-view", 1, (*trial).deleteView},
	{"fill-store", 1, (*trial).fillEmbedded},
	{"power-cut", 4, (*trial).cutAllPower},
	{"fill-disk", 2, (*trial).fillDisk},
	{"flip-bit", 2, (*trial).flipBit},
}

func (o options) kinds() ([]kind, error) {
	kinds := clusterKinds
	if o.embedded {
		kinds = embeddedKinds
	}
	if o.only == "" {
		return kinds, nil
	}
	names := []string{loseDisk}
	for _, k := range kinds {
		names = append(names, k.name)
		if k.name == o.only {
			return []kind{k}, nil
		}
	}
	return nil, fmt.Errorf("-only is %q, and must be one of %s", o.only, names)
}

// schedule deals one of each kind, and then from shuffled decks that hold each kind by its weight.
func schedule(kinds []kind, n int, random *rand.Rand) (faults []kind) {
	var weighted []kind
	for _, k := range kinds {
		weighted = append(weighted, slices.Repeat([]kind{k}, k.weight)...)
	}
	for deck := slices.Clone(kinds); len(faults) < n; deck = weighted {
		random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		faults = append(faults, deck...)
	}
	return faults[:n]
}
