package view

import (
	"context"

	"github.com/paystate/paystate/domain"
)

// NumberedFact is a fact and its sequence in JOURNAL.
type NumberedFact struct {
	Seq int64
	domain.Fact
}

// NumberedFacts is Facts, for those who follow the journal.
func (v *View) NumberedFacts(ctx context.Context, f FactFilter, w Window) (Page[NumberedFact], error) {
	return v.factPage(ctx, f.listing(false), w, f.matches)
}
