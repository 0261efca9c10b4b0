package view

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"
	"maps"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/internal/journal"
)

var (
	insertEvents  = newBulk("INSERT INTO events VALUES ", 12, "")
	insertFacts   = newBulk("INSERT INTO facts VALUES ", 7, "")
	insertAliases = newBulk("INSERT OR IGNORE INTO aliases VALUES ", 2, "")
	insertObjects = newBulk("INSERT INTO objects VALUES ", 10, "")
)

// Syncing the write-ahead log holds up the syncs that deliveries wait for, so the log is kept short. After a transaction
// of busyTransaction events throughput matters more, and a long log copies each page to the database less often.
const (
	busyTransaction = 200
	shortLog        = "PRAGMA wal_autocheckpoint = 1024"
	longLog         = "PRAGMA wal_autocheckpoint = 16384"
)

// Apply writes one or more commits, which follow the view's head in order, in one transaction.
// The fold can go on using the view while Apply waits for the next.
func (v *View) Apply(commits iter.Seq[*journal.Commit]) error {
	v.mu.RLock()
	defer v.mu.RUnlock()
	head := v.Head()
	w := writing{statements: v.file.writer, known: head.Objects, objects: map[int64]journal.Object{}, mixes: map[mixRow]bool{}, sums: newSums()}
	step := func(work func() error) error {
		v.writing.Lock()
		defer v.writing.Unlock()
		if err := work(); err != nil {
			_ = w.exec("ROLLBACK") // fails only where SQLite has already rolled back
			return classify(fmt.Errorf("apply the journal up to %d: %w", head.Journal.Seq, err))
		}
		return nil
	}
	// The pool has one connection, so these statements bracket the others and none needs preparing again.
	if err := step(func() error { return w.exec("BEGIN IMMEDIATE") }); err != nil {
		return err
	}
	for c := range commits {
		head = c.Head
		if err := step(func() error { return errors.Join(w.addCommit(c), w.flushRows()) }); err != nil {
			return err
		}
	}
	if err := step(func() error { return w.commit(head) }); err != nil {
		return err
	}
	v.publish(head)
	return nil
}

// writing gathers one transaction's rows.
type writing struct {
	*statements
	events, facts []any
	folded        int                      // events so far
	known         int64                    // objects with rows already
	objects       map[int64]journal.Object // the last state of each
	mixes         map[mixRow]bool          // those written
	text, packed  []byte                   // reused
	sums          sums
}

func (w *writing) commit(head journal.Head) error {
	text, err := json.Marshal(head)
	if err != nil {
		return err
	}
	if err := errors.Join(w.writeObjects(), w.sums.write(w.statements), w.exec("UPDATE head SET head = ?", string(text))); err != nil {
		return err
	}
	logLength := shortLog
	if w.folded >= busyTransaction {
		logLength = longLog
	}
	if _, err := w.db.Exec(logLength); err != nil { // a pragma acts when it is prepared
		return err
	}
	return w.exec("COMMIT")
}

func (w *writing) flushRows() error {
	err := errors.Join(insertEvents.run(w.events, w.exec), insertFacts.run(w.facts, w.exec))
	w.events, w.facts = w.events[:0], w.facts[:0]
	return err
}

func (w *writing) addCommit(c *journal.Commit) error {
	if c.Resumed {
		// The lost events stay, since they were booked, but their sequences now belong to others.
		const move = `UPDATE events SET seq = seq - (SELECT max(seq) - min(0, min(seq)) + 1 FROM events) WHERE seq > ?`
		if err := w.exec(move, int64(c.Head.Event.Seq)); err != nil {
			return err
		}
	}
	w.folded += len(c.Events)
	next := 0
	for i := range c.Events {
		e := &c.Events[i]
		if err := w.addEvent(e); err != nil {
			return err
		}
		if err := w.addFacts(int64(c.FirstSeq)+int64(next), e, c.Facts[next:next+e.Facts]); err != nil {
			return err
		}
		next += e.Facts
	}
	for _, o := range c.Objects {
		w.objects[o.Number] = o
	}
	return nil
}

func (w *writing) addEvent(e *journal.Event) error {
	w.events = append(w.events, int64(e.Seq), e.Source, e.ID, string(e.Origin), e.Type, string(e.Outcome), e.Reason,
		e.Object, orNull(string(e.Kind)), orNull(e.ObjectID), int64(e.OccurredAt), int64(e.BookedAt))
	w.sums.addEvent(e)
	var problems []error
	if e.Answers != nil {
		problems = append(problems, w.exec("DELETE FROM asks WHERE source = ? AND type = ? AND id = ? AND asked_at <= ?",
			e.Source, e.Answers.Type, e.Answers.ID, int64(e.OccurredAt)))
	}
	if e.Ask != nil {
		problems = append(problems, w.exec("INSERT OR REPLACE INTO asks VALUES (?, ?, ?, ?)", e.Source, e.Ask.Type, e.Ask.ID, int64(e.BookedAt)))
	}
	for _, m := range e.Mended {
		problems = append(problems, w.flushRows(), w.mend(e, m))
	}
	return errors.Join(problems...)
}

