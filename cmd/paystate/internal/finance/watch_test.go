package finance

import (
	"context"
	"log/slog"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/operator"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/view"
)

func TestTheWarningNamesItsMonthAndEndsWithTheCorrection(t *testing.T) {
	l := newLedger(t)
	s := New(&operator.Commands{
		Log: slog.New(slog.DiscardHandler), Projector: l.projector, Store: l.store.Append,
		Config: func() *config.Config { return l.config }, View: func(context.Context) (*view.View, error) { return l.view, nil },
	}, nil)
	then := time.Now().UTC().AddDate(0, 0, -35)
	l.move(domain.ByFee, "", "01-02T10:00", "-1", "0", "", "")
	l.append(input.FromWebhook, `{"kind":"charge","object_id":"phantom","at":%q,"snapshots":[{"status":"paid","amount":"10","currency":"USD"}]}`,
		then.Format(time.RFC3339))
	s.watch.results = map[string]watched{"shop": s.compareRecent(t.Context(), "shop")}
	assert.Equal(t, "the months", s.TieOutDifferences(t.Context(), "shop"), []MonthCount{{then.Format("2006-01"), 1}})

	amount, _ := domain.ParseAmount("10")
	_, err := s.Enter(t.Context(), "ana", "shop", "key", input.ManualEntry{
		Debit: domain.AccountSales, Credit: domain.AccountProvider, Amount: amount, Currency: "USD", Note: "a slip", ObjectID: "phantom",
	})
	assert.NoError(t, err)
	assert.NoError(t, l.projector.CatchUp(t.Context()))
	assert.Equal(t, "the months after it, with no new comparison", s.TieOutDifferences(t.Context(), "shop"), nil)
}
