package console

import (
	"context"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/view"
)

type deliveriesPage struct {
	Destinations []outbox.Status
	Tabs         []tab
	State        outbox.State
	Failed       view.Page[outbox.Delivery]
}

var deliveryStates = map[outbox.State]badge{
	outbox.Waiting: {"Not tried yet", query.Waiting}, outbox.Retrying: {"Will retry", query.Warning},
	outbox.Dead: {"Given up", query.Bad}, outbox.Delivered: {"Delivered", query.Good},
}

func deliveryState(state outbox.State) badge { return deliveryStates[state] }

// listDeliveries opens on those that were given up, unless there are only some that will be retried.
func listDeliveries(v *visit) (err error) {
	ctx, cancel := context.WithTimeout(v.ctx, 3*natsWait)
	defer cancel()
	p := deliveriesPage{State: outbox.Dead}
	if p.Destinations, err = v.node.Outbox.Destinations(ctx); err != nil {
		return err
	}
	failed, known := map[outbox.State]uint64{}, true
	for _, d := range p.Destinations {
		failed[outbox.Dead] += d.Dead
		failed[outbox.Retrying] += d.Retrying
		known = known && d.Unknown == ""
	}
	show := outbox.State(v.params.Get("show"))
	if show == outbox.Retrying || show == "" && failed[outbox.Dead] == 0 && failed[outbox.Retrying] > 0 {
		p.State = outbox.Retrying
	}
	for _, state := range []outbox.State{outbox.Dead, outbox.Retrying} {
		t := tab{Name: deliveryState(state).Text, Address: link("/deliveries", "show", string(state)), Current: state == p.State}
		if known {
			t.Count = count(failed[state])
		}
		p.Tabs = append(p.Tabs, t)
	}
	if p.Failed, err = v.node.Outbox.Failed(ctx, outbox.Filter{State: p.State}, v.window("after", false)); err != nil {
		return err
	}
	return render(v, "deliveries", heading{Title: "Deliveries", Section: "/deliveries"}, p)
}

func redrive(v *visit) (err error) {
	destination, fact, moved := v.params.Get("destination"), v.params.Get("fact"), 0
	switch state := outbox.State(v.params.Get("state")); {
	case fact != "":
		moved, err = v.node.Outbox.Redrive(v.ctx, v.Session.Name, destination, fact, false)
	case state == outbox.Dead || state == outbox.Retrying:
		moved, err = v.node.Outbox.RedriveAll(v.ctx, v.Session.Name, outbox.Filter{Destination: destination, State: state})
	default:
		err = refusal.New(refusal.Invalid, "the address names neither a fact nor a state")
	}
	_, configured := v.config.Destinations[destination]
	switch {
	case configured && isNotFound(err), err == nil && moved == 0:
		return v.done(noneLeft, v.back()) // as on the second half of a double click
	case err != nil:
		return err
	}
	return v.done(redriven, v.back())
}

func pause(v *visit) error {
	resume := v.params.Has("resume")
	switch err := v.node.Outbox.Pause(v.ctx, v.Session.Name, v.params.Get("destination"), !resume); {
	case err != nil:
		return err
	case resume:
		return v.done(resumed, v.back())
	}
	return v.done(paused, v.back())
}
