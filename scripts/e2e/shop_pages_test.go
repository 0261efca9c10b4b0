package e2e

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
)

// shell runs commands from a page, with the built paystate on its PATH.
func shell(t *testing.T, script string, env ...string) string {
	t.Helper()
	for _, program := range []string{"curl", "openssl"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
			t.Skip(err)
		}
	}
	readSources()
	command := exec.CommandContext(t.Context(), "sh", "-ec", script)
	command.Dir, command.Env = t.TempDir(), append([]string{"PATH=" + filepath.Dir(binaries.Paystate) + ":" + os.Getenv("PATH")}, env...)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s\nfailed with %v:\n%s", script, err, output)
	}
	return string(output)
}

// codeBlocks gives a page's blocks in one language, without the indentation that a list gives them.
func codeBlocks(t *testing.T, page, language string) (blocks []string) {
	for _, block := range regexp.MustCompile("(?ms)^( *)```(\\w*)\n(.*?)^ *```").FindAllStringSubmatch(readText(t, root, page), -1) {
		if block[2] == language {
			blocks = append(blocks, regexp.MustCompile("(?m)^"+block[1]).ReplaceAllString(block[3], ""))
		}
	}
	return blocks
}

func TestTheReadmesWebhookPaysOneOrderOnce(t *testing.T) {
	t.Parallel()
	n := startNode(t, "sources: {stripe: {provider: stripe, secrets: [whsec_try]}}")
	script := strings.ReplaceAll(codeBlocks(t, "README.md", "sh")[2], "127.0.0.1:8080", n.Listen)
	deliveries, show, _ := strings.Cut(script, "done\n")
	assert.Equal(t, "the answers", shell(t, deliveries+"done"), "200\n200\n")
	assert.NoError(t, n.Settle(t.Context()))
	expectText(t, shell(t, show, "PAYSTATE_ADMIN_URL=http://"+n.Admin), "ORDER-1", "20")
	assert.Equal(t, "shipments", len(list[domain.Fact](t, n, "/v1/facts?type=order.fulfill")), 1)
	assert.Equal(t, "ledger entries", len(list[domain.Entry](t, n, "/v1/ledger")), 1)
}

func TestTheConfigurationForGoingLiveIsValid(t *testing.T) {
	t.Parallel()
	file, commands := codeBlocks(t, "docs/go-live.md", "yaml")[0], codeBlocks(t, "docs/go-live.md", "sh")
	file = strings.NewReplacer("/var/lib/", "", "/mnt/", "").Replace(file)
	checkOnly, _, _ := strings.Cut(commands[1], "\n")
	setUp := "cat >paystate.yaml <<'END'\n" + file + "END\n" + commands[0]
	const fillIn = "sed -i 's/^STRIPE_WEBHOOK_SECRET=$/&whsec_live/; s/^STRIPE_API_KEY=$/&rk_live_1/' env\n"
	expectText(t, shell(t, setUp+fillIn+checkOnly), "valid", "live")
	// The sandbox's secret is public, and the reader's shell may still have it from the page before.
	output := shell(t, setUp+checkOnly+" || echo refused", "STRIPE_WEBHOOK_SECRET=whsec_sandbox", "STRIPE_API_KEY=sk_test_sandbox")
	expectText(t, output, "STRIPE_WEBHOOK_SECRET", "refused")
}

func TestThePagesSQLShipsOnceAndNeverARefundedOrder(t *testing.T) {
	t.Parallel()
	statements := codeBlocks(t, "docs/take-a-payment.md", "sql")
	db, err := sql.Open("sqlite", filepath.Join(t.TempDir(), "shop.db"))
	assert.NoError(t, err)
	defer db.Close()
	_, err = db.Exec("CREATE TABLE orders (id text PRIMARY KEY, version integer, status text, released boolean, shipped boolean DEFAULT false)")
	assert.NoError(t, err)
	for _, fact := range []struct {
		id       string
		version  int
		status   domain.Status
		released bool
		ships    int64
	}{
		{"plain", 1, domain.Paid, true, 1}, {"plain", 1, domain.Paid, true, 0},
		{"refunded", 2, domain.Revoked, true, 0}, {"refunded", 1, domain.Paid, true, 0},
		{"held", 1, domain.Paid, false, 0}, {"held", 2, domain.Paid, true, 1},
	} {
		_, err := db.Exec(statements[0], fact.id, fact.version, fact.status, fact.released)
		assert.NoError(t, err)
		result, err := db.Exec(statements[1], fact.id)
		assert.NoError(t, err)
		shipped, err := result.RowsAffected()
		assert.NoError(t, err)
		assert.Equal(t, "shipments of "+fact.id, shipped, fact.ships)
	}
}
