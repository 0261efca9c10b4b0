package e2e

import (
	"bytes"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

func awaitCopy(t *testing.T, n *rig.Node) {
	t.Helper()
	eventually(t, "the backup has every event", func() bool { return strings.Contains(scrape(t, n, ""), "paystate_backup_lag_seconds 0\n") })
}

func TestALostClusterComesBackFromTheCopiesWithTheSameFacts(t *testing.T) {
	t.Parallel()
	settings := rig.Sources + "backup: {dir: '" + t.TempDir() + "'}"
	lost := startCluster(t, 3, 2, settings)
	deliver(t, lost.Nodes[0], paidBy("ana", "ana@example.com"))
	run(t, lost.Nodes[0], 0, "jobs", "run", "backup")
	deliver(t, lost.Nodes[1], paid("later"), rig.KrokoCharge("ana", 2, "partially_refunded", 1000, 300))
	run(t, lost.Nodes[1], 0, "erase", "--containing", "ana@example.com", "--yes")
	deliver(t, lost.Nodes[0], paid("last"))
	want := books(t, lost.Nodes[0])
	awaitCopy(t, lost.Nodes[0])
	awaitCopy(t, lost.Nodes[1])
	lost.Kill()

	c := newCluster(t, 3, 1, settings)
	for _, s := range c.Servers {
		assert.NoError(t, s.Launch())
	}
	for _, s := range c.Servers {
		assert.NoError(t, s.AwaitHealthy(t.Context()))
	}
	n := c.Nodes[0]
	expectText(t, run(t, n, 0, "restore", "--latest"), "Restored 4 events")
	assert.NoError(t, errors.Join(n.Start(t.Context()), n.Settle(t.Context())))
	assert.Equal(t, "the books", books(t, n), want)
	assert.Equal(t, "erased bodies", goneBodies(t, n), "1,3")
	assert.Equal(t, "files with the erased text", filesHolding(t, filepath.Dir(n.Dir), "ana@example.com"), nil)
	run(t, n, 0, "verify")
}

func TestANodeOnAnEmptyDiskSaysSoUntilTheLostStoreIsRestored(t *testing.T) {
	t.Parallel()
	n := newNode(t, rig.Sources+"backup: {dir: backups, keep: 1}")
	inTheWay := filepath.Join(n.Dir, "backups")
	assert.NoError(t, os.WriteFile(inTheWay, nil, 0o600))
	assert.NoError(t, n.Start(t.Context()))
	deliver(t, n, paid("ch_1"))
	awaitStatus(t, n, 1, "The job backup failed")
	awaitStatus(t, n, 1, "New events are not being copied")
	expectText(t, scrape(t, n, ""), `job_failed{kind="backup",source=""} 1`, "paystate_backup_copy_failing 1")
	assert.NoError(t, os.Remove(inTheWay))
	expectText(t, run(t, n, 0, "jobs", "run", "backup"), "1 event")
	deliver(t, n, paid("ch_2"))
	awaitStatus(t, n, 0, "up to event 2")

	n.Kill()
	assert.NoError(t, errors.Join(os.RemoveAll(n.DataDir()), n.Start(t.Context())))
	awaitStatus(t, n, 1, "If the store was lost, restore that backup")
	expectText(t, scrape(t, n, ""), "paystate_backup_other_store 1")
	expectText(t, n.Log(), "MAY HAVE LOST ITS HISTORY")
	deliver(t, n, paid("ch_3"))
	assert.NoError(t, errors.Join(n.Stop(), os.RemoveAll(n.DataDir())))
	choices := strings.Split(run(t, n, 1, "restore", "--latest"), "--store ")
	expectText(t, choices[2], "events: 2")
	expectText(t, run(t, n, 0, "restore", "--store", strings.Fields(choices[2])[0]), "Restored 2 events")
	assert.NoError(t, n.Start(t.Context()))
	run(t, n, 0, "restore", "--finish")
	awaitStatus(t, n, 0, "0 to copy")
	expectText(t, run(t, n, 0, "restore", "--finish"), "No restore")
}

func TestAHoleIsFilledFromTheCopies(t *testing.T) {
	t.Parallel()
	n := startNode(t, rig.Sources+"backup: {dir: backups}")
	run(t, n, 0, "jobs", "run", "backup")
	deliver(t, n, paid("first"), paidBy("second", "to be damaged"), paid("third"))
	assert.NoError(t, n.Stop())
	editFile(t, filepath.Join(streamDir(n, "events"), "msgs", "1.blk"), func(block []byte) []byte {
		return bytes.Replace(block, []byte("to be damaged"), []byte("XXXXXXXXXXXXX"), 1)
	})
	expectText(t, run(t, n, 1, "mend"), "Missing: event 2", "--latest")
	expectText(t, run(t, n, 0, "mend", "--latest"), "put back from the backup: 1")
	assert.NoError(t, errors.Join(n.Start(t.Context()), n.Settle(t.Context())))
	run(t, n, 0, "verify")
}

func TestTheSourcesOfAnOlderFormatsBackupStartWhenItWasTaken(t *testing.T) {
	t.Parallel()
	n := newNode(t, fixtureSettings())
	_, takenAt, _ := strings.Cut(run(t, n, 0, "restore", "testdata/format2/backup.zip"), "as of ")
	takenAt, _, _ = strings.Cut(takenAt, ".")
	identity := readText(t, filepath.Join(streamDir(n, "identity"), "msgs", "1.blk"))
	if !regexp.MustCompile(`(?s)started\.krokopay.{0,100}` + takenAt).MatchString(identity) {
		t.Errorf("the source does not start at %s: %q", takenAt, identity)
	}
}

func TestABucketThatNeverAnswersSlowsNothingAndShows(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", rig.FreeAddress())
	assert.NoError(t, err)
	defer silent.Close()
	n := startNode(t, rig.Sources+"backup: {s3: {endpoint: 'http://"+silent.Addr().String()+"', bucket: shop, access_key_id: a, secret_access_key: b}}")
	deliver(t, n, paid("ch_1"))
	awaitStatus(t, n, 1, "it does not answer")
	assert.NoError(t, n.Stop())
}

func TestARehearsalBesideTheNodeChangesNothing(t *testing.T) {
	t.Parallel()
	backups := t.TempDir()
	n := startNode(t, rig.Sources+"backup: {dir: '"+backups+"'}")
	deliver(t, n, paid("ch_1"))
	run(t, n, 0, "jobs", "run", "backup")
	deliver(t, n, paid("ch_2"))
	awaitCopy(t, n)
	want, listed := books(t, n), run(t, n, 0, "backups")
	expectText(t, run(t, n, 0, "restore", "--rehearse"), "Restored 2 events", "its books agree")
	assert.Equal(t, "the backups", run(t, n, 0, "backups"), listed)
	assert.Equal(t, "the books", books(t, n), want)
	expectText(t, run(t, n, 0, "verify"), "agree: 2 events")

	full, err := filepath.Glob(filepath.Join(backups, "*.zip"))
	assert.NoError(t, err)
	assert.NoError(t, os.Truncate(slices.Max(full), 100))
	expectText(t, run(t, n, 1, "restore", "--rehearse"), "passed over", "Restored 2 events", "The backups are damaged")

	assert.NoError(t, errors.Join(n.Stop(), os.RemoveAll(backups)))
	run(t, n, 1, "restore", "--rehearse")
}

func TestARehearsalStopsBeforeItFillsADisk(t *testing.T) {
	t.Parallel()
	small := t.TempDir()
	onSmallDisk := func(args ...string) (string, error) {
		script := []string{"-rm", "sh", "-ec", `mount -t tmpfs -o size=16m none "$TMPDIR"; exec timeout 20 "$@"`, "sh"}
		command := exec.CommandContext(t.Context(), "unshare", append(script, args...)...)
		command.Env = append(os.Environ(), "TMPDIR="+small)
		output, err := command.CombinedOutput()
		return string(output), err
	}
	if output, err := onSmallDisk("true"); err != nil {
		t.Skipf("no small disk can be mounted: %v: %s", err, output)
	}
	n, file := startNode(t, rig.Sources), filepath.Join(t.TempDir(), "backup.zip")
	deliver(t, n, paid("ch_1"))
	run(t, n, 0, "backup", file)
	output, err := onSmallDisk(binaries.Paystate, "restore", "--rehearse", file)
	assert.Equal(t, "it failed", err != nil, true)
	expectText(t, output, "too little room", "TMPDIR")
}

func TestMendAndConvertMakeNoStoreWhereThereIsNone(t *testing.T) {
	t.Parallel()
	n := newNode(t, rig.Sources)
	expectText(t, run(t, n, 1, "mend"), "there is no store in")
	expectText(t, run(t, n, 1, "convert"), "there is no store in")
	assert.Equal(t, "a store was made", exists(filepath.Join(n.DataDir(), "nats")), false)

	c := newCluster(t, 1, 1, rig.Sources)
	assert.NoError(t, errors.Join(c.Servers[0].Launch(), c.Servers[0].AwaitHealthy(t.Context())))
	expectText(t, run(t, c.Nodes[0], 1, "convert"), "there is no stream paystate_events")
}
