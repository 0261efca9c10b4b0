package streams

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/store/record"
)

const (
	eventFormat = 3
	// EventHeader holds all that the fold needs beside the body, as a query string, so any text in it stays text.
	EventHeader = "Paystate"
	// usualGrace is what a header without "grace" means. It is part of format 3, whatever the default becomes.
	usualGrace = "336h0m0s"
)

var (
	// eventKeys are all that the header may hold. A node that dropped another would misread the event.
	eventKeys = []string{
		"format", "origin", "provider", "currency", "order_key", "test", "fulfill_on_settled", "can_look_up", "orders", "fulfill_from",
		"options", "mapping", "imported", "answers_type", "answers_id", "started_at", "started", "customer_key", "metadata", "grace",
		"provider_at",
	}
	format1Origins = []input.Origin{input.FromWebhook, input.FromBackfill, input.FromLookup, input.FromOperator}
	orderModes     = []input.OrderMode{input.OrdersAuto, input.OrdersExpected, input.OrdersOff}
)

// EventMessageID is what JetStream deduplicates on. A source's name holds no colon.
func EventMessageID(e input.Event) string { return e.Source + ":" + url.QueryEscape(e.ID) }

// EventMessage is an event as EVENTS holds it.
func (c *Conn) EventMessage(e input.Event, id string) *nats.Msg {
	h := strconv.AppendInt(append(make([]byte, 0, 96), "format="...), eventFormat, 10)
	// Every event carries this header for ever, so it leaves out the usual values.
	putUnless := func(key, value, usual string) {
		if value != usual {
			h = append(append(append(append(h, '&'), key...), '='), url.QueryEscape(value)...)
		}
	}
	put := func(key, value string) { putUnless(key, value, "") }
	flag := func(key string, on bool) {
		if on {
			put(key, "1")
		}
	}
	putTime := func(key string, t time.Time) {
		if !t.IsZero() {
			put(key, t.UTC().Format(time.RFC3339Nano))
		}
	}
	putUnless("origin", string(e.Origin), string(input.FromWebhook))
	putUnless("provider", e.Settings.Provider, e.Source)
	put("currency", e.Settings.Currency)
	put("order_key", e.Settings.OrderKey)
	flag("test", e.Settings.Test)
	flag("fulfill_on_settled", e.Settings.FulfillOnSettled)
	flag("can_look_up", e.Settings.CanLookUp)
	put("orders", string(e.Settings.Orders))
	putTime("fulfill_from", e.Settings.FulfillFrom)
	if !e.Settings.Started.IsZero() {
		put("started", strconv.FormatInt(e.Settings.Started.Unix(), 10))
	}
	put("customer_key", e.Settings.CustomerKey)
	put("metadata", e.Settings.Metadata)
	putUnless("grace", e.Settings.Grace.String(), usualGrace)
	put("options", e.Settings.Options)
	put("mapping", e.Settings.Mapping)
	flag("imported", e.Imported)
	put("answers_type", e.Answers.Type)
	put("answers_id", e.Answers.ID)
	putTime("started_at", e.StartedAt)
	putTime("provider_at", e.ProviderAt)
	header := nats.Header{jetstream.MsgIDHeader: {id}, EventHeader: {string(h)}}
	return &nats.Msg{Subject: c.Subject("events", e.Source), Data: e.Body, Header: header}
}

// DecodeEvent gives a message that paystate did not write no Origin, which makes it an unreadable event.
func DecodeEvent(m Message) (input.Event, error) { return new(EventDecoder).Decode(m) }

// EventDecoder is DecodeEvent for a run of events, most of which have the same header as the one before.
type EventDecoder struct {
	header  string
	last    input.Event
	foreign bool
}

// Decode is DecodeEvent.
func (d *EventDecoder) Decode(m Message) (e input.Event, err error) {
	if source, header := m.Source(), m.Header.Get(EventHeader); header == "" || header != d.header || source != d.last.Source {
		e, foreign, err := decodeHeader(source, header)
		if err != nil {
			return e, fmt.Errorf("event %d %w", m.Seq, err)
		}
		*d = EventDecoder{header, e, foreign}
	}
	_, escapedID, _ := strings.Cut(m.ID, ":")
	e = d.last
	if e.ID, err = url.QueryUnescape(escapedID); err != nil || e.ID == "" || len(e.ID) > domain.MaxText || d.foreign {
		e = input.Event{Source: e.Source, ID: "foreign_" + strconv.FormatInt(m.Time, 10)}
	}
	e.Body, e.Archived, e.Seq, e.StoredAt = m.Data, m.Archived, m.Seq, time.Unix(0, m.Time).UTC()
	return e, nil
}

// decodeHeader gives an event with only its source and what its header says.
func decodeHeader(source, header string) (e input.Event, foreign bool, err error) {
	e.Source = source
	h, headerErr := url.ParseQuery(header)
	format, _ := strconv.Atoi(h.Get("format"))
	if err := checkEventFormat(format, h); err != nil || headerErr != nil || format < 1 {
		return e, true, err
	}
	get := func(key, usual string) string {
		if format >= 3 && !h.Has(key) {
			return usual
		}
		return h.Get(key)
	}
	e.Origin, e.Imported = input.Origin(get("origin", string(input.FromWebhook))), h.Has("imported")
	e.Answers = input.Ref{Type: h.Get("answers_type"), ID: h.Get("answers_id")}
	e.Settings = input.Settings{
		Provider: get("provider", e.Source), Currency: h.Get("currency"), OrderKey: h.Get("order_key"),
		Test: h.Has("test"), FulfillOnSettled: h.Has("fulfill_on_settled"), CanLookUp: h.Has("can_look_up"),
		Orders: input.OrderMode(h.Get("orders")), Options: h.Get("options"), Mapping: h.Get("mapping"),
		CustomerKey: h.Get("customer_key"), Metadata: h.Get("metadata"),
	}
	timeErr := errors.Join(readTime(h, "started_at", &e.StartedAt), readTime(h, "fulfill_from", &e.Settings.FulfillFrom),
		readTime(h, "provider_at", &e.ProviderAt))
	if timeErr == nil && h.Has("started") {
		var seconds int64
		seconds, timeErr = strconv.ParseInt(h.Get("started"), 10, 64)
		e.Settings.Started = time.Unix(seconds, 0).UTC()
	}
	if grace := get("grace", usualGrace); timeErr == nil && grace != "" {
		e.Settings.Grace, timeErr = time.ParseDuration(grace)
	}
	if timeErr != nil || format == 1 && !slices.Contains(format1Origins, e.Origin) {
		e.Origin = ""
	}
	return e, false, nil
}

func checkEventFormat(format int, h url.Values) error {
	if format > eventFormat {
		return fmt.Errorf("has format %d, %w", format, record.ErrNewerFormat)
	}
	if format < 2 {
		return nil
	}
	for key := range h {
		if !slices.Contains(eventKeys, key) {
			return fmt.Errorf("has the setting %.40q, so it was %w", key, record.ErrNewerFormat)
		}
	}
	if mode := h.Get("orders"); !slices.Contains(orderModes, input.OrderMode(mode)) {
		return fmt.Errorf("has orders set to %.40q, so it was %w", mode, record.ErrNewerFormat)
	}
	return nil
}

func readTime(h url.Values, key string, into *time.Time) error {
	if !h.Has(key) {
		return nil
	}
	return into.UnmarshalText([]byte(h.Get(key)))
}
