package e2e

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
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
	forbidding := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }))
	t.Cleanup(forbidding.Close)
	cert, key := selfSigned(t)
	n := startNode(t, "sources: {shop: {provider: stripe, secrets: [s], api: {key: k, url: '"+forbidding.URL+"'}}}\n"+
		"destinations: {orders: {url: 'http://"+nobody+"', secret: whsec_"+strings.Repeat("YWJj", 8)+"}}\n"+
		"mirror: {postgres: 'postgres://"+nobody+"/shop'}\nbackup: {dir: backups}\nretention: {bodies: 24h}\n"+
		"tls: {cert_file: "+cert+", key_file: "+key+"}")
	run(t, n, 0, "jobs", "run", "backup")
	check(t, n.Settle(t.Context()))
	awaitStatus(t, n, 0, "expired up to")
	awaitStatus(t, n, 0, "api.key may not read")
	statement := filepath.Join(t.TempDir(), "bank.csv")
	check(t, os.WriteFile(statement, []byte("Date,Amount,Currency,Description\n2026-11-02,10.00,EUR,Interest\n"), 0o600))
	run(t, n, 0, "bank", "import", statement)
	metrics := scrape(t, n, "")
	expectText(t, metrics, `paystate_api_key_denied{source="shop"} 1`)
	names := regexp.MustCompile(`paystate_\w+`).FindAllString(readText(t, root, "docs/deploy/alerts.yaml"), -1)
	expect(t, "the rules name metrics", len(names) > 10, true)
	for _, name := range names {
		expect(t, "a node serves "+name, strings.Contains(metrics, "# TYPE "+name+" "), true)
	}
}
