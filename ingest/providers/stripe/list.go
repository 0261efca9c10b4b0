package stripe

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/limits"
)

const (
	// eventsReach is Stripe's 30 days, less an hour for events that age out during the walk.
	eventsReach = 30*24*time.Hour - time.Hour
	// sessionLead, in seconds, is more than a session can be older than its intent.
	sessionLead = 25 * 60 * 60
	// lastInvoiceLag, in seconds, is more than a subscription's last invoice is made after its end.
	lastInvoiceLag = 60 * 60
)

// listSince gives the events since the given time and, if Stripe no longer has them all, the objects as they now stand.
// The reconciler sorts them oldest first.
func listSince(ctx context.Context, client provider.Client, since time.Time, found func(ingest.Listed) error) error {
	h := history{client: client, since: max(since.Unix(), 0), found: found, waiting: map[string]*parts{}, given: map[string]bool{}}
	if err := h.events(ctx); err != nil || time.Since(since) < eventsReach {
		return err
	}
	// Subscriptions go before their renewals, which alone would show them as active. Invoices go before their payments,
	// so that a renewal's payment is never taken for an order's.
	for _, k := range []kind{kindSubscription, kindInvoice} {
		if err := h.standalone(ctx, k); err != nil {
			return err
		}
	}
	if err := h.payments(ctx); err != nil {
		return err
	}
	return h.standalone(ctx, kindPayout)
}

type history struct {
	client provider.Client
	since  int64
	found  func(ingest.Listed) error

	waiting map[string]*parts // by payment
	held    int
	// given are the subscriptions so far, up to a limit. One that is left out only costs a request.
	given map[string]bool
}

// lifetimes say, in seconds, how long after its creation an object can still change. Stripe filters its lists by
// creation, so the walk starts that much earlier.
var lifetimes = map[kind]int64{
	kindSubscription: math.MaxInt64, kindDispute: math.MaxInt64, kindInvoice: 90 * day, kindRefund: 30 * day, kindPayout: 30 * day,
	kindSession: sessionLead,
}

const day = 24 * 60 * 60

func (h *history) filter(k kind) url.Values {
	filter := url.Values{}
	if start := h.since - lifetimes[k]; start > 0 {
		filter.Set("created[gte]", strconv.FormatInt(start, 10))
	}
	switch k {
	case kindSubscription:
		filter.Set("status", "all")
	case kindInvoice:
		filter.Set("status", "paid")
		filter.Set("expand[]", "data.payments")
	default:
	}
	return filter
}

// reaches reports whether an object was made within the walk's reach, or may have changed in it.
func (h *history) reaches(k kind, o *object) bool {
	within := func(v payload.Value) bool { return unix(v) >= h.since }
	failed := o.Status.Word() == "failed" || o.Status.Word() == "canceled"
	switch {
	case lifetimes[k] == 0, within(o.Created):
		return true
	case k == kindSubscription:
		return !o.EndedAt.Given() || within(o.EndedAt)
	case k == kindSession:
		return false
	case k == kindInvoice:
		return within(o.StatusTransitions.Member("paid_at"))
	case k == kindDispute:
		return slices.ContainsFunc(elements[object](o.BalanceTransactions), func(t object) bool { return within(t.Created) })
	}
	return failed || within(o.ArrivalDate)
}

// parts is what has been listed of a payment that has not come up yet.
type parts struct {
	answer
	count     int
	startedAt time.Time // of the first
	// reached is false while there is only an older session, which is no reason to look its payment up.
	reached bool
}

// events filters here, since the API filters by at most 20 types.
func (h *history) events(ctx context.Context) error {
	for listed, err := range items[json.RawMessage](ctx, h.client, "/v1/events", h.filter("")) {
		if err != nil {
			return err
		}
		var e event
		if json.Unmarshal(listed.item, &e) == nil && e.Data.Object.Object.Given() && !e.Data.Object.kind().followed() {
			continue
		}
		if err := h.subscriptionFirst(ctx, &e.Data.Object); err != nil {
			return err
		}
		if err := h.found(ingest.Listed{Origin: input.FromBackfill, Body: listed.item}); err != nil {
			return err
		}
	}
	return nil
}

