package limits

import "time"

// How long something may last before status counts it.
const (
	// UnreferencedAfter is for a payment with no order reference, which a later event often brings.
	UnreferencedAfter = time.Hour
	// RenewalLateAfter is for a subscription whose period has ended. Providers bill within a day of that.
	RenewalLateAfter = 24 * time.Hour
)

// The bounds on one search.
const (
	// SearchHits is the most objects, events and near references that a search gives, each.
	SearchHits = 50
	// SearchWords is how many words of a text that matches nothing are tried by themselves.
	SearchWords = 8
	// SearchScan is the most charges whose references are looked at for one near match.
	SearchScan = 20_000
	// PayerDetails is the most email addresses and cards that are indexed for one body.
	PayerDetails = 32
	// PayerEvents is how many of the newest events with an email address or a card are looked at.
	PayerEvents = 200
)
