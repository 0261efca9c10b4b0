// Package journal is the stored format of a commit's checkpoint: JSON, compressed as one S2 block.
package journal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/store/record"
)

// Format is the version that this release writes. It reads all earlier ones.
const Format = 3

// Reader keeps something up with JOURNAL, as the view and the mirror do.
type Reader interface {
	// Head is where it stands.
	Head() Head
	// Apply takes commits that follow Head in order, all or none.
	Apply(commits iter.Seq[*Commit]) error
}

// ErrDamaged means that a commit cannot be read, or does not follow the one before it.
var ErrDamaged = errors.New("the journal is damaged")

// Head is where projection stands after a commit.
type Head struct {
	// Journal is the commit's last message. It is known once the commit has landed.
	Journal record.Position `json:"journal,omitzero"`
	// Event is the last event folded.
	Event record.Position `json:"event"`
	// BookedAt is that event's booking time, which never goes back, even if a server's clock does.
	BookedAt Time `json:"booked_at"`
	// Objects is how many are known. They are numbered from 1 in the order in which they became so.
	Objects int64  `json:"objects"`
	Node    string `json:"node"`
	// Format is that of the newest release that has folded, or 0 for format 1. The objects known when it took over are ToUpgrade, of which
	// the first Upgraded have been brought up to date. No event is folded until all have.
	Format    int   `json:"format,omitempty"`
	ToUpgrade int64 `json:"to_upgrade,omitempty"`
	Upgraded  int64 `json:"upgraded,omitempty"`
}

// Upgrading reports whether objects of an earlier format are still to be brought up to date.
func (h Head) Upgrading() bool { return h.Format < Format && h.Objects > 0 || h.Upgraded < h.ToUpgrade }

// Time is Unix time in microseconds, with 0 for none.
type Time int64

// TimeOf converts, dropping nanoseconds.
func TimeOf(t time.Time) Time {
	if t.IsZero() {
		return 0
	}
	return Time(t.UnixMicro())
}

// UTC converts back.
func (t Time) UTC() time.Time { return time.UnixMicro(int64(t)).UTC() }

// Commit is a batch of folded events.
type Commit struct {
	Format int `json:"format"`
	// Previous is the id of the commit before.
	Previous string `json:"previous"`
	Head     Head   `json:"head"`
	// Resumed says that EVENTS lost what came after Head.Event, and that folding goes on from there.
	Resumed bool     `json:"resumed,omitempty"`
	Events  []Event  `json:"events"`
	Objects []Object `json:"objects"`

	// Facts are messages of their own, from FirstSeq on, in the order of their events.
	Facts    []Fact `json:"-"`
	FirstSeq uint64 `json:"-"`
	// Abandons is the stored commit's.
	Abandons bool `json:"-"`
	// MoreSoon says that the next commit is likely to be on its way, so that a reader does well to wait and take both at once.
	MoreSoon bool `json:"-"`
}

// Event is what became of one event.
type Event struct {
	Seq     uint64        `json:"seq"`
	Source  string        `json:"source"`
	ID      string        `json:"id"`
	Origin  input.Origin  `json:"origin"`
	Type    string        `json:"type"`
	Outcome input.Outcome `json:"outcome"`
	Reason  string        `json:"reason"`
	// Code says why it was ignored, where status reports on that.
	Code input.IgnoreCode `json:"code,omitempty"`
	// Object is the number of the object. While that is unknown, Kind and ObjectID hold what the event named.
	Object     int64       `json:"object,omitempty"`
	Kind       domain.Kind `json:"kind,omitempty"`
	ObjectID   string      `json:"object_id,omitempty"`
	OccurredAt Time        `json:"at,omitempty"`
	BookedAt   Time        `json:"booked"`
	// Facts is how many it gave, and Version is the object's in them.
	Facts   int `json:"facts,omitempty"`
	Version int `json:"version,omitempty"`
	// Others are the further objects that it named, or gave facts about. Their facts follow its own, in this order.
	Others []Effect `json:"others,omitempty"`
	// Asks are things to look up, of which format 1 has one, in Ask. Answers closes the asks made before OccurredAt.
	Asks    []input.Ref `json:"asks,omitempty"`
	Ask     *input.Ref  `json:"ask,omitempty"`
	Answers *input.Ref  `json:"answers,omitempty"`
	// Mended are the earlier events that a reread has made part of the object.
	Mended []Mended `json:"mended,omitempty"`
}

