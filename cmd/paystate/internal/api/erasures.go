package api

import (
	"context"
	"encoding/json"
	"reflect"

	"github.com/paystate/paystate/projection/retention"
	"github.com/paystate/paystate/store/archive"
)

// erasureInput has the text in the body, since proxies log URLs.
type erasureInput struct{ Body retention.ErasureRequest }

type erasuresQuery struct{ Paging }

type serverPath struct {
	Server string `path:"server" doc:"The NATS server's name."`
}

func (a *api) erasureRoutes() {
	a.restoreRoutes()
	const mediaType = "application/json"
	// It is a stream so that no time limit applies.
	op := post("erase", "/v1/erasures", "Find a person's bodies and, with confirm, erase them")
	stream(a, op, []string{mediaType}, func(ctx context.Context, in *erasureInput, out *streamWriter) error {
		plan, err := a.node.Erasure.Erase(ctx, caller(ctx).Name, in.Body)
		if err != nil {
			return err
		}
		return json.NewEncoder(out).Encode(plan)
	})
	schema := a.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[retention.ErasurePlan](), true, "")
	a.OpenAPI().Paths[op.Path].Post.Responses["200"].Content[mediaType].Schema = schema

	op = post("server-replaced", "/v1/erasures/servers/{server}/replaced", "Say that a server which missed a removal has a new store")
	route(a, op, func(ctx context.Context, in *serverPath) (struct{}, error) {
		return struct{}{}, a.node.Erasure.ServerReplaced(ctx, caller(ctx).Name, in.Server)
	})

	op = get("list-erasures", "/v1/erasures", "Who erased how many bodies, and when")
	route(a, op, func(ctx context.Context, in *erasuresQuery) (List[archive.Erasure], error) {
		w, err := in.window()
		if err != nil {
			return List[archive.Erasure]{}, err
		}
		erasures, err := a.node.Erasure.History(ctx)
		return listOf(pageOf(erasures, w)), err
	})
}
