package limits

import "time"

const (
	// Name is the most bytes in the name of a node, or of whoever makes a decision.
	Name = 128
	// Session is how long a sign-in to the console lasts.
	Session = 12 * time.Hour
	// SignedOutSessions is how many sign-outs the nodes remember one by one. They fit one shared value of 64 KiB.
	SignedOutSessions = 1000

	// FailedSignIns is how many different wrong credentials one address may present in a row.
	FailedSignIns = 10
	// FailedSignInEvery is how often it may present one more after those.
	FailedSignInEvery = 6 * time.Second
	// SignInAddresses is how many addresses a node keeps those counts for.
	SignInAddresses = 10_000
)
