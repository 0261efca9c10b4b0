package view

import (
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain"
)

var (
	factTypes   = domain.FactTypes()
	ledgerTypes = slices.DeleteFunc(domain.FactTypes(), func(t domain.FactType) bool { return !strings.HasPrefix(string(t), "ledger.") })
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
	return page(ctx, v, f.listing(false), w, scanJSON[domain.Fact])
}

// Ledger lists the entries of the facts that have one.
func (v *View) Ledger(ctx context.Context, f FactFilter, w Window) (Page[domain.Entry], error) {
	return page(ctx, v, f.listing(true), w, scanEntry)
}

func scanEntry(rows *sql.Rows, key *int64) (domain.Entry, error) {
	fact, err := scanJSON[struct {
		Entry domain.Entry `json:"entry"`
	}](rows, key)
	return fact.Entry, err
}

func (f FactFilter) listing(onlyLedger bool) listing {
	l, types := listing{from: "SELECT seq, body FROM facts", key: "seq"}, factTypes
	if onlyLedger {
		types = ledgerTypes
		l.where("occurred_at IS NOT NULL")
	}
	switch {
	case f.ObjectID != "":
		l.from += " INDEXED BY facts_by_object"
		l.where("object IN "+objectsNamed, f.ObjectID, f.ObjectID)
		l.whereSet("source = ?", f.Source)
		l.whereSet("type = ?", string(f.Type))
	case f.Source != "" || f.Type != "":
		l.from += " INDEXED BY facts_by_type"
		l.whereSource("source", f.Source)
		whereOneOf(&l, "type", f.Type, types)
	}
	return l
}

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
