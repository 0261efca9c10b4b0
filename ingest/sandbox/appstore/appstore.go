// Package appstore is the sandbox's stand-in for the App Store and Google Play. It signs their notifications and serves
// their read APIs, from memory. docs/providers/apple.md and google.md show its routes.
package appstore

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/paystate/paystate/ingest"
)

const (
	// maxSteps bounds what the stores hold, since each step keeps at most one purchase and one notification.
	maxSteps       = 20_000
	maxControlBody = 16 << 10
	deliveryWait   = 10 * time.Second
)

var errUnknown = errors.New("not found")

// Source is one app at one store.
type Source struct {
	Name string
	// Provider is apple or google.
	Provider string
	// App is the bundle id or the package.
	App string
	// Test makes every purchase a test one.
	Test bool
	// APIKey is the source's api.key. At Google it also signs the pushes.
	APIKey string

	// AppID and Signer, which is a Chain's, are for Apple.
	AppID  int
	Signer string
	// Audience and Email are those of Google's pushes.
	Audience, Email string
}

// store is one store's side of a source. Its methods are called under the lock.
type store interface {
	http.Handler
	// add gives a new purchase its id.
	add(p *purchase)
	find(id string) *purchase
	announce(p *purchase, action Action, at time.Time) (ingest.Delivery, error)
}

// Stores holds the apps. Its methods are safe for concurrent use.
type Stores struct {
	target string
	stores map[string]store
	tests  map[string]bool

	mu    sync.Mutex
	steps int
	// last is the time of the last step. No two steps share a millisecond, so their order is known and ids are unique.
	last time.Time
}

// New makes stores that deliver to target/webhooks/<source>.
func New(target string, sources []Source) (*Stores, error) {
	s := &Stores{target: strings.TrimRight(target, "/"), stores: map[string]store{}, tests: map[string]bool{}}
	for _, source := range sources {
		open := newApple
		if source.Provider == "google" {
			open = newGoogle
		}
		opened, err := open(source)
		if err != nil {
			return nil, fmt.Errorf("source %q: %w", source.Name, err)
		}
		s.stores[source.Name], s.tests[source.Name] = opened, source.Test
	}
	return s, nil
}

// Buy makes a purchase, and returns once the receiver has taken its notification.
func (s *Stores) Buy(ctx context.Context, source string, o Order) (Purchase, error) {
	return s.step(ctx, source, buy, o.Step, func(at store, now time.Time) (*purchase, error) {
		o.Test = o.Test || s.tests[source]
		p, err := newPurchase(o, now.UnixMilli(), now)
		if err == nil {
			at.add(p)
		}
		return p, err
	})
}

// Apply moves a purchase on, and returns once the receiver has taken its notification.
func (s *Stores) Apply(ctx context.Context, source, id string, action Action, step Step) (Purchase, error) {
	return s.step(ctx, source, action, step, func(at store, now time.Time) (*purchase, error) {
		p := at.find(id)
		if p == nil {
			return nil, fmt.Errorf("purchase %.60q %w", id, errUnknown)
		}
		return p, p.apply(action, now)
	})
}

type change func(at store, now time.Time) (*purchase, error)

func (s *Stores) step(ctx context.Context, source string, action Action, step Step, do change) (Purchase, error) {
	p, d, err := s.record(source, action, do)
	if err != nil || step.Silent || d.Body == nil {
		return p, err
	}
	if err := s.deliver(ctx, source, d); err != nil {
		return p, fmt.Errorf("purchase %s is %s, but its notification was not taken: %w", p.ID, p.Status, err)
	}
	return p, nil
}

func (s *Stores) record(source string, action Action, do change) (Purchase, ingest.Delivery, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	at := s.stores[source]
	switch {
	case at == nil:
		return Purchase{}, ingest.Delivery{}, fmt.Errorf("app store source %.40q %w", source, errUnknown)
	case s.steps >= maxSteps:
		return Purchase{}, ingest.Delivery{}, fmt.Errorf("the stores have taken %d steps: restart the sandbox", maxSteps)
	}
	time.Sleep(time.Until(s.last.Add(time.Millisecond)))
	s.steps, s.last = s.steps+1, time.Now().Truncate(time.Millisecond)
	p, err := do(at, s.last)
	if err != nil {
		return Purchase{}, ingest.Delivery{}, err
	}
	if action == Acknowledge {
		return p.Purchase, ingest.Delivery{}, nil
	}
	d, err := at.announce(p, action, s.last)
	return p.Purchase, d, err
}

func (s *Stores) deliver(ctx context.Context, source string, d ingest.Delivery) error {
	ctx, cancel := context.WithTimeout(ctx, deliveryWait)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.target+"/webhooks/"+url.PathEscape(source), bytes.NewReader(d.Body))
	if err != nil {
		return err
	}
	request.Header, request.Close = d.Header, true
	request.Header.Set("Content-Type", "application/json")
	response, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if reply, _ := io.ReadAll(io.LimitReader(response.Body, 200)); response.StatusCode != http.StatusOK {
		return fmt.Errorf("the receiver answered %d %q", response.StatusCode, bytes.TrimSpace(reply))
	}
	return nil
}

// Before serves the stores' routes, and leaves all others to next. A source's API is under /stores/<source>.
func (s *Stores) Before(next http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", next)
	mux.HandleFunc("/stores/{source}/", func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if at := s.stores[r.PathValue("source")]; at != nil {
			r.Body = http.MaxBytesReader(w, r.Body, maxControlBody)
			http.StripPrefix("/stores/"+r.PathValue("source"), at).ServeHTTP(w, r)
			return
		}
		http.NotFound(w, r)
	})
	mux.Handle("POST /control/{source}/purchases", control(func(r *http.Request, o Order) (Purchase, error) {
		return s.Buy(r.Context(), r.PathValue("source"), o)
	}))
	mux.Handle("POST /control/{source}/purchases/{id}/{action}", control(func(r *http.Request, step Step) (Purchase, error) {
		return s.Apply(r.Context(), r.PathValue("source"), r.PathValue("id"), Action(r.PathValue("action")), step)
	}))
	return mux
}

// control serves a call whose body may be empty. It has no key, so a web page must not be able to make a browser call it.
func control[In any](call func(*http.Request, In) (Purchase, error)) http.Handler {
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var in In
		var p Purchase
		decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxControlBody))
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&in)
		if err == nil || errors.Is(err, io.EOF) {
			p, err = call(r, in)
		}
		switch {
		case err == nil:
			reply(w, http.StatusOK, p)
		case errors.Is(err, errUnknown):
			refuse(w, http.StatusNotFound, err.Error())
		default:
			refuse(w, http.StatusBadRequest, err.Error())
		}
	}))
}

func reply[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_, _ = w.Write(append(encode(body), '\n'))
}

func refuse(w http.ResponseWriter, status int, message string) {
	code := cmp.Or(map[int]string{http.StatusNotFound: "not_found", http.StatusUnauthorized: "invalid_api_key"}[status], "invalid_request")
	reply(w, status, map[string]map[string]string{"error": {"code": code, "message": message}})
}
