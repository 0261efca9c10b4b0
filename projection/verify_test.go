package projection_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/audit"
	"github.com/paystate/paystate/projection/view"
)

func TestVerifyFindsAViewEditedByHandAndReplayMendsIt(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	appendAll(t, s, payment("ch_1"))
	appendAll(t, s, payment("ch_2"))
	r := start(t, "", projection.Options{Streams: s})
	r.settle(t)
	const spoilIndex = "PRAGMA writable_schema = ON; UPDATE sqlite_schema SET sql = replace(sql, '(type_set)', '(version)') WHERE name = 'facts_by_types'"
	for statement, object := range map[string]string{
		spoilIndex: "",
		"UPDATE objects SET status = 'failed' WHERE id = 'ch_2'":                   "ch_2",
		"UPDATE objects SET state = replace(state, 'hop', 'hip') WHERE number = 1": "ch_1",
		"DELETE FROM objects WHERE id = 'ch_2'":                                    "ch_2",
		"DELETE FROM events WHERE seq = 1":                                         "ch_1",
		"UPDATE events SET outcome = 'stale' WHERE seq = 2":                        "ch_2",
		"DELETE FROM facts WHERE object = 2":                                       "ch_2",
		"UPDATE facts SET body = x'00' WHERE object = 1":                           "ch_1",
		"INSERT INTO aliases VALUES ('other', 1)":                                  "ch_1",
		"UPDATE totals SET amount = '21' WHERE hour = 0":                           "",
		"DELETE FROM type_sets":                                                    "",
		"UPDATE activity SET events = 7":                                           "",
		"UPDATE head SET head = json_set(head, '$.objects', 1)":                    "",
		"DROP TABLE reviews":                                                       "",
	} {
		r.edit(t, statement)
		found := r.differences(t)
		if len(found) == 0 || slices.ContainsFunc(found, func(d audit.Difference) bool { return d.Place != audit.InView || d.ObjectID != object }) {
			t.Fatalf("after %s, verify found %+v", statement, found)
		}
		_, err := r.Replay(t.Context(), &findings{})
		assert.NoError(t, err)
		expectPaidOnce(t, r, 2)
	}
}

func TestTheFoldRefusesAnEditedState(t *testing.T) {
	t.Parallel()
	for _, statement := range []string{"UPDATE objects SET state = replace(state, 'hop', 'hip')", "DELETE FROM objects"} {
		s := openStore(t)
		appendAll(t, s, payment("ch"))
		r := start(t, "", projection.Options{Streams: s})
		r.settle(t)
		r.stop()
		r.edit(t, statement)

		r = start(t, r.dir, projection.Options{Streams: s})
		appendAll(t, s, report{Charge: "ch", Status: domain.Paid, Amount: "10"}.event("shop", "another"))
		eventually(t, "projection halts", func() bool { return errors.Is(r.Status().Halted, view.ErrDamaged) })
		_, err := r.Replay(t.Context(), &findings{})
		assert.NoError(t, err)
		expectPaidOnce(t, r, 1)
	}
}

func TestReadsDuringReplaysSeeWholeBooks(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	appendAll(t, s, payments("old", 600)...)
	r := start(t, "", projection.Options{Streams: s})
	r.settle(t)
	var done atomic.Bool
	var reader sync.WaitGroup
	reader.Go(func() {
		for least := int64(600); !done.Load(); {
			activity, err := r.view.Activity(t.Context())
			if err != nil || len(activity) != 1 || activity[0].Events < least {
				t.Errorf("after seeing %d events, a read gave %+v, %v", least, activity, err)
				return
			}
			least = activity[0].Events
		}
	})
	for _, prefix := range []string{"a", "b", "c"} {
		appendAll(t, s, payments(prefix, 50)...)
		_, err := r.Replay(t.Context(), &findings{})
		assert.NoError(t, err)
	}
	done.Store(true)
	reader.Wait()
	expectPaidOnce(t, r, 750)
}

func (r running) repair(t *testing.T, repairs audit.Repairs) audit.Summary {
	t.Helper()
	summary, err := r.Repair(t.Context(), repairs, &findings{})
	assert.NoError(t, err)
	return summary
}

