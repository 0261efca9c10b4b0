package view

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
)

// FactFilter picks facts. An empty field matches all.
type FactFilter struct {
	Source string
	// ObjectID is an id or an alias.
	ObjectID string
	Type     domain.FactType
}

// Facts lists facts in journal order.
func (v *View) Facts(ctx context.Context, f FactFilter, w Window) (Page[domain.Fact], error) {
	numbered, err := v.NumberedFacts(ctx, f, w)
	facts := Page[domain.Fact]{Items: make([]domain.Fact, len(numbered.Items)), Next: numbered.Next}
	for i, fact := range numbered.Items {
		facts.Items[i] = fact.Fact
	}
	return facts, err
}

// Ledger lists the entries of the facts that have one.
func (v *View) Ledger(ctx context.Context, f FactFilter, w Window) (Page[domain.Entry], error) {
	facts, err := v.factPage(ctx, f.listing(true), w, func(fact domain.Fact) bool { return fact.Entry != nil && f.matches(fact) })
	entries := Page[domain.Entry]{Items: make([]domain.Entry, len(facts.Items)), Next: facts.Next}
	for i, fact := range facts.Items {
		entries.Items[i] = *fact.Entry
	}
	return entries, err
}

func (f FactFilter) matches(fact domain.Fact) bool {
	return (f.Source == "" || fact.Source == f.Source) && (f.Type == "" || fact.Type == f.Type)
}

// listing finds the rows that may hold a match.
func (f FactFilter) listing(onlyLedger bool) listing {
	l := listing{from: "SELECT seq FROM facts", key: "seq"}
	switch {
	case f.ObjectID != "":
		l.from += " INDEXED BY facts_by_object"
		l.where("object IN "+objectsNamed, f.ObjectID, f.ObjectID)
	case f.Source != "" || f.Type != "" || onlyLedger:
		l.from += " INDEXED BY facts_by_types"
		l.whereTypes(f.Source, f.Type, onlyLedger)
	}
	return l
}

func (l *listing) whereTypes(source string, t domain.FactType, onlyLedger bool) {
	l.where("type_set IN (SELECT type_set FROM type_sets WHERE ? IN ('', source) AND ? IN ('', type) AND (NOT ? OR type GLOB 'ledger.*'))",
		source, string(t), onlyLedger)
}

var errPageFull = errors.New("the page is full")

// factPage is page for the table of facts, whose rows hold several each.
func (v *View) factPage(ctx context.Context, l listing, w Window, matches func(domain.Fact) bool) (Page[NumberedFact], error) {
	p, limit := Page[NumberedFact]{Items: []NumberedFact{}}, w.size()
	var lastTaken int64
	take := func(seq int64, fact domain.Fact) error {
		switch {
		case !w.holds(seq) || !matches(fact):
		case len(p.Items) == limit:
			p.Next = lastTaken
			return errPageFull
		default:
			p.Items, lastTaken = append(p.Items, NumberedFact{seq, fact}), seq
		}
		return nil
	}
	rowWindow := w
	if w.NewestFirst && w.After != 0 { // the row in which the last page ended may be keyed after it
		rowWindow.After += fold.MaxFactsPerEvent
	}
	for {
		keys, args := l.query(rowWindow)
		count := 0
		err := v.each(ctx, func(rows *sql.Rows) error {
			facts, err := scanFacts(rows, &rowWindow.After)
			for i := 0; err == nil && i < len(facts); i++ {
				place := i
				if w.NewestFirst {
					place = len(facts) - 1 - i
				}
				err = take(rowWindow.After-int64(len(facts)-1-place), facts[place])
			}
			count++
			return err
		}, "SELECT seq, body FROM facts WHERE seq IN ("+keys+") ORDER BY seq"+w.direction(), args...)
		if errors.Is(err, errPageFull) {
			return p, nil
		} else if err != nil || count <= limit {
			return p, err
		}
	}
}

// scanFacts reads a row's key and body.
func scanFacts(rows *sql.Rows, seq *int64) ([]domain.Fact, error) {
	var body sql.RawBytes
	if err := rows.Scan(seq, &body); err != nil {
		return nil, err
	}
	text, err := unpackFacts(body)
	lines := slices.Collect(bytes.Lines(text))
	facts := make([]domain.Fact, len(lines))
	for i := 0; err == nil && i < len(lines); i++ {
		err = json.Unmarshal(lines[i], &facts[i])
	}
	if err != nil || len(facts) == 0 {
		return nil, fmt.Errorf("%w: the facts at %d cannot be read", ErrDamaged, *seq)
	}
	return facts, nil
}

// NumberedFact is a fact and its sequence in JOURNAL.
type NumberedFact struct {
	Seq int64
	domain.Fact
}

// NumberedFacts is Facts, for those who follow the journal.
func (v *View) NumberedFacts(ctx context.Context, f FactFilter, w Window) (Page[NumberedFact], error) {
	return v.factPage(ctx, f.listing(false), w, f.matches)
}
