package projection_test

import (
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/view"
)

func TestAChargeKeepsNoRowOfADisputeThatItNoLongerLists(t *testing.T) {
	t.Parallel()
	about := func(id string, s input.Snapshot) input.Reading {
		return input.Reading{Kind: domain.Charge, ObjectID: id, Provisional: s.Status == "", Snapshots: []input.Snapshot{s}}
	}
	disputed := about("part", input.Snapshot{Currency: "EUR", Aliases: []string{"old"}, Dispute: &input.Dispute{ID: "du", Status: domain.DisputeOpen}})
	for name, c := range map[string]struct {
		later []input.Reading
		want  []string
	}{
		"its id is merged and used again in one commit": {want: []string{"whole"}, later: []input.Reading{
			about("whole", input.Snapshot{Status: domain.Paid, Aliases: []string{"part"}}), about("part", input.Snapshot{Status: domain.Expired}),
		}},
		"the dispute ends as a reversal": {later: []input.Reading{
			about("part", input.Snapshot{Currency: "EUR", Dispute: &input.Dispute{ID: "du", Reversal: true, Withheld: true, Closed: true}}),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, readings := openStore(t), append([]input.Reading{disputed}, c.later...)
			options := projection.Options{Streams: s, Read: func(e input.Event) (input.Reading, error) { return readings[e.Seq-1], nil }}
			r := start(t, "", options)
			appendAll(t, s, payment("first"))
			r.settle(t)
			r.stop()
			appendAll(t, s, payments("later", len(c.later))...)
			r = start(t, r.dir, options)
			r.settle(t)

			open, err := r.view.OpenDisputes(t.Context(), "", view.Window{})
			assert.NoError(t, err)
			var charges []string
			for _, d := range open.Items {
				charges = append(charges, d.Charge.ID)
			}
			assert.Equal(t, "charges with an open dispute", charges, c.want)
			assert.Equal(t, "differences", r.differences(t), nil)
		})
	}
}
