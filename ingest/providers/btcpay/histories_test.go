package btcpay

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

var (
	alone  = input.Settings{Options: "store_id=S1"}
	asking = input.Settings{Options: "store_id=S1", CanLookUp: true}

	created = at.Object{
		"id": `"I1"`, "storeId": `"S1"`, "type": `"Standard"`, "status": `"New"`, "additionalStatus": `"None"`, "amount": `"25.00"`,
		"paidAmount": `"0"`, "currency": `"USD"`, "metadata": `{"orderId":"o1"}`, "createdTime": at.Unix(0),
	}
	member = at.Object{
		"customer": `{"id":"cust_1"}`, "offering": `{"id":"offering_1"}`, "plan": `{"id":"plan_1"}`, "phase": `"Normal"`,
		"isSuspended": "false", "autoRenew": "true", "periodEnd": at.Unix(10), "trialEnd": "null",
	}
)

// state is the invoice as a lookup gives it, with a transfer in each of the given statuses.
func state(status, additional, paid, due string, transfers ...string) at.Object {
	var payments []string
	for _, transfer := range transfers {
		payments = append(payments, fmt.Sprintf(`{"status":%q,"receivedDate":%s,"destination":"bc1q"}`, transfer, at.Unix(1)))
	}
	return created.With("status", at.Text(status), "additionalStatus", at.Text(additional), "paidAmount", at.Text(paid),
		"_payment_methods", fmt.Sprintf(`[{"due":%q,"payments":[%s]}]`, due, strings.Join(payments, ",")))
}

func notification(second int, name string, fields ...string) at.Object {
	return at.Object{
		"originalDeliveryId": fmt.Sprintf(`"D%d"`, second), "type": at.Text(name), "timestamp": at.Unix(second), "storeId": `"S1"`,
		"invoiceId": `"I1"`, "metadata": `{"orderId":"o1"}`,
	}.With(fields...)
}

func hook(second int, name string, fields ...string) ingest.Listed {
	return at.Webhook(notification(second, name, fields...))
}

