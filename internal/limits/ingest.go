package limits

import "time"

// The bounds on receiving.
const (
	// Options is the most bytes in the provider's own settings that each event carries.
	Options = 2048
	// Mapping is the most bytes in a configured mapping, as the log keeps it.
	Mapping = 64 << 10
	// DeliveryEvents is the most events in one delivery.
	DeliveryEvents = 100
	// StoreDelivery bounds the wait for a delivery's events to be on disk.
	StoreDelivery = 5 * time.Second
	// AcceptDelivery bounds the check of a delivery, which may have to fetch a certificate.
	AcceptDelivery = 5 * time.Second
	// BodyBytesHeld is the most that all deliveries under way may hold. A body counts as it arrives, so strangers who
	// send slowly or not at all hold little.
	BodyBytesHeld = 128 << 20
	// DeliveriesInFlight is the most authentic deliveries that may wait for the disk.
	DeliveriesInFlight = 2048
	// AnswerPing bounds the lookup that a ping causes, with its wait for the budget.
	AnswerPing = 10 * time.Second
	// PingsInFlight is the most pings of one source that may be waiting, or have found nothing new of late: for charges
	// that are known to exist, and as many again for others.
	PingsInFlight = 64
	// PingShare divides a source's budget, to give the rate at which each of those two sorts may find nothing new.
	PingShare = 8
	// PingListed is how many of the newest charges are listed to tell real pings from invented ones, and PingListEvery
	// is the least time between a node's listings.
	PingListed    = 250
	PingListEvery = 15 * time.Second
)

// The bounds on asking a provider.
const (
	// APIRequest bounds one request.
	APIRequest = 20 * time.Second
	// APIReply is the most bytes in one answer.
	APIReply = 16 << 20
	// APIHold is the longest wait that a provider can impose with one answer.
	APIHold = time.Hour
	// FailureBytes bounds the record of a source's failed lookups, which every node can read. It holds about 100.
	FailureBytes = 24 << 10
	// LateTransaction is how long after its own time a transaction may join the provider's list, and still be followed.
	LateTransaction = 7 * 24 * time.Hour
	// LongLook is how far back the daily backfill reads a list that goes by creation time.
	LongLook = 30 * 24 * time.Hour
	// RestoreMargin is how long before a source's last restored event the backfill after a restore begins.
	RestoreMargin = 25 * time.Hour
	// BackfillItems is the most missing items that one backfill sorts. Each takes 24 bytes of memory.
	BackfillItems = 5_000_000
	// ReportFile is the most bytes in a provider's report file.
	ReportFile = 64 << 20
)
