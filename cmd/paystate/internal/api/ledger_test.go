package api_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/paystate/paystate/cmd/paystate/internal/client"
	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/nodetest"
	"github.com/paystate/paystate/internal/assert"
)

const books = `
sources:
  shop: {provider: krokopay, secrets: [whsec_1]}
  trial: {provider: krokopay, secrets: [whsec_1], environment: test}
  coins: {provider: kriptogo, secrets: [whsec_1], currency: 1INCH}
accounting:
  accounts: {sales: 200, sales.KWD: 201, shop/provider: "Assets:Kroko, clearing", refunds: 210}
  tax_rate: No VAT
  tax_rates: {refunds: Zero Rated Income}
`

func sale(id, at, status string, minor int, currency string) string {
	return fmt.Sprintf(`{"id":"evt_%s","type":"charge.%s","created_at":"2026-%sZ","data":{"object":`+
		`{"id":%[1]q,"object":"charge","status":%[2]q,"amount":%[4]d,"currency":%[5]q}}}`, id, status, at, minor, currency)
}

func startBooks(t *testing.T) *nodetest.Node {
	t.Parallel()
	n := nodetest.Start(t, books)
	n.Deliver(t, "shop", sale("a", "02-28T23:30:00", "paid", 1050, "BRL"), sale("b", "03-02T10:00:00", "paid", 2000, "BRL"),
		sale("c", "03-02T11:00:00", "refunded", 300, "BRL"), sale("d", "03-05T11:00:00", "paid", 1001, "KWD"),
		sale("e", "03-05T11:00:00", "paid", 5000, "JPY"))
	n.Deliver(t, "trial", sale("f", "03-02T10:00:00", "paid", 700, "BRL"))
	n.Deliver(t, "coins", `{"invoice_id":"i","status":"PAID","amount":"0.000000000000000001","paid_amount":"0.000000000000000001"}`)
	return n
}

func fetch(t *testing.T, n *nodetest.Node, path string) string {
	t.Helper()
	status, text := call(t, n, "GET", path, "")
	assert.Equal(t, path+": "+text, status, http.StatusOK)
	return text
}

func hledger(t *testing.T, journal string, args ...string) string {
	t.Helper()
	if _, err := exec.LookPath("hledger"); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	command := exec.CommandContext(t.Context(), "hledger", append([]string{"-f", "-"}, args...)...)
	command.Stdin, command.Env = strings.NewReader(journal), []string{"LANG=C.UTF-8"}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("hledger: %v: %s\nof\n%s", err, output, journal)
	}
	return string(output)
}

func TestHLedgerChecksTheJournalAndGivesOurBalances(t *testing.T) {
	n := startBooks(t)
	for _, per := range []string{"day", "month", "payout"} {
		journal := fetch(t, n, "/v1/ledger/journal?by=provider&environment=all&per="+per)
		hledger(t, journal, "check", "--strict", "ordereddates")
		rows, err := csv.NewReader(strings.NewReader(hledger(t, journal, "balance", "--no-total", "--layout=bare", "-O", "csv"))).ReadAll()
		assert.NoError(t, err)
		assert.Equal(t, "the balances per "+per, rows[1:], [][]string{
			{"200", "1INCH", "-0.000000000000000001"}, {"200", "BRL", "-33.5"}, {"200", "JPY", "-5000"},
			{"201", "KWD", "-1.001"}, {"210", "BRL", "3.0"},
			{"Assets:Kroko, clearing", "BRL", "30.5"}, {"Assets:Kroko, clearing", "JPY", "5000"}, {"Assets:Kroko, clearing", "KWD", "1.001"},
			{"assets:provider:coins", "1INCH", "0.000000000000000001"},
			{"test:200", "BRL", "-7.0"}, {"test:assets:provider:trial", "BRL", "7.0"},
		})
	}
}

func TestHLedgerReadsEverySortOfCurrencyCode(t *testing.T) {
	t.Parallel()
	codes, settings := []string{"USDC.E", "BTC-LN", "USDT_TRC"}, "sources:\n"
	for i, code := range codes {
		settings += fmt.Sprintf("  s%d: {provider: kriptogo, secrets: [whsec_%[1]d], currency: %s}\n", i, code)
	}
	n := nodetest.Start(t, settings)
	for i, code := range codes {
		entry := fmt.Sprintf(`{"source":"s%d","debit":"fees","credit":"provider","amount":"2","currency":%q,"note":"a fee"}`, i, code)
		status, text := call(t, n, "POST", "/v1/ledger/entries", entry, "Idempotency-Key", code)
		assert.Equal(t, text, status, http.StatusAccepted)
	}
	journal := fetch(t, n, "/v1/ledger/journal")
	hledger(t, journal, "check", "--strict")
	listed := strings.Fields(hledger(t, journal, "commodities"))
	for _, code := range codes {
		assert.Equal(t, code+" is a commodity", slices.Contains(listed, code), true)
	}
}

