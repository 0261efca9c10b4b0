package view

import (
	"cmp"
	"context"
	"database/sql"
	"math"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
)

// MaxLimit is the most items in a page.
const MaxLimit = 1000

// Window picks a page of a list.
type Window struct {
	// After is the Next of the page before, or 0 for the first.
	After int64
	// Limit is from 1 to MaxLimit.
	Limit       int
	NewestFirst bool
}

func (w Window) size() int { return min(max(w.Limit, 1), MaxLimit) }

func (w Window) holds(key int64) bool {
	return w.After == 0 || key != w.After && (key < w.After) == w.NewestFirst
}

func (w Window) direction() string {
	if w.NewestFirst {
		return " DESC"
	}
	return ""
}

// Page is part of a list. Next is 0 on the last.
type Page[T any] struct {
	Items []T
	Next  int64
}

// listing builds a query. Values only ever travel as arguments.
type listing struct {
	from  string // a SELECT whose first column is key
	key   string
	terms []string
	args  []any
}

func (l *listing) where(term string, args ...any) {
	l.terms, l.args = append(l.terms, term), append(l.args, args...)
}

func (l *listing) whereSet(term, value string) {
	if value != "" {
		l.where(term, value)
	}
}

// whereOneOf names every possible value when none is asked for, so that an index that starts with the column serves.
func whereOneOf[T ~string](l *listing, column string, value T, possible []T) {
	if value != "" {
		possible = []T{value}
	}
	list, _ := json.Marshal(possible) // strings always encode
	l.where(column+" IN (SELECT value FROM json_each(?))", string(list))
}

// whereSource is whereOneOf for sources.
func (l *listing) whereSource(column, source string) {
	if source != "" {
		l.where(column+" = ?", source)
	} else {
		l.where(column+" IN (SELECT source FROM activity WHERE hour = 0 UNION VALUES (?), (?))", domain.LiveOrders, domain.TestOrders)
	}
}

// objectsNamed selects the numbers of the objects with an id or alias. It takes the name twice.
const objectsNamed = "(SELECT number FROM objects WHERE id = ? UNION ALL SELECT object FROM aliases WHERE alias = ?)"

// query selects the window's rows, and one more if there is one.
func (l listing) query(w Window) (string, []any) {
	after, beyond := int64(math.MinInt64), " > ?"
	if w.NewestFirst {
		after, beyond = math.MaxInt64, " < ?"
	}
	terms, args := append(slices.Clip(l.terms), l.key+beyond), append(slices.Clip(l.args), cmp.Or(w.After, after), w.size()+1)
	return l.from + " WHERE " + strings.Join(terms, " AND ") + " ORDER BY " + l.key + w.direction() + " LIMIT ?", args
}

// page runs the listing. Scan reads a row's key and item.
func page[T any](ctx context.Context, v *View, l listing, w Window, scan func(*sql.Rows, *int64) (T, error)) (Page[T], error) {
	p, limit := Page[T]{Items: []T{}}, w.size()
	query, args := l.query(w)
	var key int64
	err := v.each(ctx, func(rows *sql.Rows) error {
		if len(p.Items) == limit {
			p.Next = key
			return nil
		}
		item, err := scan(rows, &key)
		p.Items = append(p.Items, item)
		return err
	}, query, args...)
	return p, err
}

// scanJSON reads a row of a key and a JSON body.
func scanJSON[T any](rows *sql.Rows, key *int64) (item T, err error) {
	var body sql.RawBytes
	if err = rows.Scan(key, &body); err == nil && json.Unmarshal(body, &item) != nil {
		err = ErrDamaged
	}
	return item, err
}
