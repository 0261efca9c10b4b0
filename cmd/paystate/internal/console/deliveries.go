package console

import (
	"context"

	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/view"
)

type deliveriesPage struct {
	Destinations []outbox.Status
	Tabs         []tab
	State        outbox.State
	Failed       view.Page[outbox.Delivery]
}

// listDeliveries opens on the dead ones, unless there are only retrying ones.
func listDeliveries(v *visit) (err error) {
	ctx, cancel := context.WithTimeout(v.ctx, 3*natsWait)
	defer cancel()
	p := deliveriesPage{State: outbox.Dead}
	if p.Destinations, err = v.node.Destinations(ctx); err != nil {
		return err
	}
	failed, known := map[outbox.State]uint64{}, true
	for _, d := range p.Destinations {
		failed[outbox.Dead] += d.Dead
		failed[outbox.Retrying] += d.Retrying
		known = known && d.Unknown == ""
	}
	show := outbox.State(v.query.Get("show"))
	if show == outbox.Retrying || show == "" && failed[outbox.Dead] == 0 && failed[outbox.Retrying] > 0 {
		p.State = outbox.Retrying
	}
	for _, state := range []outbox.State{outbox.Dead, outbox.Retrying} {
		t := tab{Name: label(state), Address: link("/deliveries", "show", string(state)), Current: state == p.State}
		if known {
			t.Count = count(failed[state])
		}
		p.Tabs = append(p.Tabs, t)
	}
	if p.Failed, err = v.node.FailedDeliveries(ctx, outbox.Filter{State: p.State}, v.window("after", false)); err != nil {
		return err
	}
	return render(v, "deliveries", heading{Title: "Deliveries", Section: "/deliveries"}, p)
}

func redrive(v *visit) (err error) {
	destination, fact, moved := v.query.Get("destination"), v.query.Get("fact"), 0
	switch state := outbox.State(v.query.Get("state")); {
	case fact != "":
		moved, err = v.node.Redrive(v.ctx, v.Session.Name, destination, fact, false)
	case state == outbox.Dead || state == outbox.Retrying:
		moved, err = v.node.RedriveAll(v.ctx, v.Session.Name, outbox.Filter{Destination: destination, State: state})
	default:
		err = node.Refuse(node.Invalid, "the address names neither a fact nor a state")
	}
	_, configured := v.config.Destinations[destination]
	switch {
	case configured && isRefusal(err, node.NotFound), err == nil && moved == 0:
		return v.done(noneLeft, v.back()) // as on the second half of a double click
	case err != nil:
		return err
	}
	return v.done(redriven, v.back())
}

func pause(v *visit) error {
	resume := v.query.Has("resume")
	switch err := v.node.Pause(v.ctx, v.Session.Name, v.query.Get("destination"), !resume); {
	case err != nil:
		return err
	case resume:
		return v.done(resumed, v.back())
	}
	return v.done(paused, v.back())
}
