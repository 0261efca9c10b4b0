package journal

import (
	"github.com/paystate/paystate/domain/input"
)

// ClockSource is the source of the one kind of event at which booking time goes back. No configured source can have the name.
const ClockSource = "@clock"

// Redates reports whether the event moves everything that was booked after its own time back to that time.
// It is the first event of its commit.
func (e *Event) Redates() bool {
	return e.Source == ClockSource && e.Origin == input.FromOperator && e.Outcome == input.Ignored
}
