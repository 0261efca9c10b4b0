// Package layers checks that no import points back up the architecture.
package layers

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/paystate/paystate/"

// mayImport gives, for each folder, the folders below it. The longest prefix of a package's path picks its row.
var mayImport = map[string][]string{
	"internal":        {"internal"},
	"domain":          {"internal/limits"},
	"domain/input":    {"internal/limits", "domain"},
	"domain/fold":     {"internal/limits", "domain", "domain/input"},
	"store":           {"internal", "domain", "domain/input", "store"},
	"ingest":          {"internal", "domain", "domain/input", "domain/fold", "store/kv", "store/record", "ingest"},
	"projection":      {"internal", "domain", "domain/input", "domain/fold", "store", "projection"},
	"projection/view": {"internal", "domain", "domain/input", "domain/fold", "store/record", "projection/internal"},
	"projection/feed": {"internal", "domain", "projection/feed"},
	"cmd":             {"internal", "domain", "domain/input", "domain/fold", "store", "ingest", "projection", "cmd"},
	"examples":        {"domain", "projection/feed"},
}

func within(path, folder string) bool {
	// The packages under domain are layers of their own.
	return path == folder || folder != "domain" && strings.HasPrefix(path, folder+"/")
}

func TestImportsPointDown(t *testing.T) {
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.ImportPath}} {{join .Imports \" \"}}", module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listed)) {
		paths := strings.Fields(line)
		from, row := strings.TrimPrefix(paths[0], module), ""
		for folder := range mayImport {
			if within(from, folder) && len(folder) > len(row) {
				row = folder
			}
		}
		if strings.HasPrefix(from, "scripts/") {
			continue
		}
		if row == "" {
			t.Errorf("%s is in no layer: give it a row here and in docs/architecture.md", from)
		}
		for _, path := range paths[1:] {
			to, ours := strings.CutPrefix(path, module)
			if ours && !slices.ContainsFunc(mayImport[row], func(folder string) bool { return within(to, folder) }) {
				t.Errorf("%s imports %s, which is not below it", from, to)
			}
		}
	}
}