func TestAnUnreadableEventIsBookedOnceAfterItsAdapterIsMended(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	appendAll(t, s, payment("good"), payment("odd"))
	before := start(t, "", projection.Options{Streams: s, Read: func(e input.Event) (input.Reading, error) {
		if e.ID == "paid_odd" {
			return input.Reading{}, errors.New("a shape that this release does not know")
		}
		return readReport(e)
	}})
	expectPaidOnce(t, before, 1)
	before.stop()

	mended := start(t, before.dir, projection.Options{Streams: s})
	assert.Equal(t, "sales after the upgrade alone", mended.sales(t), "10")
	found := mended.differences(t)
	if i := slices.IndexFunc(found, func(d audit.Difference) bool { return d.ObjectID == "odd" }); i < 0 || !strings.Contains(found[i].Detail, "should be paid") {
		t.Fatalf("verify found %+v", found)
	}
	assert.Equal(t, "rereads", mended.repair(t, audit.Repairs{By: "ops"}).Rereads, 1)
	assert.Equal(t, "rereads of a second repair", mended.repair(t, audit.Repairs{By: "ops"}).Rereads, 0)
	appendAll(t, s, payment("odd"))
	expectPaidOnce(t, mended, 2)
	left, err := mended.view.Events(t.Context(), view.EventFilter{Outcome: input.Unreadable}, view.Window{Limit: 1})
	assert.NoError(t, err)
	assert.Equal(t, "unreadable events left", len(left.Items), 0)
}

func TestAMisreadAmountIsCorrectedByBookingTheDifference(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	appendAll(t, s, payment("ch"))
	before := start(t, "", projection.Options{Streams: s, Read: func(e input.Event) (input.Reading, error) {
		e.Body = []byte(strings.Replace(string(e.Body), `"10"`, `"1000"`, 1))
		return readReport(e)
	}})
	assert.Equal(t, "sales as misread", before.sales(t), "1000")
	before.stop()

	mended := start(t, before.dir, projection.Options{Streams: s})
	mended.settle(t)
	mended.repair(t, audit.Repairs{By: "ops"})
	assert.Equal(t, "sales", mended.sales(t), "10")
	assert.Equal(t, "facts", journalFacts(t, s), map[domain.FactType]int{
		"charge.paid": 1, "ledger.order_paid": 1, "charge.fulfill": 1, "charge.updated": 1, "ledger.adjustment_reversal": 1,
	})
	assert.Equal(t, "differences", mended.differences(t), nil)
}

func TestTodaysSettingsApplyOnlyWhenAskedFor(t *testing.T) {
	t.Parallel()
	s, unpriced := openStore(t), payment("ch")
	unpriced.Settings.Currency = ""
	appendAll(t, s, unpriced)
	r := start(t, "", projection.Options{Streams: s})
	r.settle(t)
	repairs := audit.Repairs{By: "ops", Settings: map[string]input.Settings{"shop": payment("ch").Settings}}
	assert.Equal(t, "rereads under the stored settings", r.repair(t, repairs).Rereads, 0)

	repairs.UseSettings = true
	assert.Equal(t, "rereads under today's", r.repair(t, repairs).Rereads, 1)
	assert.Equal(t, "rereads of a second repair", r.repair(t, repairs).Rereads, 0)
	expectPaidOnce(t, r, 1)
}

func TestADryRunSaysWhatARepairWouldShipAndChangesNothing(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	unpriced := report{Charge: "ch", Status: domain.Paid, Amount: "10", Order: "o"}.event("shop", "a")
	unpriced.Settings.Currency = ""
	appendAll(t, s, unpriced)
	r := start(t, "", projection.Options{Streams: s})
	r.settle(t)
	var found findings
	summary, err := r.Repair(t.Context(), audit.Repairs{DryRun: true, UseSettings: true, Settings: map[string]input.Settings{"shop": shopSettings}}, &found)
	assert.NoError(t, err)
	assert.Equal(t, "orders that would ship", summary.WouldShip, 1)
	assert.Equal(t, "notes", found.notes, []string{
		`Would book order_paid 10 EUR for the charge "ch" at shop.`, `Would give charge.fulfill for the charge "ch" at shop.`,
		`Would ship the order "o".`,
	})
	assert.Equal(t, "facts", journalFacts(t, s), map[domain.FactType]int{})
}

func TestTheResendOfAnUnreadableEventIsBooked(t *testing.T) {
	t.Parallel()
	s := openStore(t)
	unpriced := payment("ch")
	unpriced.Settings.Currency = ""
	appendAll(t, s, unpriced)
	r := start(t, "", projection.Options{Streams: s})
	for range 2 {
		eventually(t, "the resend is stored", func() bool {
			repeat, err := s.Append(t.Context(), payment("ch"))
			return err == nil && !repeat
		})
	}
	expectPaidOnce(t, r, 1)
}
