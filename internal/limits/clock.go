package limits

import "time"

const (
	// ClockSkew is how far booking time may be ahead of a node's clock before that is a problem.
	ClockSkew = 5 * time.Minute
	// A leap of booking time is taken back with no help if it lies ClockLeap ahead and lasted less than ClockLeapLasts.
	// A clock that is behind looks the same, and so can misdate at most that much of the books.
	ClockLeap      = 7 * 24 * time.Hour
	ClockLeapLasts = 24 * time.Hour
)