func TestHistories(t *testing.T) {
	const sold = "provider USD=25, sales USD=-25"
	expired := at.Lookup(5, state("Expired", "None", "0", "0.00025"))
	late := at.Lookup(7, state("Expired", "PaidLate", "25.0004", "0", "Settled"))
	at.RunHistories(t, Describe(), asking, []at.History{{
		Name: "settled, with a satoshi's rounding",
		Events: []ingest.Listed{
			hook(1, "InvoiceProcessing"), at.Lookup(2, state("Processing", "None", "25.0004", "0", "Processing")),
			hook(3, "InvoiceSettled"), at.Lookup(4, state("Settled", "None", "25.0004", "0", "Settled")),
		},
		Objects: "I1 paid order=o1", Balances: sold, Facts: map[domain.FactType]int{domain.ChargeFulfill: 1, domain.OrderFulfill: 1},
	}, {
		Name:    "nothing ships before the amount is known",
		Events:  []ingest.Listed{hook(0, "InvoiceCreated"), hook(3, "InvoiceSettled")},
		Objects: "I1 pending order=o1", Facts: at.NotShipped,
	}, {
		Name: "the payer replaces the transaction with a smaller one",
		Events: []ingest.Listed{
			at.Lookup(1, state("Processing", "None", "25", "0", "Processing")),
			at.Lookup(2, state("New", "PaidPartial", "20", "0.00005", "Processing")),
			at.Lookup(5, state("Expired", "PaidPartial", "10", "0.00015", "Invalid", "Settled")),
		},
		Objects: "I1 underpaid order=o1 review=underpaid", Balances: "owed_to_payers USD=-10, provider USD=10", Facts: at.NotShipped,
	}, {
		Name:    "within the store's tolerance",
		Events:  []ingest.Listed{at.Lookup(0, created), at.Lookup(4, state("Settled", "PaidPartial", "24.9", "0.000001", "Settled"))},
		Objects: "I1 paid order=o1", Balances: "provider USD=24.9, sales USD=-24.9", Facts: at.Shipped,
	}, {
		Name: "an excess counts once it is confirmed",
		Events: []ingest.Listed{
			at.Lookup(4, state("Settled", "PaidOver", "40", "-0.00015", "Settled", "Processing")),
			at.Lookup(6, state("Settled", "PaidOver", "30", "-0.00005", "Settled", "Invalid", "Settled")),
		},
		Objects: "I1 paid order=o1 review=overpaid", Balances: "owed_to_payers USD=-5, provider USD=30, sales USD=-25",
	}, {
		Name:    "paid late, which waits for a person",
		Events:  []ingest.Listed{expired, at.Lookup(6, state("Expired", "PaidLate", "25.0004", "0", "Processing")), late},
		Objects: "I1 underpaid order=o1 review=underpaid", Balances: "owed_to_payers USD=-25, provider USD=25", Facts: at.NotShipped,
	}, {
		Name:    "paid late, and marked as settled",
		Events:  []ingest.Listed{expired, late, at.Lookup(9, state("Settled", "Marked", "25.0004", "0", "Settled"))},
		Objects: "I1 paid order=o1", Balances: sold, Facts: at.Shipped,
	}, {
		Name: "marked as settled, then as invalid",
		Events: []ingest.Listed{
			late, at.Lookup(9, state("Settled", "Marked", "25", "0", "Settled")),
			at.Lookup(10, state("Invalid", "Marked", "25", "0", "Settled")),
		},
		Objects: "I1 paid order=o1", Balances: "chargebacks USD=25, sales USD=-25",
	}, {
		Name: "marked as invalid, then as settled",
		Events: []ingest.Listed{
			at.Lookup(9, state("Invalid", "Marked", "25", "0", "Settled")),
			at.Lookup(10, state("Settled", "Marked", "25", "0", "Settled")),
		},
		Objects: "I1 paid order=o1", Balances: sold,
		Facts: map[domain.FactType]int{domain.ChargeFulfill: 1, domain.ChargeDisputeWon: 0},
	}, {
		Name:    "marked as settled, though nothing came",
		Events:  []ingest.Listed{expired, at.Lookup(9, state("Settled", "Marked", "0", "0.00025"))},
		Objects: "I1 paid order=o1", Facts: at.Shipped,
	}, {
		Name: "a top-up has no price until it is paid",
		Events: []ingest.Listed{
			at.Lookup(0, created.With("type", `"TopUp"`, "amount", `"0"`)),
			at.Lookup(4, state("Settled", "None", "25", "0", "Settled")),
		},
		Objects: "I1 paid order=o1", Balances: sold,
	}, {
		Name: "a subscriber renews and lapses",
		Events: []ingest.Listed{
			hook(0, "SubscriberCreated", "subscriber", member.With("phase", `"Expired"`, "periodEnd", "null").String()),
			hook(1, "PlanStarted", "subscriber", member.String(), "autoRenew", "false"),
			hook(10, "PlanStarted", "subscriber", member.With("periodEnd", at.Unix(20)).String(), "autoRenew", "true"),
			hook(30, "SubscriberDisabled", "subscriber", member.With("phase", `"Expired"`, "periodEnd", at.Unix(20)).String()),
		},
		Objects: "offering_1:cust_1 unpaid", Facts: map[domain.FactType]int{domain.SubscriptionRenewed: 1},
	}})
}

func TestPaymentRequests(t *testing.T) {
	const metadata = `{"orderId":"o1","paymentRequestId":"R1"}`
	part := func(id, amount string) at.Object {
		return state("Settled", "None", amount, "0", "Settled").With("id", at.Text(id), "amount", at.Text(amount), "metadata", metadata,
			"_payment_request", `{"amount":"500","currency":"USD"}`)
	}
	first := at.Lookup(4, part("I1", "1"))
	at.RunHistories(t, Describe(), asking, []at.History{{
		Name: "a part ships nothing", Events: []ingest.Listed{hook(3, "InvoiceSettled", "metadata", metadata), first},
		Objects: "I1 paid order=o1, o1 partially_paid review=underpaid", Balances: "provider USD=1, sales USD=-1", Facts: map[domain.FactType]int{domain.OrderFulfill: 0},
	}, {
		Name: "the rest ships it, with no surplus", Events: []ingest.Listed{first, at.Lookup(9, part("I2", "499"))},
		Objects: "I1 paid order=o1, I2 paid order=o1", Balances: "provider USD=500, sales USD=-500",
		Facts: map[domain.FactType]int{domain.OrderFulfill: 1},
	}})
}

