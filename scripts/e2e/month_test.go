package e2e

import (
	"encoding/csv"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/sandbox"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/pgtest"
	"github.com/paystate/paystate/scripts/internal/rig"
)

const monthPatience = 5 * time.Minute

// figures are the balances other than 0, by account and currency.
type figures map[string]string

func (f figures) put(t *testing.T, account, currency, text string) {
	var amount domain.Amount
	assert.NoError(t, amount.UnmarshalText([]byte(text)))
	if !amount.IsZero() {
		f[account+" "+currency] = amount.String()
	}
}

func figuresOf(t *testing.T, balances []sandbox.Balance) figures {
	f := figures{}
	for _, b := range balances {
		f.put(t, string(b.Account), b.Currency, b.Balance.String())
	}
	return f
}

// hledgerFigures has the real program check a journal and add it up.
func hledgerFigures(t *testing.T, journal string) figures {
	hledger := func(args ...string) string {
		command := exec.CommandContext(t.Context(), "hledger", append([]string{"-f", "-"}, args...)...)
		command.Stdin = strings.NewReader(journal)
		output, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("hledger: %v: %s", err, output)
		}
		return string(output)
	}
	hledger("check", "--strict", "ordereddates")
	rows, err := csv.NewReader(strings.NewReader(hledger("balance", "--no-total", "--layout=bare", "-O", "csv"))).ReadAll()
	assert.NoError(t, err)
	f := figures{}
	for _, row := range rows[1:] {
		f.put(t, strings.ReplaceAll(strings.Split(row[0], ":")[1], " ", "_"), row[1], row[2])
	}
	return f
}

func await(t *testing.T, want figures, got func() (figures, error)) {
	t.Helper()
	assert.NoError(t, rig.Until(t.Context(), monthPatience, func() error {
		f, err := got()
		if diff := cmp.Diff(want, f); diff != "" {
			return errors.Join(errors.New(diff), err)
		}
		return nil
	}))
}

// PAYSTATE_LONG=1 runs this with 5,000 payments.
func TestAMonthTiesOutInTheBooksInHLedgerAndInPostgreSQL(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("hledger"); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	payments := 150
	if os.Getenv("PAYSTATE_LONG") != "" {
		payments = 5000
	}
	postgres, address := pgtest.ForTest(t), rig.FreeAddress()
	n := startNode(t, fmt.Sprintf(`
mirror: {postgres: %q}
sources:
  stripe:
    provider: stripe
    secrets: [%s]
    api: {url: 'http://%s', key: key, per_minute: 600000}
    reconcile: {after: 1s, every: 1s}
`, postgres.Address("postgres"), rig.Secret, address))
	box := &rig.Process{LogFile: filepath.Join(n.Dir, "sandbox.log"), Command: []string{
		binaries.Paystate, "sandbox", "--config", n.ConfigFile(), "--listen", address,
		"--simulate", fmt.Sprint(payments), "--over", "720h", "--currencies", "USD,EUR,JPY", "--drop", "30%", "--shuffle",
	}}
	logOnFailure(t, "the sandbox", box)
	assert.NoError(t, box.Launch())
	await(t, figures{"sent": "true"}, func() (figures, error) {
		return figures{"sent": fmt.Sprint(strings.Contains(box.Log(), "0 given up"))}, nil
	})
	n.Kill()
	assert.NoError(t, n.Start(t.Context()))
	run(t, n, 0, "reconcile", "--source", "stripe", "--since", "32d")

	totals, err := rig.Get[sandbox.Totals](t.Context(), &rig.Node{Admin: address}, "/control/stripe/totals")
	assert.NoError(t, err)
	want := figuresOf(t, totals.Balances)
	for _, name := range []string{"sales JPY", "conversion USD", "fees EUR", "bank USD", "refunds USD"} {
		assert.Equal(t, "the month has "+name, want[name] != "", true)
	}
	await(t, want, func() (figures, error) { return figuresOf(t, list[sandbox.Balance](t, n, "/v1/balances")), nil })
	began := time.Now()
	tieOut := run(t, n, 0, "ledger", "tie-out")
	t.Logf("after %s:\n%s", time.Since(began), tieOut)
	expectText(t, tieOut, "0 unexplained, 0 explained.")
	for _, per := range []string{"day", "payout"} {
		assert.Equal(t, "hledger's balances per "+per, hledgerFigures(t, run(t, n, 0, "ledger", "journal", "--by", "provider", "--per", per)), want)
	}
	mirrored := func() (figures, error) {
		lines, err := postgres.Lines(t.Context(), "postgres", "SELECT concat_ws(' ', account, currency, balance) FROM paystate.balances")
		f := figures{}
		for _, line := range lines {
			words := strings.Fields(line)
			f.put(t, words[0], words[1], words[2])
		}
		return f, err
	}
	await(t, want, mirrored)
	// The node is killed as soon as it has begun to rebuild the tables.
	assert.NoError(t, postgres.Exec(t.Context(), "postgres", "DROP SCHEMA paystate CASCADE"))
	eventually(t, "the tables are back", func() bool {
		_, err := mirrored()
		return err == nil
	})
	n.Kill()
	assert.NoError(t, n.Start(t.Context()))
	await(t, want, mirrored)
	awaitPayoutsAddUp(t, n)

	backup := filepath.Join(t.TempDir(), "backup.zip")
	run(t, n, 0, "backup", backup)
	correctAPaymentThatStripeNeverTook(t, n)
	t.Log(run(t, n, 0, "verify"))

	// The tables are ahead of a store restored from before that payment, and so are rebuilt.
	await(t, figures{"entries": "2"}, func() (figures, error) { return countPhantoms(t, postgres) })
	n.Kill()
	assert.NoError(t, os.RemoveAll(n.DataDir()))
	run(t, n, 0, "restore", backup)
	assert.NoError(t, n.Start(t.Context()))
	await(t, figures{"entries": "0"}, func() (figures, error) { return countPhantoms(t, postgres) })
	await(t, want, mirrored)
	eventually(t, "the status shows the mirror", func() bool { return strings.Contains(run(t, n, 0, "status"), "current, at event") })
	assert.NoError(t, box.Stop())
}

