package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/operator"
	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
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
	Filters
	Source     string `query:"source"`
	OrderRef   string `query:"order_ref"`
	CustomerID string `query:"customer_id"`
	ID         string `query:"id" doc:"An id or alias, at any source."`

	SubscriptionID string `query:"subscription_id" doc:"The charges that pay this subscription."`
	Declined       bool   `query:"declined" doc:"Only charges with a declined attempt."`
	OrDeclined     bool   `query:"or_declined" doc:"Beside status=failed: also the unpaid charges with a declined attempt, which some providers leave pending."`
}

type expectationRequest struct {
	ObjectPath
	Body struct {
		Amount   domain.Amount `json:"amount" doc:"A decimal in major units."`
		Currency string        `json:"currency"`
		OrderRef string        `json:"order_ref,omitempty" nullable:"true"`
	}
}

// Release is a person's word that something held may ship.
type Release struct {
	Note string `json:"note" doc:"Why."`
}

type releaseRequest struct {
	ObjectPath
	Body Release
}

// objectRoutes gives each kind that users see its routes. One that spans sources has routes of its own.
func (a *api) objectRoutes() {
	own := map[domain.Kind]func(){domain.Order: a.orderRoutes, domain.Customer: a.customerRoutes}
	for _, kind := range domain.Kinds() {
		if kind.SpansSources() {
			own[kind]() // a kind that was forgotten here stops every test at its start
		} else {
			a.kindRoutes(kind)
		}
	}
	route(a, command(http.MethodPut, "expect-charge", "/v1/charges/{source}/{id}/expectation", "Register a charge's price"),
		func(ctx context.Context, in *expectationRequest) (operator.Receipt, error) {
			return a.node.Commands.Expect(ctx, caller(ctx).Name, in.Source, in.ID, input.Expectation(in.Body))
		})
	route(a, command(http.MethodPost, "refresh-charge", "/v1/charges/{source}/{id}/refresh", "Ask the provider now"),
		func(ctx context.Context, in *ObjectPath) (operator.Receipt, error) {
			return a.node.Commands.Refresh(ctx, caller(ctx).Name, in.Source, in.ID)
		})
	route(a, command(http.MethodPost, "release-charge", "/v1/charges/{source}/{id}/release", "Lift a charge's holds, so that it ships"),
		func(ctx context.Context, in *releaseRequest) (operator.Receipt, error) {
			return a.node.Commands.Release(ctx, caller(ctx).Name, in.key(domain.Charge), in.Body.Note)
		})
}

func (p ObjectPath) key(kind domain.Kind) domain.Key {
	return domain.Key{Source: p.Source, Kind: kind, ID: p.ID}
}

func (a *api) kindRoutes(kind domain.Kind) {
	name, path := string(kind), "/v1/"+kind.Plural()
	read(a, get("get-"+name, path+"/{source}/{id}", "One "+name),
		func(ctx context.Context, v *view.View, in *objectQuery) (domain.Object, error) {
			if !in.AsOf.IsZero() {
				object, err := v.ObjectAt(ctx, in.key(kind), in.AsOf)
				return object, missing(err, "the %s %.80q was not known at %.40q by then", kind, in.ID, in.Source)
			}
			found, err := v.Object(ctx, in.key(kind))
			return found.Object, missing(err, "there is no %s %.80q at %.40q", kind, in.ID, in.Source)
		})
	route(a, get("get-"+name+"-story", path+"/{source}/{id}/story", "One "+name+", with its reviews and what to do about it"),
		func(ctx context.Context, in *ObjectPath) (query.Story, error) {
			story, err := a.node.Query.Story(ctx, viewer(ctx), in.key(kind))
			return story, missing(err, "there is no %s %.80q at %.40q", kind, in.ID, in.Source)
		})
	list(a, get("list-"+kind.Plural(), path, "List "+kind.Plural()),
		func(ctx context.Context, v *view.View, in *objectsQuery, w view.Window) (view.Page[domain.Object], error) {
			return in.list(ctx, v, view.ObjectFilter{
				Kind: kind, Source: in.Source, OrderRef: in.OrderRef, CustomerID: in.CustomerID, Name: in.ID,
				SubscriptionID: in.SubscriptionID, Declined: in.Declined, OrDeclined: in.OrDeclined,
			}, w)
		})
}

func viewer(ctx context.Context) query.Viewer { return query.Viewer{CanWrite: caller(ctx).CanWrite} }

// missing says what it was that the view did not find.
func missing(err error, format string, args ...any) error {
	if errors.Is(err, view.ErrNotFound) {
		return refusal.New(refusal.NotFound, format, args...)
	}
	return err
}
