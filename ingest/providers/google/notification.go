package google

import (
	"encoding/base64"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// notification is the data of a Pub/Sub message. It holds no state, price or user.
type notification struct {
	Package       payload.Value `json:"packageName"`
	Subscription  *notice       `json:"subscriptionNotification"`
	Product       *notice       `json:"oneTimeProductNotification"`
	Voided        *notice       `json:"voidedPurchaseNotification"`
	PendingRefund *notice       `json:"pendingRefundReviewNotification"`
	Test          *notice       `json:"testNotification"`
}

type notice struct {
	Type    payload.Value `json:"notificationType"`
	Token   payload.Value `json:"purchaseToken"`
	OrderID payload.Value `json:"orderId"`
	// ProductType is 2 where a voided purchase is a one-off one.
	ProductType payload.Value `json:"productType"`
}

// subscriptionTypes name Google's numbers, which are only shown. Every one causes the same lookup, and so does a new one.
var subscriptionTypes = map[string]string{
	"1": "RECOVERED", "2": "RENEWED", "3": "CANCELED", "4": "PURCHASED", "5": "ON_HOLD", "6": "IN_GRACE_PERIOD", "7": "RESTARTED",
	"8": "PRICE_CHANGE_CONFIRMED", "9": "DEFERRED", "10": "PAUSED", "11": "PAUSE_SCHEDULE_CHANGED", "12": "REVOKED", "13": "EXPIRED",
	"17": "ITEMS_CHANGED", "18": "CANCELLATION_SCHEDULED", "19": "PRICE_CHANGE_UPDATED", "20": "PENDING_PURCHASE_CANCELED",
	"21": "PLAN_TRANSITION_UPDATED", "22": "PRICE_STEP_UP_CONSENT_UPDATED",
}

func read(body []byte, settings input.Settings) (input.Reading, error) {
	var push struct {
		Message struct {
			Data payload.Value `json:"data"`
		} `json:"message"`
	}
	r, err := payload.Decode(body, &push)
	if err != nil {
		return input.Reading{}, err
	}
	data, err := base64.StdEncoding.DecodeString(push.Message.Data.Text())
	if err != nil || len(data) == 0 {
		r.Fail("message.data", "missing or not base64: turn off payload unwrapping on the push subscription")
		return input.Reading{}, r.Err()
	}
	return payload.ReadAs(data, settings, (*notification).read)
}

func (n *notification) read(r *payload.Reader, settings input.Settings) input.Reading {
	ask := func(name, refType, field string, id payload.Value) input.Reading {
		return input.Reading{Type: name, Ask: input.Ref{Type: refType, ID: r.ID(field, id)}}
	}
	switch name := r.ID("packageName", n.Package); {
	case name != ownPackage(settings):
		return payload.OtherAccount(name)
	case n.Subscription != nil:
		name, known := subscriptionTypes[n.Subscription.Type.Text()]
		if !known {
			name = "CHANGED"
		}
		return ask("SUBSCRIPTION_"+name, string(domain.Subscription), "purchaseToken", n.Subscription.Token)
	case n.Product != nil && n.Product.Type.Text() == "1":
		return ask("ONE_TIME_PRODUCT_PURCHASED", newProduct, "purchaseToken", n.Product.Token)
	case n.Product != nil:
		return ask("ONE_TIME_PRODUCT_CANCELED", anyProduct, "purchaseToken", n.Product.Token)
	case n.Voided != nil && n.Voided.ProductType.Text() == "2" && n.Voided.Token.Text() != "": // its order may not be readable
		return ask("VOIDED_PURCHASE", anyProduct, "purchaseToken", n.Voided.Token)
	case n.Voided != nil && n.Voided.OrderID.Text() != "":
		return ask("VOIDED_PURCHASE", anyOrder, "orderId", n.Voided.OrderID)
	case n.Voided != nil:
		return ask("VOIDED_PURCHASE", anyToken, "purchaseToken", n.Voided.Token)
	case n.PendingRefund != nil:
		return input.Reading{Type: "PENDING_REFUND_REVIEW", Ignored: "No money has moved yet. If it does, the purchase is voided."}
	case n.Test != nil:
		return input.Reading{Type: "TEST", Ignored: "It is the Play Console's test notification, which shows that pushes arrive."}
	}
	return input.Reading{Ignored: "The kind of notification is not known.", IgnoredAs: input.UnknownName}
}
