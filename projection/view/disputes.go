package view

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/paystate/paystate/domain"
)

// OpenDispute is a dispute or an inquiry that has not ended, with its charge.
type OpenDispute struct {
	Dispute     domain.DisputeReport `json:"dispute"`
	Charge      domain.Object        `json:"charge"`
	NeedsAnswer bool                 `json:"needs_answer" doc:"The provider awaits an answer, and its deadline has not passed."`
}

// OpenDisputes lists first those that need an answer, by their deadline. An empty source matches all.
// Its cursor counts rows, so a page shifts when an earlier dispute ends.
func (v *View) OpenDisputes(ctx context.Context, source string, w Window) (Page[OpenDispute], error) {
	skipped := max(w.After, 0)
	items, err := all(ctx, v, func(rows *sql.Rows) (OpenDispute, error) {
		var id string
		var needsAnswer bool
		stored, err := scanStoredAnd(rows, &id, &needsAnswer)
		charge := stored.State.Object()
		i := slices.IndexFunc(charge.Disputes, func(d domain.DisputeReport) bool { return d.ID == id })
		if i < 0 {
			return OpenDispute{}, errors.Join(err, ErrDamaged)
		}
		return OpenDispute{charge.Disputes[i], charge, needsAnswer}, err
	}, "SELECT "+storedColumns+`, dispute, coalesce(respond_by >= ?, 0) AS needs_answer
		FROM disputes INDEXED BY disputes_open CROSS JOIN objects ON number = object WHERE open AND ? IN ('', source)
		ORDER BY needs_answer DESC, respond_by NULLS LAST, object, dispute LIMIT ? OFFSET ?`, time.Now().UnixMicro(), source, w.size()+1, skipped)
	if len(items) > w.size() {
		return Page[OpenDispute]{items[:w.size()], skipped + int64(w.size())}, err
	}
	return Page[OpenDispute]{Items: items}, err
}

// CountOpenDisputes counts what OpenDisputes lists.
func (v *View) CountOpenDisputes(ctx context.Context) (int64, error) {
	return one(ctx, v, scanValue[int64], "SELECT count(*) FROM disputes WHERE open")
}

// A charge's rows are deleted and written again at each change, since its new state does not say which it had before.
var (
	deleteDisputes = newBulk("DELETE FROM disputes WHERE object IN (VALUES ", 1, ")")
	insertDisputes = newBulk("INSERT INTO disputes VALUES ", 4, "")
)

func appendDisputes(rows []any, number int64, o *domain.Object) []any {
	if o.MergedInto != "" {
		return rows
	}
	for _, d := range o.Disputes {
		var deadline *int64
		if d.RespondBy != nil {
			deadline = new(d.RespondBy.UnixMicro())
		}
		rows = append(rows, number, d.ID, d.Status == domain.DisputeOpen || d.Status == domain.DisputeInquiry, deadline)
	}
	return rows
}
