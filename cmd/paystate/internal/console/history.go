package console

import (
	"context"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/view"
)

// history is an object's events, and the deliveries of its facts.
type history struct {
	Timeline view.Page[view.Event]

	HasDestinations bool
	Deliveries      view.Page[outbox.Delivery]
	// DeliveriesUnknown says that the outbox could not be read.
	DeliveriesUnknown bool
}

func (v *visit) history(key domain.Key, known bool) (h history, err error) {
	h.Timeline, err = v.view.Events(v.ctx, view.EventFilter{Source: key.Source, Kind: key.Kind, ObjectID: key.ID}, v.window("after", false))
	if h.HasDestinations = len(v.config.Destinations) > 0; !known || !h.HasDestinations {
		return h, err
	}
	ctx, cancel := context.WithTimeout(v.ctx, natsWait)
	defer cancel()
	facts, outboxErr := v.node.Outbox.OfFacts(ctx, view.FactFilter{Source: key.Source, ObjectID: key.ID}, v.window("deliveries_after", false))
	for _, fact := range facts.Items {
		h.Deliveries.Items = append(h.Deliveries.Items, fact.Deliveries...)
	}
	h.Deliveries.Next, h.DeliveriesUnknown = facts.Next, outboxErr != nil
	return h, err
}
