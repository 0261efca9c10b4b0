package outbox

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/paystate/paystate/domain"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/retryafter"
)

func TestHowAnAttemptEnds(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name   string
		serve  http.HandlerFunc
		result Result
		text   string
	}{
		{"no content", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }, Accepted, ""},
		{"an error", func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "hidden", http.StatusGone) }, Refused, "HTTP 410 Gone"},
		{"a redirect", func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/moved" {
				http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
			}
		}, Refused, "redirects are not followed"},
		{"silence", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, TimedOut, "no answer within 100ms"},
		{"a cut connection", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, Unreachable, "EOF"},
		{"huge headers", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X", strings.Repeat("x", 2*maxReply)) }, Unreachable, "exceeded"},
		{"an endless body", func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(make([]byte, 4096))
			}
		}, Accepted, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			server := httptest.NewServer(c.serve)
			defer server.Close()
			d := Destination{URL: server.URL + "/hidden?token=hidden", Secrets: []string{secret}, Timeout: time.Hour, Concurrency: 1}
			if c.result == TimedOut {
				d.Timeout = 100 * time.Millisecond
			}
			s, err := newSender(d)
			assert.NoError(t, err)
			if got := s.send(t.Context(), "fact_1", nil); got.result != c.result || !strings.Contains(got.text, c.text) || strings.Contains(got.text, "hidden") {
				t.Fatalf("got %+v", got)
			}
		})
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	d := Destination{Retry: []time.Duration{time.Minute}}
	for header, want := range map[string]time.Duration{
		"": time.Minute, "soon": time.Minute, "-5": time.Minute, "5": time.Minute, "120": 2 * time.Minute, "99999999999999999999999": maxRetryAfter,
		"Fri, 02 Jan 2026 04:04:05 GMT": time.Hour, "Thu, 01 Jan 2026 04:04:05 GMT": time.Minute, "Fri, 31 Dec 9999 00:00:00 GMT": maxRetryAfter,
	} {
		waits := map[time.Duration]bool{}
		for range 20 {
			wait := d.wait(0, retryafter.Parse(header, now, maxRetryAfter))
			waits[wait] = true
			if wait < want || wait > want+want/10 {
				t.Fatalf("%q: waits %s, want %s and up to a tenth more", header, wait, want)
			}
		}
		if len(waits) == 1 {
			t.Errorf("%q: no jitter", header)
		}
	}
}

func FuzzRetryAfterStaysInBounds(f *testing.F) {
	f.Add("120")
	f.Add("Fri, 31 Dec 9999 00:00:00 GMT")
	f.Fuzz(func(t *testing.T, header string) {
		if wait := (Destination{Retry: []time.Duration{time.Second}}).wait(0, retryafter.Parse(header, time.Now(), maxRetryAfter)); wait < time.Second || wait > maxRetryAfter*11/10 {
			t.Fatal(wait)
		}
	})
}

func TestDisjointTypesMatchEachFactOnceOrNotAtAll(t *testing.T) {
	choices := []string{"*", "*.*", "charge.*", "ledger.*", "charge.fulfill", "charge.paid", "ledger.refund", "review.opened"}
	rapid.Check(t, func(t *rapid.T) {
		patterns := rapid.SliceOfN(rapid.SampledFrom(choices), 1, 6).Draw(t, "patterns")
		for _, factType := range domain.FactTypes() {
			misses := func(pattern string) bool { return !covers(pattern, string(factType)) }
			want := min(1, len(slices.DeleteFunc(slices.Clone(patterns), misses)))
			if got := slices.DeleteFunc(disjoint(patterns), misses); len(got) != want {
				t.Fatalf("%s is matched by %v", factType, got)
			}
		}
	})
}
