package blocks

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/assert"
)

func TestAnErasureCutShortAfterItsTombstoneIsFinished(t *testing.T) {
	dir, _ := written(t)
	s := streamIn(dir)
	// A plain delete leaves the files as a secure one has them before it overwrites.
	serve(t, dir, func(js jetstream.JetStream) {
		stream, err := js.Stream(t.Context(), "log")
		assert.NoError(t, err)
		assert.NoError(t, stream.DeleteMsg(t.Context(), 5))
	})
	before, err := os.ReadFile(s.blockFile(1))
	assert.NoError(t, errors.Join(err, os.WriteFile(s.blockFile(1)+".tmp", before, 0o600), s.DropIndex()))

	assert.NoError(t, s.Scrub())
	after, err := os.ReadFile(s.blockFile(1))
	assert.NoError(t, err)
	if !bytes.Contains(before, []byte(body(5))) || bytes.Contains(after, []byte(body(5))) {
		t.Fatal("the body should be in the block before, and not after")
	}
	if _, err := os.Stat(s.blockFile(1) + ".tmp"); err == nil {
		t.Error("the unfinished copy is still there")
	}
	serve(t, dir, func(js jetstream.JetStream) {
		stream, err := js.Stream(t.Context(), "log")
		assert.NoError(t, err)
		for seq := uint64(1); seq <= messages; seq++ {
			m, err := stream.GetMsg(t.Context(), seq)
			if erased := seq == 2 || seq == 5; erased != (err != nil) || !erased && string(m.Data) != body(seq) {
				t.Errorf("message %d: %v, %v", seq, m, err)
			}
		}
	})
}
