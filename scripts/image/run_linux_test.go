package main

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

var (
	archive = flag.String("archive", "", "the image to run, which scripts/release has built")
	tag     = flag.String("tag", "", "its version")
)

// container is what a runtime is told to start.
type container struct {
	Process struct {
		User      struct{ UID, GID uint32 }
		Args, Env []string
		Cwd       string
	}
	root string
}

func output(t *testing.T, command *exec.Cmd) string {
	t.Helper()
	text, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", command, err, text)
	}
	return string(text)
}

// unpack leaves the reading to umoci, which checks every digest and shares no code with the writer.
func unpack(t *testing.T) container {
	t.Helper()
	layout, bundle := t.TempDir(), filepath.Join(t.TempDir(), "bundle")
	output(t, exec.Command("tar", "-xf", *archive, "-C", layout))
	output(t, exec.Command("umoci", "unpack", "--image", layout+":"+*tag, bundle))
	c := container{root: filepath.Join(bundle, "rootfs")}
	text, err := os.ReadFile(filepath.Join(bundle, "config.json"))
	must(err)
	must(json.Unmarshal(text, &c))
	return c
}

func (c container) command(t *testing.T, args ...string) *exec.Cmd {
	p := c.Process
	command := exec.CommandContext(t.Context(), p.Args[0], args...)
	command.Env, command.Dir = p.Env, p.Cwd
	command.SysProcAttr = &syscall.SysProcAttr{Chroot: c.root, Credential: &syscall.Credential{Uid: p.User.UID, Gid: p.User.GID}}
	return command
}

func TestTheImageRunsTheDemoAsItsOwnUser(t *testing.T) {
	if *archive == "" {
		t.Skip("scripts/release runs this, as root, on the image that it builds")
	}
	c := unpack(t)
	if c.Process.User.UID == 0 || c.Process.User.GID == 0 {
		t.Fatal("the image runs as root")
	}
	if version := output(t, c.command(t, "version")); !strings.Contains(version, *tag) {
		t.Errorf("the version is %s", version)
	}
	if demo := output(t, c.command(t, "demo", "--exit")); !strings.Contains(demo, "Ledger") {
		t.Errorf("the demo printed:\n%s", demo)
	}

	// A restore opens the data directory and reads its backup from standard input, which is empty here.
	settings := "data_dir: /var/lib/paystate/nested\nsources: {shop: {provider: stripe, secrets: [s]}}"
	must(os.WriteFile(filepath.Join(c.root, "etc/paystate/paystate.yaml"), []byte(settings), 0o644))
	output(t, c.command(t, "config", "check"))
	if text, _ := c.command(t, "restore", "-").CombinedOutput(); !strings.Contains(string(text), "is no paystate backup") {
		t.Errorf("the data directory cannot be written: %s", text)
	}
}
