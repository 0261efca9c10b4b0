package blocks

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

func TestTheEmbeddedServerIsTheOneWhoseFilesAreKnown(t *testing.T) {
	if server.VERSION != ServerVersion {
		t.Fatalf("the server is %s, so its files would not be checked: if the other tests pass, raise ServerVersion", server.VERSION)
	}
}
