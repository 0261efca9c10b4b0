package node_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/audit"
	"github.com/paystate/paystate/projection/view"
)

// account is a sandbox with the one source "shop", whose webhooks go to each of a node's sources.
type account struct {
	*sandbox.Sandbox
	url  string
	node *nodetest.Node
	// intercept may answer a request to the API in the sandbox's place.
	intercept func(http.ResponseWriter, *http.Request) bool
}

func newAccount(t *testing.T, source sandbox.Source, faults sandbox.Faults) *account {
	a := &account{}
	relay := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := assert.Must(io.ReadAll(r.Body))
		for name := range a.node.Node.Config().Sources {
			copied, reply := httptest.NewRequest(http.MethodPost, "/webhooks/"+name, bytes.NewReader(body)), httptest.NewRecorder()
			copied.Header = r.Header
			a.node.Node.Webhooks().ServeHTTP(reply, copied)
			if reply.Code != http.StatusOK {
				http.Error(w, reply.Body.String(), reply.Code)
				return
			}
		}
	}))
	source.Name, source.Secret, source.APIKey, source.Currency = "shop", "secret", "key", "USD"
	a.Sandbox = assert.Must(sandbox.New(sandbox.Config{Sources: []sandbox.Source{source}, Target: relay.URL, Seed: 1, Faults: faults}))
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if a.intercept == nil || !a.intercept(w, r) {
			a.ServeHTTP(w, r)
		}
	}))
	a.url = api.URL
	var running sync.WaitGroup
	running.Go(func() { a.Run(t.Context()) })
	t.Cleanup(func() {
		running.Wait()
		relay.Close()
		api.Close()
	})
	return a
}

func books(t *testing.T, n *nodetest.Node) *view.View {
	return assert.Must(n.Query.Books(t.Context(), view.Range{}))
}

func figure(account domain.Account, balance domain.Amount, currency string) string {
	return string(account) + "=" + balance.String() + currency
}

// balances is such as "fees=1.5USD provider=98.5USD sales=-100USD".
func balances(t *testing.T, n *nodetest.Node, source string) string {
	var figures []string
	chosen := assert.Must(n.Finance.Books(t.Context(), finance.Choice{Source: source, Environment: "all"}))
	for _, b := range assert.Must(chosen.Balances(t.Context())) {
		if !b.Closing.IsZero() {
			figures = append(figures, figure(b.Account, b.Closing, b.Currency))
		}
	}
	slices.Sort(figures)
	return strings.Join(figures, " ")
}

func facts(t *testing.T, n *nodetest.Node, source string, factType domain.FactType) (ids []string) {
	filter := view.FactFilter{Source: source, Type: factType}
	for _, fact := range assert.Must(books(t, n).Facts(t.Context(), filter, view.Window{Limit: view.MaxLimit})).Items {
		ids = append(ids, fact.ObjectID)
	}
	return ids
}

func events(t *testing.T, n *nodetest.Node, outcome input.Outcome) []view.Event {
	return assert.Must(books(t, n).Events(t.Context(), view.EventFilter{Outcome: outcome}, view.Window{Limit: view.MaxLimit})).Items
}

func await(t *testing.T, want string, got func() string) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); got() != want; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("\n got %s\nwant %s", got(), want)
		}
	}
}

type silent struct{}

func (silent) Progress(audit.Progress)     {}
func (silent) Note(string)                 {}
func (silent) Difference(audit.Difference) {}

func verify(t *testing.T, n *nodetest.Node) {
	t.Helper()
	if summary := assert.Must(n.Maintenance.Verify(t.Context(), silent{})); summary.Differences > 0 {
		t.Errorf("verify: %+v", summary)
	}
}
