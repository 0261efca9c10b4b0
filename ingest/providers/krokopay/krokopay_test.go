package krokopay

import (
	"strings"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

func bare(kind, status string, fields ...string) at.Object {
	return at.Object{"id": `"k1"`, "object": at.Text(kind), "status": at.Text(status), "amount": "12350", "currency": `"BRL"`}.With(fields...)
}

func hook(second int, name, status string, fields ...string) at.Object {
	kind, _, _ := strings.Cut(name, ".")
	return at.Object{"id": `"e1"`, "type": at.Text(name), "created_at": at.ISO(second), "data": `{"object":` + bare(kind, status, fields...).String() + `}`}
}

var noAmount = []string{"amount", "", "currency", ""}

func TestRead(t *testing.T) {
	paid := func(fields ...string) at.Object { return hook(0, "charge.paid", "paid", fields...) }
	at.Read(t, readWebhook, []at.Case{
		{Name: "paid", Body: paid(), Want: "charge k1 [{status:paid,currency:BRL,amount:123.5}]"},
		{Name: "only id and status", Body: paid(noAmount...), Settings: input.Settings{Currency: "USD"}, Want: "charge k1 [{status:paid}]"},
		{Name: "the source's currency", Body: paid("currency", "null"), Settings: input.Settings{Currency: "JPY"}, Want: "charge k1 [{status:paid,currency:JPY,amount:12350}]"},
		{Name: "ISO digits, not CLDR's", Body: paid("currency", `"iqd"`), Want: "charge k1 [{status:paid,currency:IQD,amount:12.35}]"},
		{Name: "ISO digits, not Stripe's", Body: paid("currency", `"ISK"`), Want: "charge k1 [{status:paid,currency:ISK,amount:12350}]"},
		{Name: "beyond a float", Body: paid("amount", "9007199254740993"), Want: "charge k1 [{status:paid,currency:BRL,amount:90071992547409.93}]"},
		{Name: "numbers as ids", Body: paid("id", "77", "metadata", `{"order_id":8,"x":[{}]}`), Want: "charge 77 [{status:paid,currency:BRL,amount:123.5,order_ref:8}]"},
		{Name: "another order key", Body: paid("metadata", `{"order_id":"a","ref":"b"}`), Settings: input.Settings{OrderKey: "ref"}, Want: "charge k1 [{status:paid,currency:BRL,amount:123.5,order_ref:b}]"},
		{Name: "odd metadata", Body: paid("metadata", `[1]`), Want: "charge k1 [{status:paid,currency:BRL,amount:123.5}]"},
		{Name: "a new name for a charge", Body: hook(0, "charge.touched", "failed"), Want: "charge k1 [{status:failed"},
		{Name: "the name gives a subscription's status", Body: hook(0, "subscription.paused", "", "status", ""), Want: "subscription k1 [{status:paused"},
		{Name: "the name gives a payout's status", Body: hook(0, "payout.paid", "", "status", "null"), Want: "payout k1 [{status:paid"},

		{Name: "a new name and status", Body: hook(0, "charge.disputed", "disputed"), Want: `ignored: The name "charge.disputed" is not known`},
		{Name: "another object", Body: hook(0, "customer.created", "paid", "amount", "{}"), Want: "ignored"},
		{Name: "other data", Body: hook(0, "ping", "").With("data", "[]"), Want: "ignored"},

		{Name: "the name never pays a charge", Body: paid("status", ""), Want: "unreadable: status: missing"},
		{Name: "a new status", Body: hook(0, "charge.paid", "settled"), Want: `unreadable: status: "settled" is not a known status of a charge`},
		{Name: "no id", Body: paid("id", ""), Want: "unreadable: charge id: missing"},
		{Name: "no data", Body: paid().With("data", `"x"`), Want: "unreadable: data: a JSON string"},
		{Name: "no type", Body: at.Object{}, Want: "unreadable: type: missing"},
		{Name: "major units", Body: paid("amount", "123.5"), Want: `unreadable: amount: amount "123.5" is not a whole number`},
		{Name: "negative", Body: paid("amount_refunded", "-1"), Want: "unreadable: amount_refunded: "},
		{Name: "no currency", Body: paid("currency", ""), Want: "unreadable: currency: missing beside an amount"},
		{Name: "no known minor unit", Body: paid("currency", `"USDT"`), Want: `unreadable: currency: "USDT" is not in ISO 4217`},
		{Name: "a bad time", Body: paid().With("created_at", `"today"`), Want: `unreadable: created_at: "today" is not`},
		{Name: "a renewal with no time", Body: hook(0, "subscription.renewed", "active").With("created_at", ""), Want: "unreadable: created_at: missing"},
	})
}

func TestReadLookup(t *testing.T) {
	at.Read(t, readLookup, []at.Case{
		{Name: "refunded", Body: bare("charge", "refunded", "amount_refunded", "12350"), Want: "charge k1 [{status:refunded,currency:BRL,amount:123.5,refunded_total:123.5}]"},
		{Name: "not a charge", Body: bare("payout", "paid"), Want: `unreadable: object: "payout" is not a charge`},
	})
}

func TestHistories(t *testing.T) {
	created, paid, refunded := hook(0, "charge.created", "pending"), hook(0, "charge.paid", "paid"), hook(2, "charge.refunded", "refunded")
	part := func(total string) at.Object {
		return hook(2, "charge.refunded", "partially_refunded", "amount_refunded", total)
	}
	renewed := func(second int) at.Object { return hook(second, "subscription.renewed", "active") }
	at.Run(t, at.ReaderOf(Describe()), input.Settings{}, []at.Scenario{
		{Name: "paid within a second", Events: []at.Object{created, paid}, Want: "paid 123.5 BRL order_paid=123.5", Facts: at.Shipped},
		{Name: "refunded", Events: []at.Object{created, paid, refunded}, Want: "refunded 123.5 BRL order_paid=123.5 refund=123.5"},
		{Name: "the refund is heard first", Events: []at.Object{refunded, paid}, AsWritten: true, Want: "refunded 123.5 BRL order_paid=123.5 refund=123.5", Facts: at.NotShipped},
		{
			Name: "refunded with no amounts", AsWritten: true, Want: "refunded review=amount_missing", Facts: at.NotShipped,
			Events: []at.Object{hook(2, "charge.refunded", "refunded", noAmount...), hook(1, "charge.paid", "paid", noAmount...)},
		},
		{Name: "running totals", Events: []at.Object{paid, part("150"), part("700")}, Want: "partially_refunded 123.5 BRL order_paid=123.5 refund=7", Facts: at.Shipped},
		{Name: "a refund of unknown size", Events: []at.Object{paid, part("")}, Want: "partially_refunded 123.5 BRL order_paid=123.5 review=amount_missing"},
		{Name: "the object decides", Events: []at.Object{hook(0, "charge.paid", "pending")}, Want: "pending 123.5 BRL", Facts: at.NotShipped},
		{Name: "the newer price wins", Events: []at.Object{created, hook(4, "charge.created", "pending", "amount", "200")}, Want: "pending 2 BRL"},
		{Name: "failed", Events: []at.Object{created, hook(1, "charge.failed", "failed")}, Want: "failed 123.5 BRL"},
		{Name: "paid after expiry", Events: []at.Object{hook(0, "charge.expired", "expired"), paid}, AsWritten: true, Want: "expired 123.5 BRL review=conflict", Facts: at.NotShipped},
		{Name: "paid with no amount", Events: []at.Object{hook(1, "charge.paid", "paid", noAmount...)}, Want: "paid review=amount_missing", Facts: at.Shipped},
		{Name: "the amount is in another event", Events: []at.Object{created, hook(1, "charge.paid", "paid", noAmount...)}, Want: "paid 123.5 BRL order_paid=123.5", Facts: at.Shipped},
		{
			Name: "a subscription recovers", Want: "active 123.5 BRL", Facts: map[domain.FactType]int{domain.SubscriptionRenewed: 2},
			Events: []at.Object{hook(0, "subscription.created", "active"), renewed(1), hook(2, "subscription.past_due", "past_due"), renewed(3)},
		},
		{
			Name: "one renewal in two time zones", Want: "active 123.5 BRL", Facts: map[domain.FactType]int{domain.SubscriptionRenewed: 1},
			Events: []at.Object{renewed(0), renewed(0).With("created_at", `"2026-06-01T09:00:00-03:00"`)},
		},
		{Name: "canceled is final", Events: []at.Object{hook(1, "subscription.canceled", "canceled"), hook(2, "subscription.resumed", "active")}, Want: "canceled 123.5 BRL"},
		{Name: "a payout", Events: []at.Object{hook(0, "payout.requested", "requested"), hook(1, "payout.paid", "paid")}, Want: "paid 123.5 BRL payout=123.5"},
	})
}

func FuzzPayload(f *testing.F) {
	at.Fuzz(f, Describe(), hook(0, "charge.refunded", "partially_refunded", "amount_refunded", "5", "metadata", `{"order_id":"o"}`),
		hook(0, "subscription.renewed", "active"), hook(0, "payout.paid", "paid"), bare("charge", "paid"))
}
