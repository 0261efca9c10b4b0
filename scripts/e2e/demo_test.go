package e2e

import (
	"bufio"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

func TestTheDemoPrintsWhatTheReadmeShowsAndThenStaysUp(t *testing.T) {
	t.Parallel()
	readSources()
	webhooks, admin := rig.FreeAddress(), rig.FreeAddress()
	demo := exec.CommandContext(t.Context(), binaries.Paystate, "demo", "--listen", webhooks, "--admin-listen", admin)
	temporary := t.TempDir()
	demo.Env = []string{"TMPDIR=" + temporary}
	output, err := demo.StdoutPipe()
	assert.NoError(t, err)
	assert.NoError(t, demo.Start())
	var printed strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan() && !strings.HasPrefix(lines.Text(), "Ctrl-C stops"); {
		printed.WriteString(lines.Text() + "\n")
	}
	expectText(t, printed.String(), strings.Split(codeBlocks(t, "README.md", "")[0], "...\n")...)

	_, page, err := rig.Request(t.Context(), http.MethodGet, "http://"+admin+"/order?ref=ORDER-1002", http.Header{}, nil)
	assert.NoError(t, err)
	expectText(t, string(page), "Order ORDER-1002")
	status, _, err := rig.Request(t.Context(), http.MethodGet, "http://"+webhooks+"/webhooks/stripe", http.Header{}, nil)
	assert.NoError(t, err)
	assert.Equal(t, "a GET of a source", status, http.StatusMethodNotAllowed)
	assert.NoError(t, demo.Process.Signal(os.Interrupt))
	assert.NoError(t, demo.Wait())
	left, err := os.ReadDir(temporary)
	assert.NoError(t, err)
	assert.Equal(t, "files left behind", len(left), 0)
}
