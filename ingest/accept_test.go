package ingest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/signature"
	"github.com/paystate/paystate/internal/limits"
)

// shortLog stores every event but the one called "full".
type shortLog []string

func (l *shortLog) Append(_ context.Context, e input.Event) (bool, error) {
	if e.ID == "full" {
		return false, errors.New("no room")
	}
	*l = append(*l, e.ID)
	return false, nil
}

func post(source Source) (status int, reply, stored, logged string) {
	var events shortLog
	var lines bytes.Buffer
	receiver := NewReceiver(&events, map[string]Source{"shop": source}, slog.New(slog.NewTextHandler(&lines, nil)), func(string, Result, time.Duration) {})
	w := httptest.NewRecorder()
	receiver.ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/webhooks/shop", strings.NewReader("{}")))
	return w.Code, w.Body.String(), strings.Join(events, " "), lines.String()
}

func giving(accepted Accepted, err error) AcceptFunc {
	return func(context.Context, Delivery) (Accepted, error) { return accepted, err }
}

func TestOnlyAnExplicitSuccessIsStored(t *testing.T) {
	two, ping := []Payload{{ID: "a"}, {ID: "b"}}, input.Ref{Type: "charge", ID: "c"}
	for name, c := range map[string]struct {
		accepted Accepted
		err      error
		status   int
		stored   string
	}{
		"authentic":           {Accepted{Authentic: true, Events: two}, nil, 200, "a b"},
		"no events":           {Accepted{Authentic: true}, nil, 200, ""},
		"nothing said":        {Accepted{}, nil, 503, ""},
		"not authentic":       {Accepted{Events: two}, nil, 503, ""},
		"no telling":          {Accepted{Authentic: true, Events: two}, errors.New("no certificate"), 503, ""},
		"refused":             {Accepted{Authentic: true, Events: two}, fmt.Errorf("item 2: %w", signature.Wrong), 400, ""},
		"the second is lost":  {Accepted{Authentic: true, Events: []Payload{{ID: "a"}, {ID: "full"}, {ID: "b"}}}, nil, 503, "a"},
		"too many":            {Accepted{Authentic: true, Events: make([]Payload, limits.DeliveryEvents+1)}, nil, 413, ""},
		"a ping with events":  {Accepted{Ping: ping, Events: two}, nil, 200, ""},
		"a ping that is lost": {Accepted{Ping: input.Ref{Type: "charge", ID: "down"}}, nil, 503, ""},
	} {
		c.accepted.Reply = "[accepted]"
		status, reply, stored, _ := post(Source{Accept: giving(c.accepted, c.err), Ping: func(_ context.Context, ref input.Ref) (bool, error) {
			if ref != ping {
				return false, errors.New("the API is down")
			}
			return true, nil
		}})
		if status != c.status || stored != c.stored || (reply == "[accepted]") != (status == http.StatusOK) {
			t.Errorf("%s: answered %d %q, and stored %q", name, status, reply, stored)
		}
	}
}

func TestTheLogNamesEachEventsObjectAndOutcome(t *testing.T) {
	events := []Payload{{ID: "paid"}, {ID: "bad"}, {ID: "fault"}}
	status, _, _, logged := post(Source{Accept: giving(Accepted{Authentic: true, Events: events}, nil), Read: func(e input.Event) (input.Reading, error) {
		switch e.ID {
		case "paid":
			return input.Reading{ObjectID: "inv_1", Snapshots: []input.Snapshot{{Status: domain.Paid}}}, nil
		case "bad":
			return input.Reading{ObjectID: "inv_2"}, errors.New("a field quoted from the body")
		}
		panic("a fault in the adapter")
	}})
	for _, want := range []string{"object_id=inv_1 outcome=paid", "object_id=inv_2 outcome=unreadable", `object_id="" outcome=unreadable`} {
		if status != http.StatusOK || !strings.Contains(logged, want) || strings.Contains(logged, "quoted") {
			t.Errorf("answered %d, and logged\n%swant %s", status, logged, want)
		}
	}
}
