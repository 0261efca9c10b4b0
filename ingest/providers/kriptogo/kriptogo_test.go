package kriptogo

import (
	"testing"

	"github.com/paystate/paystate/domain/input"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

var usdt = input.Settings{Currency: "USDT"}

func paid(received string, fields ...string) at.Object {
	return at.Object{"invoice_id": `"i1"`, "status": `"PAID"`, "amount": `"40.00"`}.With("paid_amount", received).With(fields...)
}

func TestRead(t *testing.T) {
	at.Read(t, readWebhook, []at.Case{
		{Name: "strings", Body: paid(`"40.00"`), Settings: usdt, Want: "charge i1 [{status:paid,currency:USDT,amount:40,received:40}]"},
		{Name: "numbers", Body: paid("1e-7", "invoice_id", "12345678901234567890", "amount", ""), Settings: usdt, Want: "charge 12345678901234567890 [{status:paid,currency:USDT,received:0.0000001}]"},
		{Name: "no figure at all", Body: paid("", "amount", ""), Settings: usdt, Want: "charge i1 [{status:paid}]"},
		{Name: "the price is no proof of payment", Body: paid("null"), Settings: usdt, Want: "unreadable: paid_amount: missing"},
		{Name: "a new status", Body: paid("40", "status", `"REFUNDED"`), Settings: usdt, Want: `unreadable: status: "REFUNDED" is not PAID`},
		{Name: "a decimal comma", Body: paid(`"40,5"`), Settings: usdt, Want: `unreadable: paid_amount: amount "40,5" is not`},
		{Name: "not an id", Body: paid("40", "invoice_id", "true"), Settings: usdt, Want: `unreadable: invoice_id: "true" is not a string or a number`},
		{Name: "no currency set", Body: paid("40"), Want: "unreadable: currency: missing beside an amount: set the source's currency"},
	})
}

func TestHistories(t *testing.T) {
	at.Run(t, at.ReaderOf(Describe()), usdt, []at.Scenario{
		{Name: "one invoice in two bodies", Events: []at.Object{paid(`"40.00"`), paid("40", "tx", `"0x1"`)}, Want: "paid 40 USDT order_paid=40", Facts: at.Shipped},
		{Name: "short", Events: []at.Object{paid(`"39.99"`)}, Want: "underpaid 40 USDT underpayment=39.99 review=underpaid", Facts: at.NotShipped},
		{Name: "nothing at all", Events: []at.Object{paid("0")}, Want: "underpaid 40 USDT review=underpaid", Facts: at.NotShipped},
		{Name: "topped up", Events: []at.Object{paid("15"), paid("40")}, Want: "paid 40 USDT order_paid=40", Facts: at.Shipped},
		{Name: "beyond a float", Events: []at.Object{paid("7.300000000000000001", "amount", "")}, Want: "paid 7.300000000000000001 USDT order_paid=7.300000000000000001"},
	})
}

func FuzzPayload(f *testing.F) {
	at.Fuzz(f, Describe(), paid(`"40.00"`), paid("1e3", "invoice_id", "7"))
}
