package fold

import "time"

// ProviderTime is the provider's date for the object: when it was paid, arrives or occurred, and otherwise the time of
// the newest report about it. It is zero for an order, and for what no provider has spoken of.
func (s State) ProviderTime() time.Time {
	if !s.Exists() {
		return time.Time{}
	}
	o := &s.held.announced.Object
	for _, at := range [...]*time.Time{o.PaidAt, o.ArrivesAt, o.OccurredAt} {
		if at != nil {
			return *at
		}
	}
	return s.held.known.shared().Newest.time()
}
