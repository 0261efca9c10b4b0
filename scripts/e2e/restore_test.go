package e2e

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

func streamDir(n *rig.Node, stream string) string {
	return filepath.Join(n.DataDir(), "nats", "jetstream", "paystate", "streams", "paystate_"+stream)
}

func TestTheBackupOfADamagedStoreSaysSoAndRestoresOnRequest(t *testing.T) {
	t.Parallel()
	n := startNode(t, rig.Sources)
	deliver(t, n, paid("first"), paidBy("second", "to be damaged"), paid("third"))
	assert.NoError(t, n.Stop())
	editFile(t, filepath.Join(streamDir(n, "events"), "msgs", "1.blk"), func(block []byte) []byte {
		return bytes.Replace(block, []byte("to be damaged"), []byte("XXXXXXXXXXXXX"), 1)
	})
	assert.NoError(t, n.Launch())
	eventually(t, "the node answers", func() bool {
		s, err := rig.Get[rig.Status](t.Context(), n, "/v1/status")
		return err == nil && s.Events != nil
	})
	file, other := filepath.Join(t.TempDir(), "backup.zip"), newNode(t, rig.Sources)
	expectText(t, run(t, n, 1, "backup", file), "paystate_events lacks 1 of its messages (2)", "--allow-damage")
	if _, _, err := n.Call(t.Context(), "POST", "/v1/backup", nil); err == nil {
		t.Error("the API's answer ended as a sound backup's does")
	}
	expectText(t, run(t, other, 1, "restore", file), "paystate_events lacks 1", "--allow-damage")
	run(t, other, 0, "restore", "--allow-damage", file)
	assert.NoError(t, other.Start(t.Context()))
	expectText(t, halted(t, other), "3 of its 4 messages")
	assert.NoError(t, other.Stop())
	run(t, other, 0, "mend", "--accept-loss")
	assert.NoError(t, errors.Join(other.Start(t.Context()), other.Settle(t.Context())))
	run(t, other, 0, "backup", file+".mended")
	assert.Equal(t, "the books", balances(t, other), map[string]string{"krokopay provider BRL": "30", "krokopay sales BRL": "-30"})
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// killWhen runs a command, and kills it as soon as it has got far enough.
func killWhen(t *testing.T, n *rig.Node, farEnough func() bool, args ...string) {
	t.Helper()
	p := &rig.Process{LogFile: filepath.Join(n.Dir, "command.log"), Command: append([]string{binaries.Paystate, "--config", n.ConfigFile()}, args...)}
	assert.NoError(t, p.Launch())
	defer p.Kill()
	for !farEnough() {
		if !p.Running() {
			t.Fatalf("%s ended too soon:\n%s", args[0], p.Log())
		}
		time.Sleep(100 * time.Microsecond)
	}
}

// deliverBulk stores payments of 500 kB that do not compress well.
func deliverBulk(t *testing.T, n *rig.Node, count int) {
	t.Helper()
	noise := make([]byte, 250_000)
	for i := range count {
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(noise)
		deliver(t, n, paidBy(fmt.Sprint("bulk_", i), fmt.Sprintf("%x", noise)))
	}
}

func expectRefusalToStart(t *testing.T, n *rig.Node, advice string) {
	t.Helper()
	assert.NoError(t, n.Launch())
	status, err := n.Wait(time.Minute)
	assert.NoError(t, err)
	assert.Equal(t, "serve's exit status", status, 1)
	expectText(t, n.Log(), advice)
}

func TestAKilledRestoreKeepsNodesOffUntilItIsRepeated(t *testing.T) {
	t.Parallel()
	n, other, file := startNode(t, rig.Sources), newNode(t, rig.Sources), filepath.Join(t.TempDir(), "backup.zip")
	deliverBulk(t, n, 12)
	run(t, n, 0, "backup", file)

	killWhen(t, other, func() bool { return exists(streamDir(other, "events")) }, "restore", file)
	expectRefusalToStart(t, other, "repeat paystate restore")
	expectText(t, run(t, other, 1, "convert"), "repeat paystate restore")
	run(t, other, 0, "restore", file)
	assert.NoError(t, errors.Join(other.Start(t.Context()), other.Settle(t.Context())))
	assert.Equal(t, "the books", books(t, other), books(t, n))
	run(t, other, 0, "verify")
}

func TestAKilledConversionLosesNothing(t *testing.T) {
	t.Parallel()
	n := newNode(t, fixtureSettings())
	run(t, n, 0, "restore", "testdata/format1/backup.zip")
	assert.NoError(t, n.Start(t.Context()))
	deliverBulk(t, n, 12)
	want := books(t, n)
	assert.NoError(t, n.Stop())

	killWhen(t, n, func() bool { return exists(filepath.Join(n.DataDir(), "convert.zip")) }, "convert")
	expectRefusalToStart(t, n, "repeat paystate convert")
	old := filepath.Join(streamDir(n, "events"), "goes with the old stream")
	assert.NoError(t, os.WriteFile(old, nil, 0o600))
	killWhen(t, n, func() bool { return !exists(old) }, "convert")
	expectRefusalToStart(t, n, "repeat paystate convert")
	expectText(t, run(t, n, 0, "convert"), "Converted")
	assert.NoError(t, errors.Join(n.Start(t.Context()), n.Settle(t.Context())))
	assert.Equal(t, "the books", books(t, n), want)
	expectText(t, run(t, n, 0, "erase", "--order", "order_bulk_11", "--yes"), "erased: 1")
}

// claimingVersion passes connections on to a real server, with another version in its greeting.
func claimingVersion(t *testing.T, version, server string) (address string) {
	listener, err := net.Listen("tcp", rig.FreeAddress())
	assert.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	join := func(near net.Conn) {
		defer near.Close()
		far, err := net.Dial("tcp", server)
		if err != nil {
			return
		}
		go func() {
			defer far.Close()
			_, _ = io.Copy(far, near)
		}()
		stated := regexp.MustCompile(`^(INFO .*"version":")[^"]*`)
		for lines := bufio.NewReader(far); err == nil; {
			var line []byte
			line, err = lines.ReadBytes('\n')
			_, _ = near.Write(stated.ReplaceAll(line, []byte("${1}"+version)))
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go join(near)
		}
	}()
	return listener.Addr().String()
}

func TestARestoreNamesTheServerThatItNeedsBeforeItBegins(t *testing.T) {
	t.Parallel()
	n, file := startNode(t, rig.Sources), filepath.Join(t.TempDir(), "backup.zip")
	deliver(t, n, paid("ch_1"))
	run(t, n, 0, "backup", file)
	c := newCluster(t, 1, 1, rig.Sources)
	assert.NoError(t, errors.Join(c.Servers[0].Launch(), c.Servers[0].AwaitHealthy(t.Context())))
	for _, version := range []string{"2.12.4", "2.14.0"} {
		other := newNode(t, rig.Sources+"nats: {url: 'nats://"+claimingVersion(t, version, c.Servers[0].Listen)+"'}")
		expectText(t, run(t, other, 1, "restore", file), "the server is "+version, "needs 2.15 or later")
	}
	account, err := jetStreamAt(t, c.URL()).AccountInfo(t.Context())
	assert.NoError(t, err)
	assert.Equal(t, "streams made by the refused restores", account.Streams, 0)
	run(t, c.Nodes[0], 0, "restore", file)
}
