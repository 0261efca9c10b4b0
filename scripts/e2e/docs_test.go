package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain"
)

const root = "../.."

func readText(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	check(t, err)
	return string(text)
}

func TestTheReadmeShowsWhatTheDemoPrints(t *testing.T) {
	t.Parallel()
	readSources()
	demo, temporary := exec.CommandContext(t.Context(), binaries.Paystate, "demo", "--exit"), t.TempDir()
	demo.Dir, demo.Env = t.TempDir(), []string{"TMPDIR=" + temporary}
	output, err := demo.CombinedOutput()
	expectText(t, string(output), "Ledger")
	check(t, err)
	expectText(t, readText(t, root, "README.md"), string(output))
	left, err := os.ReadDir(temporary)
	check(t, err)
	expect(t, "files left behind", len(left), 0)
}

func TestTheReadmesWebhookGivesOnePaidCharge(t *testing.T) {
	t.Parallel()
	for _, program := range []string{"curl", "openssl"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
			t.Skip(err)
		}
	}
	n := startNode(t, "sources: {krokopay: {provider: krokopay, secrets: [whsec_try]}}")
	script := regexp.MustCompile(`(?s)body='.*?\ndone\n`).FindString(readText(t, root, "README.md"))
	shell := exec.CommandContext(t.Context(), "sh", "-c", strings.ReplaceAll(script, "127.0.0.1:8080", n.Listen))
	shell.Env = []string{"PATH=" + os.Getenv("PATH")}
	output, err := shell.CombinedOutput()
	expect(t, "the answers", string(output), "200\n200\n")
	check(t, err)
	check(t, n.Settle(t.Context()))
	expectText(t, run(t, n, 0, "show", "ORDER-1"), "Order ORDER-1 is paid. Attempts: 1.")
	expect(t, "ledger entries", len(list[domain.Entry](t, n, "/v1/ledger")), 1)
}

func TestTheQuickstartsCommandsLoadItsConfiguration(t *testing.T) {
	t.Parallel()
	page, dir := readText(t, root, "docs/quickstart.md"), t.TempDir()
	file := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(page)[1]
	check(t, os.WriteFile(filepath.Join(dir, "paystate.yaml"), []byte(file), 0o600))
	upToServe := regexp.MustCompile("(?s)```sh\n(.*?paystate serve[^&]*)").FindStringSubmatch(page)[1]
	script := "stripe() { echo whsec_try; }\n" + strings.Replace(upToServe, "paystate serve", "paystate config check", 1)
	shell := exec.CommandContext(t.Context(), "sh", "-ec", script)
	shell.Dir, shell.Env = dir, []string{"PATH=" + filepath.Dir(binaries.Paystate) + ":" + os.Getenv("PATH")}
	output, err := shell.CombinedOutput()
	expectText(t, string(output), "valid", "stripe    test")
	check(t, err)
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob(root + "/docs/*.md")
	check(t, err)
	more, err := filepath.Glob(root + "/docs/*/*.md")
	check(t, err)
	checkLink := func(page, dir, link string) {
		file, anchor, _ := strings.Cut(link, "#")
		target := filepath.Join(dir, file)
		if file == "" {
			target = page
		}
		if _, err := os.Stat(target); err != nil {
			t.Errorf("%s links to %s: %v", page, link, err)
		} else if anchor != "" && !slices.Contains(anchors(readText(t, target)), anchor) {
			t.Errorf("%s links to %s, which has no such heading", page, link)
		}
	}
	for _, page := range append(slices.Concat(pages, more), root+"/README.md") {
		for _, link := range regexp.MustCompile(`\]\(([^):]+)\)`).FindAllStringSubmatch(readText(t, page), -1) {
			checkLink(page, filepath.Dir(page), link[1])
		}
	}
	for _, link := range regexp.MustCompile(`runbook: (\S+)`).FindAllStringSubmatch(readText(t, root, "docs/deploy/alerts.yaml"), -1) {
		checkLink("alerts.yaml", root+"/docs", link[1])
	}
}

func anchors(page string) (names []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(strings.ToLower(page), -1) {
		names = append(names, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(heading[1], ""), " ", "-"))
	}
	return names
}
