package api

import (
	"context"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/projection/view"
)

type searchQuery struct {
	Text string `query:"q" required:"true" doc:"An id, a reference, an email address, or a card's last four digits."`
}

type disputesQuery struct {
	Paging
	Source string `query:"source"`
}

func (a *api) searchRoutes() {
	route(a, get("search", "/v1/search", "What goes by a name, or else near matches"),
		func(ctx context.Context, in *searchQuery) (query.Matches, error) {
			return a.node.Query.Search(ctx, in.Text)
		})
	list(a, get("list-disputes", "/v1/disputes", "Open disputes, first those that need an answer"),
		func(ctx context.Context, v *view.View, in *disputesQuery, w view.Window) (view.Page[view.OpenDispute], error) {
			return v.OpenDisputes(ctx, in.Source, w)
		})
}
