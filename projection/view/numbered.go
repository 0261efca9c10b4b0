package view

import (
	"context"
	"database/sql"

	"github.com/paystate/paystate/domain"
)

// NumberedFact is a fact and its sequence in JOURNAL.
type NumberedFact struct {
	Seq int64
	domain.Fact
}

// NumberedFacts is Facts, for those who follow the journal.
func (v *View) NumberedFacts(ctx context.Context, f FactFilter, w Window) (Page[NumberedFact], error) {
	return page(ctx, v, f.listing(false), w, func(rows *sql.Rows, key *int64) (NumberedFact, error) {
		fact, err := scanJSON[domain.Fact](rows, key)
		return NumberedFact{*key, fact}, err
	})
}
