package operator

import (
	"context"
	"fmt"
	"log/slog"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/store/streams"
)

func TestABatchThatIsNotStoredIsAnsweredInPlainWords(t *testing.T) {
	key := domain.SpanningKey(domain.Statement, "november", false)
	days := &input.BankCommand{Days: &input.StatementDays{Currency: "EUR", First: "2026-11-01", Last: "2026-11-30"}}
	for want, cause := range map[string]error{
		"paystate status or the node's log says why": nats.ErrNoResponders,
		"The store is full: see paystate status":     fmt.Errorf("%w: %w", streams.ErrFull, nats.ErrTimeout),
	} {
		c := &Commands{
			Log: slog.New(slog.DiscardHandler), Config: func() *config.Config { return &config.Config{} },
			Store: func(context.Context, input.Event) (bool, error) { return false, cause },
		}
		err := c.AppendAll(t.Context(), "ana", []Sourced{{key.Source, input.Command{Kind: key.Kind, ObjectID: key.ID, Bank: days}}})
		assert.Same(t, "the answer", fmt.Sprint(err), "the store did not confirm all of this, and it is safe to send again. "+want)
	}
}
