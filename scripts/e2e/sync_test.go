package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

// A kill cannot show a missing sync, since the kernel keeps what was written. The system calls can.
func TestEach200FollowsASyncOfItsEvent(t *testing.T) {
	t.Parallel()
	needStrace(t)
	n, file := newNode(t, rig.Sources), filepath.Join(t.TempDir(), "trace")
	// With -D the node is still the process that the rig starts and stops.
	n.Command = append([]string{"strace", "-D", "-f", "--seccomp-bpf", "-y", "-s", "1000000", "-o", file, "-e", "trace=read,write,pwrite64,fsync,fdatasync"}, n.Command...)
	assert.NoError(t, n.Start(t.Context()))
	const alone = 20
	for i := range alone {
		deliver(t, n, paid(fmt.Sprint("ch_alone_", i)))
	}
	syncsAlone := readTrace(traceLines(t, file)).syncs
	answered, stop := flood(t, n, "ch_")
	eventually(t, "deliveries are answered", func() bool { return answered() > 300 })
	ids, _ := stop()
	assert.NoError(t, n.Stop())
	exited := regexp.MustCompile(fmt.Sprintf(`^%d +\+\+\+ exited`, n.PID()))
	eventually(t, "the trace is whole", func() bool { return slices.ContainsFunc(traceLines(t, file), exited.MatchString) })

	lines := traceLines(t, file)
	traced := readTrace(lines)
	t.Logf("%d answers, %d syncs of EVENTS, %d of them for the %d deliveries sent alone", traced.answers, traced.syncs, syncsAlone, alone)
	assert.Equal(t, "answers in the trace", traced.answers, alone+len(ids))
	assert.Equal(t, "answers ahead of their sync", traced.early, nil)
	if syncsAlone < alone {
		t.Errorf("%d syncs for %d deliveries that came one at a time", syncsAlone, alone)
	}
	unsynced := readTrace(slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "sync(") }))
	assert.Equal(t, "early answers once the syncs are struck from the trace", len(unsynced.early), traced.answers)
}

func traceLines(t *testing.T, file string) []string {
	t.Helper()
	text, err := os.ReadFile(file)
	assert.NoError(t, err)
	return strings.Split(string(text), "\n")
}

var (
	callBegins = regexp.MustCompile(`^(\d+) +(\w+)\(\d+<([^>]*)>`)
	callEnds   = regexp.MustCompile(`^(\d+) +<\.\.\. \w+ resumed>`)
	eventIDs   = regexp.MustCompile(`\\"id\\":\\"(evt_\w+)\\"`)
)

type systemCall struct {
	name, file, text string
	// covers are the events that were written when a sync began.
	covers []string
}

type trace struct {
	answers, syncs int
	early          []string

	asked   map[string]string   // the event last read from each socket
	written map[string][]string // the events in each file of EVENTS, since its last sync
	synced  map[string]bool
}

// readTrace follows each event from its socket into EVENTS, through a sync, and back to the socket.
func readTrace(lines []string) *trace {
	tr := &trace{asked: map[string]string{}, written: map[string][]string{}, synced: map[string]bool{}}
	unfinished := map[string]*systemCall{}
	for _, line := range lines {
		if m := callBegins.FindStringSubmatch(line); m != nil {
			call := &systemCall{name: m[2], file: m[3], text: line}
			tr.begin(call)
			if strings.HasSuffix(line, "<unfinished ...>") {
				unfinished[m[1]] = call
			} else {
				tr.end(call)
			}
		} else if m := callEnds.FindStringSubmatch(line); m != nil && unfinished[m[1]] != nil {
			unfinished[m[1]].text += line
			tr.end(unfinished[m[1]])
			delete(unfinished, m[1])
		}
	}
	return tr
}

func (tr *trace) begin(call *systemCall) {
	if strings.HasSuffix(call.name, "sync") {
		call.covers, tr.written[call.file] = tr.written[call.file], nil
	}
	if id := tr.asked[call.file]; id != "" && call.name == "write" && strings.Contains(call.text, `"HTTP/1.1 200`) {
		tr.answers++
		if !tr.synced[id] {
			tr.early = append(tr.early, id)
		}
	}
}

func (tr *trace) end(call *systemCall) {
	inEvents := strings.Contains(call.file, "/streams/paystate_events/msgs/")
	if inEvents && strings.HasSuffix(call.name, "sync") && strings.HasSuffix(call.text, "= 0") {
		tr.syncs++
		for _, id := range call.covers {
			tr.synced[id] = true
		}
	}
	for _, m := range eventIDs.FindAllStringSubmatch(call.text, -1) {
		if call.name == "read" && strings.HasPrefix(call.file, "socket:") {
			tr.asked[call.file] = m[1]
		} else if call.name != "read" && inEvents {
			tr.written[call.file] = append(tr.written[call.file], m[1])
		}
	}
}

