package api

import (
	"context"

	"github.com/paystate/paystate/cmd/paystate/internal/operator"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
)

func (a *api) restoreRoutes() {
	op := post("finish-restore", "/v1/restore/finish", "Say that the prices have been registered again, and release what a restore holds")
	route(a, op, func(ctx context.Context, _ *struct{}) (operator.Receipt, error) {
		finish := input.Command{Kind: domain.Store, ObjectID: domain.StoreKey().ID, By: caller(ctx).Name, Restore: input.Finished}
		return a.node.Commands.Append(ctx, domain.LiveOrders, finish)
	})
}
