package fold

import (
	"reflect"
	"testing"

	"github.com/paystate/paystate/domain"
)

// A field that same forgets would keep its changes from reaching the order.
func TestAChangeInAnyFieldMakesAnotherMember(t *testing.T) {
	one, _ := domain.ParseAmount("1")
	others := []any{
		true, "x", instant(1), one, &one, reasons{holdRefiled}, map[string]string{"k": "v"}, domain.Member{ID: "x"}, &partOf{}, (*payment)(nil),
	}
	for _, part := range []func(*member) reflect.Value{
		func(m *member) reflect.Value { return reflect.ValueOf(m).Elem() },
		func(m *member) reflect.Value { return reflect.ValueOf(m.Payment).Elem() },
	} {
		for field := range part(&member{Payment: &payment{}}).Type().Fields() {
			plain, changed := member{Payment: &payment{}}, member{Payment: &payment{}}
			if !plain.same(changed) {
				t.Fatal("two equal members differ")
			}
			for _, other := range others {
				if reflect.TypeOf(other) == field.Type {
					part(&changed).FieldByIndex(field.Index).Set(reflect.ValueOf(other))
				}
			}
			if plain.same(changed) || changed.same(plain) {
				t.Errorf("a change in %s is not seen", field.Name)
			}
		}
	}
}
