package api

import (
	"context"
	"encoding/json"
	"reflect"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paystate/paystate/cmd/paystate/internal/storage"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/outbox"
	"github.com/paystate/paystate/projection/view"
)

type outboxQuery struct {
	Paging
	Destination string       `query:"destination"`
	State       outbox.State `query:"state" enum:"retrying,dead"`
}

type deliveriesQuery struct {
	Paging
	Source   string `query:"source"`
	ObjectID string `query:"object_id" required:"true" doc:"An id or alias."`
}

type destinationPath struct {
	Destination string `path:"destination"`
}

type redriveQuery struct {
	Destination string `path:"destination"`
	Retrying    bool   `query:"retrying" doc:"Also make the retrying deliveries due now."`
}

type redriveAllQuery struct {
	Destination string       `query:"destination" doc:"All of them if it is left out."`
	State       outbox.State `query:"state" enum:"retrying,dead" doc:"Both if it is left out."`
}

type removeQuery struct {
	Destination string `path:"destination"`
	Discard     bool   `query:"discard" doc:"Also if it has waiting, retrying or dead deliveries."`
}

// Removed says what went with a destination.
type Removed struct {
	Undelivered uint64 `json:"undelivered" doc:"Facts that it had not accepted."`
}

type redriveFactPath struct {
	Destination string `path:"destination"`
	FactID      string `path:"fact_id"`
}

type tailQuery struct {
	Paging
	Source string          `query:"source"`
	Type   domain.FactType `query:"type"`
}

// Redriven says how many deliveries are due again.
type Redriven struct {
	Deliveries int `json:"deliveries"`
}

// Paused is a destination's new state.
type Paused struct {
	Paused bool `json:"paused"`
}

// listFrom serves a paged operation that the node answers.
func listFrom[In paged, T any](a *api, id, path, summary string, handle func(context.Context, *In, view.Window) (view.Page[T], error)) {
	route(a, get(id, path, summary), func(ctx context.Context, in *In) (List[T], error) {
		w, err := (*in).window()
		if err != nil {
			return List[T]{}, err
		}
		p, err := handle(ctx, in, w)
		return listOf(p), err
	})
}

// redriveRoute serves a stream, which has no deadline. Many thousands of deliveries would outlast one.
func redriveRoute[In any](a *api, op huma.Operation, redrive func(context.Context, *In) (int, error)) {
	stream(a, op, []string{"application/json"}, func(ctx context.Context, in *In, out *streamWriter) error {
		moved, err := redrive(ctx, in)
		if err != nil {
			return err
		}
		return json.NewEncoder(out).Encode(Redriven{moved})
	})
	answer := a.OpenAPI().Paths[op.Path].Post.Responses["200"]
	answer.Description = "OK"
	answer.Content["application/json"].Schema = a.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[Redriven](), true, "")
}

func (a *api) outboxRoutes() {
	listFrom(a, "list-destinations", "/v1/destinations", "How each destination stands",
		func(ctx context.Context, _ *Paging, w view.Window) (view.Page[outbox.Status], error) {
			statuses, err := a.node.Outbox.Destinations(ctx)
			return pageOf(statuses, w), err
		})
	listFrom(a, "list-outbox", "/v1/outbox", "Deliveries that are retrying or dead",
		func(ctx context.Context, in *outboxQuery, w view.Window) (view.Page[outbox.Delivery], error) {
			return a.node.Outbox.Failed(ctx, outbox.Filter{Destination: in.Destination, State: in.State}, w)
		})
	listFrom(a, "list-deliveries", "/v1/deliveries", "Where an object's facts stand at each destination",
		func(ctx context.Context, in *deliveriesQuery, w view.Window) (view.Page[storage.FactDeliveries], error) {
			return a.node.Outbox.OfFacts(ctx, view.FactFilter{Source: in.Source, ObjectID: in.ObjectID}, w)
		})
	redriveRoute(a, post("redrive", "/v1/outbox/{destination}/redrive", "Send the dead deliveries again"),
		func(ctx context.Context, in *redriveQuery) (int, error) {
			return a.node.Outbox.Redrive(ctx, caller(ctx).Name, in.Destination, "", in.Retrying)
		})
	redriveAll := post("redrive-all", "/v1/outbox/redrive", "Send now every failed delivery that matches")
	redriveRoute(a, redriveAll, func(ctx context.Context, in *redriveAllQuery) (int, error) {
		return a.node.Outbox.RedriveAll(ctx, caller(ctx).Name, outbox.Filter{Destination: in.Destination, State: in.State})
	})
	remove := post("remove-destination", "/v1/outbox/{destination}/remove", "Forget a destination that is no longer configured")
	route(a, remove, func(ctx context.Context, in *removeQuery) (Removed, error) {
		dropped, err := a.node.Outbox.Remove(ctx, caller(ctx).Name, in.Destination, in.Discard)
		return Removed{dropped}, err
	})
	route(a, post("redrive-fact", "/v1/outbox/{destination}/redrive/{fact_id}", "Send one dead or retrying delivery now"),
		func(ctx context.Context, in *redriveFactPath) (Redriven, error) {
			moved, err := a.node.Outbox.Redrive(ctx, caller(ctx).Name, in.Destination, in.FactID, false)
			return Redriven{moved}, err
		})
	route(a, post("pause", "/v1/outbox/{destination}/pause", "Start no more attempts, on any node"),
		func(ctx context.Context, in *destinationPath) (Paused, error) {
			return Paused{true}, a.node.Outbox.Pause(ctx, caller(ctx).Name, in.Destination, true)
		})
	route(a, post("resume", "/v1/outbox/{destination}/resume", "End a pause"),
		func(ctx context.Context, in *destinationPath) (Paused, error) {
			return Paused{false}, a.node.Outbox.Pause(ctx, caller(ctx).Name, in.Destination, false)
		})

	tail := get("tail", "/v1/tail", "Facts as they are booked")
	tail.Description = "With no cursor it gives the journal's end as next_cursor. " +
		"With one it waits up to 2 s for the facts after it. There is no last page."
	route(a, tail, func(ctx context.Context, in *tailQuery) (List[domain.Fact], error) {
		w, err := in.window()
		if err != nil {
			return List[domain.Fact]{}, err
		}
		facts, next, err := a.node.Query.Tail(ctx, view.FactFilter{Source: in.Source, Type: in.Type}, w, in.Cursor == "")
		return List[domain.Fact]{facts, new(strconv.FormatInt(next, 10))}, err
	})
}