func countPhantoms(t *testing.T, postgres *pgtest.Server) (figures, error) {
	lines, err := postgres.Lines(t.Context(), "postgres", "SELECT count(*)::text FROM paystate.entries WHERE amount = 12345.67")
	return figures{"entries": strings.Join(lines, "")}, err
}

func awaitPayoutsAddUp(t *testing.T, n *rig.Node) {
	payouts := list[domain.Object](t, n, "/v1/payouts?status=paid")
	assert.Equal(t, "there are payouts", len(payouts) > 20, true)
	for _, p := range payouts {
		eventually(t, p.ID+" adds up", func() bool { return get[struct{ Ties bool }](t, n, "/v1/payouts/stripe/"+p.ID+"/contents").Ties })
	}
}

func correctAPaymentThatStripeNeverTook(t *testing.T, n *rig.Node) {
	at := time.Now().Add(-3 * time.Hour).Unix()
	status, err := n.Post(t.Context(), "stripe", fmt.Appendf(nil, `{"id":"evt_phantom","object":"event","type":"payment_intent.succeeded",`+
		`"created":%d,"livemode":true,"data":{"object":{"id":"pi_phantom","object":"payment_intent","status":"succeeded",`+
		`"amount":1234567,"amount_received":1234567,"currency":"usd","created":%[1]d,"livemode":true}}}`, at))
	assert.NoError(t, err)
	assert.Equal(t, "the answer to a delivery", status, http.StatusOK)
	expectText(t, run(t, n, 1, "ledger", "tie-out"), "pi_phantom", "12345.67 USD", "1 unexplained")
	correct := []string{
		"ledger", "enter", "--source", "stripe", "--debit", "sales", "--credit", "provider", "--amount", "12345.67", "--currency", "usd",
		"--object", "pi_phantom", "--note", "It never reached Stripe",
	}
	expectText(t, run(t, n, 0, correct...), "Booked 12345.67 USD")
	expectText(t, run(t, n, 0, correct...), "Nothing more was booked")
	run(t, n, 0, "ledger", "open", "--source", "stripe", "--amount", "-77", "--currency", "CHF", "--at", "2020-01-01")
	expectText(t, run(t, n, 1, "ledger", "tie-out", "--from", "2021-01-01"), "its transactions have not been fetched")
	fetched := time.Now().AddDate(0, 0, -31).Format(time.RFC3339)
	words := strings.Join(strings.Fields(run(t, n, 0, "ledger", "tie-out", "--from", fetched)), " ")
	expectText(t, words, "CHF OURS PROVIDER DIFFERENCE opening -77 -77 0", "0 unexplained, 0 explained.")
}
