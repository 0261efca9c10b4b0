package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/operator"
	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// CustomerPath names a customer. It is exported because huma reads only exported embedded fields.
type CustomerPath struct {
	Ref    string `path:"ref" doc:"Your own id for the user."`
	Source string `query:"source" enum:"@live,@test" doc:"Without it, the live customer, unless the node has only test sources."`
}

type customerQuery struct {
	CustomerPath
	AsOf time.Time `query:"as_of" doc:"Show it as it stood at this booking time."`
}

type customersQuery struct {
	TwoWayPaging
	Source     string        `query:"source" enum:"@live,@test"`
	Status     domain.Status `query:"status"`
	CustomerID string        `query:"customer_id" doc:"A provider's id for the customer."`
}

type linkRequest struct {
	Ref    string `path:"ref" doc:"Your own id for the user."`
	Source string `path:"source"`
	ID     string `path:"id" doc:"The provider's id for the customer."`
}

// Grant is access that a person gives by hand.
type Grant struct {
	Until *time.Time `json:"until,omitempty" nullable:"true" doc:"Without it, the access has no end."`
	Note  string     `json:"note,omitempty" doc:"Why. It is repeated in the customer's facts, which are never erased."`
}

type grantRequest struct {
	CustomerPath
	Product string `path:"product" doc:"A plan's name, or a provider's price or product id."`
	Body    *Grant
}

func (a *api) customerRoutes() {
	route(a, get("get-customer", "/v1/customers/{ref}", "What a user may use. One who is unknown is inactive"),
		func(ctx context.Context, in *customerQuery) (query.Customer, error) {
			return a.node.Query.Customer(ctx, in.Source, in.Ref, in.AsOf)
		})
	route(a, get("get-customer-story", "/v1/customers/{ref}/story", "Why a user has access or not, what they bought, and what they are owed"),
		func(ctx context.Context, in *CustomerPath) (query.CustomerStory, error) {
			return a.node.Query.CustomerStory(ctx, in.Source, in.Ref)
		})
	list(a, get("list-customers", "/v1/customers", "List the customers who have, or have had, access"),
		func(ctx context.Context, _ *view.View, in *customersQuery, w view.Window) (view.Page[query.Customer], error) {
			if err := checkChoice("status", in.Status, domain.Customer.Statuses()); err != nil {
				return view.Page[query.Customer]{}, err
			}
			return a.node.Query.Customers(ctx, view.ObjectFilter{Source: in.Source, Status: in.Status, CustomerID: in.CustomerID}, w)
		})
	route(a, command(http.MethodPut, "link-customer", "/v1/customers/{ref}/links/{source}/{id}", "Say which user a provider's customer is"),
		func(ctx context.Context, in *linkRequest) (operator.Receipt, error) {
			return a.node.Commands.Link(ctx, caller(ctx).Name, in.Ref, in.Source, in.ID)
		})
	const grantPath = "/v1/customers/{ref}/grants/{product}"
	route(a, command(http.MethodPut, "grant-access", grantPath, "Give access by hand"),
		func(ctx context.Context, in *grantRequest) (operator.Receipt, error) { return a.grant(ctx, in, false) })
	route(a, command(http.MethodDelete, "withdraw-access", grantPath, "Withdraw access that was given by hand"),
		func(ctx context.Context, in *grantRequest) (operator.Receipt, error) { return a.grant(ctx, in, true) })
}

func (a *api) grant(ctx context.Context, in *grantRequest, withdraw bool) (operator.Receipt, error) {
	g := input.Grant{Product: in.Product, Withdraw: withdraw}
	if in.Body != nil {
		g.Note, g.Until = in.Body.Note, *cmp.Or(in.Body.Until, &time.Time{})
	}
	return a.node.Commands.Grant(ctx, caller(ctx).Name, in.Source, in.Ref, g)
}
