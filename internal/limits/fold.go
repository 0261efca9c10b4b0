package limits

// The bounds on one object, which keep its state and the commits that carry it bounded.
const (
	// Items is the most refunds, dated refund totals, captures, disputes, announced declines or failed payments, each.
	Items = 1000
	// Renewals is the most renewals of a subscription.
	Renewals = 10_000
	// SubscriptionItems is the most prices in a subscription.
	SubscriptionItems = 100
	// Stages is the most snapshots of one moment that a subscription keeps.
	Stages = 8
	// Aliases is the most other ids that an object keeps.
	Aliases = 64
	// HeldSnapshots is the most that a charge keeps for later: contested payments, and returns in a second currency, each.
	HeldSnapshots = 16
	// Contradictions is the most that a conflict names.
	Contradictions = 8
	// Members is the most charges that an order keeps.
	Members = 100
	// InvoicePayments is the most charges that pay one invoice.
	InvoicePayments = 32
	// ReferencePayments is how many of its latest payments a loose reference or a subscription keeps.
	ReferencePayments = 8
	// MetadataKeys is the most keys that a source may copy onto facts, and the most names that a snapshot lists.
	MetadataKeys = 16
	// MetadataKeyBytes is the longest such key.
	MetadataKeyBytes = 64
	// Entitlements is the most subscriptions, lasting purchases and grants that give one customer access at a time.
	Entitlements = 500
	// KnownBytes bounds all that is known of an object, as JSON. What has been announced repeats at most as much again.
	KnownBytes = 256 << 10
)

// The bounds on one step of the fold, all of which must fit in one commit.
const (
	// OtherObjects is the most objects that a reading names beside its own.
	OtherObjects = 100
	// Notes is the most that one step leaves for other objects.
	Notes = 512
	// ObjectFacts is the most facts that one event gives about one object.
	ObjectFacts = 100
	// MarkedFacts is how many of those may be about declines, disputes, renewals and the like. The rest follow with the
	// object's next event.
	MarkedFacts = 60
	// DatedEntries is the most entries into which one rise of a figure is split, to date each movement in it.
	DatedEntries = 12
	// StepFacts is the most facts in one step. With a checkpoint's parts they fit in the 1,000 messages of a JetStream batch.
	StepFacts = 950
)
