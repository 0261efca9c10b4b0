package adyen

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
)

// notification is a delivery of one item, which is how every event is stored.
type notification struct {
	Live  payload.Value `json:"live"`
	Items []struct {
		Item item `json:"NotificationRequestItem"`
	} `json:"notificationItems"`
}

type item struct {
	PSPReference      payload.Value `json:"pspReference"`
	OriginalReference payload.Value `json:"originalReference"`
	MerchantAccount   payload.Value `json:"merchantAccountCode"`
	MerchantReference payload.Value `json:"merchantReference"`
	EventCode         payload.Value `json:"eventCode"`
	EventDate         payload.Value `json:"eventDate"`
	Success           payload.Value `json:"success"`
	PaymentMethod     payload.Value `json:"paymentMethod"`
	Amount            struct {
		Value    payload.Value `json:"value"`
		Currency payload.Value `json:"currency"`
	} `json:"amount"`
	AdditionalData struct {
		Signature     payload.Value `json:"hmacSignature"`
		SessionID     payload.Value `json:"checkoutSessionId"`
		PaymentLinkID payload.Value `json:"paymentLinkId"`
		Shopper       payload.Value `json:"shopperReference"`
		Action        payload.Value `json:"modification.action"`
		ReasonCode    payload.Value `json:"chargebackReasonCode"`
		DefenseEndsAt payload.Value `json:"defensePeriodEndsAt"`
	} `json:"additionalData"`
}

func decode(body []byte) (*notification, *payload.Reader, error) {
	var n notification
	r, err := payload.Decode(body, &n)
	switch {
	case err != nil:
	case len(n.Items) == 0:
		err = errors.New("notificationItems: missing")
	case len(n.Items) > 1:
		err = fmt.Errorf("notificationItems: holds %d items, and an event is one", len(n.Items))
	}
	return &n, r, err
}

func (n *notification) item() *item { return &n.Items[0].Item }

// flagText is the text of a flag, which Adyen writes as a string and a hand-made payload may not.
func flagText(v payload.Value) string {
	if v == "true" || v == "false" {
		return string(v)
	}
	return v.Text()
}

// exponents are Adyen's own, and 2 for every other currency. CLP, CVE, IDR and ISK depart from ISO 4217.
var exponents = map[string]uint8{
	"CVE": 0, "DJF": 0, "GNF": 0, "IDR": 0, "JPY": 0, "KMF": 0, "KRW": 0, "PYG": 0, "RWF": 0, "UGX": 0, "VND": 0, "VUV": 0,
	"XAF": 0, "XOF": 0, "XPF": 0, "BHD": 3, "IQD": 3, "JOD": 3, "KWD": 3, "LYD": 3, "OMR": 3, "TND": 3,
}

// capturedAtOnce are the payment methods that have no separate capture, whatever the account's mode.
var capturedAtOnce = []string{
	"bcmc", "bcmc_mobile", "blik", "eps", "ideal", "molpay_ebanking_fpx_my", "onlinebanking_pl", "swish",
}

// event is an item while it is being read.
type event struct {
	*item
	r         *payload.Reader
	settings  input.Settings
	at        time.Time
	succeeded bool
	metadata  payload.Metadata
}

// readers are the event codes of interest, apart from those of disputes.
var readers = map[string]func(*event) input.Snapshot{
	"PENDING":                  func(e *event) input.Snapshot { return e.payment(domain.Pending) },
	"AUTHORISATION":            (*event).authorisation,
	"AUTHORISATION_ADJUSTMENT": (*event).adjustment,
	"OFFER_CLOSED":             (*event).offerClosed,
	"EXPIRE":                   (*event).expiry,
	"CAPTURE":                  func(e *event) input.Snapshot { return e.capture(false) },
	"CAPTURE_FAILED":           func(e *event) input.Snapshot { return e.capture(true) },
	"CANCELLATION":             (*event).cancellation,
	"TECHNICAL_CANCEL":         (*event).cancellation,
	"CANCEL_OR_REFUND":         (*event).cancelOrRefund,
	"REFUND":                   func(e *event) input.Snapshot { return e.refund(!e.succeeded) },
	"REFUND_FAILED":            func(e *event) input.Snapshot { return e.refund(true) },
	"REFUNDED_REVERSED":        func(e *event) input.Snapshot { return e.refund(true) },
	"NOTIFICATION_OF_FRAUD":    func(e *event) input.Snapshot { return input.Snapshot{FraudWarning: e.id()} },
}

