package paypal

import (
	"fmt"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

var (
	held         = captured.With("id", `"A1"`, "status", `"CREATED"`, "links", link("up", "v2/checkout/orders/O1"))
	finalCapture = captured.With("amount", usd("80.00"), "final_capture", "true",
		"supplementary_data", `{"related_ids":{"order_id":"O1","authorization_id":"A1"}}`)
)

// capturedFrom is the API of a merchant who has made these captures of one authorization for 100.
func capturedFrom(t *testing.T, all ...at.Object) *standIn {
	payments := at.Object{"authorizations": at.Array(held.With("status", `"CAPTURED"`)), "captures": at.Array(all...)}
	order := orderOf("COMPLETED").With("purchase_units", at.Array(at.Object{"payments": payments.String()}))
	return &standIn{t: t, objects: map[string]at.Object{captures + "/C1": all[0], orders + "/O1": order}}
}

// orderAfter is how an order that is expected to bring 100 ends.
func orderAfter(t *testing.T, items ...ingest.Listed) string {
	hundred, _ := domain.ParseAmount("100")
	expect := &input.Command{Expect: &input.Expectation{Amount: hundred, Currency: "USD"}}
	objects, key, adapter := fold.Objects{}, domain.OrderKey("o1", false), Describe()
	objects.Apply(input.Event{Source: key.Source, ID: "e", Origin: input.FromOperator, StoredAt: at.At(0)},
		input.Reading{Kind: domain.Order, ObjectID: key.ID, Command: expect})
	for n, item := range items {
		e := input.Event{
			Source: "shop", ID: fmt.Sprint(n), Origin: item.Origin, Body: item.Body, StartedAt: item.StartedAt, StoredAt: at.At(1000 + n),
		}
		objects.Apply(e, at.Must(t)(adapter.ReadEvent(e)))
	}
	state := objects[key]
	return fmt.Sprintf("%s %s shipped=%t reviews=%d",
		state.Object().Status, state.Object().AmountPaid, state.Shipped(), len(state.Reviews()))
}

func TestAFinalCaptureCountsForWhatWasStillAuthorized(t *testing.T) {
	const covered, short = "paid 80 shipped=true reviews=0", "partially_paid 80 shipped=false reviews=1"
	open := finalCapture.With("final_capture", "false")
	earlier := open.With("id", `"C0"`, "amount", usd("5"))
	for name, c := range map[string]struct {
		api  *standIn
		want string
	}{
		"final":                           {capturedFrom(t, finalCapture), covered},
		"more may follow":                 {capturedFrom(t, open), short},
		"after a declined one":            {capturedFrom(t, finalCapture, earlier.With("status", `"DECLINED"`)), covered},
		"after one that has yet to count": {capturedFrom(t, finalCapture, earlier.With("status", `"PENDING"`)), short},
		"its order is gone":               {&standIn{t: t, objects: map[string]at.Object{captures + "/C1": finalCapture}}, short},
	} {
		// The webhook is the newest, and must not undo what the lookup found.
		events := []ingest.Listed{
			at.Webhook(hook(0, "PAYMENT.AUTHORIZATION.CREATED", held)), c.api.answerTo("C1", 5),
			at.Webhook(hook(9, "PAYMENT.CAPTURE.COMPLETED", c.api.objects[captures+"/C1"])),
		}
		for _, order := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
			if got := orderAfter(t, events[order[0]], events[order[1]], events[order[2]]); got != c.want {
				t.Errorf("%s, in the order %v: got %s, want %s", name, order, got, c.want)
			}
		}
	}
	both := capturedFrom(t, finalCapture, earlier).answerTo("O1", 5)
	if got, want := orderAfter(t, both), "paid 85 shipped=true reviews=0"; got != want {
		t.Errorf("two captures, found by their order: got %s, want %s", got, want)
	}
}

func TestOnlyTheCaptureOfAnAuthorizationAsksForItsOrder(t *testing.T) {
	asking := input.Settings{CanLookUp: true}
	completed := func(fields ...string) at.Object {
		return hook(1, "PAYMENT.CAPTURE.COMPLETED", finalCapture.With(fields...))
	}
	at.Read(t, read, []at.Case{
		{Name: "final", Body: completed(), Settings: asking, Want: "ask charge C1; "},
		{Name: "no credentials", Body: completed(), Want: "charge C1 "},
		{Name: "not final", Body: completed("final_capture", "false"), Settings: asking, Want: "ask charge C1; "},
		{Name: "captured at once", Body: completed("supplementary_data", `{"related_ids":{"order_id":"O1"}}`), Settings: asking,
			Want: "charge C1 "},
	})
}
