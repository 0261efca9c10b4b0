package e2e

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/retention"
	"github.com/paystate/paystate/scripts/internal/rig"
	"github.com/paystate/paystate/store/archive"
)

var awaitRaft = flag.Bool("await-raft", false, "time how long erased bytes stay in an idle cluster's Raft logs")

// paidBy is a payment whose body holds a payer, which no reading does.
func paidBy(id, payer string) []byte {
	return bytes.Replace(paid(id), []byte(`"metadata"`), fmt.Appendf(nil, `"payer":"%s","metadata"`, payer), 1)
}

func filesHolding(t *testing.T, dir, text string) (paths []string) {
	t.Helper()
	assert.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && entry.Type().IsRegular() {
			content, err = os.ReadFile(path)
		}
		if bytes.Contains(bytes.ToLower(content), []byte(strings.ToLower(text))) {
			paths = append(paths, path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return paths
}

// goneBodies gives the events whose bodies are answered with 410.
func goneBodies(t *testing.T, n *rig.Node) string {
	t.Helper()
	var gone archive.Ranges
	state := get[rig.Status](t, n, "/v1/status")
	if state.Events == nil {
		t.Fatalf("%s cannot count its events: %q", n.Name, state.Problems)
	}
	// A node stores events of its own, as after a restore, and the view may not have the last one yet.
	assert.NoError(t, n.Settle(t.Context()))
	for seq := range *state.Events {
		status, answer, err := n.Call(t.Context(), http.MethodGet, fmt.Sprintf("/v1/events/%d/body", seq+1), nil)
		assert.NoError(t, err)
		if status == http.StatusGone {
			gone = gone.Add(seq + 1)
		} else if status != http.StatusOK {
			t.Fatalf("the body of event %d: %d %s", seq+1, status, answer)
		}
	}
	return gone.String()
}

// books is all that erasing must leave as it was.
func books(t *testing.T, n *rig.Node) map[string][]record {
	t.Helper()
	all := map[string][]record{}
	for _, route := range []string{"/v1/ledger", "/v1/facts", "/v1/charges", "/v1/events"} {
		// A restore adds its own events to the log.
		all[route] = slices.DeleteFunc(list[record](t, n, route), func(r record) bool { return string(r["type"]) == `"restore"` })
	}
	return all
}

func expectBooksSurvive(t *testing.T, n *rig.Node, want map[string][]record) {
	t.Helper()
	run(t, n, 0, "verify")
	run(t, n, 0, "replay", "--repair")
	assert.Equal(t, "the books", books(t, n), want)
}

func TestErasingTakesOnePersonAndLeavesTheBooks(t *testing.T) {
	t.Parallel()
	n := startNode(t, rig.Sources+"nats: {duplicate_window: 100ms}")
	deliver(t, n, paidBy("ana", "Ana@Example.com"), rig.KrokoCharge("ana", 2, "partially_refunded", 1000, 300),
		[]byte(`{"id":"evt_profile","type":"customer.created","data":{"email":"ana\u0040example.com","street":"Rua Um"}}`),
		[]byte(`cut short: ana%40example.com`),
		paidBy("bo", "bo@example.com"), paidBy("bo2", "order_bo"), paidBy("cy", "cus_1"), paidBy("di", "cus_12"),
		[]byte(`{"id":"evt_cy","type":"customer.created","data":{"id":"cus_1"}}`))
	want := books(t, n)

	expectText(t, run(t, n, 0, "erase", "--containing", " ANA@example.com\r\n"), "would be erased: 4")
	expectText(t, run(t, n, 1, "erase", "--containing", "an", "--yes"), "at least 3 characters")
	expectText(t, run(t, n, 1, "erase", "--order", " ", "--yes"), "exactly one of")
	assert.Equal(t, "gone without --yes", goneBodies(t, n), "")
	assert.Equal(t, "the search can find bytes", len(filesHolding(t, n.Dir, "ana@example")), 1)
	expectText(t, run(t, n, 0, "erase", "--containing", "ana@example.com", "--yes"), "erased: 4")
	assert.Equal(t, "gone by text", goneBodies(t, n), "1-4")
	for _, text := range []string{"ana@example", "ana%40", "Rua Um"} {
		assert.Equal(t, "files and logs with "+text, filesHolding(t, n.Dir, text), nil)
	}
	run(t, n, 0, "erase", "--order", "order_bo", "--yes")
	assert.Equal(t, "gone by order", goneBodies(t, n), "1-5")
	run(t, n, 0, "erase", "--customer", "cus_1", "--yes")
	assert.Equal(t, "gone by customer", goneBodies(t, n), "1-5,9")

	var plan retention.ErasurePlan
	assert.NoError(t, json.Unmarshal([]byte(run(t, n, 0, "erase", "--containing", "order_ana", "--json")), &plan))
	assert.Equal(t, "bodies, and events that keep the reference", []int{len(plan.Bodies), len(plan.Remains)}, []int{0, 2})
	var records []string
	for _, e := range list[archive.Erasure](t, n, "/v1/erasures") {
		records = append(records, fmt.Sprintln(e.By, e.Selector, e.Bodies, e.Done, e.At.IsZero()))
	}
	assert.Equal(t, "records", records, []string{"local containing 4 true false\n", "local order 1 true false\n", "local customer 1 true false\n"})
	expectBooksSurvive(t, n, want)

	file, other := filepath.Join(t.TempDir(), "backup.zip"), newNode(t, rig.Sources)
	run(t, n, 0, "backup", file)
	run(t, other, 0, "restore", file)
	assert.NoError(t, errors.Join(other.Start(t.Context()), other.Settle(t.Context())))
	assert.Equal(t, "gone after a restore", goneBodies(t, other), "1-5,9")
	expectBooksSurvive(t, other, want)
	deliver(t, other, paid("ana"))
	assert.Equal(t, "the ledger after a redelivery", books(t, other)["/v1/ledger"], want["/v1/ledger"])
}

func TestAnErasureKilledMidwayIsFinished(t *testing.T) {
	t.Parallel()
	const bodies = 60
	n := startNode(t, rig.Sources)
	var payments [][]byte
	for i := range bodies {
		payments = append(payments, paidBy(fmt.Sprint("ch_", i), "ana@example.com"+strings.Repeat(" ", 20_000)))
	}
	deliver(t, n, append(payments, paidBy("other", "bo@example.com"))...)
	want := books(t, n)
	go n.Call(t.Context(), http.MethodPost, "/v1/erasures", []byte(`{"containing":"ana@example.com","confirm":true}`)) //nolint:errcheck
	for _, seq := range []int{1, bodies / 3, 2 * bodies / 3} {
		eventually(t, "the erasure has got further", func() bool {
			status, _, _ := n.Call(t.Context(), http.MethodGet, fmt.Sprintf("/v1/events/%d/body", seq), nil)
			return status == http.StatusGone
		})
		n.Kill()
		assert.NoError(t, n.Start(t.Context()))
	}
	eventually(t, "the erasure is done", func() bool { return list[archive.Erasure](t, n, "/v1/erasures")[0].Done })
	assert.Equal(t, "gone", goneBodies(t, n), fmt.Sprint("1-", bodies))
	assert.Equal(t, "files", filesHolding(t, n.Dir, "ana@example.com"), nil)
	expectBooksSurvive(t, n, want)
}

func TestErasedBytesLeaveThreeReplicas(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 3, 2, rig.Sources)
	deliver(t, c.Nodes[0], paidBy("ana", "ana@example.com"), paidBy("bo", "bo@example.com"))
	want := books(t, c.Nodes[0])
	run(t, c.Nodes[1], 0, "erase", "--containing", "ana@example.com", "--yes")
	assert.Equal(t, "gone at the other node", goneBodies(t, c.Nodes[0]), "1")
	expectBooksSurvive(t, c.Nodes[0], want)
	for _, s := range c.Servers {
		streams := filepath.Join(s.StoreDir(), "jetstream", "$G")
		eventually(t, "the bytes leave the stream at "+s.Name, func() bool {
			return len(filesHolding(t, streams, "bo@example.com")) > 0 && len(filesHolding(t, streams, "ana@example.com")) == 0
		})
	}
	// A Raft log keeps them until its next snapshot, which comes with time or with 8 MiB of events.
	if !*awaitRaft {
		deliverBulk(t, c.Nodes[0], 36)
	}
	erased := time.Now()
	assert.NoError(t, rig.Until(t.Context(), 7*time.Minute, func() error {
		for _, s := range c.Servers {
			if files := filesHolding(t, s.Dir, "ana@example.com"); len(files) > 0 {
				time.Sleep(time.Second)
				return fmt.Errorf("still in %s", files)
			}
		}
		return nil
	}))
	t.Logf("the bytes left every file after %s", time.Since(erased).Round(time.Second))
}

func TestBodiesExpireAfterUnreadableOnesAreReported(t *testing.T) {
	t.Parallel()
	n := startNode(t, rig.Sources)
	deliver(t, n, []byte("unreadable, from bo@example.com"), paidBy("ana", "ana@example.com"))
	status, _, err := n.Call(t.Context(), http.MethodPut, "/v1/charges/krokopay/ana/expectation", []byte(`{"amount":"10","currency":"BRL"}`))
	assert.NoError(t, err)
	assert.Equal(t, "the answer to an expectation", status, http.StatusAccepted)
	// The first events are then followed by a whole block, and are deleted without being overwritten.
	deliverBulk(t, n, 18)
	want := books(t, n)
	assert.NoError(t, errors.Join(n.Stop(), n.Configure(rig.Sources+"retention: {bodies: 0s}")))
	expectText(t, run(t, n, 1, "config", "check"), "retention.bodies must be at least 1s")

	assert.NoError(t, errors.Join(n.Configure(rig.Sources+"retention: {bodies: 1h}"), n.Start(t.Context())))
	eventually(t, "the unreadable event is reported", func() bool {
		return strings.Contains(fmt.Sprint(get[rig.Status](t, n, "/v1/status").Warnings), "once their bodies expire: 1")
	})
	assert.Equal(t, "gone before their time", goneBodies(t, n), "")
	assert.NoError(t, errors.Join(n.Stop(), n.Configure(rig.Sources+"retention: {bodies: 1s}"), n.Start(t.Context())))
	eventually(t, "the providers' bodies expire", func() bool { return goneBodies(t, n) == "1-2,4-21" })
	assert.Equal(t, "files", filesHolding(t, n.Dir, "@example.com"), nil)
	expectBooksSurvive(t, n, want)
}

func TestAnErasedEventKeepsTheSettingsThatARepairGaveIt(t *testing.T) {
	t.Parallel()
	n := startNode(t, rig.Sources)
	deliver(t, n, bytes.Replace(paidBy("ana", "ana@example.com"), []byte(`"currency":"BRL",`), nil, 1))
	assert.Equal(t, "the books without a currency", balances(t, n), map[string]string{})
	mended := strings.Replace(rig.Sources, "provider: krokopay,", "provider: krokopay, currency: BRL,", 1)
	assert.NoError(t, errors.Join(n.Stop(), n.Configure(mended), n.Start(t.Context())))
	run(t, n, 0, "replay", "--repair", "--current-settings")
	assert.Equal(t, "sales", balances(t, n)["krokopay sales BRL"], "-10")
	want := books(t, n)
	run(t, n, 0, "erase", "--containing", "ana@example.com", "--yes")
	expectBooksSurvive(t, n, want)
}

func TestAStoreThatForbidsDeletesIsConverted(t *testing.T) {
	t.Parallel()
	n := newNode(t, fixtureSettings()+"\nretention: {bodies: 876000h}")
	expectText(t, run(t, n, 1, "convert"), "there is no store")
	data, err := zip.OpenReader("testdata/format1/data.zip")
	assert.NoError(t, err)
	assert.NoError(t, errors.Join(os.RemoveAll(n.DataDir()), os.CopyFS(n.DataDir(), data), data.Close()))
	assert.NoError(t, errors.Join(n.Start(t.Context()), n.Settle(t.Context())))
	want, outbox := books(t, n), list[record](t, n, "/v1/outbox")
	expectText(t, run(t, n, 1, "erase", "--order", "order_ch_short", "--yes"), "paystate convert")
	eventually(t, "expiry refuses", func() bool {
		return strings.Contains(fmt.Sprint(get[rig.Status](t, n, "/v1/status").Problems), "paystate convert")
	})
	expectText(t, run(t, n, 1, "convert"), "in use")

	assert.NoError(t, n.Stop())
	expectText(t, run(t, n, 0, "convert"), "Converted")
	expectText(t, run(t, n, 0, "convert"), "already")
	assert.NoError(t, errors.Join(n.Start(t.Context()), n.Settle(t.Context())))
	expectText(t, run(t, n, 0, "erase", "--order", "order_ch_short", "--yes"), "erased: 1")
	assert.Equal(t, "files", filesHolding(t, n.Dir, `"id":"evt_ch_short_1","object":"event"`), nil)
	assert.Equal(t, "the books", books(t, n), want)
	assert.Equal(t, "the outbox", list[record](t, n, "/v1/outbox"), outbox)
	deliver(t, n, paid("after"))
}
