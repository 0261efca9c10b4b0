package btcpay

import (
	"strconv"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

type event struct {
	DeliveryID         payload.Value `json:"deliveryId"`
	OriginalDeliveryID payload.Value `json:"originalDeliveryId"`
	// MisspeltID is the same before version 1.1.0.
	MisspeltID     payload.Value `json:"orignalDeliveryId"`
	Type           payload.Value `json:"type"`
	Timestamp      payload.Value `json:"timestamp"`
	StoreID        payload.Value `json:"storeId"`
	InvoiceID      payload.Value `json:"invoiceId"`
	Metadata       payload.Value `json:"metadata"`
	ManuallyMarked payload.Value `json:"manuallyMarked"`
	PartiallyPaid  payload.Value `json:"partiallyPaid"`
	PullPaymentID  payload.Value `json:"pullPaymentId"`
	PayoutState    payload.Value `json:"payoutState"`
	Subscriber     *subscriber   `json:"subscriber"`
	AutoRenew      payload.Value `json:"autoRenew"`
}

func (e *event) id() payload.Value {
	for _, id := range []payload.Value{e.OriginalDeliveryID, e.MisspeltID} {
		if id.Given() {
			return id
		}
	}
	return e.DeliveryID
}

// aboutSubscriber is the meaning of an event that carries a subscriber, and no invoice.
const aboutSubscriber domain.Status = ""

// events gives the status that each name stands for, since an event does not hold its invoice.
var events = payload.Table[domain.Status]{
	Read: map[string]domain.Status{
		"invoicecreated": domain.Pending, "invoicereceivedpayment": domain.Pending, "invoicepaymentsettled": domain.Pending,
		"invoiceprocessing": domain.Authorized, "invoicesettled": domain.Paid, "invoiceexpired": domain.Expired,
		"invoiceexpiredpaidpartial": domain.Underpaid, "invoicepaidafterexpiration": domain.Underpaid, "invoiceinvalid": domain.Failed,

		"subscribercreated": aboutSubscriber, "subscribercredited": aboutSubscriber, "subscribercharged": aboutSubscriber,
		"subscriberactivated": aboutSubscriber, "subscriberphasechanged": aboutSubscriber, "subscriberdisabled": aboutSubscriber,
		"subscriberneedupgrade": aboutSubscriber, "paymentreminder": aboutSubscriber, "planstarted": aboutSubscriber,
	},
	Ignore: map[string][]string{
		"It only offers a refund, which the payer has yet to claim, and gives no amount.":   {"invoicerefund"},
		"A payout counts only as a refund, once it is completed, and only with an API key.": {"payoutcreated", "payoutapproved", "payoutupdated"},
		"A payment request's invoices have events of their own.":                            {"paymentrequest*"},
	},
}

func read(body []byte, settings input.Settings) (input.Reading, error) {
	var e event
	r, err := payload.Decode(body, &e)
	if err != nil {
		return input.Reading{}, err
	}
	name := e.Type.Word()
	status, ignored, known := events.Find(name)
	reading, foreign := ofOtherStore(e.StoreID, settings)
	switch err = payload.CheckEventID(e.id()); {
	case err != nil || foreign:
	case name == "":
		r.Refuse("type", e.Type, "an event's name")
	case strings.HasPrefix(e.InvoiceID.Text(), "__test__"):
		reading.Ignored = "It was sent by the webhook's test button."
	case e.Subscriber != nil:
		reading = e.Subscriber.read(r, settings, name == "planstarted" && r.Flag("autoRenew", e.AutoRenew))
	case e.PayoutState.Word() == "completed" && e.PullPaymentID.Text() != "" && settings.CanLookUp:
		reading.Ask = input.Ref{Type: pullPayment, ID: r.ID("pullPaymentId", e.PullPaymentID)}
	case !known:
		reading = ignored
	case status == aboutSubscriber:
		r.Fail("subscriber", "missing")
	default:
		reading = e.read(r, status, settings)
	}
	reading.Type = e.Type.Text()
	if err != nil || reading.Ignored != "" {
		return reading, err
	}
	reading.At = r.Time("timestamp", e.Timestamp)
	return reading, r.Err()
}

// read leaves the outcome to a lookup if there can be one, so that nothing ships before its amount is known.
func (e *event) read(r *payload.Reader, status domain.Status, settings input.Settings) input.Reading {
	reading := input.Reading{Kind: domain.Charge, ObjectID: r.ID("invoice id", e.InvoiceID)}
	s := input.Snapshot{Status: status, PartOf: partOf(e.Metadata)}
	describe(&s, e.Metadata, settings)
	reading.Succeeded = s.Status == domain.Paid
	switch {
	case settings.CanLookUp:
		reading.Ask = input.Ref{Type: e.refType(r, status), ID: reading.ObjectID}
		if s.Status != domain.Authorized {
			s.Status = domain.Pending
		}
	case s.Status == domain.Paid:
		s.PaidAt = r.Time("timestamp", e.Timestamp)
	case s.Status == domain.Expired && r.Flag("partiallyPaid", e.PartiallyPaid):
		s.Status = domain.Underpaid
	case s.Status == domain.Failed && r.Flag("manuallyMarked", e.ManuallyMarked):
		s.Status = domain.Canceled
	}
	s.Tentative = tentative(s.Status)
	reading.Snapshots = []input.Snapshot{s}
	return reading
}

// markedRef begins the Ref type for an invoice that was marked as settled, and the time in Unix seconds follows.
// Only the webhook has that time, and only the lookup says paid, so the question carries it from one to the other.
const markedRef = "marked@"

func (e *event) refType(r *payload.Reader, status domain.Status) string {
	at := r.Time("timestamp", e.Timestamp)
	if status != domain.Paid || !r.Flag("manuallyMarked", e.ManuallyMarked) || at.IsZero() {
		return string(domain.Charge)
	}
	return markedRef + strconv.FormatInt(at.Unix(), 10)
}

// tentative reports an outcome that BTCPay reached by itself, and that a person may overrule by marking the invoice.
func tentative(status domain.Status) bool {
	return status == domain.Expired || status == domain.Underpaid || status == domain.Failed
}
