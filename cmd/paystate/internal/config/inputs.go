package config

import (
	"crypto/sha256"
	"os"
)

// Inputs are the files that a configuration came from or names, each with a hash of what it held.
type Inputs map[Path][sha256.Size]byte

// note must come before the file is read for use, so that a change in between shows as a difference.
// What is missing, unreadable or no regular file has the zero hash. A pipe could be read only once.
func (in Inputs) note(path Path) {
	if _, noted := in[path]; noted || path == "" || in == nil {
		return
	}
	in[path] = [sha256.Size]byte{}
	info, err := os.Stat(string(path))
	if err != nil || !info.Mode().IsRegular() {
		return
	}
	text, err := readSmall(string(path))
	if err == nil {
		in[path] = sha256.Sum256(text)
	}
}

// Current reads the same paths again. It goes by content, so it sees through swapped symlinks and preserved times.
func (in Inputs) Current() Inputs {
	current := make(Inputs, len(in))
	for path := range in {
		current.note(path)
	}
	return current
}
