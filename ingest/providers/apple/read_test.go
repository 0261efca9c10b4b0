package apple

import (
	"strconv"
	"testing"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
)

func day(n int) string { return strconv.FormatInt(at.At(n*86400).UnixMilli(), 10) }

// period is a subscription's transaction. Period 0 ended on day 5, and period 1 runs until day 35.
func period(n int) at.Object {
	return at.Object{
		"transactionId": at.Text(strconv.Itoa(1000 + n)), "originalTransactionId": `"1000"`, "bundleId": `"com.shop.app"`,
		"environment": `"Production"`, "type": `"Auto-Renewable Subscription"`, "productId": `"pro"`, "appAccountToken": `"u1"`,
		"inAppOwnershipType": `"PURCHASED"`, "price": "9990", "currency": `"USD"`, "purchaseDate": day(30*n - 25), "expiresDate": day(30*n + 5),
	}
}

var renewing = at.Object{"environment": `"Production"`, "autoRenewStatus": "1"}

func data(transaction at.Object) at.Object {
	return at.Object{
		"bundleId": `"com.shop.app"`, "appAppleId": "1234", "environment": `"Production"`, "status": "1",
		"signedTransactionInfo": transaction.String(), "signedRenewalInfo": renewing.String(),
	}
}

func notify(onDay int, name string, transaction at.Object, dataPairs ...string) at.Object {
	return at.Object{
		"notificationType": at.Text(name), "notificationUUID": at.Text(name + strconv.Itoa(onDay)), "signedDate": day(onDay),
		"data": data(transaction).With(dataPairs...).String(),
	}
}

func hook(onDay int, name string, transaction at.Object, dataPairs ...string) ingest.Listed {
	return at.Webhook(notify(onDay, name, transaction, dataPairs...))
}

type events = []ingest.Listed

const (
	once  = "provider USD=9.99, sales USD=-9.99"
	twice = "provider USD=19.98, sales USD=-19.98"
)

func TestSubscriptions(t *testing.T) {
	const oneRefunded = "provider USD=9.99, refunds USD=9.99, sales USD=-19.98"
	bought, renewed := hook(-25, "SUBSCRIBED", period(0)), hook(5, "DID_RENEW", period(1))
	renewal := func(pairs ...string) string { return renewing.With(pairs...).String() }
	grace := hook(5, "DID_FAIL_TO_RENEW", period(0), "status", "4", "signedRenewalInfo", renewal("gracePeriodExpiresDate", day(21)))
	refund := hook(7, "REFUND", period(1).With("revocationDate", day(7)), "status", "5")
	shared := period(1).With("inAppOwnershipType", `"FAMILY_SHARED"`)
	at.RunStories(t, Describe(), input.Settings{}, []at.Story{
		{Name: "renewed", Events: events{bought, renewed}, Access: "pro", Balances: twice, Facts: map[domain.FactType]int{domain.SubscriptionRenewed: 1}},
		{Name: "a free trial", Events: events{hook(5, "SUBSCRIBED", period(1).With("price", "0", "offerType", "1"))}, Access: "pro"},
		{
			Name: "renewal is turned off", Access: "pro until 840h0m0s", Balances: twice,
			Events: events{bought, renewed, hook(6, "DID_CHANGE_RENEWAL_STATUS", period(1), "signedRenewalInfo", renewal("autoRenewStatus", "0"))},
		},
		{
			Name: "in Apple's grace period", Events: events{bought, grace}, Access: "pro until 504h0m0s", Balances: once,
			Facts: map[domain.FactType]int{domain.SubscriptionPaymentFailed: 1},
		},
		{Name: "in billing retry", Events: events{bought, hook(5, "DID_FAIL_TO_RENEW", period(0), "status", "3")}, Balances: once},
		{Name: "after the grace period", Events: events{grace, hook(9, "GRACE_PERIOD_EXPIRED", period(0), "status", "3")}, Balances: once},
		{Name: "recovered", Events: events{grace, hook(6, "DID_RENEW", period(1))}, Access: "pro", Balances: twice},
		{
			Name: "expired and taken up again", Access: "pro", Balances: twice,
			Events: events{bought, hook(4, "EXPIRED", period(0), "status", "2"), hook(5, "SUBSCRIBED", period(1))},
		},
		{
			Name: "upgraded, and the old plan is refunded", Access: "max", Balances: "provider USD=20, refunds USD=9.99, sales USD=-29.99",
			Events: events{
				renewed, hook(6, "DID_CHANGE_RENEWAL_PREF", period(1).With("transactionId", `"1002"`, "productId", `"max"`, "price", "20000", "purchaseDate", day(6))),
				hook(7, "REFUND", period(1).With("isUpgraded", "true", "revocationDate", day(7))),
			},
		},
		{
			Name: "extended", Access: "pro until 960h0m0s", Balances: once,
			Events: events{renewed, hook(6, "RENEWAL_EXTENDED", period(1).With("expiresDate", day(40)), "signedRenewalInfo", renewal("autoRenewStatus", "0"))},
		},
		{Name: "the running period is refunded", Events: events{bought, renewed, refund}, Balances: oneRefunded},
		{
			Name: "an old period is refunded", Access: "pro", Balances: oneRefunded,
			Events: events{bought, renewed, hook(7, "REFUND", period(0).With("revocationDate", day(7)))},
		},
		{Name: "a refund is reversed", Events: events{renewed, refund, hook(8, "REFUND_REVERSED", period(1))}, Access: "pro", Balances: once},
		{
			Name: "and made again", Balances: "refunds USD=9.99, sales USD=-9.99",
			Events: events{refund, hook(8, "REFUND_REVERSED", period(1)), hook(9, "REFUND", period(1).With("revocationDate", day(9)), "status", "5")},
		},
		{
			Name: "half is refunded", Balances: "provider USD=4.99, refunds USD=5, sales USD=-9.99",
			Events: events{renewed, hook(7, "REFUND", period(1).With("revocationDate", day(7), "revocationPercentage", "50000"), "status", "5")},
		},
		{
			Name: "a partial refund is reversed", Access: "pro", Balances: once,
			Events: events{
				hook(7, "REFUND", period(1).With("revocationDate", day(7), "revocationPercentage", "50000"), "status", "5"), hook(8, "REFUND_REVERSED", period(1)),
			},
		},
		{Name: "shared by the family", Events: events{hook(5, "SUBSCRIBED", shared)}, Access: "pro"},
		{Name: "no longer shared", Events: events{hook(5, "SUBSCRIBED", shared), hook(6, "REVOKE", shared.With("revocationDate", day(6)), "status", "5")}},
		{Name: "with no user", Events: events{hook(5, "SUBSCRIBED", period(1).With("appAccountToken", ""))}, User: "shop~1000", Access: "pro", Balances: once},
	})
}

