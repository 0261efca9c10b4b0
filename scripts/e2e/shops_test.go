package e2e

import (
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/scripts/internal/rig"
)

const exampleSecret = "whsec_YWJjYWJjYWJjYWJjYWJjYWJjYWJjYWJj"

// stripeEvent wraps the fields of an object, which is in USD.
func stripeEvent(second int, eventType, fields string) []byte {
	id := regexp.MustCompile(`"id":"(\w+)"`).FindStringSubmatch(fields)[1]
	return fmt.Appendf(nil, `{"id":"evt_%s_%d_%s","object":"event","type":%[3]q,"created":%d,"livemode":true,`+
		`"data":{"object":{%s,"currency":"usd","livemode":true,"created":%d}}}`,
		id, second, eventType, rig.Epoch.Unix()+int64(second), fields, rig.Epoch.Unix())
}

func cardPayment(id, ref string, cents int) []byte {
	return stripeEvent(1, "payment_intent.succeeded", fmt.Sprintf(
		`"id":%q,"object":"payment_intent","status":"succeeded","amount":%d,"amount_received":%[2]d,"metadata":{"order_id":%q}`, id, cents, ref))
}

func cardDispute(second int, payment, status string) []byte {
	return stripeEvent(second, "charge.dispute.updated", fmt.Sprintf(
		`"id":"du_%s","object":"dispute","payment_intent":%[1]q,"charge":"ch_%[1]s","amount":10000,"status":%q`, payment, status))
}

func checkout(id, fields string) []byte {
	return stripeEvent(2, "checkout.session.completed", fmt.Sprintf(`"id":%q,"object":"checkout.session","mode":"payment","status":"complete",%s`, id, fields))
}

func postStripe(t *testing.T, n *rig.Node, bodies ...[]byte) {
	t.Helper()
	for _, body := range bodies {
		status, err := n.Post(t.Context(), "stripe", body)
		check(t, err)
		expect(t, "the answer to a delivery", status, http.StatusOK)
	}
	check(t, n.Settle(t.Context()))
}

func shopCommand(t *testing.T, language string) []string {
	dir := filepath.Join(root, "examples", language)
	if language == "node" {
		readText(t, dir, "shop.js")
		if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil && os.Getenv("CI") == "" {
			t.Skip("run npm ci in examples/node first")
		}
		return []string{"node", filepath.Join(dir, "shop.js")}
	}
	readText(t, dir, "main.go")
	program := filepath.Join(t.TempDir(), "shop")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, dir).CombinedOutput()
	expect(t, "the compiler's output", string(output), "")
	check(t, err)
	return []string{program}
}

func column(t *testing.T, db *sql.DB, query string) (values []string) {
	t.Helper()
	rows, err := db.QueryContext(t.Context(), query)
	check(t, err)
	defer rows.Close()
	for rows.Next() {
		var value string
		check(t, rows.Scan(&value))
		values = append(values, value)
	}
	check(t, rows.Err())
	return values
}

func TestTheExampleShopsShipEachOrderOnce(t *testing.T) {
	t.Parallel()
	for _, language := range []string{"node", "go"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			address, database := rig.FreeAddress(), filepath.Join(t.TempDir(), "shop.db")
			_, port, _ := strings.Cut(address, ":")
			shop := &rig.Process{
				Command: shopCommand(t, language), LogFile: database + ".log",
				Env: []string{"PAYSTATE_SECRET=" + exampleSecret, "PORT=" + port, "DATABASE=" + database},
			}
			logOnFailure(t, "the shop", shop)
			n := startNode(t, rig.Sources+"  trial: {provider: stripe, secrets: ["+rig.Secret+"], environment: test}\n"+fmt.Sprintf(
				"destinations: {shop: {url: 'http://%s', secret: %s, types: ['order.*'], retry: [%s]}}", address, exampleSecret, strings.Repeat("1s, ", 90)))
			placeAwkwardOrders(t, n)

			// The shop comes up late, so all its facts are retries, which keep no order.
			check(t, shop.Launch())
			eventually(t, "the shop has accepted every fact", func() bool {
				d := list[struct{ Waiting, Retrying int }](t, n, "/v1/destinations")[0]
				return d.Waiting+d.Retrying == 0 && strings.Contains(shop.Log(), "ship")
			})
			status, _, err := rig.Request(t.Context(), http.MethodPost, "http://"+address, http.Header{}, []byte(`{"type":"order.fulfill","source":"@live","data":{"id":"forged"}}`))
			check(t, err)
			expect(t, "the answer to a forgery", status, http.StatusInternalServerError)

			shop.Kill()
			want := []string{"charged_back", "checkout", "coupon", "in_parts", "plain", "second_try", "twice", "won_back"}
			expect(t, "shipments", strings.Count(shop.Log(), `ship "`), len(want))
			db, err := sql.Open("sqlite", database)
			check(t, err)
			defer db.Close()
			expect(t, "orders shipped", column(t, db, "SELECT ref FROM shipments ORDER BY 1"), want)
			expect(t, "orders held", column(t, db, "SELECT ref FROM holds WHERE held"), []string{"charged_back"})
		})
	}
}

