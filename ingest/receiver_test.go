package ingest

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/signature"
	"github.com/paystate/paystate/internal/limits"
)

const (
	oldSecret, newSecret = "whsec_old", "whsec_new"
	// personal is in every body, and must reach neither the log nor an answer.
	personal = "ana@example.com"
	delivery = `{"id":"e1","email":"` + personal + `"}`
)

var (
	timed = signing{Header: "Signature", Timestamped: true, RefusalStatus: http.StatusBadRequest}
	plain = signing{Header: "Signature", RefusalStatus: http.StatusUnauthorized}
)

// signing is a provider as far as the receiver needs one.
type signing signature.Scheme

func (s signing) Scheme() signature.Scheme { return signature.Scheme(s) }

func (s signing) source(secrets []string, settings input.Settings) Source {
	accept := func(_ context.Context, d Delivery) (Accepted, error) {
		err := s.Scheme().Verify(d.Header, d.Body, secrets, d.At, 5*time.Minute)
		return Accepted{Authentic: err == nil, Events: []Payload{{ID: payload.ID(d.Body), Body: d.Body}}}, err
	}
	return Source{Settings: settings, Accept: accept, RefusalStatus: s.RefusalStatus}
}

func sign(body, secret string) string { return timed.Scheme().Sign([]byte(body), secret, time.Now()) }

func sources(secrets ...string) map[string]Source {
	return map[string]Source{
		"shop":  timed.source(secrets, input.Settings{Provider: "timed", Currency: "BRL"}),
		"plain": plain.source(secrets, input.Settings{Provider: "plain"}),
	}
}

// door is a receiver behind a real server, with a log of events in memory.
type door struct {
	*Receiver
	t      *testing.T
	server *httptest.Server
	// before, if set, runs ahead of each append, and may fail it.
	before func(context.Context) error

	mu       sync.Mutex
	events   []input.Event
	observed []string
	logged   bytes.Buffer
}

// newDoor lets the test adjust the door before it serves, and at the end checks what holds after any deliveries.
func newDoor(t *testing.T, adjust func(*door)) *door {
	t.Parallel()
	d := &door{t: t}
	d.Receiver = NewReceiver(d, sources(oldSecret, newSecret), slog.New(slog.NewTextHandler(d, nil)), func(source string, result Result, _ time.Duration) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.observed = append(d.observed, source+" "+string(result))
	})
	if adjust != nil {
		adjust(d)
	}
	d.server = httptest.NewServer(d)
	t.Cleanup(func() {
		d.server.Close()
		logged := d.logged.String()
		if strings.Contains(logged, personal) || strings.Contains(logged, "whsec_") || strings.Contains(logged, "v1=") {
			t.Errorf("the log holds a body, a secret or a signature:\n%s", logged)
		}
		if lines := strings.Count(logged, "\n"); lines != len(d.observed) {
			t.Errorf("%d lines for %d deliveries:\n%s", lines, len(d.observed), logged)
		}
		if !d.inFlight.TryAcquire(limits.DeliveriesInFlight) || !d.bytesHeld.TryAcquire(limits.BodyBytesHeld) {
			t.Error("a finished delivery still counts against a limit")
		}
	})
	return d
}

func (d *door) Append(ctx context.Context, e input.Event) (bool, error) {
	if d.before != nil {
		if err := d.before(ctx); err != nil {
			return false, err
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if slices.ContainsFunc(d.events, func(held input.Event) bool { return held.Source == e.Source && held.ID == e.ID }) {
		return true, nil
	}
	d.events = append(d.events, e)
	return false, nil
}

func (d *door) Write(line []byte) (int, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.logged.Write(line)
}

func (d *door) stored() []input.Event {
	d.mu.Lock()
	defer d.mu.Unlock()
	return slices.Clone(d.events)
}

func (d *door) lastObserved() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.observed[len(d.observed)-1]
}

func (d *door) log() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.logged.String()
}

type reply struct {
	status int
	header http.Header
	text   string
}

func (d *door) replyOf(response *http.Response, err error) reply {
	if err != nil {
		d.t.Error(err)
		return reply{}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(text)}
}

func (d *door) send(method, path, signed string, body io.Reader) reply {
	request, _ := http.NewRequestWithContext(d.t.Context(), method, d.server.URL+path, body)
	request.Header.Set("Signature", signed)
	return d.replyOf(d.server.Client().Do(request))
}

func (d *door) post(body, secret string) reply {
	return d.send(http.MethodPost, "/webhooks/shop", sign(body, secret), strings.NewReader(body))
}

// begin sends the headers of a delivery of so many bytes, and leaves its body to the test.
func (d *door) begin(signed string, length int) (conn *net.TCPConn, next func() reply) {
	conn, err := net.DialTCP("tcp", nil, d.server.Listener.Addr().(*net.TCPAddr))
	if err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { conn.Close() })
	fmt.Fprintf(conn, "POST /webhooks/shop HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nSignature: %s\r\nContent-Length: %d\r\n\r\n", signed, length)
	replies := bufio.NewReader(conn)
	return conn, func() reply { return d.replyOf(http.ReadResponse(replies, nil)) }
}

