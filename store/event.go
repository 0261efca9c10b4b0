package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/paystate/paystate/domain"
)

const (
	// MaxBody is the most bytes in an event's body. With its headers it fits NATS's default 1 MiB.
	MaxBody = 1_000_000

	eventFormat = 1
	// eventHeader holds all that the fold needs beside the body, as a query string, so any text in it stays text.
	eventHeader = "Paystate"
)

// ErrNewerFormat means that a later release wrote the record.
var ErrNewerFormat = errors.New("written by a newer paystate: upgrade this node")

// eventMessageID is what JetStream deduplicates on. A source's name holds no colon.
func eventMessageID(e domain.Event) string { return e.Source + ":" + url.QueryEscape(e.ID) }

func (s *Store) eventMessage(e domain.Event, id string) *nats.Msg {
	h := strconv.AppendInt(append(make([]byte, 0, 96), "format="...), eventFormat, 10)
	put := func(key, value string) {
		if value != "" {
			h = append(append(append(append(h, '&'), key...), '='), url.QueryEscape(value)...)
		}
	}
	flag := func(key string, on bool) {
		if on {
			put(key, "1")
		}
	}
	put("origin", string(e.Origin))
	put("provider", e.Settings.Provider)
	put("currency", e.Settings.Currency)
	put("order_key", e.Settings.OrderKey)
	flag("test", e.Settings.Test)
	flag("fulfill_on_settled", e.Settings.FulfillOnSettled)
	flag("can_look_up", e.Settings.CanLookUp)
	flag("imported", e.Imported)
	put("answers_type", e.Answers.Type)
	put("answers_id", e.Answers.ID)
	if !e.StartedAt.IsZero() {
		put("started_at", e.StartedAt.UTC().Format(time.RFC3339Nano))
	}
	return &nats.Msg{Subject: s.subject("events", e.Source), Data: e.Body, Header: nats.Header{jetstream.MsgIDHeader: {id}, eventHeader: {string(h)}}}
}

// decodeEvent gives a message that paystate did not write no Origin, which makes it an unreadable event.
func decodeEvent(m message) (domain.Event, error) {
	e := domain.Event{Source: m.subject[strings.LastIndexByte(m.subject, '.')+1:], Body: m.data, Seq: m.Seq, StoredAt: time.Unix(0, m.Time).UTC()}
	_, escapedID, _ := strings.Cut(m.ID, ":")
	id, idErr := url.QueryUnescape(escapedID)
	h, headerErr := url.ParseQuery(m.header.Get(eventHeader))
	format, _ := strconv.Atoi(h.Get("format"))
	if format > eventFormat {
		return e, fmt.Errorf("event %d has format %d, %w", m.Seq, format, ErrNewerFormat)
	}
	if idErr != nil || headerErr != nil || id == "" || len(id) > domain.MaxText || format != eventFormat {
		e.ID = "foreign_" + strconv.FormatInt(m.Time, 10)
		return e, nil
	}
	e.ID, e.Origin, e.Imported = id, domain.Origin(h.Get("origin")), h.Has("imported")
	e.Answers = domain.Ref{Type: h.Get("answers_type"), ID: h.Get("answers_id")}
	e.Settings = domain.Settings{
		Provider: h.Get("provider"), Currency: h.Get("currency"), OrderKey: h.Get("order_key"),
		Test: h.Has("test"), FulfillOnSettled: h.Has("fulfill_on_settled"), CanLookUp: h.Has("can_look_up"),
	}
	if started := h.Get("started_at"); started != "" && e.StartedAt.UnmarshalText([]byte(started)) != nil {
		e.Origin = ""
	}
	return e, nil
}

// Event fetches one event, with its position.
func (s *Store) Event(ctx context.Context, seq uint64) (domain.Event, Position, error) {
	p, err := s.handles()
	if err != nil {
		return domain.Event{}, Position{}, err
	}
	m, err := fetch(ctx, p.events, seq)
	if err != nil {
		return domain.Event{}, Position{}, err
	}
	e, err := decodeEvent(m)
	return e, m.Position, err
}

// CheckEvents returns ErrDiverged unless EVENTS still holds the message at that position.
func (s *Store) CheckEvents(ctx context.Context, at Position) error {
	p, err := s.handles()
	if err != nil {
		return err
	}
	return s.checkPosition(ctx, p.events, at)
}

// ReadEvents calls each for every event after the position, in order, up to and including the sequence through.
// With Forever, it waits for new ones. It rides out NATS's outages, and ends on ErrDiverged, ErrHole or ErrNewerFormat.
func (s *Store) ReadEvents(ctx context.Context, after Position, through uint64, each func(domain.Event, Position) error) error {
	return s.read(ctx, func(p *prepared) jetstream.Stream { return p.events }, after, through, func(m message) error {
		e, err := decodeEvent(m)
		if err != nil {
			return err
		}
		return each(e, m.Position)
	})
}
