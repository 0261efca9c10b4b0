package api_test

import (
	"slices"
	"testing"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/domain"
)

func sortedWords[T ~string](values []T) []string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	slices.Sort(words)
	return slices.Compact(words)
}

func TestTheOpenAPIDocumentListsTheValuesOfEachEnum(t *testing.T) {
	t.Parallel()
	type schema struct {
		Properties map[string]struct{ Enum []string }
	}
	document, err := client.Get[struct {
		Components struct{ Schemas map[string]schema }
	}](t.Context(), nodetest.Start(t, sources).API, "/openapi.json", nil)
	check(t, err)
	statuses := sortedWords(slices.Concat(domain.Order.Statuses(), domain.Charge.Statuses(), domain.Subscription.Statuses(),
		domain.Payout.Statuses(), domain.Transaction.Statuses()))
	for _, c := range []struct {
		schema, field string
		want          []string
	}{
		{"Object", "status", statuses},
		{"Order", "status", statuses},
		{"Fact", "type", sortedWords(domain.FactTypes())},
		{"Review", "reason", sortedWords(domain.Reasons())},
		{"Entry", "type", sortedWords(domain.EntryTypes())},
		{"Entry", "debit", sortedWords(domain.Accounts())},
		{"DisputeReport", "status", sortedWords(domain.DisputeStatuses())},
	} {
		got := document.Components.Schemas[c.schema].Properties[c.field].Enum
		expect(t, c.schema+"."+c.field, slices.Sorted(slices.Values(got)), c.want)
	}
}
