package e2e

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/minio/highwayhash"

	"github.com/paystate/paystate/scripts/internal/rig"
)

// storeAhead rewrites an event of the first block as a server would have written it whose clock was 400 days ahead.
func storeAhead(id string) func([]byte) []byte {
	return func(block []byte) []byte {
		little, key := binary.LittleEndian, sha256.Sum256([]byte("paystate_events-1"))
		for rest := block; len(rest) > 0; {
			record := rest[:little.Uint32(rest)&^(1<<31)]
			rest = rest[len(record):]
			if !bytes.Contains(record, []byte(id)) {
				continue
			}
			little.PutUint64(record[12:], little.Uint64(record[12:])+uint64(400*24*time.Hour))
			subjectEnd, end := 22+int(little.Uint16(record[20:])), len(record)-8
			hashed := bytes.Join([][]byte{record[4:20], record[22:subjectEnd], record[subjectEnd+4 : end]}, nil)
			little.PutUint64(record[end:], highwayhash.Sum64(hashed, key[:]))
		}
		return block
	}
}

func TestBooksComeBackFromTheFuture(t *testing.T) {
	t.Parallel()
	// With no booking before the leap, a node cannot tell that its own clock is the right one.
	for wrong, needsHelp := range map[string]bool{"evt_ch_1": true, "evt_ch_2": false} {
		t.Run(wrong, func(t *testing.T) {
			t.Parallel()
			began, n := time.Now(), startNode(t, rig.Sources)
			deliver(t, n, paid("ch_1"), paid("ch_2"), paid("ch_3"))
			expectText(t, run(t, n, 1, "redate", "--yes"), "nothing is booked in the future")
			check(t, n.Stop())
			editFile(t, filepath.Join(n.DataDir(), eventsFile), storeAhead(wrong))
			check(t, errors.Join(os.RemoveAll(filepath.Join(n.DataDir(), journalFile, "..", "..")), n.Start(t.Context()), n.Settle(t.Context())))
			if needsHelp {
				expectStatus(t, n, false, "in this node's future")
				run(t, n, 1, "redate")
				expectText(t, run(t, n, 0, "redate", "--yes"), "back in the present")
			}
			expectStatus(t, n, true, "")
			deliver(t, n, paid("ch_4"))
			for range 2 {
				expectText(t, run(t, n, 0, "verify"), "agree: 5 events")
				entries := run(t, n, 0, "ledger", "export", "--from", began.Format(time.RFC3339Nano), "--to", time.Now().Format(time.RFC3339Nano))
				expect(t, "entries booked so far", strings.Count(entries, ",order_paid,"), 4)
				later := url.QueryEscape(time.Now().Add(2 * time.Hour).Format(time.RFC3339))
				sums := list[struct{ Balance string }](t, n, "/v1/balances?as_of="+later)
				expect(t, "balances by the hour", sums, []struct{ Balance string }{{"40"}, {"-40"}})
				run(t, n, 0, "replay")
			}
		})
	}
}