func TestEveryAnswer(t *testing.T) {
	d := newDoor(t, nil)
	aged := func(age time.Duration) string {
		return timed.Scheme().Sign([]byte(delivery), oldSecret, time.Now().Add(-age))
	}
	good, notJSON := sign(delivery, oldSecret), "\xff"+personal
	for _, c := range []struct {
		request, signed, body string
		status                int
		says, observed        string
		stored                int
	}{
		{"POST /webhooks/shop", "", delivery, 400, "signature missing", "shop signature_missing", 0},
		{"POST /webhooks/shop", "t=now,v1=00", delivery, 400, "signature malformed", "shop signature_malformed", 0},
		{"POST /webhooks/shop", sign(delivery, "whsec_other"), delivery, 400, "signature wrong", "shop signature_wrong", 0},
		{"POST /webhooks/shop", good, delivery + "\n", 400, "signature wrong", "shop signature_wrong", 0},
		{"POST /webhooks/shop", aged(time.Hour), delivery, 400, "tolerance", "shop outside_tolerance", 0},
		{"POST /webhooks/shop", aged(-time.Hour), delivery, 400, "tolerance", "shop outside_tolerance", 0},
		{"POST /webhooks/plain", strings.Repeat("0", 64), delivery, 401, "signature wrong", "plain signature_wrong", 0},
		{"POST /webhooks/other%0Aline", good, delivery, 404, "no such source", " unknown_source", 0},
		{"POST /webhooks/shop/", good, delivery, 404, "no such source", " unknown_source", 0},
		{"POST /shop", good, delivery, 404, "no such source", " unknown_source", 0},
		{"GET /webhooks/shop", good, "", 405, "POST", "shop wrong_method", 0},
		{"PUT /webhooks/shop", good, delivery, 405, "POST", "shop wrong_method", 0},

		{"POST /webhooks/shop", good, delivery, 200, "", "shop stored", 1},
		{"POST /webhooks/shop?attempt=2", sign(delivery, newSecret), delivery, 200, "", "shop repeated", 1},
		{"POST /webhooks/plain", plain.Scheme().Sign([]byte(delivery), newSecret, time.Time{}), delivery, 200, "", "plain stored", 2},
		{"POST /webhooks/shop", sign(notJSON, oldSecret), notJSON, 200, "", "shop stored", 3},
		{"POST /webhooks/shop", sign(notJSON, oldSecret), notJSON, 200, "", "shop repeated", 3},
		{"POST /webhooks/shop", sign("", oldSecret), "", 200, "", "shop stored", 4},
		{"POST /webhooks/shop", sign(`{"id":"a\nb"}`, oldSecret), `{"id":"a\nb"}`, 200, "", "shop stored", 5},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		got := d.send(method, path, c.signed, strings.NewReader(c.body))
		if got.status != c.status || !strings.Contains(got.text, c.says) || d.lastObserved() != c.observed || len(d.stored()) != c.stored {
			t.Errorf("%+v: got %d %q, observed %q, with %d stored", c, got.status, got.text, d.lastObserved(), len(d.stored()))
		}
		if allow := got.header.Get("Allow"); (allow == http.MethodPost) != (c.status == http.StatusMethodNotAllowed) {
			t.Errorf("%s: Allow is %q", c.request, allow)
		}
	}
	if e := d.stored()[0]; e.Source != "shop" || e.ID != "e1" || e.Origin != input.FromWebhook || e.Settings != sources()["shop"].Settings || string(e.Body) != delivery {
		t.Errorf("stored %+v", e)
	}
	if want := "source=shop event_id=e1 result=stored"; !strings.Contains(d.log(), want) {
		t.Errorf("the log lacks %q:\n%s", want, d.log())
	}
}

func TestSecretsSwappedDuringADelivery(t *testing.T) {
	d := newDoor(t, func(d *door) { d.SetSources(sources(oldSecret)) })
	conn, next := d.begin(sign(delivery, oldSecret), len(delivery))
	if got := next(); got.status != http.StatusContinue {
		t.Fatalf("got %+v, want the receiver to be reading the body", got)
	}
	d.SetSources(sources(newSecret))
	fmt.Fprint(conn, delivery)
	if underWay, late, fresh := next(), d.post(delivery, oldSecret), d.post(delivery, newSecret); underWay.status != 200 || late.status != 400 || fresh.status != 200 {
		t.Errorf("under way: %d; the old secret afterwards: %d; the new one: %d", underWay.status, late.status, fresh.status)
	}
}

func TestAFaultOfOursAsksForARetry(t *testing.T) {
	for name, before := range map[string]func(context.Context) error{
		"disk full": func(context.Context) error { return errors.New("disk full") },
		"deadline exceeded": func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDoor(t, func(d *door) { d.before = before })
			got := d.post(delivery, oldSecret)
			if got.status != 503 || got.header.Get("Retry-After") == "" || strings.Contains(got.text, name) || !strings.Contains(d.log(), name) {
				t.Errorf("got %+v, want a 503 whose cause is in the log alone:\n%s", got, d.log())
			}
		})
	}
}
