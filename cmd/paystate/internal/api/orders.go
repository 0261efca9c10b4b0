package api

import (
	"context"
	"net/http"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/node"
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
	AmountBounds
	Source string        `query:"source" enum:"@live,@test"`
	Status domain.Status `query:"status"`
}

type orderExpectationRequest struct {
	OrderPath
	Body struct {
		Amount   domain.Amount `json:"amount" doc:"A decimal in major units."`
		Currency string        `json:"currency"`
	}
}

func (a *api) orderRoutes() {
	route(a, get("get-order", "/v1/orders/{ref}", "One order, with every attempt to pay for it"), a.getOrder)
	route(a, get("list-orders", "/v1/orders", "List orders"), a.listOrders)
	route(a, command(http.MethodPut, "expect-order", "/v1/orders/{ref}/expectation", "Say what an order costs"),
		func(ctx context.Context, in *orderExpectationRequest) (node.Receipt, error) {
			price := input.Expectation{Amount: in.Body.Amount, Currency: in.Body.Currency}
			return a.node.ExpectOrder(ctx, caller(ctx).Name, in.Source, in.Ref, price)
		})
}

func (a *api) getOrder(ctx context.Context, in *orderQuery) (view.Order, error) {
	v, err := a.node.Orders(ctx)
	if err != nil {
		return view.Order{}, err
	}
	order, err := v.OrderAt(ctx, in.Source, in.Ref, in.AsOf)
	if !in.AsOf.IsZero() {
		return order, missing(err, "the order %.80q was not known by then", in.Ref)
	}
	return order, missing(err, "no charge or expectation has the order reference %.80q", in.Ref)
}

func (a *api) listOrders(ctx context.Context, in *ordersQuery) (none List[domain.Object], err error) {
	w, err := in.window()
	if err != nil {
		return none, err
	}
	v, err := a.node.Orders(ctx)
	if err != nil {
		return none, err
	}
	page, err := listObjects(ctx, v, view.ObjectFilter{Kind: domain.Order, Source: in.Source, Status: in.Status}, in.AmountBounds, w)
	return listOf(page), err
}
