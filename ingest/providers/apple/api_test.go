package apple

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/sandbox/appstore"
	"github.com/paystate/paystate/internal/assert"
)

func TestTheAPI(t *testing.T) {
	dir := t.TempDir()
	assert.Must(0, appstore.WriteKeys(dir, "http://127.0.0.1"))
	key := string(assert.Must(os.ReadFile(filepath.Join(dir, "apple-api.p8"))))
	stores := assert.Must(appstore.New("", []appstore.Source{{Name: "a", Provider: "apple", App: "com.shop.app", AppID: 1234, Signer: goodChain.Signer, APIKey: key}}))
	serve := func(w http.ResponseWriter, r *http.Request) {
		r.URL.Path = "/stores/a" + r.URL.Path
		stores.Before(http.NotFoundHandler()).ServeHTTP(w, r)
	}
	sandboxHost := httptest.NewServer(http.HandlerFunc(serve))
	defer sandboxHost.Close()
	source := provider.Source{API: provider.Credentials{URL: sandboxHost.URL, ID: "ISSUER", KeyID: "KEY", Key: key}}
	api := trusting(t, goodChain.Root, source).API
	buy := func(o appstore.Order) string {
		o.Silent = true
		return assert.Must(stores.Buy(t.Context(), "a", o)).ID
	}

	t.Run("our token is that of Apple's library", func(t *testing.T) {
		parts, want := strings.Split(assert.Must(api.Auth.Token(t.Context(), nil)).AccessToken, "."), loadLibrary().APIToken
		var header, claims members
		assert.Must(payload.Decode(assert.Must(base64.RawURLEncoding.DecodeString(parts[0])), &header))
		assert.Must(payload.Decode(assert.Must(base64.RawURLEncoding.DecodeString(parts[1])), &claims))
		life := func(c members) time.Duration { return optionalTime(c["exp"]).Sub(optionalTime(c["iat"])) }
		sameLife := life(claims) == life(want.Claims)
		claims["iat"], claims["exp"] = want.Claims["iat"], want.Claims["exp"]
		if !maps.Equal(header, want.Header) || !maps.Equal(claims, want.Claims) || !sameLife {
			t.Errorf("got %v %v, want %v", header, claims, want)
		}
	})
	t.Run("an app's id is found in the sandbox before the app is released", func(t *testing.T) {
		id := buy(appstore.Order{Test: true})
		unreleased := at.Connect(t, api, "", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
		ref, _ := identify(id)
		for _, ref := range []input.Ref{ref, {Type: "subscription", ID: sandboxPrefix + id}} {
			if r := at.Must(t)(readLookup(assert.Must(api.Lookup(t.Context(), unreleased, ref)), input.Settings{})); !r.Test || r.ObjectID != sandboxPrefix+id {
				t.Errorf("%v gave %+v", ref, r)
			}
		}
		if _, err := api.Lookup(t.Context(), at.Connect(t, api, "", serve), input.Ref{Type: anyTransaction, ID: "7"}); !remote.Answered(err, http.StatusNotFound) {
			t.Errorf("an unknown id gave %v", err)
		}
	})
	t.Run("an answer that Apple did not sign is refused", func(t *testing.T) {
		stranger := assert.Must(appstore.NewChain(appstore.LeafMark, appstore.IntermediateMark))
		client := at.Answer(t, fmt.Sprintf(`{"signedTransactionInfo":%q}`, signed(stranger, period(0))))
		if _, err := api.Lookup(t.Context(), client, input.Ref{Type: "charge", ID: "1000"}); err == nil || !strings.Contains(err.Error(), "not Apple's") {
			t.Errorf("got %v", err)
		}
	})
	t.Run("the history is read to its last page", func(t *testing.T) {
		for range 25 {
			buy(appstore.Order{Type: appstore.Consumable})
		}
		client, ids := at.Connect(t, api, "", serve), map[string]bool{}
		err := api.List(t.Context(), client, time.Time{}, func(item ingest.Listed) error {
			ids[api.EventID(item.Body)] = at.Must(t)(read(item.Body, input.Settings{})).Succeeded
			return nil
		})
		if err != nil || len(ids) != 25 || len(client.Asked) != 2 {
			t.Errorf("%d notifications after %v: %v", len(ids), client.Asked, err)
		}
	})
}

func TestMistakesInTheKeysAreNamed(t *testing.T) {
	_, err := (&Keys{RootFile: "missing.pem"}).Open(provider.Source{API: provider.Credentials{ID: "i", KeyID: "k", Key: "AuthKey.p8"}})
	for _, want := range []string{"bundle_id is required", "app_id is required", "root_file cannot be read", "text of the .p8 file"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
