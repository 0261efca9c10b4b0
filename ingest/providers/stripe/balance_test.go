package stripe

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/paystate/paystate/domain/fold"
	"github.com/paystate/paystate/domain/input"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

func transaction(id, category string, amount, fee int, source at.Object, fields ...string) at.Object {
	t := objectOf(kindTransaction, id, "available").With(
		"reporting_category", at.Text(category), "amount", strconv.Itoa(amount), "fee", strconv.Itoa(fee), "net", strconv.Itoa(amount-fee))
	if source != nil {
		t = t.With("source", source.String())
	}
	return t.With(fields...)
}

func TestTransactions(t *testing.T) {
	of := func(category string, amount, fee int, source at.Object, fields ...string) at.Object {
		return lookedUp(transaction("txn_1", category, amount, fee, source, fields...))
	}
	yen := []string{"currency", `"jpy"`}
	checkReadings(t, readLookup,
		says{"a payment", of("charge", 8000, 262, charge(8000, 0)),
			"kind:transaction,object_id:txn_1 movement:{cause:payment,category:charge,amount:80,fee:2.62,charge_id:pi_1,at:00Z}", ""},
		says{"a lone charge", of("charge", 8000, 0, charge(8000, 0, lone...)), "charge_id:ch_1", ""},
		says{"yen into dollars", of("charge", 5300, 0, charge(8000, 0, yen...)), "amount:53, original:{amount:8000,currency:JPY}", ""},
		says{"dollars into dinars", of("charge", 24560, 0, charge(8000, 0), "currency", `"kwd"`), "amount:24.56, original:{amount:80,", ""},
		says{"captured in part", of("charge", 5300, 0, charge(5000, 3000, yen...)), "original:{amount:5000,", ""},
		says{"the uncaptured rest", of("partial_capture_reversal", -1988, -50, refund("re_0", 0, 3000, yen...)),
			"cause:payment amount:-19.88,fee:-0.5,original:{amount:0,", ""},
		says{"a refund", of("refund", -200, 0, refund("re_1", 0, 300, yen...)), "cause:refund original:{amount:-300,", ""},
		says{"its failure", of("refund_failure", 200, 0, refund("re_1", 0, 300, yen...)), "cause:refund original:{amount:300,", ""},
		says{"a dispute won", of("dispute_reversal", 5300, 0, dispute("du_1", "won", 8000).With(yen...)), "original:{amount:8000,", ""},
		says{"a little of a lost one", of("dispute_reversal", 300, 0, dispute("du_1", "lost", 8000).With(yen...)), "original:{amount:0,", ""},
		says{"a fee", of("fee", -200, 0, nil), "cause:fee amount:-2", "charge_id"},
		says{"a reserve", of("risk_reserved_funds", -200, 0, nil), "cause:other,category:risk_reserved_funds", ""},
		says{"a returned balance", of("refund", -200, 0, refund("re_1", 0, 200, "charge", "null", "payment_intent", "null")), "cause:other", ""},
		says{"withheld tax", of("charge", 8000, 900, charge(8000, 0), "fee_details", `[{"type":"withheld_tax","amount":600}]`), "fee:3,tax:6", ""},
		says{"a failed payout", of("payout_reversal", 8000, 0, payout("failed")),
			"cause:payout charge_id:po_1 also:[{kind:payout,object_id:po_1,snapshots:[{status:failed", "payout_id"},
	)
	at.Read(t, readLookup, []at.Case{
		{Name: "figures that disagree", Body: of("fee", -200, 0, nil, "net", "-100"), Want: `unreadable: net: "-100" is not`},
		{Name: "another balance", Body: of("fee", -200, 0, nil, "balance_type", `"issuing"`), Want: "ignored: It moves the"},
	})
}

