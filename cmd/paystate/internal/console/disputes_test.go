package console_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/paystate/paystate/domain"
)

// disputable is a source whose payments and disputes can have any figures. Only a lost dispute withholds, unless it is held.
const disputable = `
  acme:
    provider: custom
    secrets: [whsec_3]
    custom:
      signature: {header: X-Signature}
      charge: {when: {$.received: ["*"]}, id: $.id, status: paid, order_ref: $.order, amount: $.amount, received: $.received,
        amount_unit: major, currency: EUR}
      dispute:
        - {when: {$.dispute: ["*"]}, id: $.id, charge_id: $.id, status: $.dispute, amount: $.amount, amount_unit: major, currency: EUR,
          withheld_only_if_lost: true}
        - {when: {$.held: ["*"]}, id: $.id, charge_id: $.id, status: open, amount: $.held, amount_unit: major, currency: EUR}
`

func (w *world) receive(id, order string, received int) {
	w.t.Helper()
	w.Deliver(w.t, "acme", fmt.Sprintf(`{"id":%q,"order":%q,"amount":100,"received":%d}`, id, order, received))
}

func (w *world) dispute(id string, status domain.DisputeStatus, amount int) {
	w.t.Helper()
	w.Deliver(w.t, "acme", fmt.Sprintf(`{"id":%q,"dispute":%q,"amount":%d}`, id, status, amount))
}

func TestWhatADisputeTookIsNotToBeRefunded(t *testing.T) {
	w := startWith(t, "", disputable)
	v := w.stranger()
	w.receive("ch_short", "SHORT", 60)
	w.dispute("ch_short", domain.DisputeLost, 60)
	v.search("ch_short").shows(http.StatusOK, "A dispute withholds 60.00 EUR. Nothing is owed").hides("still owed", "refund it", "Refund 6")
	w.receive("ch_whole", "SHORT", 100)
	v.search("SHORT").shows(http.StatusOK, "A dispute withholds 60.00 EUR").hides("What to keep", "Refund 6", "Refund it instead")

	w.receive("ch_part", "PART", 60)
	w.dispute("ch_part", domain.DisputeLost, 20)
	v.search("ch_part").shows(http.StatusOK, "40.00 EUR is still owed")

	w.receive("ch_over", "OVER", 150)
	w.dispute("ch_over", domain.DisputeLost, 30)
	v.search("ch_over").shows(http.StatusOK, "Refund 20.00 EUR of this charge")
	v.search("OVER").shows(http.StatusOK, "ch_over at acme 100.00 EUR 20.00 EUR")

	// The order's surplus has already allowed for the dispute.
	w.receive("ch_other", "OVER", 100)
	v.search("ch_over").shows(http.StatusOK, "Refund 120.00 EUR of this charge")
	v.search("OVER").shows(http.StatusOK, "Refund 120.00 EUR of ch_over")
}

func TestARefundWaitsForAnOpenDispute(t *testing.T) {
	w := startWith(t, "", disputable)
	v := w.stranger()
	w.receive("ch_short", "SHORT", 60)
	w.receive("ch_over", "OVER", 150)
	w.receive("ch_1", "TWICE", 100)
	w.receive("ch_2", "TWICE", 100)
	for _, id := range []string{"ch_short", "ch_over", "ch_2"} {
		w.dispute(id, domain.DisputeOpen, 50)
		v.search(id).shows(http.StatusOK, "until its dispute is decided").hides("refund it", "Refund 5", "Refund 1")
	}
	v.search("TWICE").shows(http.StatusOK, "Refund nothing of").hides("Refund 1")

	w.receive("ch_held", "HELD", 60)
	w.Deliver(t, "acme", `{"id":"ch_held","held":60}`)
	v.search("ch_held").shows(http.StatusOK, "until its dispute is decided").hides("still owed", "Nothing is owed")

	w.dispute("ch_2", domain.DisputeWon, 50)
	v.search("TWICE").shows(http.StatusOK, "Refund 100.00 EUR of ch_2")
}
