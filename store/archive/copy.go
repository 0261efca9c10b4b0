package archive

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/paystate/paystate/store/record"
	"github.com/paystate/paystate/store/streams"
)

// Follow calls each for every message of EVENTS after the position, and waits for more. An event that is only in
// ARCHIVE is given as its bare position.
func (a *Archive) Follow(ctx context.Context, after record.Position, each func(streams.Message) error) error {
	source := streams.Source{Pick: pickEvents, Fill: func(ctx context.Context, seq uint64) (streams.Message, error) {
		m, err := a.archived(ctx, seq)
		return streams.Message{Position: m.Position}, err
	}}
	return a.conn.Read(ctx, source, after, record.Forever, each)
}

// IsSalvaged reports whether a message of ARCHIVE holds one whole event that was put back into a hole.
func IsSalvaged(m streams.Message) bool { return m.Source() == salvagedSubject }

// Through cuts a message of ARCHIVE down to the events up to last, for a log that is restored only that far.
// The later sequences will belong to other events.
func Through(namespace streams.Namespace, m streams.Message, last uint64) (_ streams.Message, keep bool, err error) {
	if m.Source() == erasureSubject {
		return erasureThrough(m, last)
	}
	held := Holds(m)
	if len(held) == 0 || held[len(held)-1].Last <= last {
		return m, true, nil
	}
	events, err := Unpack(namespace, m)
	events = slices.DeleteFunc(events, func(e streams.Message) bool { return e.Seq > last })
	if err != nil || len(events) == 0 {
		return m, false, err
	}
	packs, err := encodePacks(m.Subject, events) // a part of one pack fits in one
	if err != nil {
		return m, false, err
	}
	m.Header, m.Data = packs[0].Header, packs[0].Data
	return m, true, nil
}

func erasureThrough(m streams.Message, last uint64) (_ streams.Message, keep bool, err error) {
	var e Erasure
	if err := json.Unmarshal(m.Data, &e); err != nil {
		return m, false, err
	}
	all, err := ParseRanges(e.Events)
	if err != nil {
		return m, false, err
	}
	var kept Ranges
	for seq := range all.All() {
		if seq <= last {
			kept = kept.Add(seq)
		}
	}
	e.Events = kept.String()
	m.Data, err = json.Marshal(e)
	return m, true, err
}
