package limits

const (
	// StripeParts is the most objects of one kind in a lookup, which bounds its requests too.
	StripeParts = 2000
	// StripeWaiting is the most objects that a backfill holds in memory until their payment comes up.
	StripeWaiting = 250_000
)
