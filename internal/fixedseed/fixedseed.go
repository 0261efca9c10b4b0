// Package fixedseed makes the property tests of a package that imports it try the same cases in every run.
// The flag -rapid.seed=0 on the command line tries new ones.
package fixedseed

import (
	"errors"
	"flag"

	_ "pgregory.net/rapid" // defines the flags
)

func init() {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
}
