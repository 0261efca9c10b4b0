package console_test

import (
	"bytes"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/internal/assert"
)

// payOut has four payouts arrive ten days ago, and one still on its way. The statement has po_1 by its reference, lacks
// po_missing, and has one line that could be either twin.
func (w *world) payOut() (statement string) {
	arrived := time.Now().Add(-10 * day)
	w.Deliver(w.t, "cards", stripePayout("po_1", "paid", 123456, "TRACE-1", arrived), stripePayout("po_missing", "paid", 7700, "", arrived),
		stripePayout("po_twin_a", "paid", 5000, "", arrived), stripePayout("po_twin_b", "paid", 5000, "", arrived),
		stripePayout("po_coming", "in_transit", 900, "", time.Now()))
	on := func(days int) string { return arrived.UTC().AddDate(0, 0, days).Format(time.DateOnly) }
	return fmt.Sprintf("Date,Amount,Currency,Description\n%s,-3000.00,EUR,Salary of Ana\n%s,1234.56,EUR,STRIPE TRACE-1 <b>\n"+
		"%[2]s,50.00,EUR,STRIPE\n%s,-9.00,EUR,Bank fee\n", on(-5), on(0), on(9))
}

func (v *visitor) upload(p page, statement string, pairs ...string) page {
	v.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for pairs = append(pairs, "csrf", p.formToken()); len(pairs) > 0; pairs = pairs[2:] {
		assert.NoError(v.t, form.WriteField(pairs[0], pairs[1]))
	}
	file, err := form.CreateFormFile("statement", "statement.csv")
	assert.NoError(v.t, err)
	_, _ = io.WriteString(file, statement) // a buffer takes it all
	assert.NoError(v.t, form.Close())
	return v.do(http.MethodPost, p.find(`action="(/bank/import[^"]*)"`), body.String(), []string{"Content-Type", form.FormDataContentType()})
}

func TestAStatementIsImportedAndItsDoubtsAreSettled(t *testing.T) {
	w := startWith(t, tokens, stripes)
	statement, v := w.payOut(), w.signIn(writeToken)
	bank := v.get("/bank").shows(http.StatusOK, "No statement has been imported", "Not checked yet", "po_1")
	v.upload(bank, "not a statement", "currency", "EUR").shows(http.StatusUnprocessableEntity, "That was not done").find(`name="currency" value="(EUR)"`)
	v.upload(bank, statement, "dry_run", "yes").shows(http.StatusOK, "Checked, and not stored: 4 lines", "Would match", "No statement has been imported")

	// It is larger than any other form may be.
	bank = v.upload(bank, statement+strings.Repeat("\n", 100_000)).shows(http.StatusOK, "Imported: 4 lines", "1 payout matched, 1 missing, and 1 line in doubt",
		"po_missing at cards 77.00 EUR", "STRIPE TRACE-1 <b>", "−1,724.44 EUR").hides("Salary")
	bank = v.submit(bank, `/bank/match[^"]*po_twin_b`).shows(http.StatusOK, "Matched. That books nothing").hides("In doubt")
	v.search("po_twin_b").shows(http.StatusOK, "On the bank statement")
	v.submit(bank, `/bank/match[^"]*po_1[^"]*undo`).shows(http.StatusOK, "Set apart", "Match them after all")
	v.search("po_1").hides("On the bank statement")
	v.submit(bank, `/bank/match[^"]*po_missing`, "day", time.Now().UTC().Format(time.DateOnly)).shows(http.StatusOK, "Matched.")
	v.search("po_missing").shows(http.StatusOK, "On the bank statement")

	v.get("/balances").shows(http.StatusOK, "Payouts in transit now", "po_coming")
	v.search("po_coming").shows(http.StatusOK, "This payout is in transit")
}

func TestACorrectionIsBookedOnceAndShowsOnItsCharge(t *testing.T) {
	w := start(t, tokens)
	w.charge("ch_1", "A", "paid", 10000)
	v := w.signIn(writeToken)
	form := v.get(v.search("ch_1").find(`href="(/corrections\?[^"]*)"`))
	form.find(`name="object" value="(ch_1)"`)
	book := func(amount, currency string) page {
		return v.submit(form, "/correct", "source", "kroko", "object", "ch_1", "direction", "less", "account", "fees",
			"amount", amount, "currency", currency, "note", "a fee on the invoice")
	}
	for sum, cause := range map[[2]string]string{{"1,50", "BRL"}: "without a sign, commas", {"1.50", "UDS"}: "UDS", {"1.505", "BRL"}: "decimals"} {
		book(sum[0], sum[1]).shows(http.StatusUnprocessableEntity, cause).find(`>(a fee on the invoice)</textarea>`)
	}
	for range 2 { // a double click
		book("1.50", "brl").shows(http.StatusOK, "The correction is booked.")
	}
	v.search("ch_1").shows(http.StatusOK, "a fee on the invoice by support −1.50 BRL")
	v.get("/balances").shows(http.StatusOK, "kroko owes us 98.50 BRL")

	// If the store fails, the entry may be booked or not, so sending the form again must not make another.
	w.Store.Close()
	const key = `action="/correct[^"]*key=(\w+)`
	if again := book("2", "BRL").shows(http.StatusServiceUnavailable, "may not have been done"); again.find(key) != form.find(key) {
		t.Error("the form has a new key")
	}
}

func TestBalancesShowASurplusAndAFailedRefundAsOwed(t *testing.T) {
	w := startWith(t, "", stripes)
	now := time.Now()
	w.Deliver(t, "cards", paidIntent("pi_1", "A", "cus_1", 10000, now), paidIntent("pi_2", "A", "cus_1", 10000, now.Add(time.Second)),
		paidIntent("pi_3", "B", "cus_1", 10000, now), refund("pi_3", "failed", 6000))
	v := w.stranger()
	p := v.get("/balances").shows(http.StatusOK, "What we owe payers now 160.00 EUR", "pi_2 at cards 100.00 EUR A", "pi_3 at cards 60.00 EUR B Refund failed")
	p.find(`href="(/charge\?id=pi_2[^"]*)"`)
	p.find(`href="(/order\?ref=B)"`)
	v.get(p.find(`href="([^"]*owed.csv[^"]*)"`)).shows(http.StatusOK, "pi_3,B,refund_failed,60")
}