func TestAPaymentRequestThatCannotBeReadIsAskedForAgain(t *testing.T) {
	api, client := store(t, []at.Object{state("Settled", "None", "25", "0", "Settled").With("metadata", `{"orderId":"PAY_REQUEST_R1"}`)}, func() {})
	body, err := api.Lookup(t.Context(), client, input.Ref{Type: "charge", ID: "I1"})
	r := at.Must(t)(readLookup(body, asking))
	if err != nil || r.Snapshots[0].Status != domain.Paid || !r.Snapshots[0].PartOf.Partial {
		t.Fatalf("the invoice must be booked, and wait: %+v, %v", r, err)
	}
	if _, err := api.Lookup(t.Context(), client, r.Ask); err == nil || !strings.Contains(err.Error(), "canviewpaymentrequests") {
		t.Errorf("asking for %v gave %v", r.Ask, err)
	}
}

func TestTheTaxInAnInvoiceIsNoSale(t *testing.T) {
	l := at.NewLedger(t, Describe(), asking)
	_ = l.Hear(at.Lookup(4, state("Settled", "None", "25", "0", "Settled").With("metadata", `{"taxIncluded":5}`)))
	l.Expect("I1 paid", "provider USD=25, sales USD=-20, tax USD=-5")
}

func TestHistoriesWithNoKey(t *testing.T) {
	at.RunHistories(t, Describe(), alone, []at.History{{
		Name: "expired in part, then marked as settled",
		Events: []ingest.Listed{
			hook(1, "InvoiceReceivedPayment"), hook(5, "InvoiceExpired", "partiallyPaid", "true"),
			hook(9, "InvoiceSettled", "manuallyMarked", "true"),
		},
		Objects: "I1 paid order=o1 review=amount_missing", Facts: at.Shipped,
	}, {
		Name: "never confirmed",
		Events: []ingest.Listed{
			hook(0, "InvoiceCreated"), hook(1, "InvoiceProcessing"), hook(9, "InvoiceInvalid", "manuallyMarked", "false"),
		},
		Objects: "I1 failed order=o1", Facts: at.NotShipped,
	}})
}

func TestRead(t *testing.T) {
	at.Read(t, read, []at.Case{
		{Name: "another store", Body: notification(0, "InvoiceSettled", "storeId", `"S2"`), Settings: asking,
			Want: `ignored: It is from the account "S2"`},
		{Name: "the test button", Body: notification(0, "InvoiceSettled", "invoiceId", `"__test__1__test__"`), Settings: asking,
			Want: "ignored"},
		{Name: "an offer of a refund", Body: notification(0, "InvoiceRefund"), Settings: asking, Want: "ignored: It only offers"},
		{Name: "money sent to others", Body: notification(0, "PayoutUpdated", "invoiceId", ""), Settings: asking, Want: "ignored"},
		{Name: "a transfer", Body: notification(0, "InvoicePaymentSettled"), Settings: asking, Want: "ask charge I1; "},
	})
}

func TestARedeliveryKeepsItsEventID(t *testing.T) {
	for _, body := range []string{
		`{"deliveryId":"D2","originalDeliveryId":"D1"}`, `{"deliveryId":"D2","orignalDeliveryId":"D1"}`, `{"deliveryId":"D1"}`,
	} {
		if id := eventID([]byte(body)); id != "D1" {
			t.Errorf("%s has the id %q", body, id)
		}
	}
}

func FuzzRead(f *testing.F) {
	at.Fuzz(f, Describe(), notification(0, "InvoiceExpired", "partiallyPaid", "true"),
		notification(0, "PlanStarted", "subscriber", member.String()), state("Settled", "Marked", "30", "-0.1", "Settled"))
}
