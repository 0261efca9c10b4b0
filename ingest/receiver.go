package ingest

import (
	"cmp"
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

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/signature"
	"github.com/paystate/paystate/internal/limits"
	"github.com/paystate/paystate/internal/wait"
)

// MaxBody is the most bytes in a delivery.
const MaxBody = limits.Body

// readStep is the least by which a body's buffer grows.
const readStep = 16 << 10

// Source is one provider account.
type Source struct {
	Settings input.Settings
	Accept   AcceptFunc
	// RefusalStatus answers a delivery that is not authentic. Zero means 400.
	RefusalStatus int
	// Read, if set, names each event's object in the log. It is called before the event is stored.
	Read func(input.Event) (input.Reading, error)
	// LogID, if set, is how an object's id is shown in the log.
	LogID func(id string) string
	// Ping looks up an Accepted.Ping. It returns nil once the answer is on disk, or if that holds nothing to store.
	Ping func(ctx context.Context, ref input.Ref) (stored bool, err error)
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
	// Unverified is a delivery of which there was no telling whether it is authentic.
	Unverified Result = "unverified"
	// NothingNew is a delivery with no event, or a ping whose lookup found nothing to store. It is answered 200.
	NothingNew Result = "nothing_new"
)

// Appender stores events. It returns nil only once the event, or an earlier copy, is on disk.
type Appender interface {
	Append(ctx context.Context, e input.Event) (repeat bool, err error)
}

// Receiver serves POST /webhooks/{source}.
type Receiver struct {
	appender  Appender
	log       *slog.Logger
	observe   func(source string, result Result, took time.Duration)
	sources   atomic.Pointer[map[string]Source]
	inFlight  *semaphore.Weighted
	bytesHeld *semaphore.Weighted

	acceptBy, storeBy wait.Deadlines
}

// NewReceiver calls observe after each delivery. The source that it names is a configured one, or empty.
func NewReceiver(
	appender Appender, sources map[string]Source, log *slog.Logger, observe func(source string, result Result, took time.Duration),
) *Receiver {
	r := &Receiver{
		appender: appender, log: log, observe: observe,
		inFlight: semaphore.NewWeighted(limits.DeliveriesInFlight), bytesHeld: semaphore.NewWeighted(limits.BodyBytesHeld),
		acceptBy: wait.Deadlines{Limit: limits.AcceptDelivery}, storeBy: wait.Deadlines{Limit: limits.StoreDelivery},
	}
	r.SetSources(sources)
	return r
}

// SetSources takes effect for the next delivery. Those under way keep what they began with.
func (r *Receiver) SetSources(sources map[string]Source) { r.sources.Store(&sources) }

// answer is how a delivery ended. Text is the reply's body, and cause is for the log alone.
type answer struct {
	status int
	result Result
	text   string
	cause  error
	// events are those that are on disk, and failedID is the one that could not be put there.
	events   []storedEvent
	failedID string
	ping     input.Ref
}

type storedEvent struct {
	id                string
	result            Result
	objectID, outcome string
}

func unavailable(result Result, text string, cause error) answer {
	return answer{status: http.StatusServiceUnavailable, result: result, text: text + "; send it again", cause: cause}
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
	switch {
	case a.status != http.StatusOK:
		http.Error(w, a.text, a.status)
	case a.text != "":
		w.Header().Set("Content-Type", "text/plain")
		_, _ = io.WriteString(w, a.text) // a sender that misses it sends the delivery again
	}
	r.observe(name, a.result, time.Since(began))
	r.logDelivery(request.Context(), name, a)
}

var overloaded = unavailable(Overloaded, "too many deliveries are in flight", nil)

func (r *Receiver) receive(request *http.Request, name string, source Source, began time.Time) answer {
	body, refused := r.readBody(request)
	defer r.bytesHeld.Release(int64(cap(body)))
	if refused != nil {
		return *refused
	}
	accepted, err := source.Accept(r.acceptBy.Next(), Delivery{Header: request.Header, Body: body, At: began})
	refusal, isRefusal := errors.AsType[signature.Refusal](err)
	switch {
	case isRefusal:
		return answer{status: cmp.Or(source.RefusalStatus, http.StatusBadRequest), result: Result(refusal), text: err.Error()}
	case err == nil && accepted.Authentic:
		return r.store(name, source, accepted)
	case err == nil && accepted.Ping != input.Ref{} && source.Ping != nil:
		return answerPing(source, accepted)
	}
	return unavailable(Unverified, "the delivery could not be verified", err)
}

// store goes on though the sender hangs up, since it may not come back.
func (r *Receiver) store(name string, source Source, accepted Accepted) answer {
	if len(accepted.Events) > limits.DeliveryEvents {
		text := fmt.Sprintf("the delivery holds over %d events", limits.DeliveryEvents)
		return answer{status: http.StatusRequestEntityTooLarge, result: TooLarge, text: text}
	}
	if !r.inFlight.TryAcquire(1) {
		return overloaded
	}
	defer r.inFlight.Release(1)
	ctx := r.storeBy.Next()

	a := answer{status: http.StatusOK, result: NothingNew, text: accepted.Reply}
	for _, p := range accepted.Events {
		e := input.Event{Source: name, ID: p.StoredID(), Origin: input.FromWebhook, Settings: source.Settings, Body: p.Body}
		objectID, outcome := source.summary(e)
		if source.LogID != nil {
			objectID = source.LogID(objectID)
		}
		repeat, err := r.appender.Append(ctx, e)
		if err != nil {
			failure := unavailable(NotStored, "not known to be stored", err)
			failure.events, failure.failedID = a.events, e.ID
			return failure
		}
		result := Stored
		if repeat {
			result = Repeated
		}
		a.events = append(a.events, storedEvent{e.ID, result, objectID, outcome})
		if a.result != Stored {
			a.result = result
		}
	}
	return a
}

func answerPing(source Source, accepted Accepted) answer {
	ctx, cancel := context.WithTimeout(context.Background(), limits.AnswerPing)
	defer cancel()
	a := answer{status: http.StatusOK, result: NothingNew, text: accepted.Reply}
	stored, err := source.Ping(ctx, accepted.Ping)
	switch {
	case err != nil:
		a = unavailable(NotStored, "the provider could not be asked about it", err)
	case stored:
		a.result = Stored
	}
	a.ping = accepted.Ping
	return a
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
		body = body[:len(body)+n]
		switch {
		case len(body) > MaxBody:
		case errors.Is(err, io.EOF):
			return body, nil
		case err != nil:
			const text = "the body did not arrive whole and in time"
			return body, &answer{status: http.StatusRequestTimeout, result: Incomplete, text: text, cause: err}
		}
	}
	return body, &answer{status: http.StatusRequestEntityTooLarge, result: TooLarge, text: "the body is over 1,000,000 bytes"}
}
