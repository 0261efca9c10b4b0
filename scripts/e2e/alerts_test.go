package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

type ruleGroup struct {
	Rules []struct {
		Alert, Expr string
		For         string `yaml:",omitempty"`
	}
}

func alertRules(t *testing.T) []ruleGroup {
	t.Helper()
	var file struct{ Groups []ruleGroup }
	assert.NoError(t, yaml.Unmarshal([]byte(readText(t, root, "docs/deploy/alerts.yaml")), &file))
	return file.Groups
}

// Each alert is tested alone, since promtool would otherwise evaluate every rule at each minute of every case.
func TestEveryAlertFiresOnItsCauseUnderPromtool(t *testing.T) {
	t.Parallel()
	mustTool(t, "promtool", "check", "rules", root+"/docs/deploy/alerts.yaml")
	var all struct{ Tests []yaml.Node }
	assert.NoError(t, yaml.Unmarshal([]byte(readText(t, root, "docs/deploy/alerts.test.yaml")), &all))
	dir, args := t.TempDir(), []string{"test", "rules"}
	for _, rule := range alertRules(t)[0].Rules {
		cases := slices.DeleteFunc(slices.Clone(all.Tests), func(c yaml.Node) bool {
			return !strings.Contains(flowYAML(t, c), `alertname="`+rule.Alert+`"`)
		})
		assert.Equal(t, rule.Alert+" has a case", len(cases) > 0, true)
		rules, tests := filepath.Join(dir, rule.Alert+".yaml"), filepath.Join(dir, rule.Alert+".test.yaml")
		assert.NoError(t, os.WriteFile(rules, fmt.Appendf(nil, "groups: [{name: one, rules: [%s]}]", flowYAML(t, rule)), 0o600))
		assert.NoError(t, os.WriteFile(tests, fmt.Appendf(nil, "{rule_files: [%q], evaluation_interval: 1m, tests: %s}", rules, flowYAML(t, cases)), 0o600))
		args = append(args, tests)
	}
	mustTool(t, "promtool", args...)
}

// flowYAML writes a value so that it can stand inside [ ] or { }.
func flowYAML[T any](t *testing.T, value T) string {
	t.Helper()
	var node yaml.Node
	assert.NoError(t, node.Encode(value))
	node.Style = yaml.FlowStyle
	text, err := yaml.Marshal(&node)
	assert.NoError(t, err)
	return string(text)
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
	assert.NoError(t, n.Settle(t.Context()))
	awaitStatus(t, n, 0, "expired up to")
	awaitStatus(t, n, 0, "api.key may not read")
	statement := filepath.Join(t.TempDir(), "bank.csv")
	assert.NoError(t, os.WriteFile(statement, []byte("Date,Amount,Currency,Description\n2026-11-02,10.00,EUR,Interest\n"), 0o600))
	run(t, n, 0, "bank", "import", statement)
	metrics := scrape(t, n, "")
	expectText(t, metrics, `paystate_api_key_denied{source="shop"} 1`)
	names := regexp.MustCompile(`paystate_\w+`).FindAllString(readText(t, root, "docs/deploy/alerts.yaml"), -1)
	assert.Equal(t, "the rules name metrics", len(names) > 10, true)
	for _, name := range names {
		assert.Equal(t, "a node serves "+name, strings.Contains(metrics, "# TYPE "+name+" "), true)
	}
}
