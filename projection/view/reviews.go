package view

import (
	"context"
	"database/sql"

	"github.com/paystate/paystate/domain"
)

// ReviewFilter picks reviews. An empty field matches all.
type ReviewFilter struct {
	Source string
	// ObjectID is an id or an alias.
	ObjectID string
	// Resolved picks the closed ones instead of the open ones.
	Resolved bool
}

// Reviews lists reviews in the order in which they opened.
func (v *View) Reviews(ctx context.Context, f ReviewFilter, w Window) (Page[domain.Review], error) {
	l := listing{from: "SELECT seq, body FROM reviews INDEXED BY reviews_by_state", key: "seq"}
	if f.ObjectID != "" {
		l.from = "SELECT seq, body FROM reviews INDEXED BY reviews_by_object"
		l.where("object IN "+objectsNamed, f.ObjectID, f.ObjectID)
	}
	l.where("open = ?", !f.Resolved)
	l.whereSource("source", f.Source)
	return page(ctx, v, l, w, scanJSON[domain.Review])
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
