package adyen

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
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
	Reason         payload.Value    `json:"reason"`
	AdditionalData payload.Metadata `json:"additionalData"`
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

// event is an item while it is being read.
type event struct {
	*item
	r         *payload.Reader
	settings  input.Settings
	at        time.Time
	succeeded bool
}

func read(body []byte, settings input.Settings) (input.Reading, error) {
	n, r, err := decode(body)
	if err != nil {
		return input.Reading{}, err
	}
	e := &event{item: n.item(), r: r, settings: settings}
	code := strings.ToUpper(e.EventCode.Word())
	meaning, ignored, known := eventCodes.Find(code)
	switch {
	case code == "":
		r.Refuse("eventCode", e.EventCode, "an event's code")
		return input.Reading{}, r.Err()
	case !known:
		return ignored, nil
	}
	e.checkColons()
	e.succeeded = flag(r, "success", e.Success)
	if ignored, wrong := payload.WrongEnvironment(!flag(r, "live", n.Live), settings); wrong {
		ignored.Type = code
		return ignored, r.Err()
	}
	if !e.succeeded && !meaning.evenIfRefused {
		refused := e.charge(input.Snapshot{})
		refused.Type, refused.Snapshots, refused.Ignored = code, nil, "It reports a request that Adyen refused, which changes nothing."
		return refused, r.Err()
	}
	e.at = r.Time("eventDate", e.EventDate)
	reading := meaning.read(e)
	reading.Type, reading.At = code, e.at
	return reading, r.Err()
}

func flag(r *payload.Reader, field string, v payload.Value) bool {
	text := strings.ToLower(flagText(v))
	if text != "true" && text != "false" {
		r.Refuse(field, v, "true or false")
	}
	return text == "true"
}

// checkColons keeps one signature from fitting two items. Colons separate the signed values, so only merchantReference
// may hold any.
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
