package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/assert"
)

const root = "../.."

func readText(t *testing.T, path ...string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(path...))
	assert.NoError(t, err)
	return string(text)
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob(root + "/docs/*.md")
	assert.NoError(t, err)
	more, err := filepath.Glob(root + "/docs/*/*.md")
	assert.NoError(t, err)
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
	for _, page := range append(slices.Concat(pages, more), root+"/README.md", root+"/CHANGELOG.md", root+"/CONTRIBUTING.md") {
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
