package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// ObjectPath names an object. It is exported because huma reads only exported embedded fields.
type ObjectPath struct {
	Source string `path:"source"`
	ID     string `path:"id" doc:"Its id, or any of its aliases."`
}

type objectQuery struct {
	ObjectPath
	AsOf time.Time `query:"as_of" doc:"Show it as it stood at this booking time."`
}

type objectsQuery struct {
	TwoWayPaging
	AmountBounds
	ProviderPeriod
	Source     string        `query:"source"`
	Status     domain.Status `query:"status"`
	OrderRef   string        `query:"order_ref"`
	CustomerID string        `query:"customer_id"`
	ID         string        `query:"id" doc:"An id or alias, at any source."`

	SubscriptionID string `query:"subscription_id" doc:"The charges that pay this subscription."`
	Declined       bool   `query:"declined" doc:"Only charges with a declined attempt."`
}

type expectationRequest struct {
	ObjectPath
	Body struct {
		Amount   domain.Amount `json:"amount" doc:"A decimal in major units."`
		Currency string        `json:"currency"`
		OrderRef string        `json:"order_ref,omitempty" nullable:"true"`
	}
}

func (a *api) objectRoutes() {
	a.searchRoutes()
	for _, kind := range []domain.Kind{domain.Charge, domain.Subscription, domain.Payout, domain.Transaction} {
		a.kindRoutes(kind)
	}
	route(a, command(http.MethodPut, "expect-charge", "/v1/charges/{source}/{id}/expectation", "Say what a charge is for"),
		func(ctx context.Context, in *expectationRequest) (node.Receipt, error) {
			return a.node.Expect(ctx, caller(ctx).Name, in.Source, in.ID, input.Expectation(in.Body))
		})
	route(a, command(http.MethodPost, "refresh-charge", "/v1/charges/{source}/{id}/refresh", "Ask the provider now"),
		func(ctx context.Context, in *ObjectPath) (node.Receipt, error) {
			return a.node.Refresh(ctx, caller(ctx).Name, in.Source, in.ID)
		})
}

func (a *api) kindRoutes(kind domain.Kind) {
	name := string(kind)
	read(a, get("get-"+name, "/v1/"+name+"s/{source}/{id}", "One "+name),
		func(ctx context.Context, v *view.View, in *objectQuery) (domain.Object, error) {
			key := domain.Key{Source: in.Source, Kind: kind, ID: in.ID}
			if !in.AsOf.IsZero() {
				object, err := v.ObjectAt(ctx, key, in.AsOf)
				return object, missing(err, "the %s %.80q was not known at %.40q by then", kind, in.ID, in.Source)
			}
			state, err := v.State(ctx, key)
			if err != nil {
				return domain.Object{}, missing(err, "there is no %s %.80q at %.40q", kind, in.ID, in.Source)
			}
			return state.Object(), nil
		})
	list(a, get("list-"+name+"s", "/v1/"+name+"s", "List "+name+"s"),
		func(ctx context.Context, v *view.View, in *objectsQuery, w view.Window) (view.Page[domain.Object], error) {
			return listObjects(ctx, v, view.ObjectFilter{
				Kind: kind, Source: in.Source, Status: in.Status, OrderRef: in.OrderRef, CustomerID: in.CustomerID, Name: in.ID,
				SubscriptionID: in.SubscriptionID, From: in.From, To: in.To, Declined: in.Declined,
			}, in.AmountBounds, w)
		})
}

// missing says what it was that the view did not find.
func missing(err error, format string, args ...any) error {
	if errors.Is(err, view.ErrNotFound) {
		return node.Refuse(node.NotFound, format, args...)
	}
	return err
}
