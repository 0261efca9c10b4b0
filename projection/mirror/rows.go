package mirror

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/projection/internal/journal"
)

// batch is the rows of some commits, with the last state of each object and review.
type batch struct {
	objects map[string]map[int64][]objectRow // by table; none for one that is not shown
	entries []entryRow
	// redatedTo, if not zero, is the latest booking time that the entries already in the table may keep.
	redatedTo   time.Time
	reviews     map[string][]reviewRow
	links       map[int64][]linkRow
	movements   map[int64][]movementRow
	testObjects []domain.Member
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
	Seq      uint64 `json:"seq"`
	Test     bool   `json:"test"`
	Unmarked bool   `json:"unmarked"`
}

type linkRow struct {
	Number      int64  `json:"number"`
	Source      string `json:"source"`
	CustomerID  string `json:"customer_id"`
	CustomerRef string `json:"customer_ref"`
}

type movementRow struct {
	Number   int64            `json:"number"`
	Source   string           `json:"source"`
	Kind     domain.Kind      `json:"kind"`
	ObjectID string           `json:"object_id"`
	Test     bool             `json:"test"`
	Type     domain.EntryType `json:"type"`
	Currency string           `json:"currency"`
	Amount   domain.Amount    `json:"amount"`
	MovedAt  time.Time        `json:"moved_at,omitzero"`
}

type reviewRow struct {
	domain.Review
	Test       bool          `json:"test"`
	Action     domain.Action `json:"action,omitempty"`
	ResolvedBy string        `json:"resolved_by,omitempty"`
	Note       string        `json:"note,omitempty"`
	ResolvedAt time.Time     `json:"resolved_at,omitzero"`
}

func newBatch() *batch {
	return &batch{
		objects: map[string]map[int64][]objectRow{}, reviews: map[string][]reviewRow{},
		links: map[int64][]linkRow{}, movements: map[int64][]movementRow{},
	}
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
			b.entries = append(b.entries, entryRow{f.Entry, c.FirstSeq + uint64(i), f.Entry.Test, c.Format == 1})
		}
		if f.Review != nil {
			b.addReview(*f.Review)
		}
	}
	for _, stored := range c.Objects {
		b.addObject(stored.Number, stored.State)
	}
}

func (b *batch) addObject(number int64, state fold.State) {
	o := state.Object()
	if ref := state.LinkedCustomer(); ref != "" {
		b.links[number] = []linkRow{{number, o.Source, o.ID, ref}}
	}
	table := o.Kind.Plural()
	if table == "" {
		return
	}
	if b.objects[table] == nil {
		b.objects[table] = map[int64][]objectRow{}
	}
	b.objects[table][number], b.movements[number] = nil, nil
	if state.Shown() {
		b.objects[table][number] = []objectRow{{o, number, o.Test, o.Renewals, o.CollectionPaused != nil && *o.CollectionPaused}}
	}
	for _, m := range state.Movements() {
		b.movements[number] = append(b.movements[number], movementRow{number, o.Source, o.Kind, o.ID, o.Test, m.Type, m.Currency, m.Amount, m.At})
	}
	if o.Test {
		b.testObjects = append(b.testObjects, domain.Member{Source: o.Source, ID: o.ID})
	}
	// An open review's detail can change with no fact.
	for _, open := range state.Reviews() {
		b.addReview(open)
	}
}

// addReview leaves it to markAsTest to say that a review is about test money.
func (b *batch) addReview(r domain.Review) {
	row := reviewRow{Review: r}
	if end := r.Resolution; end != nil {
		row.Action, row.ResolvedBy, row.Note, row.ResolvedAt = end.Action, end.By, end.Note, end.At
	}
	b.reviews[r.ID] = []reviewRow{row}
}

// withoutNUL writes the one character that PostgreSQL cannot store as its symbol, U+2400.
var withoutNUL = strings.NewReplacer(`\\`, `\\`, `\u0000`, `\u2400`)

func encode[T any](value T) (string, error) {
	text, err := json.Marshal(value)
	return withoutNUL.Replace(string(text)), err
}
