package streams

import (
	"testing"

	"github.com/nats-io/nats.go/jetstream"
)

func TestOnlyTheEmbeddedServerCompressesTheJournal(t *testing.T) {
	for embedded, want := range map[bool]jetstream.StoreCompression{true: jetstream.S2Compression, false: jetstream.NoCompression} {
		c := Conn{Settings: Settings{Namespace: "paystate", Embedded: embedded}}
		if got := c.JournalConfig().Compression; got != want {
			t.Errorf("embedded is %t, and the compression is %s", embedded, got)
		}
	}
}
