package view

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"iter"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/tuning"
	"github.com/paystate/paystate/projection/internal/journal"
)

// OR FAIL spares SQLite a journal for each statement. After a failure the whole transaction is rolled back.
var (
	insertEvents = newNumbered("events",
		"source, id, origin, type, outcome, reason, changes, code, object, kind, object_id, occurred_at, booked_at, resendable")
	insertFacts    = newBulk("INSERT OR FAIL INTO facts VALUES ", 8, "")
	insertMentions = newBulk("INSERT OR FAIL INTO mentions VALUES ", 2, "")
)

// Apply writes one or more commits, which follow the view's head in order, in one transaction.
// The fold can go on using the view meanwhile, except during a commit or a checkpoint.
func (v *Memory) Apply(commits iter.Seq[*journal.Commit]) error {
	v.mu.RLock()
	defer v.mu.RUnlock()
	head := v.Head()
	w := writing{
		writer: v.file.writer, ids: v.file.ids, known: head.Objects, sums: newSums(), onlyForFold: v.onlyForFold,
		objects: map[int64]journal.Object{}, reread: map[int64]bool{}, typeSets: map[typeSetRow]bool{},
	}
	write := func() error {
		for c := range commits {
			head = c.Head
			if err := errors.Join(w.addCommit(c), w.flushRows()); err != nil {
				return err
			}
		}
		return w.finish(head)
	}
	if err := v.transact(write); err != nil {
		return classify(fmt.Errorf("apply the journal up to %d: %w", head.Journal.Seq, err))
	}
	v.publish(head)
	v.checkpoint(w.folded >= tuning.Busy)
	return nil
}

// transact opens and ends its transaction between two of the fold's recalls, which otherwise have their own.
func (v *Memory) transact(write func() error) (err error) {
	db := v.file.writer
	v.writing.Lock()
	err = db.begin("BEGIN IMMEDIATE")
	v.inTransaction = err == nil
	v.writing.Unlock()
	if err != nil {
		return err
	}
	err = write()
	v.writing.Lock()
	defer v.writing.Unlock()
	v.inTransaction = false
	if err == nil {
		err = db.exec("COMMIT")
	}
	if err != nil {
		_ = db.exec("ROLLBACK") // fails only where SQLite has already rolled back
	}
	return err
}

// writing gathers one transaction's rows.
type writing struct {
	*writer
	packer
	ids                     *idFilter
	onlyForFold             bool
	events, facts, mentions []any
	folded                  int                      // events so far
	known                   int64                    // objects with rows already
	objects                 map[int64]journal.Object // the last state of each
	reread                  map[int64]bool           // the objects that were worked out again, or emptied by a merge
	typeSets                map[typeSetRow]bool      // those written
	text                    []byte                   // reused
	sums                    sums
}

// finish writes what has been gathered for the end of the transaction.
func (w *writing) finish(head journal.Head) error {
	text, err := json.Marshal(head)
	if err != nil {
		return err
	}
	return errors.Join(w.writeBooks(), w.writeObjects(), w.sums.write(w.writer), w.exec("UPDATE head SET head = ?", string(text)))
}

func (w *writing) flushRows() error {
	err := errors.Join(w.insertNumbered(insertEvents, w.events), insertFacts.run(w.facts, w.exec), insertMentions.run(w.mentions, w.exec))
	w.events, w.facts, w.mentions = w.events[:0], w.facts[:0], w.mentions[:0]
	return err
}

func (w *writing) addCommit(c *journal.Commit) error {
	if c.Resumed {
		// The lost events stay, since they were booked, but their sequences now belong to others.
		const move = ` SET seq = seq - (SELECT max(seq) - min(0, min(seq)) + 1 FROM events) WHERE seq > ?`
		last := int64(c.Head.Event.Seq)
		if err := errors.Join(w.exec("UPDATE mentions"+move, last), w.exec("UPDATE events"+move, last)); err != nil {
			return err
		}
	}
	w.folded, w.sums.format = w.folded+len(c.Events), c.Format
	next := 0
	for i := range c.Events {
		e := &c.Events[i]
		if e.Redates() {
			if err := w.redate(e.BookedAt); err != nil {
				return err
			}
		}
		if err := w.addEvent(e); err != nil {
			return err
		}
		for _, effect := range append([]journal.Effect{{Object: e.Object, Facts: e.Facts, Version: e.Version}}, e.Others...) {
			if effect.Named {
				w.mentions = append(w.mentions, effect.Object, int64(e.Seq))
			}
			if err := w.addFacts(int64(c.FirstSeq)+int64(next), e, effect, c.Facts[next:next+effect.Facts]); err != nil {
				return err
			}
			next += effect.Facts
		}
	}
	for _, o := range c.Objects {
		w.objects[o.Number] = o
	}
	return nil
}

