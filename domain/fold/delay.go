package fold

// An adapter dates the end of a short wait by the provider's clock. After an outage the queued events come late and in any
// order, and the wait would be over before it began. So it moves by as much as the event that began it was late.

// noteDelay records that, for a payment that has yet to count for an order.
func (s *step) noteDelay(d *draft, c *charge) {
	a := &d.announced
	if before, known := knownAs[*charge](d.before); a.LateBy != 0 || known && before.StaysPaid && a.Order != nil {
		return
	}
	for i := range d.snapshots {
		seen := &d.snapshots[i]
		forTotal := seen.PartOf != nil && !seen.PartOf.PartialUntil.IsZero()
		// A checkout and its payment are retried far apart, so only a lookup makes a late wait worth its time.
		forPayment := seen.Loose != nil && !seen.Loose.WaitsUntil.IsZero() && c.Received == nil && s.event.Settings.CanLookUp
		if (forTotal || forPayment) && s.at != 0 {
			a.LateBy = max(0, s.clockFor(a).now-s.at)
		}
	}
}

// stillWaits reports whether a wait with this end goes on. Zero is no wait.
func (in *situation) stillWaits(until instant) bool {
	return until != 0 && !in.clock.reached(until+in.announced.LateBy)
}
