package mirror

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/internal/journal"
)

var tableOf = map[domain.Kind]string{
	domain.Charge: "charges", domain.Order: "orders", domain.Subscription: "subscriptions", domain.Payout: "payouts",
	domain.Transaction: "transactions",
}

// batch is the rows of some commits, with the last state of each object and review.
type batch struct {
	objects map[string]map[int64]*objectRow // by table; nil for one that is not shown
	entries []entryRow
	// redatedTo, if not zero, is the latest booking time that the entries already in the table may keep.
	redatedTo time.Time
	reviews   map[string]*reviewRow
	isTest    func(source string) bool
}

// objectRow repeats the fields that an object leaves out when they are zero, which would be null in a table.
type objectRow struct {
	domain.Object
	Number           int64 `json:"number"`
	Test             bool  `json:"test"`
	Renewals         int   `json:"renewals"`
	CollectionPaused bool  `json:"collection_paused"`
}

type entryRow struct {
	*domain.Entry
	Seq  uint64 `json:"seq"`
	Test bool   `json:"test"`
}

type reviewRow struct {
	domain.Review
	Test       bool          `json:"test"`
	Action     domain.Action `json:"action,omitempty"`
	ResolvedBy string        `json:"resolved_by,omitempty"`
	Note       string        `json:"note,omitempty"`
	ResolvedAt time.Time     `json:"resolved_at,omitzero"`
}

func newBatch(isTestSource func(string) bool) *batch {
	isTest := func(source string) bool { return source == domain.TestOrders || isTestSource(source) }
	return &batch{objects: map[string]map[int64]*objectRow{}, reviews: map[string]*reviewRow{}, isTest: isTest}
}

func (b *batch) redate(to time.Time) {
	if b.redatedTo.IsZero() || to.Before(b.redatedTo) {
		b.redatedTo = to
	}
	for _, e := range b.entries {
		if e.BookedAt.After(to) {
			if e.OccurredAt.Equal(e.BookedAt) {
				e.OccurredAt = to
			}
			e.BookedAt = to
		}
	}
}

func (b *batch) add(c *journal.Commit) {
	if len(c.Events) > 0 && c.Events[0].Redates() {
		b.redate(c.Events[0].BookedAt.UTC())
	}
	for i, f := range c.Facts {
		if f.Entry != nil {
			b.entries = append(b.entries, entryRow{f.Entry, c.FirstSeq + uint64(i), f.Entry.Test || b.isTest(f.Source)})
		}
		if f.Review != nil {
			b.addReview(*f.Review)
		}
	}
	for _, stored := range c.Objects {
		o := stored.State.Object()
		table, mirrored := tableOf[o.Kind]
		if !mirrored {
			continue
		}
		if b.objects[table] == nil {
			b.objects[table] = map[int64]*objectRow{}
		}
		b.objects[table][stored.Number] = nil
		if stored.State.Shown() {
			paused := o.CollectionPaused != nil && *o.CollectionPaused
			b.objects[table][stored.Number] = &objectRow{o, stored.Number, o.Test || b.isTest(o.Source), o.Renewals, paused}
		}
		// An open review's detail can change with no fact.
		for _, open := range stored.State.Reviews() {
			b.addReview(open)
		}
	}
}

func (b *batch) addReview(r domain.Review) {
	row := &reviewRow{Review: r, Test: b.isTest(r.Source)}
	if end := r.Resolution; end != nil {
		row.Action, row.ResolvedBy, row.Note, row.ResolvedAt = end.Action, end.By, end.Note, end.At
	}
	b.reviews[r.ID] = row
}

// withoutNUL writes the one character that PostgreSQL cannot store as its symbol, U+2400.
var withoutNUL = strings.NewReplacer(`\\`, `\\`, `\u0000`, `\u2400`)

func encode[T any](value T) (string, error) {
	text, err := json.Marshal(value)
	return withoutNUL.Replace(string(text)), err
}