func TestOneOffPurchases(t *testing.T) {
	lasting := period(0).With("type", `"Non-Consumable"`, "expiresDate", "")
	shared := lasting.With("inAppOwnershipType", `"FAMILY_SHARED"`)
	coins := lasting.With("type", `"Consumable"`)
	shipped := func(n int) map[domain.FactType]int {
		return map[domain.FactType]int{domain.OrderFulfill: n, domain.ReviewOpened: 0}
	}
	bought, refund := hook(0, "ONE_TIME_CHARGE", lasting), hook(1, "REFUND", lasting.With("revocationDate", day(1)))
	at.RunStories(t, Describe(), input.Settings{Started: at.At(0)}, []at.Story{
		{Name: "a consumable", Events: events{hook(0, "ONE_TIME_CHARGE", coins), hook(1, "CONSUMPTION_REQUEST", coins)}, Balances: once, Facts: shipped(1)},
		{Name: "one from before paystate", Events: events{hook(1, "REFUND_DECLINED", coins)}, Balances: once, Facts: shipped(0)},
		{Name: "a lasting purchase", Events: events{bought}, Access: "pro", Balances: once, Facts: shipped(1)},
		{Name: "refunded", Events: events{bought, refund}, Balances: "refunds USD=9.99, sales USD=-9.99"},
		{Name: "the refund is reversed", Events: events{bought, refund, hook(2, "REFUND_REVERSED", lasting)}, Access: "pro", Balances: once},
		{Name: "shared", Events: events{hook(0, "ONE_TIME_CHARGE", shared)}, Access: "pro", Facts: shipped(0)},
		{Name: "no longer shared", Events: events{hook(0, "ONE_TIME_CHARGE", shared), hook(1, "REVOKE", shared.With("revocationDate", day(1)))}},
	})
}

func TestASandboxPurchaseIsNeverLive(t *testing.T) {
	l := at.NewLedger(t, Describe(), input.Settings{})
	_ = l.Hear(hook(4, "EXPIRED", period(0), "status", "2"))
	_ = l.Hear(hook(5, "DID_RENEW", period(1).With("environment", `"Sandbox"`)))
	if l.Access("u1") != "" || !l.Object(domain.Charge, "sandbox-1001").Test || !l.Object(domain.Subscription, "sandbox-1000").Access.Granted {
		t.Errorf("live access is %q, beside %s", l.Access("u1"), l.Objects())
	}
}

func TestRead(t *testing.T) {
	at.Read(t, read, []at.Case{
		{Name: "the test notification", Body: notify(0, "TEST", nil, "signedTransactionInfo", ""), Want: "ignored: It is Apple's test"},
		{Name: "a new type", Body: notify(0, "TEAPOT", nil, "signedTransactionInfo", ""), Want: `ignored: The name "TEAPOT" is not known`},
		{Name: "a new type with a purchase", Body: notify(9, "TEAPOT", period(0)), Want: "charge 1000 [{status:paid"},
		{Name: "production at a test source", Body: notify(0, "DID_RENEW", period(0)), Settings: input.Settings{Test: true}, Want: "ignored: It is from the"},
		{Name: "yen", Body: notify(9, "REFUND_DECLINED", period(0).With("price", "300000", "currency", `"JPY"`)), Want: "charge 1000 [{status:paid,currency:JPY,amount:300,"},
		{Name: "a bad optional field", Body: notify(0, "SUBSCRIBED", period(0).With("quantity", "[]", "originalPurchaseDate", `"May"`)), Want: "subscription 1000"},
		{Name: "a new type of product", Body: notify(0, "SUBSCRIBED", period(0).With("type", `"Rental"`)), Want: `unreadable: type: "Rental"`},
	})
}

func FuzzRead(f *testing.F) {
	at.Fuzz(f, Describe(), notify(0, "DID_RENEW", period(1)),
		notify(1, "REFUND", period(0).With("type", `"Non-Consumable"`, "revocationDate", day(1), "revocationPercentage", "50000")))
}