// Resendable reports whether the event could not be used as the source was set up then. A resend may fare better, and is the
// only way to book it once its body has been erased, so its id does not count as seen.
func (e *Event) Resendable() bool { return e.Outcome == input.Unreadable || e.Code != "" }

// Effect is what an event did to an object beside its own.
type Effect struct {
	Object  int64 `json:"object"`
	Facts   int   `json:"facts,omitempty"`
	Version int   `json:"version,omitempty"`
	// Named says that the event belongs to the object's timeline.
	Named bool `json:"named,omitempty"`
}

// Mended is an event that was first read otherwise, or not at all.
type Mended struct {
	Seq  uint64 `json:"seq"`
	Type string `json:"type"`
}

// Object is the full state of an object that the commit touched.
type Object struct {
	Number  int64           `json:"number"`
	Encoded json.RawMessage `json:"state"`
	State   fold.State      `json:"-"`
}

// Encode gives the commit's stored form.
func (c *Commit) Encode(id string) (record.Commit, error) {
	c.Format = Format
	stored := record.Commit{ID: id, Abandons: c.Abandons, Facts: make([]record.Fact, len(c.Facts))}
	for i, f := range c.Facts {
		stored.Facts[i] = f.Fact
	}
	b := cmp.Or(spareBuffers.Swap(nil), &buffers{})
	defer spareBuffers.Store(b)
	var err error
	b.text, err = json.Append(b.text[:0], c, json.TrustRawMessage)
	b.packed = s2.Encode(slices.Grow(b.packed[:0], s2.MaxEncodedLen(len(b.text))), b.text)
	stored.Checkpoint = bytes.Clone(b.packed)
	return stored, err
}

type buffers struct{ text, packed []byte }

// spareBuffers outlasts collections, which would empty a sync.Pool several times a second.
var spareBuffers atomic.Pointer[buffers]

// Decode reads a commit and checks that it is whole and follows the given head.
func Decode(checkpoint []byte, facts []record.Fact, first uint64, last record.Position, after Head) (*Commit, error) {
	damaged := func(cause error) error { return fmt.Errorf("%w: the commit at %d: %w", ErrDamaged, last.Seq, cause) }
	c := &Commit{FirstSeq: first, Facts: make([]Fact, len(facts))}
	text, err := s2.Decode(nil, checkpoint)
	if err == nil {
		_, err = json.Parse(text, c, json.DontCopyRawMessage|json.DisallowUnknownFields)
	}
	if err != nil && json.Unmarshal(text, c) == nil && c.Format <= Format {
		return nil, fmt.Errorf("the commit at %d: %w, so it was %w", last.Seq, err, input.ErrNewerFormat)
	}
	if c.Format > Format {
		return nil, fmt.Errorf("the commit at %d has format %d, %w", last.Seq, c.Format, input.ErrNewerFormat)
	}
	if err != nil || c.Format < 1 {
		return nil, damaged(errors.New("its checkpoint cannot be read"))
	}
	c.Head.Journal = last
	if err := c.follows(after); err != nil {
		return nil, damaged(err)
	}
	for i := range c.Objects {
		c.Objects[i].State, err = fold.DecodeState(c.Objects[i].Encoded)
		if errors.Is(err, input.ErrNewerFormat) {
			return nil, fmt.Errorf("the commit at %d: %w", last.Seq, err)
		} else if err != nil {
			return nil, damaged(err)
		}
	}
	for i, e := range c.Events {
		if e.Ask != nil {
			c.Events[i].Asks = []input.Ref{*e.Ask}
		}
	}
	for i, f := range facts {
		if c.Facts[i], err = decodeFact(f); err != nil {
			return nil, damaged(err)
		}
	}
	return c, nil
}

func (c *Commit) follows(after Head) error {
	if c.Previous != after.Journal.ID {
		return fmt.Errorf("it follows commit %q, but %q stands before it", c.Previous, after.Journal.ID)
	}
	facts, seq := 0, after.Event.Seq
	for _, e := range c.Events {
		seq++
		if e.Seq != seq {
			return fmt.Errorf("it folds event %d where %d was next", e.Seq, seq)
		}
		facts += e.Facts
		for _, other := range e.Others {
			facts += other.Facts
		}
	}
	if facts != len(c.Facts) {
		return fmt.Errorf("it names %d facts and has %d", facts, len(c.Facts))
	}
	return nil
}
