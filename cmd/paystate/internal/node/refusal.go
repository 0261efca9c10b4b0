package node

import "fmt"

// Ground is why a request was refused.
type Ground int

// The grounds.
const (
	// Invalid is a request that can never work as it stands.
	Invalid Ground = iota
	NotFound
	// Conflict is a request that the present state does not allow.
	Conflict
	// Unavailable is a request that may work later.
	Unavailable
)

// Refusal is an error whose text is meant for the person who asked.
type Refusal struct {
	Ground Ground
	text   string
}

func (r *Refusal) Error() string { return r.text }

// Refuse makes a Refusal.
func Refuse(ground Ground, format string, args ...any) error {
	return &Refusal{ground, fmt.Sprintf(format, args...)}
}
