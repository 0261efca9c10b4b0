package stripe

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest"
)

const (
	// eventsReach is Stripe's 30 days, less an hour for events that age out during the walk.
	eventsReach = 30*24*time.Hour - time.Hour
	// sessionLead, in seconds, is more than a session can be older than its intent.
	sessionLead = 25 * 60 * 60
	// maxWaiting bounds the objects held in memory until their payment comes up.
	maxWaiting = 250_000
)

// List gives the events since the given time and, if Stripe no longer has them all, the objects as they now stand.
// Both come newest first, so a refund is known before its payment could be fulfilled.
func (Adapter) List(ctx context.Context, client ingest.Client, since time.Time, found func(ingest.Listed) error) error {
	h := history{client: client, filter: url.Values{}, found: found, waiting: map[string]*parts{}}
	if since.Unix() > 0 {
		h.filter.Set("created[gte]", strconv.FormatInt(since.Unix(), 10))
	}
	if err := h.events(ctx); err != nil || time.Since(since) < eventsReach {
		return err
	}
	if err := h.payments(ctx); err != nil {
		return err
	}
	if err := h.standalone(ctx, kindSubscription, url.Values{"status": {"all"}}); err != nil {
		return err
	}
	if err := h.standalone(ctx, kindInvoice, url.Values{"status": {"paid"}}); err != nil {
		return err
	}
	return h.standalone(ctx, kindPayout, url.Values{})
}

type history struct {
	client ingest.Client
	filter url.Values
	found  func(ingest.Listed) error

	waiting map[string]*parts // by payment
	held    int
}

// parts is what has been listed of a payment that has not come up yet.
type parts struct {
	answer
	count     int
	startedAt time.Time // of the first
}

// events filters here, since the API filters by at most 20 types.
func (h *history) events(ctx context.Context) error {
	for listed, err := range items[json.RawMessage](ctx, h.client, "/v1/events", h.filter) {
		if err != nil {
			return err
		}
		var e event
		if json.Unmarshal(listed.item, &e) == nil && e.Data.Object.Object.Given() && !e.Data.Object.kind().followed() {
			continue
		}
		if err := h.found(ingest.Listed{Origin: domain.FromBackfill, Body: listed.item}); err != nil {
			return err
		}
	}
	return nil
}

func (h *history) standalone(ctx context.Context, k kind, filter url.Values) error {
	maps.Copy(filter, h.filter)
	for o, err := range objects(ctx, h.client, k, filter) {
		if err == nil && (k != kindInvoice || o.item.renews("")) {
			err = h.emit(o)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// payments joins five lists into one answer for each payment. Refunds and disputes are few and may come months after
// their payment, so they are read first. Charges and sessions are read in step with the intents.
func (h *history) payments(ctx context.Context) error {
	refunds, disputes := h.open(ctx, kindRefund), h.open(ctx, kindDispute)
	charges, sessions := h.open(ctx, kindCharge), h.open(ctx, kindSession)
	defer func() {
		for _, c := range []*cursor{refunds, disputes, charges, sessions} {
			c.stop()
		}
	}()
	if err := h.drain(refunds, disputes); err != nil {
		return err
	}
	for intent, err := range objects(ctx, h.client, kindIntent, h.filter) {
		if err != nil {
			return err
		}
		if err := h.advance(charges, intent.item.createdAt()); err != nil {
			return err
		}
		if err := h.advance(sessions, intent.item.createdAt()-sessionLead); err != nil {
			return err
		}
		if err := h.emit(intent); err != nil {
			return err
		}
	}
	if err := h.drain(charges, sessions); err != nil {
		return err
	}
	return h.olderPayments(ctx)
}

// olderPayments looks up those that began before the walk's reach, but were paid, refunded or disputed within it.
func (h *history) olderPayments(ctx context.Context) error {
	for _, id := range slices.Sorted(maps.Keys(h.waiting)) {
		startedAt := time.Now()
		body, err := Adapter{}.Lookup(ctx, h.client, domain.Ref{Type: string(domain.Charge), ID: id})
		if err != nil {
			return fmt.Errorf("payment %.40q: %w", id, err)
		}
		if err := h.found(ingest.Listed{Origin: domain.FromLookup, Body: body, StartedAt: startedAt}); err != nil {
			return err
		}
	}
	return nil
}

// cursor is a place in a list.
type cursor struct {
	kind kind
	next func() (listed[object], error, bool)
	stop func()
	// reached is the creation time of the last object taken.
	reached int64
}

func (h *history) open(ctx context.Context, k kind) *cursor {
	next, stop := iter.Pull2(objects(ctx, h.client, k, h.filter))
	return &cursor{k, next, stop, math.MaxInt64}
}

func (h *history) drain(cursors ...*cursor) error {
	for _, c := range cursors {
		if err := h.advance(c, math.MinInt64); err != nil {
			return err
		}
	}
	return nil
}

// advance takes everything created at or after the given time.
func (h *history) advance(c *cursor, created int64) error {
	for c.reached >= created {
		o, err, ok := c.next()
		if err != nil || !ok {
			return err
		}
		c.reached = o.item.createdAt()
		if err := h.take(c.kind, o); err != nil {
			return err
		}
	}
	return nil
}

// take sets an object aside for its payment, or gives it at once if it is a payment by itself.
func (h *history) take(k kind, o listed[object]) error {
	id := o.item.parentID()
	switch {
	case k == kindSession && !o.item.takesPayment():
	case id != "":
		if h.held++; h.held > maxWaiting {
			return fmt.Errorf("more than %d refunds, disputes, charges and sessions await their payments: start from a later time", maxWaiting)
		}
		if h.waiting[id] == nil {
			h.waiting[id] = &parts{startedAt: o.startedAt}
		}
		h.waiting[id].add(k, o.item)
		h.waiting[id].count++
	// An open session may yet get an intent, and would then stay pending for ever under its own id.
	case k == kindCharge, k == kindSession && o.item.Status.Word() != "open":
		return h.emit(o)
	}
	return nil
}

// emit gives an object with whatever has waited for it.
func (h *history) emit(subject listed[object]) error {
	id, p := subject.item.ID.Text(), &parts{startedAt: subject.startedAt}
	if waited := h.waiting[id]; waited != nil {
		p, h.held = waited, h.held-waited.count
		delete(h.waiting, id)
	}
	p.Subject = subject.item
	body, err := p.encode()
	if err != nil {
		return err
	}
	startedAt := slices.MinFunc([]time.Time{p.startedAt, subject.startedAt}, time.Time.Compare)
	return h.found(ingest.Listed{Origin: domain.FromLookup, Body: body, StartedAt: startedAt})
}

// createdAt is in Unix seconds, and 0 if the object does not say.
func (o *object) createdAt() int64 {
	seconds, _ := strconv.ParseInt(string(o.Created), 10, 64)
	return seconds
}