func placeAwkwardOrders(t *testing.T, n *rig.Node) {
	for _, ref := range []string{"in_parts", "half_paid"} {
		status, _, err := n.Call(t.Context(), http.MethodPut, "/v1/orders/"+ref+"/expectation", []byte(`{"amount":"100","currency":"USD"}`))
		check(t, err)
		expect(t, "the answer to an expectation", status, http.StatusAccepted)
	}
	postStripe(t, n, cardPayment("pi_1", "plain", 10000), cardPayment("pi_2", "twice", 10000), cardPayment("pi_3", "twice", 10000),
		cardPayment("pi_4", "in_parts", 6000), cardPayment("pi_5", "in_parts", 4000), cardPayment("pi_6", "half_paid", 5000),
		cardPayment("pi_7", "", 10000), checkout("cs_7", `"payment_intent":"pi_7","payment_status":"paid","amount_total":10000,"client_reference_id":"checkout"`),
		checkout("cs_8", `"payment_status":"no_payment_required","amount_total":0,"client_reference_id":"coupon"`),
		stripeEvent(0, "payment_intent.canceled", `"id":"pi_9","object":"payment_intent","status":"canceled","amount":10000,"metadata":{"order_id":"second_try"}`),
		cardPayment("pi_10", "second_try", 10000), cardPayment("pi_11", "charged_back", 10000), cardDispute(5, "pi_11", "lost"),
		cardPayment("pi_12", "won_back", 10000), cardDispute(5, "pi_12", "needs_response"), cardDispute(9, "pi_12", "won"))
	trial := filepath.Join(n.Dir, "trial.json")
	check(t, os.WriteFile(trial, []byte(strings.ReplaceAll(string(cardPayment("pi_13", "trial", 10000)), `"livemode":true`, `"livemode":false`)), 0o600))
	run(t, n, 0, "send", "--source", "trial", trial)
	check(t, n.Settle(t.Context()))
	expect(t, "the test order is paid", get[struct{ Paid bool }](t, n, "/v1/orders/trial?source=@test").Paid, true)
}

func TestTheDocsAccessTableFollowsASubscriberInAnyOrderOfFacts(t *testing.T) {
	t.Parallel()
	n := startNode(t, rig.Sources)
	subscription := func(second int, id, status, price string) []byte {
		return stripeEvent(second, "customer.subscription.updated", fmt.Sprintf(`"id":%q,"object":"subscription","customer":"cus_%[1]s","status":%q,`+
			`"items":{"data":[{"price":{"id":%q},"quantity":1,"current_period_end":%d}]}`, id, status, price, rig.Epoch.Add(720*time.Hour).Unix()))
	}
	postStripe(t, n, subscription(1, "a", "trialing", "small"), subscription(2, "a", "active", "small"), subscription(3, "a", "active", "large"),
		subscription(1, "b", "active", "small"), subscription(2, "b", "canceled", "small"))
	statements := regexp.MustCompile("(?s)```sql\n(.*?)```").FindAllStringSubmatch(readText(t, root, "docs/subscribers.md"), -1)
	expect(t, "SQL blocks", len(statements), 3)
	facts := list[domain.Fact](t, n, "/v1/facts")
	for range 2 {
		db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "access.db"))
		check(t, err)
		_, err = db.Exec(statements[0][1])
		check(t, err)
		for _, f := range facts {
			s := f.Data
			_, err = db.Exec(statements[1][1], s.Source, s.ID, s.Version, s.CustomerID, s.Status, s.Items[0].Price, s.CurrentPeriodEnd, s.CancelAt)
			check(t, err)
		}
		for customer, want := range map[string][]string{"'cus_a'": {"large"}, "'cus_b'": nil} {
			expect(t, "the plans of "+customer, column(t, db, strings.ReplaceAll(statements[2][1], "$1", customer)), want)
		}
		check(t, db.Close())
		slices.Reverse(facts)
	}
}
