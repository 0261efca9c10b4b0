// Package audit checks the books against the event log, rebuilds the view, and repairs the books.
package audit

import (
	"context"
	"errors"
	"sync"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/view"
)

// Auditor does one long job at a time, on a live node.
type Auditor struct {
	projector   *projection.Projector
	streams     projection.Streams
	view        *view.Memory
	maintenance sync.Mutex
}

// New takes the projector's own streams and view.
func New(p *projection.Projector, streams projection.Streams, v *view.View) *Auditor {
	return &Auditor{projector: p, streams: streams, view: v.Memory()}
}

// ErrBusy means that a verify, replay or repair is already running on this node.
var ErrBusy = errors.New("a verify or replay is already running on this node")

// Place is where a fault lies.
type Place string

// The places.
const (
	// InStreams is a hole, or a journal that is ahead of its events.
	InStreams Place = "streams"
	// InJournal is a difference between JOURNAL and what EVENTS gives when folded today.
	InJournal Place = "journal"
	// InView is a difference between this node's view and JOURNAL.
	InView Place = "view"
)

// Difference is one thing that is not as it should be.
type Difference struct {
	Place    Place       `json:"place"`
	Source   string      `json:"source,omitempty"`
	Kind     domain.Kind `json:"kind,omitempty"`
	ObjectID string      `json:"object_id,omitempty"`
	Detail   string      `json:"detail"`
}

func (d Difference) key() domain.Key {
	return domain.Key{Source: d.Source, Kind: d.Kind, ID: d.ObjectID}
}

func differenceOf(place Place, key domain.Key, detail string) Difference {
	return Difference{place, key.Source, key.Kind, key.ID, detail}
}

// Progress is how far one stage of a long job has come.
type Progress struct {
	Stage string `json:"stage"`
	Done  uint64 `json:"done"`
	Total uint64 `json:"total"`
}

// Observer hears of a long job as it goes, so that nothing piles up in memory. Calls may come from several goroutines.
type Observer interface {
	Progress(Progress)
	Difference(Difference)
	// Note is something done or left undone, in plain words.
	Note(text string)
}

func stage(o Observer, name string) func(done, total uint64) {
	return func(done, total uint64) { o.Progress(Progress{name, done, total}) }
}

// Summary is what a long job covered and found.
type Summary struct {
	Events      uint64 `json:"events"`
	Objects     int64  `json:"objects"`
	Differences int    `json:"differences" doc:"Found by verify, or left by a repair."`
	Rereads     int    `json:"rereads" doc:"Objects that a repair had worked out again, or that a dry run would."`
	WouldShip   int    `json:"would_ship,omitempty" doc:"Dry runs only: the orders that the repair would ship."`
}

// Replay rebuilds the view from JOURNAL.
func (a *Auditor) Replay(ctx context.Context, o Observer) (Summary, error) {
	if !a.maintenance.TryLock() {
		return Summary{}, ErrBusy
	}
	defer a.maintenance.Unlock()
	err := a.rebuild(ctx, o)
	head := a.view.Head()
	return Summary{Events: head.Event.Seq, Objects: head.Objects}, err
}

func (a *Auditor) rebuild(ctx context.Context, o Observer) error {
	return a.projector.Rebuild(ctx, stage(o, "rebuilding the view"))
}
