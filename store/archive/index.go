package archive

import (
	"cmp"
	"slices"

	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/store/streams"
)

// index says which message of ARCHIVE holds each event. Where several do, the latest counts.
type index struct {
	// spans are in order, and do not overlap.
	spans []span
	// salvaged maps the message of each event that Salvage kept whole to that event.
	salvaged map[uint64]uint64
	// packs are those that were last used, by message.
	packs map[uint64]pack
	// erasures are by id, and unreadErasures are the messages that have yet to be fetched for them.
	erasures       map[string]Erasure
	unreadErasures []uint64

	// through is the last message of ARCHIVE that has been read, and disconnects the connection's count at that time.
	through, disconnects uint64
}

type span struct {
	Range
	message uint64
}

func newIndex(disconnects uint64) *index {
	return &index{salvaged: map[uint64]uint64{}, packs: map[uint64]pack{}, erasures: map[string]Erasure{}, disconnects: disconnects}
}

// from gives the place of the first span that reaches seq.
func (x *index) from(seq uint64) int {
	i, _ := slices.BinarySearchFunc(x.spans, seq, func(s span, seq uint64) int { return cmp.Compare(s.Last, seq) })
	return i
}

// find gives 0 for an event that is not archived.
func (x *index) find(seq uint64) (message uint64) {
	if i := x.from(seq); i < len(x.spans) && x.spans[i].First <= seq {
		return x.spans[i].message
	}
	return 0
}

// packed reports whether a pack holds the event.
func (x *index) packed(seq uint64) bool {
	message := x.find(seq)
	return message != 0 && x.salvaged[message] == 0
}

func (x *index) put(s span) {
	i := x.from(s.First)
	j := i
	for j < len(x.spans) && x.spans[j].First <= s.Last {
		j++
	}
	with := []span{s}
	if i < j && x.spans[i].First < s.First {
		with = slices.Insert(with, 0, span{Range{x.spans[i].First, s.First - 1}, x.spans[i].message})
	}
	if i < j && x.spans[j-1].Last > s.Last {
		with = append(with, span{Range{s.Last + 1, x.spans[j-1].Last}, x.spans[j-1].message})
	}
	x.spans = slices.Replace(x.spans, i, j, with...)
}

// count is how many events up to a sequence are archived.
func (x *index) count(through uint64) (n uint64) {
	for _, s := range x.spans {
		if s.First <= through {
			n += min(s.Last, through) - s.First + 1
		}
	}
	return n
}

// add takes in the next message of ARCHIVE.
func (x *index) add(m streams.Message) error {
	if err := checkFormat(m); err != nil {
		return err
	}
	x.through = m.Seq
	if m.Source() == erasureSubject {
		x.unreadErasures = append(x.unreadErasures, m.Seq)
		return nil
	}
	for _, r := range Holds(m) {
		x.put(span{r, m.Seq})
		if m.Source() == salvagedSubject {
			x.salvaged[m.Seq] = r.First
		}
	}
	return nil
}

// remember keeps a pack at hand, in place of any other if there are too many.
func (x *index) remember(message uint64, p pack) {
	for other := range x.packs {
		if len(x.packs) < tuning.Store.ArchivePacks {
			break
		}
		delete(x.packs, other)
	}
	x.packs[message] = p
}
