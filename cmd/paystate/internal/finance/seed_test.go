package finance

import (
	"errors"
	"flag"
	"testing"
)

// TestMain fixes the seed. -rapid.seed=0 -rapid.checks=N searches afresh.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}
