package limits

import "time"

const (
	// ClockSkew is how far booking time may be ahead of a node's clock before that is a problem.
	ClockSkew = 5 * time.Minute
	// ClockLeap is how far ahead a leap of booking time must lie to be taken back with no help.
	ClockLeap = 7 * 24 * time.Hour
	// ClockLeapLasts is the longest that it may have lasted. A clock that is behind looks the same, and so can misdate at
	// most that much of the books.
	ClockLeapLasts = 24 * time.Hour
)
