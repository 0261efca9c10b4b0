// Package limits holds the bounds that users and stored formats depend on. Changing one changes behaviour, so the docs
// state them. What only changes speed or memory is in the package tuning.
package limits

const (
	// Body is the most bytes in a delivery, a lookup's answer or any other event. With its headers it fits NATS's default 1 MiB.
	Body = 1_000_000
	// Text is the most bytes in an id, a reference or an amount.
	Text = 512
	// Note is the most bytes in what a person writes beside a decision, which facts and timelines repeat.
	Note = 16 << 10
)
