package status

import (
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

func TestWhenASourcesPaymentsGiveAWarning(t *testing.T) {
	two := map[string]int64{"shop": 2}
	unreferenced := view.Counts{Unreferenced: two, MetadataKeys: map[string][]string{"shop": {"cart", "sku"}}}
	unknown := func(ago time.Duration) view.Counts {
		return view.Counts{Ignored: []view.Ignored{{Source: "shop", Code: input.UnknownName, Type: "new.thing", Events: 3, LastAt: time.Now().Add(-ago)}}}
	}
	for name, c := range map[string]struct {
		source config.Source
		types  config.Word
		counts view.Counts
		want   string
	}{
		"no reference":                {counts: unreferenced, types: "*", want: `2 live payments have no order reference, so nothing ships. Their metadata has the keys "cart", "sku"`},
		"the same, with orders off":   {counts: unreferenced, source: config.Source{Orders: "off"}},
		"the same, shipped by charge": {counts: unreferenced, types: "charge.fulfill"},
		"guessed purchases":           {counts: view.Counts{GuessedPurchases: two}, want: "customer_key: client_reference_id for a user, or order_key: client_reference_id"},
		"the same, once answered":     {counts: view.Counts{GuessedPurchases: two}, source: config.Source{CustomerKey: "client_reference_id"}},
		"email addresses":             {counts: view.Counts{EmailReferences: two}, want: "email address"},
		"no news, and no key":         {counts: view.Counts{SilentSubscriptions: two}, want: "Set api.key"},
		"paid time guessed":           {counts: view.Counts{GuessedPaidTime: two}, want: "estimated from the last payment"},
		"an unknown name":             {counts: unknown(time.Hour), want: `3 events have a name that this release does not know, lately "new.thing"`},
		"the same, long ago":          {counts: unknown(unknownNameStands + time.Hour)},
	} {
		c.source.Provider = "stripe"
		settings := &config.Config{
			Sources: map[string]config.Source{"shop": c.source}, Destinations: map[string]config.Destination{"d": {Types: []config.Word{c.types}}},
		}
		var s Status
		s.judgePayments(&SourceStatus{Name: "shop"}, settings, c.counts)
		if got := strings.Join(s.Warnings, "\n"); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
			t.Errorf("%s: the warnings are %q, want %q", name, got, c.want)
		}
	}
}

func TestOnlyARestoresHoldsMakeANodeUnwell(t *testing.T) {
	restored := map[domain.Hold]int64{domain.HoldRestored: 1}
	for name, c := range map[string]struct {
		counts              view.Counts
		holdsPrices, unwell bool
	}{
		"history":          {counts: view.Counts{HeldOrders: map[domain.Hold]int64{domain.HoldBeforeStart: 9, domain.HoldImported: 9}}},
		"prices were lost": {holdsPrices: true, unwell: true},
		"a held order":     {counts: view.Counts{HeldOrders: restored}, unwell: true},
		"a held charge":    {counts: view.Counts{HeldCharges: restored}, unwell: true},
	} {
		s := Status{HeldOrders: map[domain.Hold]int64{}}
		s.judgeHolds(c.counts, c.holdsPrices)
		if (len(s.Problems) > 0) != c.unwell {
			t.Errorf("%s: the problems are %q", name, s.Problems)
		}
	}
}