var disputeStages = map[string]input.Dispute{
	"REQUEST_FOR_INFORMATION":           {Status: domain.DisputeInquiry},
	"NOTIFICATION_OF_CHARGEBACK":        {Status: domain.DisputeOpen},
	"CHARGEBACK":                        {Withheld: true},
	"CHARGEBACK_REVERSED":               {Status: domain.DisputeOpen},
	"SECOND_CHARGEBACK":                 {Withheld: true, Closed: true},
	"DISPUTE_DEFENSE_PERIOD_ENDED":      {Withheld: true, Closed: true},
	"PREARBITRATION_LOST":               {Withheld: true, Closed: true},
	"SCHEME_ARBITRATION_LOST":           {Withheld: true, Closed: true},
	"ISSUER_RESPONSE_TIMEFRAME_EXPIRED": {Closed: true},
	"PREARBITRATION_WON":                {Closed: true},
	"SCHEME_ARBITRATION_WON":            {Closed: true},
}

func read(body []byte, settings input.Settings) (input.Reading, error) {
	n, r, err := decode(body)
	if err != nil {
		return input.Reading{}, err
	}
	e := &event{item: n.item(), r: r, settings: settings}
	code := strings.ToUpper(e.EventCode.Word())
	stage, isDispute := disputeStages[code]
	switch {
	case code == "":
		r.Refuse("eventCode", e.EventCode, "an event's code")
		return input.Reading{}, r.Err()
	case readers[code] == nil && !isDispute:
		return payload.OfNoInterest(code), nil
	}
	e.checkColons()
	e.metadata = metadataOf(body)
	e.succeeded = flag(r, "success", e.Success)
	paymentID := cmp.Or(r.OptionalID("originalReference", e.OriginalReference), e.id())
	reading := input.Reading{Type: code, Kind: domain.Charge, ObjectID: paymentID}
	reading.Ignored = payload.OtherEnvironment(!flag(r, "live", n.Live), settings)
	if !e.succeeded && code != "AUTHORISATION" && code != "REFUND" {
		reading.Ignored = "It reports a request that Adyen refused, which changes nothing."
	}
	if reading.Ignored != "" {
		return reading, r.Err()
	}
	e.at = r.Time("eventDate", e.EventDate)
	reading.At = e.at
	if isDispute {
		reading.Provisional = e.OriginalReference.Text() == ""
		reading.Snapshots = []input.Snapshot{e.dispute(stage, reading.Provisional)}
	} else {
		reading.Snapshots = []input.Snapshot{readers[code](e)}
		reading.Succeeded = (code == "AUTHORISATION" || code == "CAPTURE") && e.succeeded
	}
	return reading, r.Err()
}

// metadataOf gives the payment's metadata, which Adyen sends as metadata.KEY in additionalData.
func metadataOf(body []byte) payload.Metadata {
	var b batch
	if _, err := payload.Decode(body, &b); err != nil || len(b.Items) == 0 {
		return nil
	}
	metadata := payload.Metadata{}
	for name, value := range payload.MetadataOf(b.Items[0].Member("NotificationRequestItem").Member("additionalData")) {
		if key, found := strings.CutPrefix(name, "metadata."); found {
			metadata[key] = value
		}
	}
	return metadata
}

func flag(r *payload.Reader, field string, v payload.Value) bool {
	text := strings.ToLower(flagText(v))
	if text != "true" && text != "false" {
		r.Refuse(field, v, "true or false")
	}
	return text == "true"
}

// checkColons keeps one signature from fitting two items: colons part the signed values, so only one may hold any.
func (e *event) checkColons() {
	if strings.Contains(e.PSPReference.Text()+e.OriginalReference.Text()+e.MerchantAccount.Text(), ":") {
		e.r.Fail("pspReference, originalReference or merchantAccountCode", "holds a colon, so the signature may be another item's")
	}
}

// id is the payment's in an event about the payment, and otherwise that of the capture, refund or dispute.
func (e *event) id() string { return e.r.ID("pspReference", e.PSPReference) }

