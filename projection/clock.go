package projection

import (
	"context"
	"encoding/json"

	"github.com/oklog/ulid/v2"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/internal/journal"
)

func redates(e input.Event) bool {
	return e.Source == journal.ClockSource && e.Origin == input.FromOperator
}

// Redate appends the event that takes booking time back to the server's present time, with all that was booked after that.
func (p *Projector) Redate(ctx context.Context, by string) error {
	body, err := json.Marshal(struct {
		By string `json:"by"`
	}{by})
	if err != nil {
		return err
	}
	e := input.Event{Source: journal.ClockSource, ID: ulid.Make().String(), Origin: input.FromOperator, Body: body}
	if _, err := p.streams.Append(ctx, e); err != nil {
		return err
	}
	return p.CatchUp(ctx)
}
