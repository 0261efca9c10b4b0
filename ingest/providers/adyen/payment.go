package adyen

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/limits"
)

// captureAwaited is how long a method that may never send a CAPTURE stays authorised before a person is asked.
const captureAwaited = time.Hour

func (e *event) rule() captureRule { return ruleOf(e.PaymentMethod.Word(), e.settings) }

func (e *event) automatic() bool { return provider.Option(e.settings, "capture") == automatic }

// capturesItself reports whether the payment is captured with no CAPTURE event.
func (e *event) capturesItself() bool {
	rule := e.rule()
	return rule == atOnce || e.automatic() && (rule == followsAccount || rule == unknownMethod)
}

// captureKnown ends the doubt about whether an authorisation will be captured.
func captureKnown() *input.Concern {
	return &input.Concern{Reason: domain.ReviewCaptureUnknown, Over: true}
}

// payment reads an event whose amount and reference are the payment's. In other events they may be an operation's own.
func (e *event) payment(status domain.Status) input.Snapshot {
	currency, amount := e.money()
	optional, data := payload.Optional(), e.AdditionalData
	shopper := payload.First(data["shopperReference"], data["tokenization.shopperReference"], data["recurring.shopperReference"])
	s := input.Snapshot{
		Status: status, Currency: currency, Amount: &amount, OrderRef: e.MerchantReference.Text(),
		CustomerID: optional.OptionalID("shopperReference", shopper),
	}
	metadata := payload.Metadata{}
	if shopper.Given() { // so that customer_key can name it
		metadata["shopperReference"] = shopper
	}
	for name, value := range data {
		if key, found := strings.CutPrefix(name, "metadata."); found {
			metadata[key] = value
		}
	}
	metadata.Describe(&s, e.settings)
	if status == domain.Paid || status == domain.Authorized { // a session or a link outlives its failed attempts
		s.Aliases = optional.Aliases(data["checkoutSessionId"], data["paymentLinkId"])
	}
	return s
}

func (e *event) authorisation() input.Reading {
	if !e.succeeded {
		return e.charge(e.payment(domain.Failed))
	}
	s, rule := e.payment(domain.Authorized), e.rule()
	switch {
	case s.Amount.IsZero(): // it only checks a card, and is no sale
	case e.capturesItself():
		s.Status, s.Received = domain.Paid, s.Amount
	case rule == unknownMethod, rule == mostlyByHand && e.automatic():
		method := payload.Optional().OptionalID("paymentMethod", e.PaymentMethod)
		s.Concern = &input.Concern{Reason: domain.ReviewCaptureUnknown, From: e.at.Add(captureAwaited), About: method}
	}
	if strings.EqualFold(flagText(e.AdditionalData["fraudManualReview"]), "true") {
		s.Risk = input.RiskPending
	}
	s.PartOf, s.SentOnce = e.partOf(), true
	reading := e.charge(s)
	reading.Succeeded = true
	return reading
}

// orderOpensWithin is how long a payment waits for ORDER_OPENED, which Adyen sends together with an order's first part.
const orderOpensWithin = time.Minute

// partOf is for gift cards and vouchers, which come under many brands, none of them listed. One that names an order is
// only a part of it, and any other may be. A card may name an order merely to link its retries.
func (e *event) partOf() *input.PartOf {
	switch {
	case listedRule(e.PaymentMethod.Word()) != unknownMethod:
		return nil
	case e.AdditionalData["merchantOrderReference"].Text() != "":
		return &input.PartOf{Partial: true}
	case e.at.IsZero() || e.settings.BeforeFormat3():
		return nil
	}
	return &input.PartOf{PartialUntil: e.at.Add(orderOpensWithin)}
}

// order gives the total of an order that is paid in parts. Once it is closed and paid, it also lists those parts.
func (e *event) order() input.Reading {
	currency, total := e.money()
	reading := input.Reading{
		Kind: domain.ProviderOrder, ObjectID: e.id(),
		Snapshots: []input.Snapshot{{Currency: currency, Amount: &total, OrderRef: e.MerchantReference.Text()}},
	}
	for n := 1; n <= limits.OtherObjects && e.succeeded; n++ {
		id := payload.Optional().OptionalID("", e.AdditionalData["order-"+strconv.Itoa(n)+"-pspReference"])
		if id == "" {
			break
		}
		part := input.Snapshot{Currency: currency, PartOf: &input.PartOf{ID: reading.ObjectID, Total: &total}}
		reading.Also = append(reading.Also, input.Reading{Kind: domain.Charge, ObjectID: id, Snapshots: []input.Snapshot{part}})
	}
	return reading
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

// expiry ends only what was not captured. If the payment should have captured itself, it is a conflict.
func (e *event) expiry() input.Snapshot {
	return input.Snapshot{Status: domain.Expired, Tentative: !e.capturesItself(), Concern: captureKnown()}
}

func (e *event) captured() input.Reading {
	reading := e.charge(e.capture(false))
	reading.Succeeded = true
	return reading
}

func (e *event) capture(failed bool) input.Snapshot {
	currency, amount := e.money()
	return input.Snapshot{
		Status: domain.Paid, Currency: currency, PartialCapture: true, Concern: captureKnown(),
		Capture: &input.Capture{ID: e.id(), Amount: amount, Failed: failed},
	}
}

// cancellation ends only what was not captured. During a capture delay, that is all of a payment that counts as paid.
func (e *event) cancellation() input.Snapshot {
	return input.Snapshot{Status: domain.Canceled, Tentative: true, AllReturned: e.capturesItself(), Concern: captureKnown()}
}

func (e *event) cancelOrRefund() input.Snapshot {
	action := e.AdditionalData["modification.action"].Word()
	if action == "refund" {
		return e.refund(false)
	}
	s := e.cancellation()
	s.AllReturned = s.AllReturned || action != "cancel"
	return s
}

func (e *event) refund(failed bool) input.Snapshot {
	currency, amount := e.money()
	return input.Snapshot{Currency: currency, Refund: &input.Refund{ID: e.id(), Amount: amount, CreatedAt: e.at, Failed: failed}}
}

// charge is a reading of the payment that the event is about.
func (e *event) charge(s input.Snapshot) input.Reading {
	id := cmp.Or(e.r.OptionalID("originalReference", e.OriginalReference), e.id())
	return input.Reading{Kind: domain.Charge, ObjectID: id, Snapshots: []input.Snapshot{s}}
}
