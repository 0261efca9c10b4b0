package conformance

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

func (s subject) object(id string) string { return s.fill(s.Object, "$ID", at.Text(id)) }

func serveByLastSegment(w http.ResponseWriter, r *http.Request, object func(id string) string) {
	if r.URL.Query().Has("limit") {
		fmt.Fprint(w, `{"data":[]}`)
		return
	}
	path := r.URL.EscapedPath()
	id, _ := url.PathUnescape(path[strings.LastIndex(path, "/")+1:])
	fmt.Fprint(w, object(id))
}

// connect serves tokens, and all else by the handler.
func (s subject) connect(t *testing.T, handler http.HandlerFunc) *at.Client {
	mux := http.NewServeMux() // it would redirect a path with dots or slashes left unescaped
	mux.HandleFunc("/", handler)
	if path := s.account.API.Auth.TokenPath; path != "" {
		mux.HandleFunc("POST "+path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"access_token":"token","token_type":"Bearer","expires_in":3600}`)
		})
	}
	return at.Connect(t, s.account.API, "id:key", mux.ServeHTTP)
}

// serving plays the provider's API, with the given objects.
func (s subject) serving(t *testing.T, object func(id string) string) *at.Client {
	serve := s.Serve
	if serve == nil {
		serve = serveByLastSegment
	}
	return s.connect(t, func(w http.ResponseWriter, r *http.Request) { serve(w, r, object) })
}

func (s subject) looksUp(t *testing.T) {
	api := s.account.API
	if api.URL != "" && !strings.HasPrefix(api.URL, "https://") || api.PerMinute <= 0 {
		t.Errorf("the API is at %q, for %d requests a minute", api.URL, api.PerMinute)
	}
	client := s.serving(t, s.object)
	for _, id := range oddIDs {
		body, err := api.Lookup(t.Context(), client, input.Ref{Type: "charge", ID: id})
		if err != nil {
			t.Fatalf("%q: %v", id, err)
		}
		s.mustPay(t, s.event(input.FromLookup, string(body)), id)
	}
}

func (s subject) takesNoBadAnswer(t *testing.T) {
	lookup := func(client *at.Client, refType, id string) error {
		_, err := s.account.API.Lookup(t.Context(), client, input.Ref{Type: refType, ID: id})
		return err
	}
	for _, body := range []string{s.object("other"), "<html>", "{}", ""} {
		if lookup(s.serving(t, func(string) string { return body }), "charge", "p1") == nil {
			t.Errorf("took %q for an answer", body)
		}
	}
	for _, status := range []int{http.StatusUnauthorized, http.StatusNotFound, http.StatusTooManyRequests} {
		err := lookup(s.connect(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }), "charge", "p1")
		if refusal, ok := errors.AsType[*ingest.StatusError](err); !ok || refusal.Status != status {
			t.Errorf("%d became %v", status, err)
		}
	}
	client := s.serving(t, s.object)
	noType, noID := lookup(client, "teapot", "p1"), lookup(client, "charge", "")
	if !errors.Is(noType, errors.ErrUnsupported) || noID == nil || client.Asked != nil {
		t.Errorf("got %v and %v after asking %v", noType, noID, client.Asked)
	}
}
