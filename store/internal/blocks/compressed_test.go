package blocks

import (
	"bytes"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/assert"
)

func TestACompressedBlockIsLeftAloneAndItsDamageCostsNoOtherBlock(t *testing.T) {
	const count = 100
	dir := t.TempDir()
	serve(t, dir, func(js jetstream.JetStream) {
		// A small limit makes the server use small blocks.
		_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "log", Compression: jetstream.S2Compression, MaxBytes: 120_000})
		assert.NoError(t, err)
		for range count {
			_, err := js.Publish(t.Context(), "log", []byte(strings.Repeat("fact ", 200)))
			assert.NoError(t, err)
		}
	})
	s := streamIn(dir)
	block, err := os.ReadFile(s.blockFile(1))
	if err != nil || !bytes.HasPrefix(block, []byte(compressedMark)) {
		t.Fatalf("the server's first block begins with %.8q (%v)", block, err)
	}
	_, err = s.Salvage(true)
	assert.NoError(t, err)
	if after, _ := os.ReadFile(s.blockFile(1)); !bytes.Equal(after, block) {
		t.Fatal("a sound block was rewritten")
	}

	lost, err := s.records(1)
	assert.NoError(t, err)
	block[len(block)/2] ^= 1
	assert.NoError(t, os.WriteFile(s.blockFile(1), block, 0o600))
	_, err = s.Salvage(true)
	assert.NoError(t, err)
	serve(t, dir, func(js jetstream.JetStream) {
		stream, err := js.Stream(t.Context(), "log")
		assert.NoError(t, err)
		if state := stream.CachedInfo().State; state.LastSeq != count || state.Msgs != uint64(count-len(lost)) {
			t.Errorf("the stream is %+v, and should lack only the first block's %d messages", state, len(lost))
		}
	})
}

func TestAStreamThatEndsInACompressedBlockCanBeWrittenTo(t *testing.T) {
	dir := t.TempDir()
	serve(t, dir, func(js jetstream.JetStream) {
		_, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "log", Compression: jetstream.S2Compression, MaxBytes: 120_000})
		assert.NoError(t, err)
		for range 100 {
			_, err := js.Publish(t.Context(), "log", []byte(strings.Repeat("fact ", 200)))
			assert.NoError(t, err)
		}
	})
	s := streamIn(dir)
	numbers, err := s.blockNumbers()
	assert.NoError(t, errors.Join(err, s.DropIndex()))
	for _, number := range numbers[1:] {
		assert.NoError(t, os.Remove(s.blockFile(number)))
	}
	kept, err := s.records(1)
	assert.NoError(t, err)
	for round := range 2 {
		_, err = s.Salvage(true)
		assert.NoError(t, err)
		serve(t, dir, func(js jetstream.JetStream) {
			ack, err := js.Publish(t.Context(), "log", []byte("one more"))
			assert.NoError(t, err)
			stream, err := js.Stream(t.Context(), "log")
			assert.NoError(t, err)
			if want := uint64(len(kept) + round + 1); ack.Sequence != want || stream.CachedInfo().State.Msgs != want {
				t.Errorf("message %d was stored as %d, of %d", want, ack.Sequence, stream.CachedInfo().State.Msgs)
			}
		})
	}
}
