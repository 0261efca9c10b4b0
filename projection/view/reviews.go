package view

import (
	"context"
	"database/sql"
	"strings"

	"github.com/paystate/paystate/domain"
)

// ReviewFilter picks reviews. An empty field matches all.
type ReviewFilter struct {
	Source string
	// ObjectID is an id or an alias.
	ObjectID string
	Reason   domain.Reason
	// Resolved picks the closed ones instead of the open ones.
	Resolved bool
}

// Reviews lists reviews in the order in which they opened, but closed ones newest first by when they closed.
func (v *View) Reviews(ctx context.Context, f ReviewFilter, w Window) (Page[domain.Review], error) {
	key, index := "seq", "reviews_by_state"
	if f.Resolved && w.NewestFirst {
		key, index = "closed_seq", "reviews_by_closing"
	}
	l := f.listing(key+", body", index)
	l.key = key
	return page(ctx, v, l, w, scanJSON[domain.Review])
}

// CountReviews counts what Reviews lists.
func (v *View) CountReviews(ctx context.Context, f ReviewFilter) (int64, error) {
	l := f.listing("count(*)", "reviews_by_state")
	return one(ctx, v, scanValue[int64], l.from+" WHERE "+strings.Join(l.terms, " AND "), l.args...)
}

func (f ReviewFilter) listing(columns, index string) (l listing) {
	if f.ObjectID != "" {
		index = "reviews_by_object"
		l.where("object IN "+objectsNamed, f.ObjectID, f.ObjectID)
	}
	l.from = "SELECT " + columns + " FROM reviews INDEXED BY " + index
	l.where("open = ?", !f.Resolved)
	l.whereSource("source", f.Source)
	l.whereSet("reason = ?", string(f.Reason))
	return l
}

// Review finds a review, open or not.
func (v *View) Review(ctx context.Context, id string) (domain.Review, error) {
	return one(ctx, v, func(rows *sql.Rows) (domain.Review, error) { return scanJSON[domain.Review](rows, new(int64)) },
		"SELECT seq, body FROM reviews WHERE id = ?", id)
}

// OpenReviews counts the reviews that wait for a person.
func (v *View) OpenReviews(ctx context.Context) (int64, error) {
	return one(ctx, v, scanValue[int64], "SELECT count(*) FROM reviews WHERE open = 1")
}
