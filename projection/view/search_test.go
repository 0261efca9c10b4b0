package view

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
)

// withReferences gives a view with a row for each reference. All share one charge's state, as only the indexes matter.
func withReferences(t testing.TB, count int, reference func(int) string) *View {
	t.Helper()
	v, err := Open(t.TempDir(), slog.New(slog.DiscardHandler))
	assert.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, v.Close()) })
	price := input.Expectation{Amount: parse(t, "10"), Currency: "EUR"}
	command := input.Command{Kind: domain.Charge, ObjectID: "ch", By: "test", Expect: &price}
	result := fold.Objects{}.Apply(input.Event{Source: "shop", ID: "e", Origin: input.FromOperator, StoredAt: time.Now()},
		input.Reading{Kind: domain.Charge, ObjectID: "ch", Command: &command})
	state, err := result.State.Encode(nil)
	assert.NoError(t, err)
	state = new(packer).pack(state)
	db, rows := v.file.writer, []any{}
	assert.NoError(t, db.exec("BEGIN"))
	for i := range count {
		ref, amount := reference(i), parse(t, fmt.Sprint(i%50_000))
		rows = append(rows, i+1, "shop", "charge", fmt.Sprint("ch_", i), "pending", ref, orderKey(ref), nil, nil,
			nil, false, sortable(&amount), false, "EUR", false, i, 0, 0, checksum(state), state)
		if i%1024 == 1023 || i == count-1 {
			assert.NoError(t, db.insertNumbered(insertObjects, rows))
			rows = rows[:0]
		}
	}
	assert.NoError(t, db.exec("COMMIT"))
	assert.NoError(t, v.Memory().Finish(t.Context()))
	return v
}

func parse(t testing.TB, text string) domain.Amount {
	amount, err := domain.ParseAmount(text)
	assert.NoError(t, err)
	return amount
}

func TestNearReferences(t *testing.T) {
	refs := []string{"ORDER-1002", "INV/2026/001002", "1002-1", "ORDER-10020", "ORDER-1003", "Ärger_X", "ORDER-1002", "plain"}
	v := withReferences(t, len(refs), func(i int) string { return refs[i] })
	for text, want := range map[string]string{
		"ORDER-1002":      "exactly ORDER-1002",
		"order-1002":      "ORDER-1002 1002-1 INV/2026/001002",
		"Order 1002.":     "ORDER-1002 1002-1 INV/2026/001002",
		"1002":            "1002-1 ORDER-1002 INV/2026/001002",
		"order1003":       "ORDER-1003",
		"about ärger-x ?": "Ärger_X",
		"re: PLAIN!":      "plain",
		"100":             "",
		"0":               "",
		"...":             "",
	} {
		found, err := v.Search(t.Context(), text)
		assert.NoError(t, err)
		var got []string
		if found.Exact {
			got = append(got, "exactly")
		}
		for _, r := range found.References {
			got = append(got, r.Ref)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q finds %q, want %q", text, got, want)
		}
	}
}

func TestAmountsSortAsText(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	amounts := make([]domain.Amount, 500)
	for i := range amounts {
		amounts[i] = parse(t, fmt.Sprintf("%de%d", random.IntN(2000), random.IntN(24)-12))
	}
	slices.SortFunc(amounts, domain.Amount.Cmp)
	for i, a := range amounts[1:] {
		if strings.Compare(*sortable(&amounts[i]), *sortable(&a)) != amounts[i].Cmp(a) {
			t.Errorf("%s and %s sort as %s and %s", amounts[i], a, *sortable(&amounts[i]), *sortable(&a))
		}
	}
}

func BenchmarkAMillionCharges(b *testing.B) {
	v := withReferences(b, 1_000_000, func(i int) string { return fmt.Sprint("ORDER-", i) })
	for _, text := range []string{"ORDER-654321", "order-654321", "654321", "Order 654321."} {
		b.Run("search "+text, func(b *testing.B) {
			for b.Loop() {
				if found, err := v.Search(b.Context(), text); err != nil || len(found.References) != 1 {
					b.Fatal(found, err)
				}
			}
		})
	}
	for name, least := range map[string]string{"a first page": "0", "an amount that nothing has": "50000"} {
		b.Run(name, func(b *testing.B) {
			filter := ObjectFilter{Kind: domain.Charge, Source: "shop", MinAmount: new(parse(b, least))}
			for b.Loop() {
				_, err := v.List(b.Context(), filter, Window{Limit: 50, NewestFirst: true})
				assert.NoError(b, err)
			}
		})
	}
}
