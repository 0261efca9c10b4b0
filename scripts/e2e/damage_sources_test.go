package e2e

import (
	"bytes"
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

type sourcesStatus struct {
	Sources []struct {
		Name, Health string
		RefusedAt    map[string]time.Time `json:"refused_at"`
	}
}

func expectSource(t *testing.T, n *rig.Node, name, health string) (refusedAt map[string]time.Time) {
	t.Helper()
	eventually(t, name+" is "+health, func() bool {
		for _, s := range get[sourcesStatus](t, n, "/v1/status").Sources {
			if s.Name == name && s.Health == health {
				refusedAt = s.RefusedAt
				return true
			}
		}
		return false
	})
	return refusedAt
}

func TestASourceIsWellOnlyWhileItIsKnownToWork(t *testing.T) {
	t.Parallel()
	n := startNode(t, rig.Sources+"backup: {dir: backups}")
	send := func(method, source string, header http.Header) {
		_, _, err := rig.Request(t.Context(), method, "http://"+n.Listen+"/webhooks/"+source, header, paid("ch_refused"))
		assert.NoError(t, err)
	}
	expectSource(t, n, "krokopay", "untried")
	deliver(t, n, paid("ch_1"))
	send(http.MethodGet, "krokopay", http.Header{})
	assert.Equal(t, "the GET has no time", expectSource(t, n, "krokopay", "receiving")["wrong_method"].IsZero(), false)
	assert.Equal(t, "warnings after a GET", get[rig.Status](t, n, "/v1/status").Warnings, []string{})

	send(http.MethodPost, "krokopay", http.Header{"Krokopay-Signature": {"t=1,v1=00"}})
	assert.NoError(t, errors.Join(n.Stop(), n.Start(t.Context())))
	expectSource(t, n, "krokopay", "refusing")
	deliver(t, n, paid("ch_1"))
	expectSource(t, n, "krokopay", "receiving")

	send(http.MethodPost, "kroko%1Bpay", http.Header{})
	expectText(t, run(t, n, 0, "status"), `the source "kroko\x1bpay", which is not configured`)

	live := []byte(`{"id":"evt_1","object":"event","type":"charge.succeeded","created":1772442000,"livemode":true,"data":{"object":` +
		`{"id":"ch_1","object":"charge","status":"succeeded","paid":true,"captured":true,"amount":100,"amount_captured":100,"currency":"usd"}}}`)
	_, err := n.Post(t.Context(), "stripe", bytes.Replace(live, []byte(`"livemode":true`), []byte(`"livemode":false`), 1))
	assert.NoError(t, err)
	expectSource(t, n, "stripe", "wrong_environment")
	_, err = n.Post(t.Context(), "stripe", bytes.Replace(live, []byte("evt_1"), []byte("evt_2"), 1))
	assert.NoError(t, err)
	expectSource(t, n, "stripe", "receiving")
}
