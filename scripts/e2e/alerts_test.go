package e2e

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/paystate/paystate/scripts/internal/rig"
)

type ruleGroup struct {
	Rules []struct{ Alert, Expr, For string }
}

func alertRules(t *testing.T) []ruleGroup {
	t.Helper()
	var file struct{ Groups []ruleGroup }
	check(t, yaml.Unmarshal([]byte(readText(t, root, "docs/deploy/alerts.yaml")), &file))
	return file.Groups
}

func TestEveryAlertFiresOnItsCauseUnderPromtool(t *testing.T) {
	t.Parallel()
	mustTool(t, "promtool", "check", "rules", root+"/docs/deploy/alerts.yaml")
	mustTool(t, "promtool", "test", "rules", root+"/docs/deploy/alerts.test.yaml")
	cases := readText(t, root, "docs/deploy/alerts.test.yaml")
	for _, rule := range alertRules(t)[0].Rules {
		expectText(t, cases, `alertname="`+rule.Alert+`"`)
	}
}

func TestAlertsUseOnlyMetricsThatANodeServes(t *testing.T) {
	t.Parallel()
	nobody := rig.FreeAddress()
	cert, key := selfSigned(t)
	n := startNode(t, "sources: {shop: {provider: stripe, secrets: [s], reconcile: {transactions: true},\n"+
		"  api: {key: k, url: 'http://"+nobody+"'}}}\n"+
		"destinations: {orders: {url: 'http://"+nobody+"', secret: whsec_"+strings.Repeat("YWJj", 8)+"}}\n"+
		"mirror: {postgres: 'postgres://"+nobody+"/shop'}\nbackup: {dir: backups}\nretention: {bodies: 24h}\n"+
		"tls: {cert_file: "+cert+", key_file: "+key+"}")
	run(t, n, 0, "jobs", "run", "backup")
	check(t, n.Settle(t.Context()))
	awaitStatus(t, n, 0, "expired up to")
	metrics := scrape(t, n, "")
	names := regexp.MustCompile(`paystate_\w+`).FindAllString(readText(t, root, "docs/deploy/alerts.yaml"), -1)
	expect(t, "the rules name metrics", len(names) > 10, true)
	for _, name := range names {
		expectText(t, metrics, "# TYPE "+name+" ")
	}
}

func TestAKeyThatMayNotListTransactionsShowsInTheMetrics(t *testing.T) {
	t.Parallel()
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	t.Cleanup(api.Close)
	n := startNode(t, "sources: {shop: {provider: stripe, secrets: [s], reconcile: {transactions: true}, api: {key: k, url: '"+api.URL+"'}}}")
	eventually(t, "the failure shows", func() bool { return strings.Contains(scrape(t, n, ""), `reconciliation_failing{source="shop"} 1`) })
	expectText(t, run(t, n, 0, "status"), "the list of transactions")
}
