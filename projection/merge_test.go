package projection

import (
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

func TestAnIDThatIsMergedAndUsedAgainInOneCommitKeepsNoOldRow(t *testing.T) {
	t.Parallel()
	about := func(id string, s domain.Snapshot) domain.Reading {
		return domain.Reading{Kind: domain.Charge, ObjectID: id, Provisional: s.Status == "", Snapshots: []domain.Snapshot{s}}
	}
	readings := map[string]domain.Reading{
		"disputed": about("part", domain.Snapshot{Currency: "EUR", Dispute: &domain.Dispute{ID: "du", Status: domain.DisputeOpen}}),
		"tied":     about("whole", domain.Snapshot{Status: domain.Paid, Aliases: []string{"part"}}),
		"reused":   about("part", domain.Snapshot{Status: domain.Expired}),
	}
	s := openStore(t)
	options := Options{Streams: s, Read: func(e domain.Event) (domain.Reading, error) { return readings[e.ID], nil }}
	r := start(t, "", options)
	appendAll(t, s, report{}.event("shop", "disputed"))
	r.settle(t)
	r.stop()
	appendAll(t, s, report{}.event("shop", "tied"))
	appendAll(t, s, report{}.event("shop", "reused"))
	r = start(t, r.dir, options)
	r.settle(t)

	open, err := r.view.OpenDisputes(t.Context(), "", view.Window{})
	check(t, err)
	expect(t, "open disputes", len(open.Items), 1)
	expect(t, "its charge", open.Items[0].Charge.ID, "whole")
}
