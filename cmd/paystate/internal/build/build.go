// Package build says which release this binary is.
package build

import (
	"runtime/debug"
	"sync"
)

// release is set by scripts/release.
var release string

// Version is the release, or else the module version that Go stamped into the binary.
var Version = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok {
		return info.Main.Version
	}
	return release
})
