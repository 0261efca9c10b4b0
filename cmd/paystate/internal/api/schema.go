package api

import (
	"reflect"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/reconcile"
	"github.com/paystate/paystate/projection/outbox"
)

// schemaName keeps apart the types that share a name across packages.
func schemaName(t reflect.Type, hint string) string {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.PkgPath() == reflect.TypeFor[reconcile.Status]().PkgPath() {
		return "Reconciliation" + t.Name()
	}
	if t == reflect.TypeFor[query.Review]() {
		return "DescribedReview"
	}
	if t == reflect.TypeFor[outbox.Status]() {
		return "DestinationStatus"
	}
	return huma.DefaultSchemaNamer(t, hint)
}

// enum stands in for a type of the domain, which knows nothing of OpenAPI.
type enum[T ~string] string

func (enum[T]) Schema(huma.Registry) *huma.Schema {
	schema := &huma.Schema{Type: huma.TypeString}
	for _, value := range enumValues[reflect.TypeFor[T]()] {
		schema.Enum = append(schema.Enum, value)
	}
	return schema
}

var enumValues = map[reflect.Type][]string{}

func init() {
	var statuses []domain.Status
	for _, kind := range domain.Kinds() {
		statuses = append(statuses, kind.Statuses()...)
	}
	slices.Sort(statuses)
	listValues(slices.Compact(statuses))
	listValues(domain.FactTypes())
	listValues(domain.Reasons())
	listValues(domain.Holds())
	listValues([]domain.Interval{domain.Day, domain.Week, domain.Month, domain.Year})
	listValues(domain.EntryTypes())
	listValues(domain.Accounts())
	listValues(domain.DisputeStatuses())
}

var enumTypes = map[reflect.Type]reflect.Type{}

func listValues[T ~string](values []T) {
	t := reflect.TypeFor[T]()
	enumTypes[t] = reflect.TypeFor[enum[T]]()
	for _, value := range values {
		enumValues[t] = append(enumValues[t], string(value))
	}
}

// access stands in for domain.Access, whose JSON has two forms.
type access struct{}

func (access) Schema(r huma.Registry) *huma.Schema {
	return &huma.Schema{OneOf: []*huma.Schema{
		{Type: huma.TypeBoolean, Description: "A subscription's."},
		{Type: huma.TypeArray, Description: "A customer's.", Items: r.Schema(reflect.TypeFor[domain.Entitlement](), true, "")},
	}}
}

func newRegistry() huma.Registry {
	registry := huma.NewMapRegistry("#/components/schemas/", schemaName)
	for t, standIn := range enumTypes {
		registry.RegisterTypeAlias(t, standIn)
	}
	registry.RegisterTypeAlias(reflect.TypeFor[domain.Access](), reflect.TypeFor[access]())
	return registry
}
