package admin

import (
	"reflect"

	"github.com/danielgtaylor/huma/v2"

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
	if t == reflect.TypeFor[outbox.Status]() {
		return "DestinationStatus"
	}
	return huma.DefaultSchemaNamer(t, hint)
}
