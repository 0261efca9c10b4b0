package outbox

import (
	"encoding/base64"
	"flag"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/assert"
	_ "github.com/paystate/paystate/internal/fixedseed"
	"github.com/paystate/paystate/projection/internal/booktest"
	"github.com/paystate/paystate/store"
)

var (
	until  = booktest.Until
	secret = secretOf("a")
)

// TestMain fixes the seed, and lets more tests run at once than there are cores, since most of their time is spent waiting.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8")
	m.Run()
}

func secretOf(letter string) string {
	return "whsec_" + base64.StdEncoding.EncodeToString([]byte(strings.Repeat(letter, 32)))
}

// receiver checks each request as a shop would, and answers as the test says.
type receiver struct {
	url string

	mu       sync.Mutex
	secret   string
	answer   answer
	attempts map[string][]time.Time
	accepted map[string]int
}

type answer func(w http.ResponseWriter, r *http.Request, id string, attempt int) (status int)

func always(status int) answer {
	return func(http.ResponseWriter, *http.Request, string, int) int { return status }
}

func newReceiver(t testing.TB, a answer) *receiver {
	r := &receiver{secret: secret, answer: a, attempts: map[string][]time.Time{}, accepted: map[string]int{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		if err != nil {
			return
		}
		id := request.Header.Get("webhook-id")
		r.mu.Lock()
		r.attempts[id] = append(r.attempts[id], time.Now())
		verifier, _ := webhooks.NewWebhook(r.secret)
		attempt, answer := len(r.attempts[id]), r.answer
		r.mu.Unlock()
		if err := verifier.Verify(body, request.Header); err != nil || request.Header.Get("Idempotency-Key") != id || !strings.HasPrefix(string(body), `{"id":"`+id+`"`) {
			t.Errorf("a request to %s is not as promised: %v, %v, %s", request.URL, err, request.Header, body)
		}
		status := answer(w, request, id, attempt)
		if status == http.StatusOK {
			r.mu.Lock()
			r.accepted[id]++
			r.mu.Unlock()
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	r.url = server.URL
	return r
}

func (r *receiver) set(a answer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = a
}

func (r *receiver) tried(id string) []time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.attempts[id]
}

func (r *receiver) counts() (tried, accepted, repeats int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, n := range r.accepted {
		repeats += n - 1
	}
	return len(r.attempts), len(r.accepted), repeats
}

func (r *receiver) await(t testing.TB, ids ...string) {
	t.Helper()
	until(t, "the facts are accepted", func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		for len(ids) > 0 && r.accepted[ids[0]] > 0 {
			ids = ids[1:]
		}
		return len(ids) == 0
	})
}

func (r *receiver) destination(retry ...time.Duration) Destination {
	return Destination{URL: r.url, Secrets: []string{secret}, Retry: retry, Timeout: time.Minute, Concurrency: 16}
}

// rig is a server and one node's outbox.
type rig struct {
	testing.TB
	*Outbox
	dir string
}

func newRig(t *testing.T, d Destination) rig {
	return openRig(t, t.TempDir(), d)
}

func openRig(t testing.TB, dir string, d Destination) rig {
	r := join(t, booktest.Open(t, dir, ""), d)
	r.dir = dir
	return r
}

// join adds a node with the destination "shop".
func join(t testing.TB, s *store.Store, d Destination) rig {
	r := rig{TB: t, Outbox: New(s, booktest.Silent)}
	t.Cleanup(r.Close)
	r.use(d)
	return r
}

func (r rig) use(d Destination) {
	r.Helper()
	assert.NoError(r, r.Configure(r.Context(), map[string]Destination{"shop": d}))
}

func (r rig) restart(d Destination) rig {
	r.Close()
	r.store.Close()
	return openRig(r.TB, r.dir, d)
}

func (r rig) book(n int) []string { return r.bookType(domain.ChargeFulfill, n) }

func (r rig) bookType(factType domain.FactType, n int) []string {
	ids, _ := booktest.Book(r, r.store, factType, n)
	return ids
}

// reach waits for the counts at "shop".
func (r rig) reach(waiting, retrying, dead uint64) (s Status) {
	r.Helper()
	reached := false
	defer func() {
		if !reached {
			r.Logf("the status was %+v", s)
		}
	}()
	until(r, "the counts are as expected", func() bool {
		s = r.Status(r.Context())[0]
		reached = s.Unknown == "" && s.Waiting == waiting && s.Retrying == retrying && s.Dead == dead
		return reached
	})
	return s
}

func (r rig) list(state State) (all []Delivery) {
	r.Helper()
	for after := uint64(0); ; {
		page, next, err := r.List(r.Context(), Filter{State: state}, after, 7)
		assert.NoError(r, err)
		all, after = append(all, page...), next
		if next == 0 {
			return all
		}
	}
}
