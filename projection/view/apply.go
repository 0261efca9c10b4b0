package view

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/internal/journal"
)

// OR FAIL spares SQLite a journal for each statement. Any failure rolls back the whole transaction anyway.
var (
	insertEvents  = newBulk("INSERT OR FAIL INTO events VALUES ", 12, "")
	insertFacts   = newBulk("INSERT OR FAIL INTO facts VALUES ", 8, "")
	insertAliases = newBulk("INSERT OR IGNORE INTO aliases VALUES ", 2, "")
	upsertObjects = newBulk("INSERT OR FAIL INTO objects VALUES ", 9, ` ON CONFLICT (number) DO UPDATE SET
		status = excluded.status, order_ref = excluded.order_ref, doubt = excluded.doubt, checksum = excluded.checksum, state = excluded.state`)
)

// Apply writes commits, which follow the view's head in order, in one transaction.
func (v *View) Apply(commits []*journal.Commit) error {
	v.mu.RLock()
	defer v.mu.RUnlock()
	w := writing{statements: v.file.writer, objects: map[int64]journal.Object{}, sums: newSums()}
	// The pool has one connection, so these statements bracket the others and none needs preparing again.
	if err := w.exec("BEGIN IMMEDIATE"); err != nil {
		return classify(err)
	}
	head := commits[len(commits)-1].Head
	if err := w.apply(commits, head); err != nil {
		_ = w.exec("ROLLBACK") // fails only where SQLite has already rolled back
		return classify(fmt.Errorf("apply the journal up to %d: %w", head.Journal.Seq, err))
	}
	v.publish(head)
	return nil
}

// writing gathers one transaction's rows.
type writing struct {
	*statements
	events, facts []any
	objects       map[int64]journal.Object // the last state of each
	sums          sums
}

func (w *writing) apply(commits []*journal.Commit, head journal.Head) error {
	for _, c := range commits {
		if err := errors.Join(w.addCommit(c), w.flushRows()); err != nil {
			return err
		}
	}
	text, err := json.Marshal(head)
	if err != nil {
		return err
	}
	if err := errors.Join(w.writeObjects(), w.sums.write(w.statements), w.exec("UPDATE head SET head = ?", string(text))); err != nil {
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
	next := 0
	for i := range c.Events {
		e := &c.Events[i]
		if err := w.addEvent(e); err != nil {
			return err
		}
		for range e.Facts {
			if err := w.addFact(int64(c.FirstSeq)+int64(next), e, c.Facts[next]); err != nil {
				return err
			}
			next++
		}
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

func (w *writing) addFact(seq int64, e *journal.Event, f journal.Fact) error {
	var occurredAt *int64
	if f.Entry != nil {
		occurredAt = new(f.Entry.OccurredAt.UnixMicro())
		w.sums.addEntry(e.BookedAt, f.Entry)
	}
	if f.JSON == nil { // from a fold that only checks the journal
		return nil
	}
	w.facts = append(w.facts, seq, e.Object, e.Source, string(f.Type), f.ID, int64(e.BookedAt), occurredAt, f.JSON)
	if f.Review == nil {
		return nil
	}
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
		doubt, _ := stored.State.Doubt()
		objects = append(objects, number, o.Source, string(o.Kind), o.ID, string(o.Status), o.OrderRef, int64(doubt),
			checksum(stored.Encoded), []byte(stored.Encoded))
		for _, alias := range o.Aliases {
			aliases = append(aliases, alias, number)
		}
		if err := w.updateReviews(stored.State.Reviews()); err != nil {
			return err
		}
	}
	return errors.Join(upsertObjects.run(objects, w.exec), insertAliases.run(aliases, w.exec))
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
