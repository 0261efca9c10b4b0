package view

import (
	"context"
	"database/sql"
	"hash/maphash"
	"sync/atomic"

	"github.com/paystate/paystate/internal/tuning"
)

// idFilter is a Bloom filter of the ids of events and objects. Nearly every event and many objects are new, and it saves
// the fold from looking for those.
type idFilter struct {
	seed  maphash.Seed
	words []atomic.Uint64
	// unread are the queries for the ids that the file had when it was opened, of which the first has come to after.
	unread []string
	after  string
}

func newIDFilter() *idFilter {
	return &idFilter{seed: maphash.MakeSeed(), words: make([]atomic.Uint64, tuning.Projection.FilterBytes/8), unread: []string{
		"SELECT id FROM objects WHERE id > ? ORDER BY id LIMIT ?",
		"SELECT id FROM events WHERE id > ? AND outcome != 'duplicate' ORDER BY id LIMIT ?",
	}}
}

// place puts an id's four bits in one word, so that it costs one cache miss.
func (f *idFilter) place(id string) (word *atomic.Uint64, bits uint64) {
	h := maphash.String(f.seed, id)
	return &f.words[h>>24%uint64(len(f.words))], 1<<(h&63) | 1<<(h>>6&63) | 1<<(h>>12&63) | 1<<(h>>18&63)
}

// add must come before the id's row is written.
func (f *idFilter) add(id string) {
	word, bits := f.place(id)
	word.Or(bits)
}

func (f *idFilter) mayHold(id string) bool {
	word, bits := f.place(id)
	return len(f.unread) > 0 || word.Load()&bits == bits
}

// readMore takes in some more of the stored ids. It is called only under load, so a quiet node never reads them all.
func (f *idFilter) readMore(db *writer) error {
	if len(f.unread) == 0 {
		return nil
	}
	count := 0
	err := db.each(context.Background(), func(rows *sql.Rows) error {
		id, err := scanValue[string](rows)
		if err == nil {
			f.add(id)
			f.after, count = id, count+1
		}
		return err
	}, f.unread[0], f.after, tuning.Projection.FilterReads)
	if err == nil && count < tuning.Projection.FilterReads {
		f.unread, f.after = f.unread[1:], ""
	}
	return err
}
