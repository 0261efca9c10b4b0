package api

import (
	"context"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

type eventsQuery struct {
	TwoWayPaging
	Source   string        `query:"source"`
	ObjectID string        `query:"object_id" doc:"An id or alias."`
	Outcome  input.Outcome `query:"outcome"`
	ID       string        `query:"id" doc:"An event's id. It finds the first copy, not the duplicates."`
}

type bodyQuery struct {
	Seq uint64 `path:"seq" minimum:"1"`
}

type factsQuery struct {
	Paging
	Source   string          `query:"source"`
	ObjectID string          `query:"object_id" doc:"An id or alias."`
	Type     domain.FactType `query:"type"`
}

func (a *api) eventRoutes() {
	a.erasureRoutes()
	list(a, get("list-events", "/v1/events", "Events, and what became of each"),
		func(ctx context.Context, v *view.View, in *eventsQuery, w view.Window) (view.Page[view.Event], error) {
			if err := checkChoice("outcome", in.Outcome, input.Outcomes()); err != nil {
				return view.Page[view.Event]{}, err
			}
			return v.Events(ctx, view.EventFilter{Source: in.Source, ID: in.ID, ObjectID: in.ObjectID, Outcome: in.Outcome}, w)
		})
	// A body is whatever was signed, so no browser may take it for a page.
	stream(a, get("get-event-body", "/v1/events/{seq}/body", "An event's bytes, as they arrived; 410 once they are erased or have expired"),
		[]string{"text/plain"}, func(ctx context.Context, in *bodyQuery, out *streamWriter) error {
			body, err := a.node.Query.Body(ctx, in.Seq)
			if err != nil {
				return missing(err, "there is no event %d", in.Seq)
			}
			out.Header().Set("Content-Security-Policy", "sandbox")
			_, err = out.Write(body)
			return err
		})
	list(a, get("list-facts", "/v1/facts", "Facts, as subscribers get them"),
		func(ctx context.Context, v *view.View, in *factsQuery, w view.Window) (view.Page[domain.Fact], error) {
			return v.Facts(ctx, view.FactFilter{Source: in.Source, ObjectID: in.ObjectID, Type: in.Type}, w)
		})
}
