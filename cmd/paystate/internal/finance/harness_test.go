package finance

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection"
	"github.com/paystate/paystate/projection/view"
	"github.com/paystate/paystate/store"
)

// ledger is a store and a projector for the source shop, whose events are readings as JSON.
type ledger struct {
	t         *testing.T
	store     *store.Store
	view      *view.View
	projector *projection.Projector
	config    *config.Config
	events    int
	// test marks the next events as test money.
	test bool
}

func readJSON(e input.Event) (r input.Reading, err error) {
	if e.Origin == input.FromOperator {
		return input.ReadCommand(e.Body)
	}
	err = json.Unmarshal(e.Body, &r)
	return r, err
}

func newLedger(t *testing.T) *ledger {
	l, silent := &ledger{t: t, config: config.Default()}, slog.New(slog.DiscardHandler)
	l.config.Sources["shop"] = config.Source{Reconcile: config.Reconcile{Transactions: true}}
	var err error
	l.store, err = store.Open(store.Options{Dir: t.TempDir(), Namespace: "paystate", Replicas: 1, DuplicateWindow: time.Minute, Log: silent})
	assert.NoError(t, err)
	t.Cleanup(l.store.Close)
	assert.NoError(t, l.store.Prepare(t.Context()))
	l.view, err = view.Open(t.TempDir(), silent)
	assert.NoError(t, err)
	l.projector = projection.New(projection.Options{
		Streams: l.store, View: l.view, Node: "a", Log: silent, Read: readJSON, Knows: func(string) bool { return true },
	})
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { l.projector.Run(ctx) })
	t.Cleanup(func() { stop(); running.Wait(); l.view.Close() })
	return l
}

func (l *ledger) append(origin input.Origin, format string, args ...any) {
	l.t.Helper()
	l.events++
	_, err := l.store.Append(l.t.Context(), input.Event{
		Source: "shop", ID: fmt.Sprint(l.events), Origin: origin, Settings: input.Settings{Provider: "any", Test: l.test, Started: time.Unix(1, 0).UTC()},
		Body: fmt.Appendf(nil, format, args...),
	})
	assert.NoError(l.t, err)
}

// at completes a time in 2026 such as 03-02T10:00.
func at(short string) string { return "2026-" + short + ":00Z" }

func (l *ledger) tell(kind domain.Kind, id, when, fields string) {
	l.t.Helper()
	l.append(input.FromWebhook, `{"kind":%q,"object_id":%q,"at":%q,"snapshots":[{%s}]}`, kind, id, at(when), fields)
}

// pay tells of a charge, which the provider's transactions call ch_ and its id.
func (l *ledger) pay(id, when, amount, currency string) {
	l.t.Helper()
	l.tell(domain.Charge, id, when, fmt.Sprintf(`"status":"paid","amount":%q,"currency":%q,"aliases":["ch_%s"]`, amount, currency, id))
}

// move tells of a transaction in USD. More are further fields of its movement.
func (l *ledger) move(cause domain.Cause, about, when, amount, fee, payout, more string) {
	l.t.Helper()
	l.tell(domain.Transaction, fmt.Sprint("txn_", l.events), when, fmt.Sprintf(
		`"currency":"USD","payout_id":%q,"movement":{"cause":%q,"charge_id":%q,"at":%q,"amount":%q,"fee":%q%s}`,
		payout, cause, about, at(when), amount, fee, more))
}

func (l *ledger) enter(id, when, fields string) {
	l.t.Helper()
	l.append(input.FromOperator, `{"kind":"transaction","object_id":%q,"by":"ana","enter":{"currency":"USD","note":"why","occurred_at":%q,%s}}`,
		id, at(when), fields)
}

func (l *ledger) books(c Choice) Books {
	l.t.Helper()
	assert.NoError(l.t, l.projector.CatchUp(l.t.Context()))
	c.Source = "shop"
	scope, err := c.Scope(l.config)
	assert.NoError(l.t, err)
	books, err := scope.Open(l.t.Context(), l.view)
	assert.NoError(l.t, err)
	return books
}

// table gives the named columns of a report's CSV, a row to a string.
func (l *ledger) table(report string, c Choice, columns ...string) (rows []string) {
	l.t.Helper()
	var text bytes.Buffer
	assert.NoError(l.t, Tables[report](l.books(c), l.t.Context(), &text, CSV))
	records, err := csv.NewReader(&text).ReadAll()
	assert.NoError(l.t, err)
	for _, record := range records[1:] {
		var cells []string
		for _, name := range columns {
			cells = append(cells, record[slices.Index(records[0], name)])
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return rows
}