func (h *history) standalone(ctx context.Context, k kind) error {
	for o, err := range objects(ctx, h.client, k, h.filter(k)) {
		if err != nil {
			return err
		}
		if !h.reaches(k, &o.item) {
			continue
		}
		if err := h.subscriptionFirst(ctx, &o.item); err != nil {
			return err
		}
		if err := h.emit(o); err != nil {
			return err
		}
		if err := h.olderSignUp(ctx, &o.item); err != nil {
			return err
		}
	}
	return nil
}

// olderSignUp gives the session behind a subscription's first invoice, if that may be from before the walk's reach.
func (h *history) olderSignUp(ctx context.Context, invoice *object) error {
	id := invoice.subscriptionID().Text()
	if invoice.BillingReason.Word() != firstInvoice || id == "" || unix(invoice.Created) >= h.since+sessionLead {
		return nil
	}
	for session, err := range objects(ctx, h.client, kindSession, url.Values{"subscription": {id}}) {
		if err == nil && session.item.parentID() == id && unix(session.item.Created) < h.since {
			err = h.emit(session)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// subscriptionFirst gives the subscription of an invoice from before the walk's reach. It may have ended before then
// too, and the invoice alone would show it as running.
func (h *history) subscriptionFirst(ctx context.Context, o *object) error {
	id := o.subscriptionID().Text()
	if o.kind() != kindInvoice || id == "" || unix(o.Created) >= h.since+lastInvoiceLag || h.given[id] {
		return nil
	}
	startedAt := time.Now()
	subscription, err := get(ctx, h.client, kindSubscription, id)
	switch {
	case remote.Answered(err, http.StatusNotFound):
		return nil
	case err != nil:
		return fmt.Errorf("subscription %.40q: %w", id, err)
	}
	return h.emit(listed[object]{subscription, startedAt})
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
	for intent, err := range objects(ctx, h.client, kindIntent, h.filter(kindIntent)) {
		if err != nil {
			return err
		}
		if err := h.advance(charges, unix(intent.item.Created)); err != nil {
			return err
		}
		if err := h.advance(sessions, unix(intent.item.Created)-sessionLead); err != nil {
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
		if !h.waiting[id].reached {
			continue
		}
		startedAt := time.Now()
		body, err := lookUp(ctx, h.client, input.Ref{Type: string(domain.Charge), ID: id})
		if err != nil {
			return fmt.Errorf("payment %.40q: %w", id, err)
		}
		if err := h.found(ingest.Listed{Origin: input.FromLookup, Body: body, StartedAt: startedAt}); err != nil {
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
	next, stop := iter.Pull2(objects(ctx, h.client, k, h.filter(k)))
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
		c.reached = unix(o.item.Created)
		if err := h.take(c.kind, o); err != nil {
			return err
		}
	}
	return nil
}

// take sets an object aside for its payment, or gives it at once if it is a payment by itself.
func (h *history) take(k kind, o listed[object]) error {
	id, reached := o.item.parentID(), h.reaches(k, &o.item)
	switch {
	case !reached && (k != kindSession || !o.item.takesPayment()):
	case k == kindSession && !o.item.takesPayment():
		if id != "" {
			return h.emit(o)
		}
	case id != "":
		h.held++
		if h.held > limits.StripeWaiting {
			return fmt.Errorf("more than %d refunds, disputes, charges and sessions await their payments: start from a later time",
				limits.StripeWaiting)
		}
		if h.waiting[id] == nil {
			h.waiting[id] = &parts{startedAt: o.startedAt}
		}
		h.waiting[id].add(k, o.item)
		h.waiting[id].count++
		h.waiting[id].reached = h.waiting[id].reached || reached
	case !reached:
	// An open session with no intent is only a visit so far.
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
	if subject.item.kind() == kindSubscription && len(h.given) < limits.StripeWaiting {
		h.given[id] = true
	}
	p.Subject, p.Listed = subject.item, subject.item.kind() == kindInvoice
	body, err := p.encode()
	if err != nil {
		return err
	}
	startedAt := slices.MinFunc([]time.Time{p.startedAt, subject.startedAt}, time.Time.Compare)
	return h.found(ingest.Listed{Origin: input.FromLookup, Body: body, StartedAt: startedAt})
}