func TestJournalsForXeroAndQuickBooks(t *testing.T) {
	n := startBooks(t)
	const march = "/v1/ledger/journal?by=provider&month=2026-03&zone=Europe/Berlin"
	assert.Equal(t, "Xero's", fetch(t, n, march+"&format=Xero&currency=brl"), ""+
		"*Narration,*Date,Description,*AccountCode,*TaxRate,*Amount,TrackingName1,TrackingOption1,TrackingName2,TrackingOption2\n"+
		`paystate shop BRL 2026-03-01,01 Mar 2026,provider,"Assets:Kroko, clearing",No VAT,10.5,,,,`+"\n"+
		"paystate shop BRL 2026-03-01,01 Mar 2026,sales,200,No VAT,-10.5,,,,\n"+
		`paystate shop BRL 2026-03-02,02 Mar 2026,provider,"Assets:Kroko, clearing",No VAT,20,,,,`+"\n"+
		"paystate shop BRL 2026-03-02,02 Mar 2026,sales,200,No VAT,-23,,,,\n"+
		"paystate shop BRL 2026-03-02,02 Mar 2026,refunds,210,Zero Rated Income,3,,,,\n")
	assert.Equal(t, "QuickBooks'", fetch(t, n, march+"&format=quickbooks&currency=KWD&per=month"), ""+
		"Journal No.,Journal Date,Account Name,Description,Debits,Credits,Currency\n"+
		`PS260305-d5e96c5e99,03/05/2026,"Assets:Kroko, clearing",paystate shop KWD 2026-03: provider,1.001,,KWD`+"\n"+
		"PS260305-d5e96c5e99,03/05/2026,201,paystate shop KWD 2026-03: sales,,1.001,KWD\n")

	var days []string
	for day := range 151 {
		days = append(days, sale(fmt.Sprint("n", day), fmt.Sprintf("%02d-%02dT10:00:00", 4+day/28, 1+day%28), "paid", 100, "USD"))
	}
	n.Deliver(t, "shop", days...)
	for query, phrase := range map[string]string{
		"format=xero&source=shop&month=2026-03&by=booking": "by provider time", "currency=EUR": "no entry in", "format=sage": "hledger xero quickbooks",
		"format=xero&source=coins": "would round", "format=quickbooks&source=trial": "add provider under accounting.accounts",
		"format=xero&currency=USD&by=provider": "this journal has 302", "per=week": "day month payout",
	} {
		status, text := call(t, n, "GET", "/v1/ledger/journal?"+query, "")
		assert.Equal(t, query+" gave "+text, status == http.StatusUnprocessableEntity && strings.Contains(text, phrase), true)
	}
}

func TestTestMoneyIsInNoReportUnlessAskedFor(t *testing.T) {
	n := startBooks(t)
	for _, report := range []string{"export", "daily", "balances", "journal"} {
		for query, want := range map[string][2]bool{
			"": {true, false}, "environment=ALL": {true, true}, "environment=test": {false, true}, "source=trial": {false, true},
		} {
			text := fetch(t, n, "/v1/ledger/"+report+"?"+query)
			assert.Equal(t, report+"?"+query, [2]bool{strings.Contains(text, "shop"), strings.Contains(text, "trial")}, want)
		}
	}
}

func TestBalancesOpenAndCloseAPeriod(t *testing.T) {
	n := startBooks(t)
	for zone, want := range map[string]string{"UTC": "10.5 23 3 30.5", "Asia/Kolkata": "0 33.5 3 30.5"} {
		query := url.Values{"source": {"shop"}, "month": {"2026-03"}, "by": {"provider"}, "zone": {zone}}
		balances, err := client.All[finance.Balance](t.Context(), n.API, "/v1/balances", query)
		assert.NoError(t, err)
		b := balances[0]
		assert.Equal(t, "the first", b.BalanceKey, finance.BalanceKey{Source: "shop", Account: "provider", Currency: "BRL", Environment: finance.Live})
		assert.Equal(t, "its figures in "+zone, fmt.Sprint(b.Opening, b.Debits, b.Credits, b.Closing), want)
	}
}

func TestAProvidersBalanceNeverHoldsBothLiveAndTestMoney(t *testing.T) {
	n := startBooks(t)
	for _, report := range []string{"tie-out", "ledger/transactions"} {
		status, text := call(t, n, "GET", "/v1/"+report+"?source=shop&environment=all", "")
		assert.Equal(t, text, status == http.StatusUnprocessableEntity && strings.Contains(text, "choose one environment"), true)
	}
}
