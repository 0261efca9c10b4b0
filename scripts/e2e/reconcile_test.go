package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

// PAYSTATE_LONG=1 runs this with 5,000 charges at each provider.
func TestWithAThirdOfWebhooksLostTheBooksEndAsTheProvidersOwn(t *testing.T) {
	t.Parallel()
	charges := 200
	if os.Getenv("PAYSTATE_LONG") != "" {
		charges = 5000
	}
	address, settings := rig.FreeAddress(), "sources:\n"
	providers := []string{"klappay", "stripe"}
	for _, p := range providers {
		settings += fmt.Sprintf("  %s: {provider: %[1]s, secrets: [%s], api: {url: 'http://%s', key: key_%[1]s, per_minute: 600000}, reconcile: {after: 1s, every: 1s}}\n", p, rig.Secret, address)
	}
	n := startNode(t, settings)
	box := &rig.Process{LogFile: filepath.Join(n.Dir, "sandbox.log"), Command: []string{
		binaries.Paystate, "sandbox", "--config", n.ConfigFile(), "--listen", address, "--simulate", fmt.Sprint(charges), "--drop", "30%", "--repeat", "0.1", "--shuffle",
	}}
	logOnFailure(t, "the sandbox", box)
	assert.NoError(t, box.Launch())
	eventually(t, "the sandbox has sent its webhooks", func() bool { return strings.Contains(box.Log(), "0 given up") })

	differences := func() (diff string) {
		assert.NoError(t, n.Settle(t.Context()))
		// Orders belong to no source, so they are compared with the sum of all accounts.
		unmatched := map[domain.Status]int{domain.Paid: 0, domain.Revoked: 0}
		for status := range unmatched {
			unmatched[status] = -len(list[domain.Object](t, n, "/v1/orders?status="+string(status)))
		}
		for _, p := range providers {
			want, err := rig.Get[sandbox.Totals](t.Context(), &rig.Node{Admin: address}, "/control/"+p+"/totals")
			assert.NoError(t, err)
			got := sandbox.Totals{Statuses: map[domain.Status]int{}}
			for status, count := range want.Orders {
				unmatched[status] += count
			}
			want.Orders = nil
			for _, charge := range list[domain.Object](t, n, "/v1/charges?source="+p) {
				got.Statuses[charge.Status]++
			}
			for _, b := range list[sandbox.Balance](t, n, "/v1/balances?source="+p) {
				if !b.Balance.IsZero() {
					got.Balances = append(got.Balances, b)
				}
			}
			diff += cmp.Diff(want, got, cmpopts.SortSlices(func(a, b sandbox.Balance) bool { return a.Currency+string(a.Account) < b.Currency+string(b.Account) }))
		}
		return diff + cmp.Diff(map[domain.Status]int{domain.Paid: 0, domain.Revoked: 0}, unmatched)
	}
	for _, p := range providers {
		if dryRun := run(t, n, 0, "reconcile", "--source", p, "--since", "1d", "--dry-run"); strings.Contains(dryRun, " 0 missing") {
			t.Fatalf("nothing was missing: %s", dryRun)
		}
	}
	assert.Equal(t, "the books differ before the backfill", differences() != "", true)
	for _, p := range providers {
		output := run(t, n, 0, "reconcile", "--source", p, "--since", "1d")
		lines := slices.DeleteFunc(slices.Sorted(strings.Lines(output)), func(line string) bool { return strings.HasPrefix(line, "listed ") })
		if strings.Contains(output, ": stale: ") || len(lines) != len(slices.Compact(lines)) {
			t.Errorf("the backfill printed a line twice, or one that is no news:\n%s", output)
		}
	}
	assert.NoError(t, rig.Until(t.Context(), time.Minute, func() error {
		if diff := differences(); diff != "" {
			return errors.New(diff)
		}
		return nil
	}))
	for _, p := range providers {
		expectText(t, run(t, n, 0, "reconcile", "--source", p, "--since", "1d"), " 0 missing")
	}
	t.Log(run(t, n, 0, "verify"))
	assert.NoError(t, box.Stop())
}
