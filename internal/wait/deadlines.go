package wait

import (
	"context"
	"sync/atomic"
	"time"
)

// Deadlines hands out contexts that end after a limit, or up to a hundredth of it sooner. Those asked for at nearly the
// same time are one, which saves a timer for each.
type Deadlines struct {
	Limit  time.Duration
	latest atomic.Pointer[context.Context]
}

// Next needs no cancelling.
func (d *Deadlines) Next() context.Context {
	if latest := d.latest.Load(); latest != nil {
		if end, _ := (*latest).Deadline(); time.Until(end) > d.Limit-d.Limit/100 {
			return *latest
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), d.Limit)
	context.AfterFunc(ctx, cancel)
	d.latest.Store(&ctx)
	return ctx
}
