package api

import (
	"context"
	"net/http"

	"github.com/paystate/paystate/cmd/paystate/internal/operator"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

type reviewsQuery struct {
	TwoWayPaging
	Reason   domain.Reason `query:"reason"`
	Source   string        `query:"source"`
	ObjectID string        `query:"object_id" doc:"An id or alias."`
	Resolved bool          `query:"resolved" doc:"List the closed ones instead. With newest_first, the latest to close comes first."`
}

type reviewQuery struct {
	ID string `path:"id"`
}

// Decision is a person's answer to a review.
type Decision struct {
	Action domain.Action `json:"action" enum:"accept,dismiss"`
	Note   string        `json:"note,omitempty" doc:"Why."`
	Cause  string        `json:"cause,omitempty" doc:"The review's cause as you read it. If it has changed since, the answer is 409."`
}

type resolveRequest struct {
	ID   string `path:"id"`
	Body Decision
}

func (a *api) reviewRoutes() {
	list(a, get("list-reviews", "/v1/reviews", "Reviews that wait for a person"),
		func(ctx context.Context, v *view.View, in *reviewsQuery, w view.Window) (view.Page[domain.Review], error) {
			return v.Reviews(ctx, view.ReviewFilter{Reason: in.Reason, Source: in.Source, ObjectID: in.ObjectID, Resolved: in.Resolved}, w)
		})
	read(a, get("get-review", "/v1/reviews/{id}", "One review, open or closed"),
		func(ctx context.Context, v *view.View, in *reviewQuery) (domain.Review, error) {
			review, err := v.Review(ctx, in.ID)
			return review, missing(err, "there is no review %.80q", in.ID)
		})
	route(a, command(http.MethodPost, "resolve-review", "/v1/reviews/{id}/resolve", "Accept or dismiss a review"),
		func(ctx context.Context, in *resolveRequest) (operator.Receipt, error) {
			return a.node.Commands.Resolve(ctx, caller(ctx).Name, in.ID, in.Body.Action, in.Body.Note, in.Body.Cause)
		})
}
