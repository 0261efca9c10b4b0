package main

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/paystate/paystate/scripts/internal/rig"
)

const asCommand = "PAYSTATE_TEST_RUNS_CLUSTER"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
		return
	}
	m.Run()
}

func TestThePrintedCommandsWorkAndCtrlCLeavesNothing(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	script := &rig.Process{Command: []string{os.Args[0]}, Env: []string{asCommand + "=1"}, LogFile: filepath.Join(t.TempDir(), "log"), Shielded: true}
	must(script.Launch())
	t.Cleanup(func() { must(script.Stop()) })
	must(rig.Until(t.Context(), 5*time.Minute, func() error {
		if !script.Running() {
			return fmt.Errorf("%w: %s", rig.ErrGiveUp, script.Log())
		} else if !strings.Contains(script.Log(), "Ctrl-C stops") {
			return errors.New(script.Log())
		}
		return nil
	}))
	printed := func(pattern string) string { return regexp.MustCompile(pattern).FindStringSubmatch(script.Log())[1] }
	send := strings.Fields(printed(`(\S+ send .*)`))
	must(rig.Until(t.Context(), time.Minute, func() error { return exec.Command(send[0], send[1:]...).Run() }))
	must(rig.Until(t.Context(), time.Minute, func() error {
		_, answer, err := rig.Request(t.Context(), http.MethodGet, printed(`curl (\S+)`), http.Header{}, nil)
		if !strings.Contains(string(answer), `"status":"paid"`) {
			return errors.Join(fmt.Errorf("the other node says %s", answer), err)
		}
		return nil
	}))

	must(syscall.Kill(-script.PID(), syscall.SIGINT)) // the whole group, as a terminal does
	if status, err := script.Wait(2 * time.Minute); err != nil || status != 0 {
		t.Fatalf("it exited with %d, %v:\n%s", status, err, script.Log())
	}
	rows := regexp.MustCompile(`(?m)^(node|nats)\d +(\d+) `).FindAllStringSubmatch(script.Log(), -1)
	if len(rows) != 6 {
		t.Errorf("%d processes are listed in:\n%s", len(rows), script.Log())
	}
	for _, row := range rows {
		if pid, _ := strconv.Atoi(row[2]); !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) {
			t.Errorf("%sis still there", row[0])
		}
	}
	if _, err := os.Stat(printed(`starting in (.*)`)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("its directory is still there: %v", err)
	}
}
