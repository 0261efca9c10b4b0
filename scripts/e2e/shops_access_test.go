package e2e

import (
	"fmt"
	"net/http"
	"path/filepath"
	"time"
)

// knowsWhoHasAccess has the cases that a shop with its own table of subscriptions gets wrong.
func knowsWhoHasAccess(p *product) {
	began := time.Now().Add(-48 * time.Hour).Truncate(time.Second).UTC()
	stripe := func(hours int, eventType, object string) {
		at := began.Add(time.Duration(hours) * time.Hour)
		sendPayload(p.t, p.node, "stripe", fmt.Sprintf(`{"id":"evt_%d","object":"event","api_version":"2024-06-20","type":%q,"created":%d,`+
			`"livemode":false,"data":{"object":{%s,"currency":"usd"}}}`, time.Now().UnixNano(), eventType, at.Unix(), object))
	}
	stripeSubscription := func(user, fields string) {
		stripe(0, "customer.subscription.updated", fmt.Sprintf(`"id":"sub_%s","object":"subscription","customer":"cus_%[1]s","status":"active",`+
			`"metadata":{"user_id":%[1]q},"items":{"data":[{"price":{"id":"price_pro"},"quantity":1}]},"current_period_end":%d%s`,
			user, began.AddDate(0, 1, 0).Unix(), fields))
	}
	expectAccess := func(user string, has bool) {
		p.t.Helper()
		p.book()
		p.expectPage(user, "/pro", map[bool]string{true: "Welcome to Pro", false: "needs the Pro plan"}[has])
	}

	// A PayPal subscriber stops the renewal of a year that is paid for.
	for hours, event := range []struct{ name, status, next string }{
		{"ACTIVATED", "ACTIVE", fmt.Sprintf(`,"next_billing_time":%q`, began.AddDate(1, 0, 0).Format(time.RFC3339))}, {"CANCELLED", "CANCELLED", ""},
	} {
		at := began.Add(time.Duration(hours) * time.Hour).Format(time.RFC3339)
		sendPayload(p.t, p.node, "paypal", fmt.Sprintf(`{"id":"WH-%s","event_type":"BILLING.SUBSCRIPTION.%[1]s","create_time":%q,`+
			`"resource_type":"subscription","resource_version":"2.0","resource":{"id":"I-1","status":%q,"plan_id":"P-YEAR","quantity":"1",`+
			`"custom_id":"yearly","start_time":%q,"update_time":%[2]q,"billing_info":{"last_payment":{"time":%[4]q,`+
			`"amount":{"currency_code":"USD","value":"120.00"}}%s}}}`, event.name, at, event.status, began.Format(time.RFC3339), event.next),
			"--key", filepath.Join(p.node.Dir, "paypal.key"))
	}
	expectAccess("yearly", true)

	// A Razorpay trial is called "authenticated".
	sendPayload(p.t, p.node, "razorpay", fmt.Sprintf(`{"entity":"event","account_id":"acc_1","event":"subscription.authenticated",`+
		`"contains":["subscription"],"created_at":%d,"payload":{"subscription":{"entity":{"id":"sub_1","entity":"subscription",`+
		`"plan_id":"plan_pro","customer_id":"cust_1","status":"authenticated","quantity":1,"notes":{"user_id":"trying"},"total_count":12,`+
		`"paid_count":0,"start_at":%d,"charge_at":%[2]d}}}}`, began.Unix(), began.AddDate(0, 0, 14).Unix()))
	expectAccess("trying", true)

	// The only payment is charged back.
	subscription := p.pay("disputing", "/subscribe")
	expectAccess("disputing", true)
	p.control(http.MethodPost, "/stripe/subscriptions/"+subscription+"/dispute", "")
	expectAccess("disputing", false)

	// The first bank debit bounces, and Stripe leaves the subscription active.
	stripeSubscription("bouncing", "")
	expectAccess("bouncing", true)
	stripe(24, "invoice.voided", `"id":"in_1","object":"invoice","customer":"cus_bouncing","status":"void","billing_reason":"subscription_create",`+
		`"amount_due":1000,"attempt_count":1,"subscription":"sub_bouncing"`)
	expectAccess("bouncing", false)

	// The end has passed, and the webhook that says so is lost.
	stripeSubscription("ended", fmt.Sprintf(`,"cancel_at":%d`, began.Add(24*time.Hour).Unix()))
	expectAccess("ended", false)
}
