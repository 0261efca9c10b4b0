package apiclient

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/provider"
)

func connect(t *testing.T, api provider.API, handler http.HandlerFunc) *Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return New(&api, ingest.Endpoint{URL: server.URL + "/"}, "id:private")
}

func TestEachWayOfAuthorising(t *testing.T) {
	other := func(path string) string { return strings.TrimPrefix(path, "/") }
	for want, api := range map[string]provider.API{
		"Bearer id:private|":      {},
		"Basic aWQ6cHJpdmF0ZQ==|": {Auth: provider.Auth{Basic: true}},
		"|token id:private":       {Auth: provider.Auth{Header: "X-Key", Prefix: "token "}},
		"Bearer search|":          {KeyFor: other},
	} {
		client := connect(t, api, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			fmt.Fprintf(w, "%s %s %s|%s", r.Method, body, r.Header.Get("Authorization"), r.Header.Get("X-Key"))
		})
		if got, err := client.Post(t.Context(), "/search", []byte("{}")); string(got) != "POST {} "+want {
			t.Errorf("got %q and %v, want %q", got, err, want)
		}
	}
}

var oauth = provider.API{Auth: provider.Auth{TokenPath: "/token"}}

func TestATokenIsKeptUntilItIsRefused(t *testing.T) {
	issued := 0
	client := connect(t, oauth, func(w http.ResponseWriter, r *http.Request) {
		id, secret, _ := r.BasicAuth()
		switch {
		case r.URL.Path == "/token" && id == "id" && secret == "private" && r.PostFormValue("grant_type") == "client_credentials":
			issued++
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"access_token":"t%d","expires_in":3600}`, issued)
		case r.URL.Path == "/echo":
			fmt.Fprint(w, r.Header.Get("Authorization"))
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	var got []string
	for _, path := range []string{"/echo", "/echo", "/revoked", "/echo"} {
		body, _ := client.Get(t.Context(), path, nil)
		got = append(got, string(body))
	}
	if got := strings.Join(got, ","); got != "Bearer t1,Bearer t1,,Bearer t2" {
		t.Error(got)
	}
}

func TestARefusedGrantQuotesNoBodyAndIsNoUnknownObject(t *testing.T) {
	for status, passedOn := range map[int]bool{http.StatusUnauthorized: true, http.StatusTooManyRequests: true, http.StatusNotFound: false} {
		_, err := connect(t, oauth, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "private", status) }).Get(t.Context(), "/a", nil)
		if _, is := errors.AsType[*ingest.StatusError](err); err == nil || is != passedOn || strings.Contains(err.Error(), "private") {
			t.Errorf("%d gave %v", status, err)
		}
	}
}
