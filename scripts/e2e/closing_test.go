package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

// The commands and the accounts are taken from the manual, so that the page is what is tested.
func TestAMonthClosesFromOnePageOfTheManual(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../docs/finance.md")
	assert.NoError(t, err)
	block := func(language string) string {
		return string(regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(page)[1])
	}
	address, now := rig.FreeAddress(), time.Now().UTC()
	if now.Add(5*time.Minute).Month() != now.Month() {
		t.Skip("the month is about to end")
	}
	n := startNode(t, block("yaml")+fmt.Sprintf("sources: {stripe: {provider: stripe, secrets: [%s], api: {url: 'http://%s', key: key, per_minute: 60000}}}\n",
		rig.Secret, address))
	box := &rig.Process{
		LogFile: filepath.Join(n.Dir, "sandbox.log"), Command: []string{binaries.Paystate, "sandbox", "--config", n.ConfigFile(), "--listen", address},
	}
	logOnFailure(t, "the sandbox", box)
	assert.NoError(t, box.Launch())
	eventually(t, "the sandbox answers", func() bool {
		_, err := rig.Get[json.RawMessage](t.Context(), &rig.Node{Admin: address}, "/control/deliveries")
		return err == nil
	})
	do := func(path, body string) string {
		answer, err := http.Post("http://"+address+"/control/"+path, "application/json", strings.NewReader(body))
		assert.NoError(t, err)
		defer answer.Body.Close()
		var made struct{ ID string }
		assert.NoError(t, json.NewDecoder(answer.Body).Decode(&made))
		assert.Equal(t, "the sandbox's answer to "+path, answer.StatusCode/100, 2)
		return made.ID
	}
	sell := func(order string) string {
		charge := "stripe/charges/" + do("stripe/charges", `{"amount":"120","tax":"20","flow":"checkout","order_ref":"`+order+`"}`)
		do(charge+"/confirm", "{}")
		return charge
	}
	payOut := func() { do("stripe/payouts/"+do("stripe/payouts", "{}")+"/confirm", "{}") }
	refunded, disputed := sell("A"), sell("B")
	payOut()
	sell("C")
	sell("D")
	do(refunded+"/refund", `{"amount":"60"}`)
	do(disputed+"/dispute", "{}")
	do(disputed+"/lose_dispute", "{}")
	payOut()
	do("drain", "{}")
	assert.NoError(t, n.Settle(t.Context()))

	statement, journal := filepath.Join(t.TempDir(), "november.csv"), filepath.Join(t.TempDir(), "xero.csv")
	text := "Date,Description,Amount,Currency\n" + now.Format(time.DateOnly) + ",A salary,-900.00,USD\n"
	for _, p := range list[domain.Object](t, n, "/v1/payouts") {
		text += fmt.Sprintf("%s,STRIPE %s,%s,USD\n", p.ArrivesAt.Format(time.DateOnly), p.BankReference, p.Amount)
	}
	assert.NoError(t, os.WriteFile(statement, []byte(text), 0o600))
	month := now.Format("2006-01")
	eventually(t, "the node has reached the sandbox, which started after it", func() bool {
		return strings.Contains(string(get[json.RawMessage](t, n, "/v1/status")), "transactions_until")
	})
	expectText(t, run(t, n, 1, "ledger", "tie-out", "--month", month), "compared", "not tied out")

	var printed string
	for command := range strings.Lines(strings.NewReplacer("2026-11", month, "november.csv", statement, "xero.csv", journal).Replace(block("sh"))) {
		printed += run(t, n, 0, strings.Fields(command)[1:]...)
	}
	t.Log(printed)
	// Four sales of 100 and 20 tax cost 3.78 each in fees, and the dispute 15. Half of one went back, with 10 of its tax.
	expectText(t, strings.Join(strings.Fields(printed), " "),
		"2 matched, 0 missing, 0 in doubt.", "0 unexplained, 0 explained. The books agree with the provider.",
		"stripe sales 0 80 480 -400 USD", "stripe tax 0 10 80 -70 USD", "stripe refunds 0 60 10 50 USD", "stripe chargebacks 0 120 0 120 USD",
		"stripe fees 0 30.12 0 30.12 USD", "stripe bank 0 269.88 0 269.88 USD", "stripe provider 0 480 480 0 USD")
	xero, err := os.ReadFile(journal)
	assert.NoError(t, err)
	expectText(t, string(xero), ",sales,200,No VAT,-400,", ",tax,821,No VAT,-70,", ",bank,855,No VAT,269.88,")

	// What the import kept is in the event log, and so in a backup.
	backup, before := filepath.Join(t.TempDir(), "backup.zip"), run(t, n, 0, "bank", "list")
	run(t, n, 0, "backup", backup)
	n.Kill()
	assert.NoError(t, os.RemoveAll(n.DataDir()))
	run(t, n, 0, "restore", backup)
	assert.NoError(t, n.Start(t.Context()))
	assert.Equal(t, "the bank after a restore", run(t, n, 0, "bank", "list"), before)
	run(t, n, 0, "verify")
}