func (e *event) money() (string, domain.Amount) {
	currency := e.r.Currency(e.Amount.Currency, e.settings, e.Amount.Value)
	digits, listed := exponents[currency]
	if !listed {
		digits = 2
	}
	return currency, e.r.Required("amount.value", e.r.MinorUnits("amount.value", e.Amount.Value, digits))
}

// capturesItself reports whether the payment is captured with no CAPTURE event.
func (e *event) capturesItself() bool {
	method := e.PaymentMethod.Word()
	more := strings.Split(provider.Option(e.settings, "captured_at_once"), ",")
	return provider.Option(e.settings, "capture") == automatic ||
		method != "" && (slices.Contains(capturedAtOnce, method) || slices.Contains(more, method))
}

// payment reads an event whose amount and reference are the payment's. In other events they may be an operation's own.
func (e *event) payment(status domain.Status) input.Snapshot {
	currency, amount := e.money()
	s := input.Snapshot{
		Status: status, Currency: currency, Amount: &amount, OrderRef: e.MerchantReference.Text(),
		CustomerID: e.AdditionalData.Shopper.Text(),
	}
	e.metadata.Describe(&s, e.settings)
	if status == domain.Paid || status == domain.Authorized { // a session or a link outlives its failed attempts
		s.Aliases = e.r.Aliases(e.AdditionalData.SessionID, e.AdditionalData.PaymentLinkID)
	}
	return s
}

func (e *event) authorisation() input.Snapshot {
	if !e.succeeded {
		return e.payment(domain.Failed)
	}
	if _, amount := e.money(); amount.IsZero() || !e.capturesItself() { // 0 only checks a card, and is no sale
		return e.payment(domain.Authorized)
	}
	s := e.payment(domain.Paid)
	s.Received = s.Amount
	return s
}

func (e *event) adjustment() input.Snapshot {
	currency, amount := e.money()
	return input.Snapshot{Status: domain.Authorized, Currency: currency, Amount: &amount}
}

// offerClosed is tentative, since a bank's confirmation can come after Adyen has stopped waiting for it.
func (e *event) offerClosed() input.Snapshot {
	s := e.payment(domain.Expired)
	s.Tentative = true
	return s
}

// expiry ends only what was not captured. Where all should have been, it contradicts the payment and opens a review.
func (e *event) expiry() input.Snapshot {
	return input.Snapshot{Status: domain.Expired, Tentative: !e.capturesItself()}
}

func (e *event) capture(failed bool) input.Snapshot {
	currency, amount := e.money()
	return input.Snapshot{
		Status: domain.Paid, Currency: currency, PartialCapture: true,
		Capture: &input.Capture{ID: e.id(), Amount: amount, Failed: failed},
	}
}

// cancellation ends only what was not captured. Under a capture delay that is all of a payment that counts as paid.
func (e *event) cancellation() input.Snapshot {
	return input.Snapshot{Status: domain.Canceled, Tentative: true, AllReturned: e.capturesItself()}
}

func (e *event) cancelOrRefund() input.Snapshot {
	if e.AdditionalData.Action.Word() == "refund" {
		return e.refund(false)
	}
	s := e.cancellation()
	s.AllReturned = s.AllReturned || e.AdditionalData.Action.Word() != "cancel"
	return s
}

func (e *event) refund(failed bool) input.Snapshot {
	currency, amount := e.money()
	return input.Snapshot{Currency: currency, Refund: &input.Refund{ID: e.id(), Amount: amount, CreatedAt: e.at, Failed: failed}}
}

// dispute makes the dispute's id an alias of the payment, for the events that name no payment. Should such an event
// hold the payment's id instead, it cannot be matched to its dispute: as a reversal, its loss is not booked again.
func (e *event) dispute(d input.Dispute, namesNoPayment bool) input.Snapshot {
	s := input.Snapshot{Dispute: &d}
	s.Currency, d.Amount = e.money()
	d.ID, d.Reason = e.id(), strings.TrimSpace(e.AdditionalData.ReasonCode.Text())
	d.RespondBy = e.r.Time("additionalData.defensePeriodEndsAt", e.AdditionalData.DefenseEndsAt)
	d.Reversal = namesNoPayment && d.Withheld
	if !namesNoPayment && d.ID != e.OriginalReference.Text() {
		s.Aliases = []string{d.ID}
	}
	return s
}
