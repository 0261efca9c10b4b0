package api_test

import (
	"slices"
	"testing"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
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
		Properties map[string]struct {
			Enum  []string
			OneOf []struct{ Type string }
		}
	}
	document, err := client.Get[struct {
		Components struct{ Schemas map[string]schema }
	}](t.Context(), nodetest.Start(t, sources).API, "/openapi.json", nil)
	assert.NoError(t, err)
	var all []domain.Status
	for _, kind := range domain.Kinds() {
		all = append(all, kind.Statuses()...)
	}
	statuses := sortedWords(all)
	var forms []string
	for _, form := range document.Components.Schemas["Object"].Properties["access"].OneOf {
		forms = append(forms, form.Type)
	}
	assert.Equal(t, "the forms of access", forms, []string{"boolean", "array"})
	for _, c := range []struct {
		schema, field string
		want          []string
	}{
		{"Object", "status", statuses},
		{"Order", "status", statuses},
		{"Fact", "type", sortedWords(domain.FactTypes())},
		{"Order", "hold", sortedWords(domain.Holds())},
		{"Review", "reason", sortedWords(domain.Reasons())},
		{"Entry", "type", sortedWords(domain.EntryTypes())},
		{"Entry", "debit", sortedWords(domain.Accounts())},
		{"DisputeReport", "status", sortedWords(domain.DisputeStatuses())},
	} {
		got := document.Components.Schemas[c.schema].Properties[c.field].Enum
		assert.Equal(t, c.schema+"."+c.field, slices.Sorted(slices.Values(got)), c.want)
	}
}
