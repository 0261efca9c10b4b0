package api

import (
	"context"
	"net/http"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/operator"
	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// OrderPath names an order. It is exported because huma reads only exported embedded fields.
type OrderPath struct {
	Ref    string `path:"ref"`
	Source string `query:"source" enum:"@live,@test" doc:"Without it, a read falls back on the test order, and a write goes there only on a node with no live source."`
}

type orderQuery struct {
	OrderPath
	AsOf time.Time `query:"as_of" doc:"Show it as it stood at this booking time."`
}

type ordersQuery struct {
	TwoWayPaging
	Filters
	Source string `query:"source" enum:"@live,@test"`
}

type orderExpectationRequest struct {
	OrderPath
	Body struct {
		Amount   domain.Amount `json:"amount" doc:"A decimal in major units."`
		Currency string        `json:"currency"`
	}
}

type orderReleaseRequest struct {
	OrderPath
	Body Release
}

func (a *api) orderRoutes() {
	route(a, get("get-order", "/v1/orders/{ref}", "One order's whole story, with every attempt to pay for it"),
		func(ctx context.Context, in *orderQuery) (query.Order, error) {
			return a.node.Query.Order(ctx, viewer(ctx), in.Source, in.Ref, in.AsOf)
		})
	list(a, get("list-orders", "/v1/orders", "List orders"),
		func(ctx context.Context, _ *view.View, in *ordersQuery, w view.Window) (view.Page[domain.Object], error) {
			v, err := a.node.Query.Orders(ctx)
			if err != nil {
				return view.Page[domain.Object]{}, err
			}
			return in.list(ctx, v, view.ObjectFilter{Kind: domain.Order, Source: in.Source}, w)
		})
	route(a, command(http.MethodPost, "release-order", "/v1/orders/{ref}/release", "Lift an order's holds, so that it ships"),
		func(ctx context.Context, in *orderReleaseRequest) (operator.Receipt, error) {
			key := domain.Key{Source: in.Source, Kind: domain.Order, ID: in.Ref}
			return a.node.Commands.Release(ctx, caller(ctx).Name, key, in.Body.Note)
		})
	route(a, command(http.MethodPut, "expect-order", "/v1/orders/{ref}/expectation", "Register an order's price"),
		func(ctx context.Context, in *orderExpectationRequest) (operator.Receipt, error) {
			price := input.Expectation{Amount: in.Body.Amount, Currency: in.Body.Currency}
			return a.node.Commands.ExpectOrder(ctx, caller(ctx).Name, in.Source, in.Ref, price)
		})
}
