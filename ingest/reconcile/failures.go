package reconcile

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/store/kv"
)

// Failure is how an object's latest lookup ended, if that gave nothing to book.
type Failure struct {
	Ref input.Ref `json:"ref"`
	At  time.Time `json:"at"`
	// NotFound says that the provider knows no such object.
	NotFound bool `json:"not_found,omitempty"`
	// Reason says what went wrong, and what to check.
	Reason string `json:"reason"`
	// Urgent is false for a poll.
	Urgent bool `json:"urgent,omitempty"`
}

// LastFailure gives the failure of an object's latest lookup, on whichever node, within a second of it. It gives nil if
// that lookup succeeded, none was made, or later failures have pushed it out.
func (r *Reconciler) LastFailure(ctx context.Context, source string, ref input.Ref) (*Failure, error) {
	s := r.sources[source]
	if s == nil {
		return nil, nil
	}
	l, err := kv.Load[progress](ctx, s.shared, s.progressKey())
	if i := slices.IndexFunc(l.Failures, func(f Failure) bool { return f.Ref == ref }); i >= 0 {
		return &l.Failures[i], nil
	}
	return nil, err
}

// failures are in the order of their times. A change gives a new list, so that a copy can be read without a lock.
type failures []Failure

func (list failures) without(ref input.Ref) failures {
	return slices.DeleteFunc(slices.Clone(list), func(f Failure) bool { return f.Ref == ref })
}

// with makes room by dropping polls first, since nobody waits for those.
func (list failures) with(f Failure) failures {
	list = append(list.without(f.Ref), f)
	for {
		encoded, _ := json.Marshal(list) // it holds nothing that cannot be encoded
		if len(encoded) <= limits.FailureBytes {
			return list
		}
		oldest := max(slices.IndexFunc(list, func(f Failure) bool { return !f.Urgent }), 0)
		list = slices.Delete(list, oldest, oldest+1)
	}
}
