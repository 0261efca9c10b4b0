// Package e2e tests the built program from outside: real processes, real HTTP, real kills.
package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

var binaries rig.Binaries

func TestMain(m *testing.M) {
	// Most of a test's time goes in waiting for an election, a lease or a timeout, so more run at once than there are cores.
	_ = flag.Set("test.parallel", strconv.Itoa(runtime.GOMAXPROCS(0)+2))
	dir, err := os.MkdirTemp("", "paystate-e2e")
	if err == nil {
		binaries, err = rig.Build(dir)
	}
	status := 1
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		status = m.Run()
	}
	os.RemoveAll(dir)
	os.Exit(status)
}

// readSources makes go test's cache depend on the program, which another process builds. It counts only inside a test.
var readSources = sync.OnceFunc(func() {
	for _, dir := range []string{"cmd", "domain", "ingest", "internal", "projection", "store"} {
		_ = filepath.WalkDir(filepath.Join("..", "..", dir), func(string, fs.DirEntry, error) error { return nil })
	}
})

func expectText(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	assert.NoError(t, rig.Until(t.Context(), 90*time.Second, func() error {
		if !holds() {
			return fmt.Errorf("expected that %s", what)
		}
		return nil
	}))
}

func logOnFailure(t *testing.T, name string, p *rig.Process) {
	readSources()
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("%s's log ends:\n%s", name, p.LogTail())
		}
	})
}

// newNode does not start the node. It has an embedded server unless the settings say otherwise.
func newNode(t *testing.T, settings string) *rig.Node {
	t.Helper()
	n, err := rig.NewNode(binaries, filepath.Join(t.TempDir(), "node"), settings)
	assert.NoError(t, err)
	logOnFailure(t, n.Name, &n.Process)
	return n
}

func startNode(t *testing.T, settings string) *rig.Node {
	t.Helper()
	n := newNode(t, settings)
	assert.NoError(t, n.Start(t.Context()))
	return n
}

func newCluster(t *testing.T, servers, nodes int, settings string) *rig.Cluster {
	t.Helper()
	c, err := rig.NewCluster(binaries, t.TempDir(), servers, nodes, settings)
	assert.NoError(t, err)
	t.Cleanup(c.Kill)
	for _, n := range c.Nodes {
		logOnFailure(t, n.Name, &n.Process)
	}
	return c
}

func startCluster(t *testing.T, servers, nodes int, settings string) *rig.Cluster {
	t.Helper()
	c := newCluster(t, servers, nodes, settings)
	assert.NoError(t, c.Start(t.Context()))
	return c
}

// deliver posts KrokoPay payloads in turn, and waits until they are booked.
func deliver(t *testing.T, n *rig.Node, bodies ...[]byte) {
	t.Helper()
	for _, body := range bodies {
		status, err := n.Post(t.Context(), "krokopay", body)
		assert.NoError(t, err)
		assert.Equal(t, "the answer to a delivery", status, http.StatusOK)
	}
	assert.NoError(t, n.Settle(t.Context()))
}

// paid is a payment of 10 BRL.
func paid(id string) []byte { return rig.KrokoCharge(id, 1, "paid", 1000, 0) }

func get[T any](t *testing.T, n *rig.Node, path string) T {
	t.Helper()
	value, err := rig.Get[T](t.Context(), n, path)
	assert.NoError(t, err)
	return value
}

func list[T any](t *testing.T, n *rig.Node, path string) []T {
	t.Helper()
	items, err := rig.List[T](t.Context(), n, path)
	assert.NoError(t, err)
	return items
}

// run runs a command that must exit with the given status, and gives what it printed.
func run(t *testing.T, n *rig.Node, status int, args ...string) string {
	t.Helper()
	output, got, err := n.Run(t.Context(), args...)
	assert.NoError(t, err)
	if got != status {
		t.Fatalf("paystate %s exited with %d, not %d:\n%s", strings.Join(args, " "), got, status, output)
	}
	return output
}

// balances gives each account's balance as text, by "source account currency".
func balances(t *testing.T, n *rig.Node) map[string]string {
	t.Helper()
	byName := map[string]string{}
	for _, b := range list[struct {
		Source, Account, Currency string
		Balance                   domain.Amount
	}](t, n, "/v1/balances") {
		byName[b.Source+" "+b.Account+" "+b.Currency] = b.Balance.String()
	}
	return byName
}
