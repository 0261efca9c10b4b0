package api

import (
	"context"
	"time"
)

// Redated says how far into the future the books had reached.
type Redated struct {
	From time.Time `json:"from"`
}

func (a *api) clockRoutes() {
	redate := post("redate", "/v1/redate", "Take what was booked in the future back to now")
	route(a, redate, func(ctx context.Context, _ *struct{}) (Redated, error) {
		from, err := a.node.Maintenance.Redate(ctx, caller(ctx).Name)
		return Redated{from}, err
	})
}
