package apple

import (
	"cmp"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// meaning is what a notification's type adds to the transaction that it carries.
type meaning struct {
	// status is the subscription's, if the type says that it is no longer active.
	status domain.Status
	// paid marks Apple's own word that its transaction has just been paid.
	paid, renewed, failed bool
	// anyPeriod says that its transaction need not be the subscription's latest.
	anyPeriod bool
	// refundReversed says that Apple has taken a refund back.
	refundReversed bool
}

var notifications = payload.Table[meaning]{
	Read: map[string]meaning{
		"subscribed": {paid: true}, "one_time_charge": {paid: true}, "did_renew": {paid: true, renewed: true},
		"did_change_renewal_pref": {}, "did_change_renewal_status": {}, "offer_redeemed": {}, "renewal_extended": {}, "price_increase": {},
		"did_fail_to_renew": {status: domain.Unpaid, failed: true}, "grace_period_expired": {status: domain.Unpaid},
		"expired": {status: domain.Expired}, "revoke": {status: domain.Expired},
		"refund": {anyPeriod: true}, "refund_reversed": {anyPeriod: true, refundReversed: true},
		"consumption_request": {anyPeriod: true}, "refund_declined": {anyPeriod: true},
		"metadata_update": {}, "migration": {}, "price_change": {},
	},
	Ignore: map[string][]string{
		"It is Apple's test notification, which shows that deliveries arrive.":              {"test"},
		"It reports on a bulk extension. Each subscription has a notification of its own.":  {"renewal_extension"},
		"The purchase was made outside the App Store, so another provider takes its money.": {"external_purchase_token"},
		"A guardian has withdrawn consent to the app, which changes no purchase.":           {"rescind_consent"},
	},
}

// notification is a stored body. An answer from the API has only its Data.
type notification struct {
	Type       payload.Value `json:"notificationType"`
	Subtype    payload.Value `json:"subtype"`
	SignedDate payload.Value `json:"signedDate"`
	// SignedPayload is only in a delivery that has not been opened.
	SignedPayload payload.Value `json:"signedPayload"`
	Data          struct {
		Status      payload.Value `json:"status"`
		Transaction *transaction  `json:"signedTransactionInfo"`
		Renewal     renewalInfo   `json:"signedRenewalInfo"`
	} `json:"data"`
}

func read(body []byte, settings input.Settings) (input.Reading, error) {
	var n notification
	r, err := payload.Decode(body, &n)
	if err != nil {
		return input.Reading{}, err
	}
	name := n.Type.Text()
	means, ignored, known := notifications.Find(name)
	switch {
	case n.SignedPayload.Given():
		r.Fail("signedPayload", "only a node opens it, once it has verified it")
	case name == "":
		r.Refuse("notificationType", n.Type, "a notification's type")
	case !known && (ignored.IgnoredAs == "" || n.Data.Transaction == nil):
		return ignored, nil
	}
	means.anyPeriod = means.anyPeriod || !known // a new type's transaction is still booked
	means.paid = means.paid || n.Subtype.Word() == "upgrade"
	signedAt := milliseconds(r, "signedDate", n.SignedDate)
	reading := n.read(r, settings, means, signedAt)
	reading.Type, reading.At = name, signedAt
	return reading, r.Err()
}

func readLookup(body []byte, settings input.Settings) (input.Reading, error) {
	return payload.ReadAs(body, settings, func(n *notification, r *payload.Reader, settings input.Settings) input.Reading {
		reading := n.read(r, settings, meaning{}, time.Time{})
		reading.Type = payload.LookupType
		return reading
	})
}

// read gives the subscription, with its payment beside it, or else the payment alone. signedAt is zero for a lookup.
func (n *notification) read(r *payload.Reader, settings input.Settings, means meaning, signedAt time.Time) input.Reading {
	t := n.Data.Transaction
	if t == nil {
		r.Fail("signedTransactionInfo", "missing")
		return input.Reading{}
	}
	test := t.Environment.Word() != production
	if ignored, wrong := payload.WrongEnvironment(test, settings); wrong && !test {
		return ignored
	}
	p := t.purchase(r, test && !settings.Test)
	reading, charged := p.charge(r, means)
	if p.renews && n.tellsStatus(p, means, signedAt) {
		subscription := n.subscription(r, p, means)
		if charged {
			subscription.Also = []input.Reading{reading}
		}
		reading = subscription
	} else if !charged {
		return input.Reading{Ignored: "It is about a period that cost nothing, and does not tell how the subscription stands."}
	}
	reading.Test = test
	return reading
}

// milliseconds reads one of Apple's times, which its own examples sometimes write with a fraction.
func milliseconds(r *payload.Reader, field string, v payload.Value) time.Time {
	count := r.Decimal(field, v)
	if count == nil || count.IsZero() {
		return time.Time{}
	}
	sinceEpoch, err := time.ParseDuration(count.String() + "ms")
	if err != nil {
		r.Refuse(field, v, "a time in Unix milliseconds")
		return time.Time{}
	}
	return time.Unix(0, 0).Add(sinceEpoch).UTC()
}

func optionalTime(v payload.Value) time.Time { return milliseconds(payload.Optional(), "", v) }

func optionalID(values ...payload.Value) (id string) {
	for _, v := range values {
		id = cmp.Or(id, payload.Optional().OptionalID("", v))
	}
	return id
}
