package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest/signature"
)

const (
	// MaxBody is the most bytes in a delivery.
	MaxBody = 1_000_000
	// storeTimeout is inside the 8 s that the least patient provider waits.
	storeTimeout = 5 * time.Second

	// Beyond these, a delivery is refused at once. A body counts as it arrives, from one readStep up, and a delivery
	// once it has proved authentic, so strangers who send slowly or not at all hold little of either.
	maxBodyBytesHeld = 128 << 20
	maxInFlight      = 2048
	readStep         = 16 << 10
)

// Source is one provider account.
type Source struct {
	Provider  Provider
	Secrets   []string
	Tolerance time.Duration
	Settings  domain.Settings
}

// Result is what became of a delivery: one of the constants, or a signature.Refusal.
type Result string

// The results that are not about the signature.
const (
	Stored        Result = "stored"
	Repeated      Result = "repeated"
	UnknownSource Result = "unknown_source"
	WrongMethod   Result = "wrong_method"
	TooLarge      Result = "too_large"
	Incomplete    Result = "body_incomplete"
	Overloaded    Result = "overloaded"
	NotStored     Result = "not_stored"
)

// Appender stores events. It returns nil only once the event, or an earlier copy, is on disk.
type Appender interface {
	Append(ctx context.Context, e domain.Event) (repeat bool, err error)
}

// Receiver serves POST /webhooks/{source}.
type Receiver struct {
	appender  Appender
	log       *slog.Logger
	observe   func(source string, result Result, took time.Duration)
	sources   atomic.Pointer[map[string]Source]
	inFlight  *semaphore.Weighted
	bytesHeld *semaphore.Weighted
}

// NewReceiver calls observe after each delivery. The source that it names is a configured one, or empty.
func NewReceiver(appender Appender, sources map[string]Source, log *slog.Logger, observe func(source string, result Result, took time.Duration)) *Receiver {
	r := &Receiver{
		appender: appender, log: log, observe: observe,
		inFlight: semaphore.NewWeighted(maxInFlight), bytesHeld: semaphore.NewWeighted(maxBodyBytesHeld),
	}
	r.SetSources(sources)
	return r
}

// SetSources takes effect for the next delivery. Those under way keep what they began with.
func (r *Receiver) SetSources(sources map[string]Source) { r.sources.Store(&sources) }

// answer is how a delivery ended. Cause is for the log alone.
type answer struct {
	status  int
	result  Result
	text    string
	eventID string
	cause   error
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	began := time.Now()
	name, isWebhook := strings.CutPrefix(request.URL.Path, "/webhooks/")
	source, known := (*r.sources.Load())[name]
	var a answer
	switch {
	case !isWebhook || !known:
		a = answer{status: http.StatusNotFound, result: UnknownSource, text: "no such source: deliveries go to /webhooks/{source}"}
		a.cause, name = fmt.Errorf("path %.80q", request.URL.Path), ""
	case request.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		a = answer{status: http.StatusMethodNotAllowed, result: WrongMethod, text: "deliveries are POSTed"}
	default:
		a = r.receive(request, name, source, began)
	}
	if a.status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "5")
	}
	if a.status != http.StatusOK { // a 200 has no body, which the senders do not read
		http.Error(w, a.text, a.status)
	}
	r.record(request.Context(), name, a, time.Since(began))
}

func (r *Receiver) record(ctx context.Context, source string, a answer, took time.Duration) {
	r.observe(source, a.result, took)
	if a.status == http.StatusOK {
		r.log.LogAttrs(ctx, slog.LevelInfo, "delivery", slog.String("source", source), slog.String("event_id", a.eventID), slog.String("result", string(a.result)))
		return
	}
	if a.cause != nil {
		a.text += ": " + a.cause.Error()
	}
	r.log.WarnContext(ctx, "delivery refused", "source", source, "event_id", a.eventID, "result", a.result, "status", a.status, "reason", a.text)
}

var overloaded = answer{status: http.StatusServiceUnavailable, result: Overloaded, text: "too many deliveries are in flight; send it again"}

func (r *Receiver) receive(request *http.Request, name string, source Source, began time.Time) answer {
	body, refusal := r.readBody(request)
	defer r.bytesHeld.Release(int64(cap(body)))
	if refusal != nil {
		return *refusal
	}
	scheme := source.Provider.Scheme()
	if refusal, refused := errors.AsType[signature.Refusal](scheme.Verify(request.Header, body, source.Secrets, began, source.Tolerance)); refused {
		return answer{status: scheme.RefusalStatus, result: Result(refusal), text: refusal.Error()}
	}
	if !r.inFlight.TryAcquire(1) {
		return overloaded
	}
	defer r.inFlight.Release(1)

	id := EventID(source.Provider, body)
	ctx, cancel := context.WithTimeout(context.Background(), storeTimeout)
	defer cancel()
	repeat, err := r.appender.Append(ctx, domain.Event{Source: name, ID: id, Origin: domain.FromWebhook, Settings: source.Settings, Body: body})
	switch {
	case err != nil:
		return answer{http.StatusServiceUnavailable, NotStored, "not known to be stored; send it again", id, err}
	case repeat:
		return answer{status: http.StatusOK, result: Repeated, eventID: id}
	}
	return answer{status: http.StatusOK, result: Stored, eventID: id}
}

// readBody takes cap(body) from bytesHeld, also when it refuses.
func (r *Receiver) readBody(request *http.Request) (body []byte, refusal *answer) {
	limit := MaxBody + 1
	if request.ContentLength >= 0 && request.ContentLength <= MaxBody {
		limit = int(request.ContentLength) + 1
	}
	for request.ContentLength <= MaxBody && len(body) <= MaxBody {
		if len(body) == cap(body) {
			size := min(limit, max(readStep, 2*cap(body)))
			if !r.bytesHeld.TryAcquire(int64(size - cap(body))) {
				return body, new(overloaded)
			}
			body = append(make([]byte, 0, size), body...)
		}
		n, err := request.Body.Read(body[len(body):cap(body)])
		if body = body[:len(body)+n]; errors.Is(err, io.EOF) && len(body) <= MaxBody {
			return body, nil
		} else if err != nil && len(body) <= MaxBody {
			return body, &answer{status: http.StatusRequestTimeout, result: Incomplete, text: "the body did not arrive whole and in time", cause: err}
		}
	}
	return body, &answer{status: http.StatusRequestEntityTooLarge, result: TooLarge, text: "the body is over 1,000,000 bytes"}
}
