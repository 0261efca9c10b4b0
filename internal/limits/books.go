package limits

import "time"

// The bounds on reports.
const (
	// XeroLines is the most that Xero imports from one file.
	XeroLines = 300
	// TieOutOpen is the most objects that may differ while a tie-out is worked out.
	TieOutOpen = 200_000
	// TieOutListed is the most differences that it lists, explained and unexplained each.
	TieOutListed = 1000
	// TieOutRechecked is the most unexplained objects that the status looks at again each time it is asked.
	TieOutRechecked = 200
	// TooRecent is how long either side may take to hear of a movement.
	TooRecent = time.Hour
	// PayoutTransit is how long after it was due, or else after it left, a payout counts as in transit.
	PayoutTransit = 7 * 24 * time.Hour
	// PaymentTransit is how long a payment that the provider lists may stay pending. A SEPA debit can take 14 business
	// days, and holidays may fall among them.
	PaymentTransit = 25 * 24 * time.Hour
	// AwaitingPayout is how long a movement may go unlisted by a provider that lists it only once it is paid out,
	// which may be monthly.
	AwaitingPayout = 40 * 24 * time.Hour
	// TieOutWatched is how far back a node compares by itself: a month, and two weeks in which to close it.
	TieOutWatched = 45 * 24 * time.Hour
	// TieOutEvery is the longest pause between two such comparisons.
	TieOutEvery = time.Hour
)
