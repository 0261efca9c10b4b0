package backup

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"

	"github.com/paystate/paystate/internal/assert"
)

func TestAChunkOfARestoreHoldsFewMessagesHoweverWellTheyCompress(t *testing.T) {
	want := strings.Repeat("a small fact ", 100_000)
	var snapshot, sent bytes.Buffer
	w := s2.NewWriter(&snapshot)
	_, err := io.WriteString(w, want)
	assert.NoError(t, errors.Join(err, w.Close()))

	var got []byte
	assert.NoError(t, inSmallChunks(bytes.NewReader(snapshot.Bytes()), func(chunk []byte) error {
		sent.Write(chunk)
		before := len(got)
		got = assert.Must(io.ReadAll(s2.NewReader(bytes.NewReader(sent.Bytes()))))
		if added := len(got) - before; added == 0 || added > 32<<10 {
			t.Fatalf("a chunk gives the server %d bytes to store", added)
		}
		return nil
	}))
	assert.Same(t, "the snapshot arrived whole", string(got) == want, true)

	cut := bytes.NewReader(snapshot.Bytes()[:snapshot.Len()-1])
	assert.Same(t, "one that is cut short is refused", inSmallChunks(cut, func([]byte) error { return nil }) != nil, true)
}