func TestDisputesAndPayouts(t *testing.T) {
	moved := func(status string, transactions ...at.Object) at.Object {
		return hook(9, "charge.dispute.closed", dispute("du_1", status, 8000).With(
			"balance_transactions", array(transactions...), "reason", `"fraudulent"`, "evidence_details", `{"due_by":`+at.Unix(50)+`}`))
	}
	taken, back := transaction("txn_1", "dispute", -8000, 1500, nil), transaction("txn_2", "dispute_reversal", 300, 0, nil, "created", at.Unix(5))
	checkReadings(t, readWebhook,
		says{"partly given back", moved("lost", taken, back),
			"status:lost,reason:fraudulent,respond_by:50Z,moved_at:05Z,movements:2,taken:77 object_id:txn_1 fee:15,charge_id:pi_1", ""},
		says{"settled in euros", moved("lost", taken.With("currency", `"eur"`)), "withheld:true original:{amount:-80,currency:USD}", "movements"},
		says{"a fraud warning", hook(0, "radar.early_fraud_warning.created", part(kindFraudWarning, "issfr_1", "", 0)),
			"object_id:pi_1 fraud_warning:issfr_1", ""},
		says{"a debit from the bank", hook(7, "payout.paid", payout("paid").With("amount", "-500", "arrival_date", at.Unix(3), "trace_id", `{"value":"T1"}`)),
			"amount:5, paid_at:07Z from_bank:true,arrives_at:03Z,bank_reference:T1", ""},
	)
}

func asksAfter(t *testing.T, objects fold.Objects, origin input.Origin, body at.Object) []input.Ref {
	e := input.Event{
		Source: "shop", Origin: origin, Settings: input.Settings{CanLookUp: true}, Body: []byte(body.String()), StartedAt: at.At(9), StoredAt: at.At(9),
	}
	return objects.Apply(e, at.Must(t)(new(Describe()).ReadEvent(e))).Asks
}

func TestALostRefundIsAskedAboutThoughItsTwinWasHeard(t *testing.T) {
	objects := fold.Objects{}
	asksAfter(t, objects, input.FromWebhook, succeeded)
	asksAfter(t, objects, input.FromWebhook, hook(0, "refund.created", refund("re_1", 0, 300)))
	for id, want := range map[string]int{"re_1": 0, "re_2": 1} {
		if asks := asksAfter(t, objects, input.FromLookup, lookedUp(transaction("txn_"+id, "refund", -300, 0, refund(id, 0, 300)))); len(asks) != want {
			t.Errorf("the transaction of %s asks %v", id, asks)
		}
	}
}

func TestALostStepOfADisputeIsAskedAboutThoughAnotherWasHeard(t *testing.T) {
	moved := func(id string, amount, second int, source at.Object) at.Object {
		category := map[bool]string{true: "dispute", false: "dispute_reversal"}[amount < 0]
		return transaction(id, category, amount, 0, source, "created", at.Unix(second))
	}
	opened := func(id string, second int) at.Object {
		taken := moved("txn_"+id, -300, second, nil)
		return hook(second, "charge.dispute.created", dispute(id, "needs_response", 300).With("balance_transactions", array(taken)))
	}
	for name, c := range map[string]struct {
		listed at.Object
		asks   int
	}{
		"one that was heard":           {moved("txn_a", -300, 2, dispute("du_1", "needs_response", 300)), 0},
		"an earlier one that was not":  {moved("txn_a", -300, 1, dispute("du_0", "needs_response", 300)), 1},
		"a win before the next opened": {moved("txn_a", 300, 3, dispute("du_1", "won", 300)), 1},
		"a win in the second it began": {moved("txn_a", 300, 2, dispute("du_1", "won", 300)), 1},
	} {
		objects := fold.Objects{}
		for _, body := range []at.Object{succeeded, opened("du_1", 2), opened("du_2", 4)} {
			asksAfter(t, objects, input.FromWebhook, body)
		}
		if asks := asksAfter(t, objects, input.FromLookup, lookedUp(c.listed)); len(asks) != c.asks {
			t.Errorf("the transaction of %s asks %v", name, asks)
		}
	}
}

func TestARefundThatConvertsToNothingStillLeavesItsOwnCurrency(t *testing.T) {
	body := lookedUp(transaction("txn_1", "refund", 0, 0, refund("re_1", 0, 53, "currency", `"isk"`)))
	e := input.Event{Source: "shop", Origin: input.FromLookup, Body: []byte(body.String()), StartedAt: at.At(9), StoredAt: at.At(9)}
	var got []string
	for _, f := range (fold.Objects{}).Apply(e, at.Must(t)(new(Describe()).ReadEvent(e))).Facts {
		if f.Entry != nil {
			got = append(got, fmt.Sprint(f.Entry.Debit, " ", f.Entry.Amount, " ", f.Entry.Currency))
		}
	}
	if want := []string{"provider 0.53 ISK"}; !slices.Equal(got, want) {
		t.Errorf("debited %v, want %v", got, want)
	}
}
