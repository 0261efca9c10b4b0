package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/sandbox/appstore"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

func TestBothAppStoresGiveAccessAndBooksInTheSandbox(t *testing.T) {
	t.Parallel()
	n, address := newNode(t, rig.Sources), rig.FreeAddress()
	assert.NoError(t, os.Remove(n.ConfigFile()))
	run(t, n, 0, "sandbox", "keys", n.Dir, "--listen", address)
	sources, err := os.ReadFile(n.ConfigFile())
	assert.NoError(t, err)
	assert.NoError(t, n.Configure(string(sources)+"log: {level: debug}"))
	box := &rig.Process{
		LogFile: filepath.Join(n.Dir, "sandbox.log"), Command: []string{binaries.Paystate, "sandbox", "--config", n.ConfigFile(), "--listen", address},
	}
	logOnFailure(t, "the sandbox", box)
	assert.NoError(t, box.Launch())
	eventually(t, "the sandbox listens", func() bool { return strings.Contains(box.Log(), "/purchases") })
	assert.NoError(t, n.Start(t.Context()))

	post := func(to *rig.Node, method, path, body string) []byte {
		t.Helper()
		status, answer, err := to.Call(t.Context(), method, path, []byte(body))
		if err != nil || status/100 != 2 {
			t.Fatalf("%s: %d %s %v", path, status, answer, err)
		}
		return answer
	}
	var tokens []string
	for _, store := range []string{"apple", "google"} {
		control := func(path, body string) string {
			t.Helper()
			var p appstore.Purchase
			assert.NoError(t, json.Unmarshal(post(&rig.Node{Admin: address}, http.MethodPost, "/control/"+store+"/purchases"+path, body), &p))
			if store == "google" {
				tokens = append(tokens, p.ID)
			}
			return p.ID
		}
		user := store + "_user"
		access := func() string {
			var products []string
			for _, e := range get[domain.Object](t, n, "/v1/customers/"+user).Access.Entitlements {
				products = append(products, e.Product)
			}
			slices.Sort(products)
			return strings.Join(products, " ")
		}
		has := func(want string) {
			t.Helper()
			eventually(t, user+" has "+want, func() bool { return access() == want })
		}

		control("", fmt.Sprintf(`{"user":%q,"product":"tester","test":true}`, user))
		plan := control("", fmt.Sprintf(`{"user":%q,"amount":"10"}`, user))
		has("pro")
		control("/"+plan+"/expire", "")
		has("")
		control("/"+plan+"/renew", "")
		has("pro")

		// The notification is lost and the purchase names no user, so the app's server confirms it and links it.
		unlock := control("", `{"type":"lasting","product":"unlock","amount":"20","silent":true}`)
		var confirmed struct{ Charge domain.Object }
		assert.NoError(t, json.Unmarshal(post(n, http.MethodPost, "/v1/sources/"+store+"/confirm", fmt.Sprintf(`{"id":%q}`, unlock)), &confirmed))
		post(n, http.MethodPut, "/v1/customers/"+user+"/links/"+store+"/"+confirmed.Charge.CustomerID, "")
		has("pro unlock")
		control("/"+unlock+"/refund", `{"silent":true}`)
		run(t, n, 0, "reconcile", "--source", store, "--since", "1d")
		has("pro")
	}
	got := balances(t, n)
	assert.Equal(t, "Apple's sales and refunds", got["apple sales USD"]+" "+got["apple refunds USD"], "-40 20")
	assert.Equal(t, "Google's sales, refunds and fees", got["google sales USD"]+" "+got["google refunds USD"]+" "+got["google fees USD"], "-40 20 3")
	shipped := list[domain.Fact](t, n, "/v1/facts?type=order.fulfill")
	if len(shipped) != 2 || shipped[0].Data.Metadata["product_id"] != "unlock" {
		t.Errorf("shipped %+v", shipped)
	}
	run(t, n, 0, "verify")
	for _, token := range tokens {
		if strings.Contains(n.Log(), token) {
			t.Errorf("the log holds the purchase token %s", token)
		}
	}
}
