// Package assert has the checks that tests of any package use. Each ends the test when it fails.
package assert

import (
	"encoding/json"
	"strings"

	"github.com/google/go-cmp/cmp"
)

// T is what *testing.T, *testing.B and *rapid.T share.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// NoError fails on an error.
func NoError(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// ErrorSays fails unless there is an error whose text holds the cause.
func ErrorSays(t T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got error %v, want one that says %q", err, cause)
	}
}

// Same compares with ==, which suits types with unexported fields.
func Same[V comparable](t T, what string, got, want V) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// Equal compares in depth, and shows the difference.
func Equal[V any](t T, what string, got, want V) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// Must gives the value of a call that cannot fail in a test, and panics if it does.
func Must[V any](value V, err error) V {
	if err != nil {
		panic(err)
	}
	return value
}

// JSON gives a value as text that Same can compare.
func JSON[V any](value V) string { return string(Must(json.Marshal(value))) }
