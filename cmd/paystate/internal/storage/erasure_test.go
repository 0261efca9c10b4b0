package storage

import (
	"bytes"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/projection/retention"
	"github.com/paystate/paystate/store"
)

func TestWithoutNATSErasureAnswersInPlainWordsAndLogsTheCause(t *testing.T) {
	s, err := store.Open(store.Options{
		Namespace: "test", Replicas: 1, DuplicateWindow: time.Minute, Dir: t.TempDir(), Log: slog.New(slog.DiscardHandler),
	})
	assert.NoError(t, err)
	assert.NoError(t, s.Prepare(t.Context()))
	s.Close()
	var log bytes.Buffer
	e := &Erasure{Store: s, Remover: retention.New(retention.Options{Conn: s.Conn(), Log: slog.New(slog.NewTextHandler(&log, nil))})}

	_, eraseErr := e.Erase(t.Context(), "ana", retention.ErasureRequest{Order: "A", Confirm: true})
	_, historyErr := e.History(t.Context())
	for want, err := range map[string]error{
		"the erasure did not get through, and it is safe to ask again":              eraseErr,
		"the erasures cannot be read just now":                                      historyErr,
		"the replacement is not known to be recorded, and it is safe to send again": e.ServerReplaced(t.Context(), "ana", "nats-1"),
	} {
		assert.Same(t, "the status", refusal.HTTPStatus(err), http.StatusServiceUnavailable)
		assert.Same(t, "the answer", err.Error(), want+". paystate status or the node's log says why")
	}
	assert.Same(t, "causes in the log", strings.Count(log.String(), "error="), 3)
}
