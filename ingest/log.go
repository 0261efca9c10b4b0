package ingest

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/paystate/paystate/domain/input"
)

// logDelivery writes a line for each stored event, or else one for the delivery.
func (r *Receiver) logDelivery(ctx context.Context, name string, a answer) {
	for i := 0; i < len(a.events) && r.log.Enabled(ctx, slog.LevelInfo); i++ {
		// The logger would look up its caller for every line, which is never shown.
		e, line := &a.events[i], slog.NewRecord(time.Now(), slog.LevelInfo, "delivery", 0)
		line.AddAttrs(slog.String("source", name), slog.String("event_id", e.id), slog.String("result", string(e.result)),
			slog.String("object_id", e.objectID), slog.String("outcome", e.outcome))
		_ = r.log.Handler().Handle(ctx, line) // as the logger does
	}
	switch {
	case a.status != http.StatusOK:
		if a.cause != nil {
			a.text += ": " + a.cause.Error()
		}
		r.log.WarnContext(ctx, "delivery refused", "source", name, "event_id", a.failedID, "result", a.result, "status", a.status,
			"reason", a.text)
	case len(a.events) == 0:
		r.log.InfoContext(ctx, "delivery", "source", name, "result", a.result, "object_id", fmt.Sprintf("%.80s", a.ping.ID))
	}
}

// summary names an event's object, and the status that the event reports or else what kind of event it is.
func (s Source) summary(e input.Event) (objectID, outcome string) {
	if s.Read == nil {
		return "", ""
	}
	defer func() { // a fault in its adapter must not keep the event from being stored
		if recover() != nil {
			outcome = string(input.Unreadable)
		}
	}()
	reading, err := s.Read(e)
	switch {
	case err != nil:
		return reading.ObjectID, string(input.Unreadable)
	case reading.Ignored != "":
		return reading.ObjectID, string(input.Ignored)
	case reading.ObjectID == "":
		return reading.Ask.ID, reading.Type
	case len(reading.Snapshots) > 0 && reading.Snapshots[0].Status != "":
		return reading.ObjectID, string(reading.Snapshots[0].Status)
	}
	return reading.ObjectID, reading.Type
}