// mend joins an earlier event to the object that a reread found it to be about.
func (w *writing) mend(reread *journal.Event, m journal.Mended) error {
	if err := w.sums.moveToApplied(w.statements, m.Seq); err != nil {
		return err
	}
	return w.exec(`UPDATE events SET object = ?, kind = NULL, object_id = NULL, type = ?, outcome = 'applied',
		reason = ? || outcome || ': ' || reason WHERE seq = ? AND outcome != 'duplicate'`,
		reread.Object, m.Type, "Read again by "+reread.ID+". At first it was ", int64(m.Seq))
}

// addFacts takes one event's facts, of which the first is at seq.
func (w *writing) addFacts(seq int64, e *journal.Event, facts []journal.Fact) (err error) {
	var occurredAt *int64
	for _, f := range facts {
		if f.Entry != nil {
			occurredAt = new(f.Entry.OccurredAt.UnixMicro())
			w.sums.addEntry(e.BookedAt, f.Entry)
		}
	}
	if len(facts) == 0 || facts[0].JSON == nil { // a fold that only checks the journal gives no JSON
		return nil
	}
	w.text = append(w.text[:0], e.Source...)
	for _, f := range facts {
		w.text = append(w.text, f.Type...)
	}
	mix := crc32.ChecksumIEEE(w.text)
	w.text = w.text[:0]
	for i, f := range facts {
		w.text = append(append(w.text, f.JSON...), '\n')
		if key := (mixRow{f.Type, e.Source, mix}); !w.mixes[key] {
			w.mixes[key] = true
			err = errors.Join(err, w.exec("INSERT OR IGNORE INTO mixes VALUES (?, ?, ?)", string(f.Type), e.Source, int64(mix)))
		}
		if f.Review != nil {
			err = errors.Join(err, w.addReview(seq+int64(i), e, f))
		}
	}
	w.packed = s2.Encode(w.packed[:cap(w.packed)], w.text)
	w.facts = append(w.facts, seq+int64(len(facts)-1), e.Object, int64(e.Version), int64(mix), int64(e.BookedAt), occurredAt, bytes.Clone(w.packed))
	return err
}

type mixRow struct {
	factType domain.FactType
	source   string
	mix      uint32
}

func (w *writing) addReview(seq int64, e *journal.Event, f journal.Fact) error {
	body, err := json.Marshal(f.Review)
	if err != nil {
		return err
	}
	if f.Review.Resolution == nil {
		return w.exec("INSERT INTO reviews VALUES (?, ?, ?, ?, 1, ?)", seq, f.Review.ID, e.Object, e.Source, body)
	}
	return w.exec("UPDATE reviews SET open = 0, body = ? WHERE id = ?", body, f.Review.ID)
}

func (w *writing) writeObjects() error {
	objects := make([]any, 0, 9*len(w.objects))
	var aliases []any
	for _, number := range slices.Sorted(maps.Keys(w.objects)) {
		stored := w.objects[number]
		o := stored.State.Object()
		doubt, since := stored.State.Doubt()
		sinceMicros := int64(journal.TimeOf(since))
		sum, state := checksum(stored.Encoded), []byte(stored.Encoded)
		if number > w.known {
			objects = append(objects, number, o.Source, string(o.Kind), o.ID, string(o.Status), o.OrderRef, int64(doubt), sinceMicros, sum, state)
		} else if err := errors.Join(
			w.exec("UPDATE objects SET status = ?, doubt = ?, doubt_since = ?, checksum = ?, state = ? WHERE number = ?", string(o.Status), int64(doubt), sinceMicros, sum, state, number),
			// Setting it to what it was would still rewrite a page at a random place in its index.
			w.exec("UPDATE objects SET order_ref = ?1 WHERE number = ?2 AND order_ref IS NOT ?1", o.OrderRef, number),
		); err != nil {
			return err
		}
		for _, alias := range o.Aliases {
			aliases = append(aliases, alias, number)
		}
		if err := w.updateReviews(stored.State.Reviews()); err != nil {
			return err
		}
	}
	return errors.Join(insertObjects.run(objects, w.exec), insertAliases.run(aliases, w.exec))
}

// updateReviews keeps up with details that change while a review is open, which no fact announces.
func (w *writing) updateReviews(open []domain.Review) error {
	for _, review := range open {
		body, err := json.Marshal(review)
		if err == nil {
			err = w.exec("UPDATE reviews SET body = ? WHERE id = ?", body, review.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