func (w *writing) addEvent(e *journal.Event) error {
	w.ids.add(e.ID)
	reason, changes := e.Reason, []byte(nil)
	if e.Outcome == input.Applied {
		if reason = ""; !w.onlyForFold {
			changes = w.pack([]byte(e.Reason))
		}
	}
	w.events = append(w.events, int64(e.Seq), e.Source, e.ID, string(e.Origin), e.Type, string(e.Outcome), reason, changes,
		orNull(string(e.Code)), e.Object, orNull(string(e.Kind)), orNull(e.ObjectID), int64(e.OccurredAt), int64(e.BookedAt), e.Resendable())
	w.sums.addEvent(e)
	var problems []error
	if e.Code != "" && e.Outcome == input.Ignored {
		problems = append(problems, w.exec(`INSERT INTO ignored VALUES (?, ?, ?, 1, ?, ?)
			ON CONFLICT DO UPDATE SET events = events + 1, last_at = excluded.last_at, reason = excluded.reason`,
			e.Source, string(e.Code), e.Type, int64(e.BookedAt), e.Reason))
	}
	if e.Answers != nil {
		problems = append(problems, w.exec("DELETE FROM asks WHERE source = ? AND type = ? AND id = ? AND asked_at <= ?",
			e.Source, e.Answers.Type, e.Answers.ID, int64(e.OccurredAt)))
	}
	if e.Origin == input.FromOperator && e.Type == "reread" {
		w.reread[e.Object] = true
	}
	for _, ask := range e.Asks {
		problems = append(problems, w.exec("INSERT OR REPLACE INTO asks VALUES (?, ?, ?, ?)", e.Source, ask.Type, ask.ID, int64(e.BookedAt)))
	}
	for _, m := range e.Mended {
		problems = append(problems, w.flushRows(), w.rejoin(e, m))
	}
	return errors.Join(problems...)
}

// rejoin joins an earlier event to the object that a reread found it to be about.
func (w *writing) rejoin(reread *journal.Event, m journal.Mended) error {
	const uncount = `UPDATE ignored SET events = events - 1
		WHERE (source, code, type) = (SELECT source, code, type FROM events WHERE seq = ? AND outcome = 'ignored')`
	if err := errors.Join(w.sums.moveToApplied(w.writer, m.Seq), w.exec(uncount, int64(m.Seq))); err != nil {
		return err
	}
	return w.exec(`UPDATE events SET object = ?, code = NULL, kind = NULL, object_id = NULL, type = ?, outcome = 'applied',
		reason = ? || outcome || ': ' || reason WHERE seq = ? AND outcome != 'duplicate'`,
		reread.Object, m.Type, "Read again by "+reread.ID+". At first it was ", int64(m.Seq))
}

// addFacts takes one event's facts about one object, of which the first is at seq.
func (w *writing) addFacts(seq int64, e *journal.Event, about journal.Effect, facts []journal.Fact) (err error) {
	var from, to *int64
	for i, f := range facts {
		if f.Entry != nil {
			at := f.Entry.OccurredAt.UnixMicro()
			from, to = new(min(at, *cmp.Or(from, &at))), new(max(at, *cmp.Or(to, &at)))
			w.addLedgerEntry(about.Object, seq+int64(i), seq+int64(len(facts)-1), e.BookedAt, f.Entry)
		}
		// A merged id can become a charge again later in this transaction. Its last state would then not show that it lost aliases.
		if f.Type == domain.ChargeMerged {
			w.reread[about.Object] = true
		}
	}
	if len(facts) == 0 || facts[0].JSON == nil { // a fold that only checks the journal gives no JSON
		return nil
	}
	source := facts[0].Source
	w.text = append(w.text[:0], source...)
	for _, f := range facts {
		w.text = append(w.text, f.Type...)
	}
	typeSet := int64(crc32.ChecksumIEEE(w.text))
	w.text = w.text[:0]
	for i, f := range facts {
		w.text = append(append(w.text, f.JSON...), '\n')
		if key := (typeSetRow{f.Type, source, typeSet}); !w.typeSets[key] {
			w.typeSets[key] = true
			err = errors.Join(err, w.exec("INSERT OR IGNORE INTO type_sets VALUES (?, ?, ?)", string(f.Type), source, typeSet))
		}
		if f.Type == domain.ChargeDeclined {
			err = errors.Join(err, w.exec("INSERT INTO declines VALUES (?, ?)", about.Object, seq+int64(i)))
		}
		if f.Review != nil {
			err = errors.Join(err, w.addReview(seq+int64(i), about.Object, f))
		}
	}
	last := seq + int64(len(facts)-1)
	w.facts = append(w.facts, last, about.Object, int64(about.Version), typeSet, int64(e.BookedAt), from, to, w.packFacts(w.text))
	return err
}

type typeSetRow struct {
	factType domain.FactType
	source   string
	typeSet  int64
}

func (w *writing) addReview(seq, object int64, f journal.Fact) error {
	body, err := json.Marshal(f.Review)
	if err != nil {
		return err
	}
	if f.Review.Resolution == nil {
		return w.exec("INSERT INTO reviews VALUES (?, ?, ?, ?, ?, 1, NULL, ?)",
			seq, f.Review.ID, object, f.Source, string(f.Review.Reason), body)
	}
	return w.exec("UPDATE reviews SET open = 0, closed_seq = ?, body = ? WHERE id = ?", seq, body, f.Review.ID)
}
