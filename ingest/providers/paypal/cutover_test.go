package paypal

import (
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/remote"
)

// answerTo is the stand-in's answer about a charge, to a request that began so many seconds into the history.
func (s *standIn) answerTo(id string, second int) ingest.Listed {
	s.t.Helper()
	body, err := lookup(s.t.Context(), s.connect(), input.Ref{Type: "charge", ID: id})
	if err != nil {
		s.t.Fatal(err)
	}
	return remote.Answer(body, at.At(second))
}

func TestAConfirmedPaymentShipsOnlyIfItWasCompletedAfterTheCutOver(t *testing.T) {
	changed := func(second int) at.Object {
		return captured.With("create_time", at.ISO(0), "update_time", at.ISO(second))
	}
	completion := func(second int) at.Object { return hook(second, "PAYMENT.CAPTURE.COMPLETED", changed(second)) }
	objects := map[string]at.Object{captures + "/C1": changed(150), orders + "/O1": orderOf("COMPLETED", changed(150))}
	history := func(name, id string, facts map[domain.FactType]int, s standIn) at.History {
		s.t, s.objects = t, objects
		return at.History{
			Name: name, Events: []ingest.Listed{at.Webhook(completion(100)), s.answerTo(id, 200)},
			Objects: "C1 paid order=o1", Balances: "provider USD=100, sales USD=-100", Facts: facts,
		}
	}
	another := hook(100, "PAYMENT.CAPTURE.COMPLETED", changed(100).With("id", `"C2"`))
	settings := input.Settings{CanLookUp: true, Options: "confirm_by_lookup=true", FulfillFrom: at.At(100)}
	at.RunHistories(t, Describe(), settings, []at.History{
		history("completed after", "C1", at.Shipped, standIn{events: []at.Object{completion(100)}}),
		history("found by its order", "O1", at.Shipped, standIn{events: []at.Object{completion(100)}}),
		history("completed before, whatever a webhook says", "C1", at.NotShipped, standIn{events: []at.Object{completion(99)}}),
		history("only another's completion is listed", "C1", at.NotShipped, standIn{events: []at.Object{another}}),
		history("the list is forbidden", "C1", at.NotShipped, standIn{forbidden: []string{events}}),
	})
}

func TestAConfirmingBackfillKeepsTheTimeOfCompletion(t *testing.T) {
	completed := captured.With("create_time", at.ISO(0), "update_time", at.ISO(100))
	s := standIn{t: t, events: []at.Object{hook(100, "PAYMENT.CAPTURE.COMPLETED", completed).With("create_time", ago(1))}}
	settings := input.Settings{CanLookUp: true, Options: "confirm_by_lookup=true", FulfillFrom: at.At(100)}
	l := at.NewLedger(t, Describe(), settings)
	err := history{settings}.list(t.Context(), s.connect(), time.Now().Add(-2*day), l.Hear)
	if err != nil || l.Facts[domain.ChargeFulfill] != 1 {
		t.Errorf("got %v and %v", l.Facts, err)
	}
}
