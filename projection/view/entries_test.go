package view

import (
	"fmt"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/internal/journal"
	"github.com/paystate/paystate/store/record"
)

// An entry of format 1 has no mark, and the upgrade marks its object later. Any other entry keeps its own mark.
func TestOnlyAnUnmarkedEntryFollowsItsObjectIntoTestMoney(t *testing.T) {
	at := time.Date(2026, 3, 2, 10, 30, 0, 0, time.UTC)
	amount, _ := domain.ParseAmount("10")
	paid := func(test bool) (fold.Result, journal.Object) {
		result := fold.Objects{}.Apply(input.Event{Source: "shop", ID: "evt", StoredAt: at, Settings: input.Settings{Test: test}}, input.Reading{
			Kind: domain.Charge, ObjectID: "ch", At: at, Snapshots: []input.Snapshot{{Status: domain.Paid, Amount: &amount, Currency: "USD"}},
		})
		encoded, _ := result.State.Encode(nil)
		return result, journal.Object{Number: 1, Encoded: encoded, State: result.State}
	}
	for format, want := range map[int]string{1: "[true true true]", 2: "[false false false]"} {
		v, err := Open(t.TempDir(), slog.New(slog.DiscardHandler))
		if err != nil {
			t.Fatal(err)
		}
		defer v.Close()
		result, live := paid(false)
		_, marked := paid(true)
		head := journal.Head{Objects: 1, Journal: record.Position{Seq: 100}, BookedAt: journal.TimeOf(at)}
		booked := &journal.Commit{Format: format, FirstSeq: 1, Head: head, Objects: []journal.Object{live}}
		booked.Events = []journal.Event{{Seq: 1, Source: "shop", Object: 1, Version: 1, Facts: len(result.Facts), BookedAt: head.BookedAt}}
		for _, f := range result.Facts {
			text, _ := json.Marshal(f)
			booked.Facts = append(booked.Facts, journal.Fact{Fact: record.Fact{Source: f.Source, Type: f.Type, JSON: text}, Entry: f.Entry})
		}
		for _, c := range []*journal.Commit{booked, {Format: journal.Format, Head: head, Objects: []journal.Object{marked}}} {
			if err := v.Memory().Apply(slices.Values([]*journal.Commit{c})); err != nil {
				t.Fatal(err)
			}
		}
		var marks []bool
		err = v.EachEntry(t.Context(), Range{}, func(f domain.Fact) error {
			marks = append(marks, f.Entry.Test)
			return nil
		})
		for _, r := range []Range{{}, {To: at.AddDate(0, 1, 0), ProviderTime: true}} {
			totals, _ := v.Totals(t.Context(), r)
			for _, total := range totals {
				marks = append(marks, total.Test)
			}
		}
		if got := fmt.Sprint(marks); got != want || err != nil {
			t.Errorf("in format %d the entry and its sums are test money: %s, %v", format, got, err)
		}
	}
}