func TestAServerThatMayNotSyncIsWarnedOf(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		server, node *strings.Replacer
		cause        string
	}{
		"confirmed":       {strings.NewReplacer(), strings.NewReplacer(), ""},
		"does not sync":   {strings.NewReplacer("always", "2m"), strings.NewReplacer(), `server "nats1" does not have sync_interval: always`},
		"cannot be asked": {strings.NewReplacer(), strings.NewReplacer("monitor_urls", "# monitor_urls"), "nats.monitor_urls names 0 of at least 1 servers"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := newCluster(t, 1, 1, rig.Sources)
			s, n := cluster.Servers[0], cluster.Nodes[0]
			editFile(t, filepath.Join(s.Dir, "nats.conf"), func(text []byte) []byte { return []byte(c.server.Replace(string(text))) })
			assert.NoError(t, n.Configure(c.node.Replace(cluster.NATSSettings())+rig.Sources))
			assert.NoError(t, cluster.Start(t.Context()))
			eventually(t, "the server has been asked", func() bool {
				status := get[rig.Status](t, n, "/v1/status")
				return status.NATS.SyncConfirmed || len(status.Warnings) > 0 && strings.Contains(n.Log(), "CANNOT CONFIRM THAT NATS SYNCS")
			})
			assert.Equal(t, "sync_confirmed", get[rig.Status](t, n, "/v1/status").NATS.SyncConfirmed, c.cause == "")
			expectText(t, run(t, n, 0, "status"), c.cause)
		})
	}
}

// A killed server may have written a batch that it never synced, and then counts that as stored.
func TestAStartSyncsWhatAKilledServerWrote(t *testing.T) {
	t.Parallel()
	needStrace(t)
	n, file := startNode(t, rig.Sources), filepath.Join(t.TempDir(), "trace")
	deliver(t, n, paid("ch_1"))
	n.Kill()
	n.Command = append([]string{"strace", "-D", "-f", "--seccomp-bpf", "-y", "-o", file, "-e", "trace=fsync"}, n.Command...)
	assert.NoError(t, n.Start(t.Context()))
	eventually(t, "both streams' blocks are synced", func() bool {
		trace := string(assert.Must(os.ReadFile(file)))
		return strings.Contains(trace, eventsFile) && strings.Contains(trace, journalFile)
	})
}

// A server that is killed in a batch completes it at the next start, but syncs only the block that is then the last.
func TestABatchCutShortBetweenTwoBlocksOutlastsAPowerCut(t *testing.T) {
	t.Parallel()
	needStrace(t)
	n := newNode(t, rig.Sources)
	disk, plain := mountDisk(t, n.DataDir(), &n.Process), n.Command
	secondBlock := filepath.Join(n.DataDir(), filepath.Dir(eventsFile), "2.blk")
	n.Command = append([]string{"strace", "-D", "-f", "-o", os.DevNull, "-P", secondBlock, "-e", "inject=pwrite64:signal=KILL"}, plain...)
	assert.NoError(t, n.Start(t.Context()))
	bodies := make([][]byte, 200) // 10 MB in all, and a block holds 8
	var senders sync.WaitGroup
	for i := range bodies {
		bodies[i] = paidBy(fmt.Sprint("ch_", i), strings.Repeat("x", 50_000))
		senders.Go(func() { _, _ = n.Post(t.Context(), "krokopay", bodies[i]) }) // the node dies under some
	}
	senders.Wait()
	assert.Equal(t, "exit status", assert.Must(n.Wait(time.Minute)), -1)

	n.Command = plain
	assert.NoError(t, n.Start(t.Context()))
	deliver(t, n, bodies...)
	assert.NoError(t, rig.CutPower([]*rig.Process{&n.Process}, []*rig.Disk{disk}))
	assert.NoError(t, n.Start(t.Context()))
	run(t, n, 0, "verify")
	assert.Equal(t, "paid charges", len(list[struct{}](t, n, "/v1/charges?status=paid")), len(bodies))
}

func needStrace(t *testing.T) {
	t.Helper()
	if _, err := exec.LookPath("strace"); err != nil && os.Getenv("CI") == "" {
		t.Skip("strace is not installed")
	}
}
