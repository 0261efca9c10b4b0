package status

import (
	"context"
	"time"
)

const (
	// maxFullPercent is how full the store may be before the node is unwell.
	maxFullPercent = 90

	syncCheckEvery = time.Minute
	syncWarnEvery  = time.Hour
)

func (m *Monitor) storeStatus(ctx context.Context, s *Status) {
	s.NATS = NATSStatus{Embedded: m.node.Store.Embedded(), Replicas: m.node.Config().NATS.Replicas}
	s.NATS.Server, s.NATS.Version = m.node.Store.Server()
	if doubt := m.syncDoubt.Load(); doubt != nil && *doubt != nil {
		s.warn("It cannot be confirmed that NATS syncs every write: %s", *doubt)
	} else {
		s.NATS.SyncConfirmed = doubt != nil || s.NATS.Embedded
	}
	if err := m.node.Ready(ctx); err != nil {
		s.problem("Webhooks cannot be stored: %s", err)
	} else {
		s.Ready = true
	}
	used, limit, _ := m.node.Store.Space(ctx) // Ready has said why NATS does not answer
	s.NATS.BytesUsed, s.NATS.BytesLimit = used, limit
	// A limit that only follows from the free space is diskStatus's to judge.
	isSet := !s.NATS.Embedded || limit == uint64(m.node.Config().NATS.MaxBytes)
	if isSet && limit > 0 && used*100/limit >= maxFullPercent {
		s.problem("The store is %d%% full", min(100, used*100/limit))
	}
}

// watchSync keeps asking, since a server can come back with other settings.
func (m *Monitor) watchSync(ctx context.Context) {
	var warnedAt time.Time
	for {
		err := m.node.Store.ConfirmSync(ctx)
		m.syncDoubt.Store(&err)
		if err == nil {
			warnedAt = time.Time{}
		} else if ctx.Err() == nil && time.Since(warnedAt) >= syncWarnEvery {
			warnedAt = time.Now()
			m.node.Log.Warn("CANNOT CONFIRM THAT NATS SYNCS EVERY WRITE: without sync_interval: always on every server, "+
				"a power cut can lose deliveries that were answered 200", "cause", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(syncCheckEvery):
		}
	}
}
