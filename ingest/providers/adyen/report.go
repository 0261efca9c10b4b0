package adyen

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/limits"
)

// row is one line of the settlement details report, as it is stored. All amounts are signed, and credits are positive.
type row struct {
	ID   string    `json:"id"`
	Type string    `json:"type"`
	At   time.Time `json:"at"`
	// Payment is the Psp Reference. Modification is the id of the capture, refund or dispute, or a payout's description.
	Payment      string `json:"payment,omitempty"`
	Modification string `json:"modification,omitempty"`
	// Gross is in the payment's currency, and absent from rows that are about no payment.
	Gross    *domain.Money `json:"gross,omitempty"`
	Currency string        `json:"currency"`
	Net      domain.Amount `json:"net"`
	// Fees is the sum of the commission, markup, scheme fees and interchange.
	Fees domain.Amount `json:"fees,omitzero"`
	// Batch is the merchant account, the batch's number and the currency. Payout is the payout that carried the row.
	Batch  string `json:"batch"`
	Payout string `json:"payout,omitempty"`
}

// reportPart is the body of an event. It holds one payout's row, or up to limits.OtherObjects other rows.
type reportPart struct {
	Rows []row `json:"rows,omitempty"`
	// Downloaded names a report in place of any rows, once they have all been stored.
	Downloaded string `json:"downloaded,omitempty"`
}

const merchantPayout = "merchantpayout"

// rowCauses has every type of row that is understood, in lower case.
var rowCauses = map[string]domain.Cause{
	"settled":  domain.ByPayment,
	"refunded": domain.ByRefund, "refundedreversed": domain.ByRefund,
	"chargeback": domain.ByDispute, "secondchargeback": domain.ByDispute, "chargebackreversed": domain.ByDispute,
	"fee": domain.ByFee, "invoicededuction": domain.ByFee, "misccosts": domain.ByFee, "paymentcost": domain.ByFee,
	// A balance transfer leaves one batch and enters the next, so its two rows cancel out.
	"depositcorrection": domain.ByOther, "reserveadjustment": domain.ByOther, "balancetransfer": domain.ByOther,
	merchantPayout: domain.ByPayout, "bankinstructionreturned": domain.ByPayout,
}

func (r *row) kind() string { return strings.ToLower(r.Type) }

func (r *row) isPayout() bool { return rowCauses[r.kind()] == domain.ByPayout }

// listReport reads the whole file before it gives anything, so a file with a fault books nothing.
func listReport(file []byte, found provider.Found) error {
	rows, err := parseReport(file)
	if err != nil {
		return err
	}
	nameRows(rows)
	var payouts [][]row
	others := slices.DeleteFunc(rows, func(r row) bool {
		if r.isPayout() {
			payouts = append(payouts, []row{r})
		}
		return r.isPayout()
	})
	for _, part := range append(slices.Collect(slices.Chunk(others, limits.OtherObjects)), payouts...) {
		body, err := json.Marshal(reportPart{Rows: part})
		if err != nil {
			return err
		}
		if err := found(remote.Answer(body, time.Now())); err != nil {
			return err
		}
	}
	return nil
}

// nameRows gives each row an id, and the payout of its batch. Rows have no ids of their own, so the id comes from the
// row's content. It is the same however the file is sorted or saved, and identical rows are counted.
func nameRows(rows []row) {
	seen, payouts := map[string]int{}, map[string]string{}
	for i := range rows {
		r := &rows[i]
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %s", r.kind(), r.Payment, r.Modification, r.Net))
		id := fmt.Sprintf("%s:%x", r.Batch, sum[:8])
		if seen[id]++; seen[id] > 1 {
			id = fmt.Sprintf("%s:%d", id, seen[id])
		}
		r.ID = id
		if r.kind() == merchantPayout {
			payouts[r.Batch] = min(cmp.Or(payouts[r.Batch], id), id)
		}
	}
	for i := range rows {
		rows[i].Payout = payouts[rows[i].Batch]
	}
}

func readReportPart(body []byte, _ input.Settings) (input.Reading, error) {
	var part reportPart
	fields, err := payload.Decode(body, &part)
	switch {
	case err != nil:
		return input.Reading{}, err
	case fields.Err() != nil:
		return input.Reading{}, fields.Err()
	case part.Downloaded != "":
		return input.Reading{Type: payload.LookupType, Ignored: "The report has been downloaded, and its rows have their own events."}, nil
	case len(part.Rows) == 0:
		return input.Reading{}, errors.New("rows: missing")
	}
	reading := part.Rows[0].read()
	for i := range part.Rows[1:] {
		reading.Also = append(reading.Also, part.Rows[i+1].read())
	}
	reading.Type = "settlement_details"
	return reading, nil
}

func (r *row) read() input.Reading {
	if r.isPayout() {
		return r.payout()
	}
	cause, known := rowCauses[r.kind()]
	m := input.Movement{Cause: cmp.Or(cause, domain.ByOther), Category: r.Type, Amount: r.Net, At: r.At}
	if cause == domain.ByPayment || cause == domain.ByRefund || cause == domain.ByDispute {
		r.addPayment(&m)
	}
	transaction := payload.Carried(r.Payout, payload.Transaction(r.ID, r.Currency, m))
	if !known {
		transaction.Snapshots[0].Concern = &input.Concern{Reason: domain.ReviewUnknownRow, About: r.Type}
	}
	return transaction
}

// addPayment splits the net into a gross and a fee. In one currency the fee is all that parts the two, which also covers
// a chargeback's fee and columns that Adyen may add. After a conversion it is the sum of the fee columns.
func (r *row) addPayment(m *input.Movement) {
	m.ChargeID, m.Fee = r.Payment, r.Fees
	if r.Gross != nil && r.Gross.Currency == r.Currency {
		m.Fee = r.Gross.Amount.Sub(r.Net)
	} else {
		m.Original = r.Gross
	}
	m.Amount = r.Net.Add(m.Fee)
	if m.Cause == domain.ByRefund {
		m.RefundID = r.Modification
	}
	if m.Cause == domain.ByDispute {
		m.DisputeID = r.Modification
	}
}

// payout is a transfer to the bank. One that the bank returned does not name the original, so it is a transfer back.
func (r *row) payout() input.Reading {
	reading := input.Reading{Kind: domain.Payout, ObjectID: r.ID, Snapshots: []input.Snapshot{{
		Status: domain.Paid, Currency: r.Currency, Amount: new(r.Net.Abs()), FromBank: r.Net.Sign() > 0,
		PaidAt: r.At, ArrivesAt: r.At, BankReference: r.Modification,
	}}}
	reading.Also = []input.Reading{payload.Withdrawal(reading, r.At)}
	return reading
}
