package blocks

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/internal/assert"
)

const messages = 8

func body(seq uint64) string { return fmt.Sprint("the body of message ", seq) }

// serve runs a real server on the directory while use runs.
func serve(t testing.TB, dir string, use func(jetstream.JetStream)) {
	host, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: dir})
	assert.NoError(t, err)
	host.Start()
	defer host.WaitForShutdown()
	defer host.Shutdown()
	conn, err := nats.Connect("", nats.InProcessServer(host), nats.Timeout(time.Minute))
	assert.NoError(t, err)
	defer conn.Close()
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(time.Minute))
	assert.NoError(t, err)
	use(js)
}

func streamIn(dir string) Stream {
	return Stream{
		Dir: filepath.Join(dir, "jetstream", "$G", "streams", "log"), Aside: filepath.Join(dir, "aside"), HoldsTail: true,
		Log: slog.New(slog.DiscardHandler),
	}
}

// written gives a store with a consumer that has messages in flight, and an erased message 2.
func written(t testing.TB) (dir string, block []byte) {
	dir = t.TempDir()
	serve(t, dir, func(js jetstream.JetStream) {
		stream, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "log"})
		assert.NoError(t, err)
		for seq := uint64(1); seq <= messages; seq++ {
			_, err := js.Publish(t.Context(), "log", []byte(body(seq)), jetstream.WithMsgID(fmt.Sprint(seq)))
			assert.NoError(t, err)
			if seq == 3 {
				assert.NoError(t, stream.SecureDeleteMsg(t.Context(), 2))
			}
		}
		consumer, err := stream.CreateConsumer(t.Context(), jetstream.ConsumerConfig{Durable: "reader"})
		assert.NoError(t, err)
		for range 3 {
			_, err = consumer.Next()
			assert.NoError(t, err)
		}
	})
	block, err := os.ReadFile(streamIn(dir).blockFile(1))
	assert.NoError(t, err)
	return dir, block
}

func TestEveryFlippedBitIsPutBack(t *testing.T) {
	_, sound := written(t)
	b := newBlock("log", 1)
	if b.salvage(slices.Clone(sound), true).changed() {
		t.Fatal("a sound block was changed")
	}
	for bit := range 8 * len(sound) {
		damaged := slices.Clone(sound)
		damaged[bit/8] ^= 1 << (bit % 8)
		found := b.salvage(damaged, true)
		// The checksum cannot see where the subject of a record without headers ends. Only erased ones have none.
		atErased := slices.ContainsFunc(found.records, func(r []byte) bool { return !hasHeaders(r) && little.Uint16(r[subjectLengthAt:]) != 0 })
		if !atErased && (!bytes.Equal(bytes.Join(found.records, nil), sound) || len(found.corrected) != 1) {
			t.Fatalf("bit %d of byte %d was not put back", bit%8, bit/8)
		}
	}
}

func TestOnlyTheDamagedMessagesAreLost(t *testing.T) {
	source, sound := written(t)
	at := func(seq uint64) int { return bytes.Index(sound, []byte(body(seq))) }
	zero := func(from, to int) []byte { return slices.Concat(sound[:from], make([]byte, to-from), sound[to:]) }
	for name, c := range map[string]struct {
		block []byte
		want  string
		aside bool
	}{
		"the first":        {zero(at(1), at(1)+2), "[3 4 5 6 7 8] then 9", true},
		"two in a row":     {zero(at(4), at(5)+2), "[1 3 6 7 8] then 9", true},
		"the last":         {zero(at(8), at(8)+2), "[1 3 4 5 6 7] then 9", true},
		"half a write":     {slices.Concat(sound, sound[:40]), "[1 3 4 5 6 7 8] then 9", false},
		"half of a length": {slices.Concat(sound, sound[:2]), "[1 3 4 5 6 7 8] then 9", false},
	} {
		dir := t.TempDir()
		s := streamIn(dir)
		assert.NoError(t, errors.Join(os.CopyFS(dir, os.DirFS(source)), os.WriteFile(s.blockFile(1), c.block, 0o600), s.DropIndex()))
		_, err := s.Salvage(false)
		assert.NoError(t, err)
		serve(t, dir, func(js jetstream.JetStream) {
			stream, err := js.Stream(t.Context(), "log")
			assert.NoError(t, err)
			var held []uint64
			for seq := uint64(1); seq <= messages; seq++ {
				if m, err := stream.GetMsg(t.Context(), seq); err == nil && string(m.Data) == body(seq) {
					held = append(held, seq)
				}
			}
			ack, err := js.Publish(t.Context(), "log", nil)
			assert.NoError(t, err)
			if got := fmt.Sprint(held, " then ", ack.Sequence); got != c.want {
				t.Errorf("%s: the server holds %s, want %s", name, got, c.want)
			}
		})
		if aside, _ := os.ReadDir(s.Aside); (len(aside) == 1) != c.aside {
			t.Errorf("%s: kept aside: %v", name, aside)
		}
	}
}

func TestAConsumerIsRemovedOnlyIfItIsDamaged(t *testing.T) {
	dir, _ := written(t)
	s := streamIn(dir)
	file := filepath.Join(s.Dir, "obs", "reader", "o.dat")
	assert.NoError(t, s.DropDamagedConsumers())
	state, err := os.ReadFile(file)
	assert.NoError(t, err)
	for length := range len(state) {
		zeroed := slices.Concat(state[:length], make([]byte, len(state)-length))
		if isWholeState(state[:length]) || length <= 6 && isWholeState(zeroed) {
			t.Errorf("the first %d bytes of %v pass for a state", length, state)
		}
	}
	assert.NoError(t, errors.Join(os.WriteFile(file, state[:6], 0o600), s.DropDamagedConsumers()))
	if _, err := os.Stat(filepath.Dir(file)); err == nil {
		t.Error("the consumer is still there")
	}
}

func FuzzSalvage(f *testing.F) {
	_, sound := written(f)
	for seed := range uint64(8) {
		damaged, random := slices.Clone(sound), rand.New(rand.NewPCG(seed, 0))
		for range 1 + seed {
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		}
		f.Add(damaged)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		isWholeState(data)
		b := newBlock("log", 1)
		found := b.salvage(slices.Clone(data), false)
		kept := bytes.Join(found.records, nil)
		if len(kept)+len(found.rubble) != len(data) || b.salvage(kept, false).changed() {
			t.Error("bytes were dropped, or what was kept is not sound")
		}
	})
}
