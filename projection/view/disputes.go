package view

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"slices"

	"github.com/paystate/paystate/domain"
)

// OpenDispute is a dispute or an inquiry that has not ended, with its charge.
type OpenDispute struct {
	Dispute domain.DisputeReport `json:"dispute"`
	Charge  domain.Object        `json:"charge"`
}

// OpenDisputes lists the nearest deadline first, and those without one last. An empty source matches all.
// Its cursor counts rows, so a page shifts when an earlier dispute ends.
func (v *View) OpenDisputes(ctx context.Context, source string, w Window) (Page[OpenDispute], error) {
	skipped := max(w.After, 0)
	items, err := all(ctx, v, func(rows *sql.Rows) (OpenDispute, error) {
		var id string
		stored, err := scanStoredAnd(rows, &id)
		charge := stored.State.Object()
		i := slices.IndexFunc(charge.Disputes, func(d domain.DisputeReport) bool { return d.ID == id })
		if i < 0 {
			return OpenDispute{}, errors.Join(err, ErrDamaged)
		}
		return OpenDispute{charge.Disputes[i], charge}, err
	}, "SELECT "+storedColumns+`, dispute FROM disputes CROSS JOIN objects ON number = object WHERE ? IN ('', source)
		ORDER BY respond_by, object, dispute LIMIT ? OFFSET ?`, source, w.size()+1, skipped)
	if len(items) > w.size() {
		return Page[OpenDispute]{items[:w.size()], skipped + int64(w.size())}, err
	}
	return Page[OpenDispute]{Items: items}, err
}

// CountOpenDisputes counts what OpenDisputes lists.
func (v *View) CountOpenDisputes(ctx context.Context) (int64, error) {
	return one(ctx, v, scanValue[int64], "SELECT count(*) FROM disputes")
}

// A charge's rows are deleted and written again at each change, since its last state does not say whether it had any.
var (
	deleteDisputes = newBulk("DELETE FROM disputes WHERE object IN (VALUES ", 1, ")")
	insertDisputes = newBulk("INSERT INTO disputes VALUES ", 3, "")
)

func appendDisputes(rows []any, number int64, o *domain.Object) []any {
	for _, d := range o.Disputes {
		if o.MergedInto != "" || d.Status != domain.DisputeOpen && d.Status != domain.DisputeInquiry {
			continue
		}
		deadline := int64(math.MaxInt64)
		if d.RespondBy != nil {
			deadline = d.RespondBy.UnixMicro()
		}
		rows = append(rows, number, d.ID, deadline)
	}
	return rows
}
