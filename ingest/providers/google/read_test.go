package google

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/internal/assert"
)

const (
	daySeconds = 86400
	once       = "provider USD=9.99, sales USD=-9.99"
	twice      = "provider USD=19.98, sales USD=-19.98"
)

type events = []ingest.Listed

var (
	settings = input.Settings{CanLookUp: true, Options: "package=com.shop.app", Started: at.At(daySeconds)}

	firstOrder = at.Object{"orderId": `"GPA.1"`, "purchaseToken": `"t1"`, "state": `"PROCESSED"`, "createTime": day(0), "total": usd(9, 99)}
	pro        = at.Object{
		"productId": `"pro"`, "expiryTime": day(30), "latestSuccessfulOrderId": `"GPA.1"`, "autoRenewingPlan": `{"autoRenewEnabled":true}`,
	}
	unlock = at.Object{
		"orderId": `"GPA.1"`, "purchaseStateContext": `{"purchaseState":"PURCHASED"}`, "purchaseCompletionTime": day(0),
		"obfuscatedExternalAccountId": `"u1"`, "productLineItem": `[{"productId":"unlock","productOfferDetails":{"quantity":1}}]`,
	}
)

func day(n int) string { return at.ISO(n * daySeconds) }

func usd(units, cents int) string {
	return fmt.Sprintf(`{"currencyCode":"USD","units":"%d","nanos":%d}`, units, cents*10_000_000)
}

func inState(state string, items ...at.Object) at.Object {
	return at.Object{
		"subscriptionState": at.Text("SUBSCRIPTION_STATE_" + state), "startTime": day(0), "lineItems": at.Array(items...),
		"externalAccountIdentifiers": `{"obfuscatedExternalAccountId":"u1"}`,
	}
}

func answerOf(onDay int, kind string, purchase at.Object, orders ...at.Object) at.Object {
	return at.Object{"purchaseToken": `"t1"`, "askedAt": day(onDay), kind: purchase.String(), "orders": at.Array(orders...)}
}

func asked(onDay int, kind string, purchase at.Object, orders ...at.Object) ingest.Listed {
	return at.Lookup(onDay*daySeconds, answerOf(onDay, kind, purchase, orders...))
}

func TestSubscriptions(t *testing.T) {
	state := func(onDay int, name string, items ...at.Object) ingest.Listed {
		return asked(onDay, "subscription", inState(name, items...), firstOrder)
	}
	bought, over := state(0, "ACTIVE", pro), pro.With("expiryTime", day(4))
	secondOrder := firstOrder.With("orderId", `"GPA.1..0"`, "createTime", day(6))
	renewed := asked(6, "subscription", inState("ACTIVE", pro.With("latestSuccessfulOrderId", `"GPA.1..0"`)), secondOrder)
	change := func(name string, orders ...at.Object) ingest.Listed {
		plan := inState(name, pro.With("productId", `"max"`, "latestSuccessfulOrderId", `"GPA.2"`)).With("linkedPurchaseToken", `"t1"`)
		return at.Lookup(5*daySeconds, answerOf(5, "subscription", plan, orders...).With("purchaseToken", `"t2"`))
	}
	history := func(events string) at.Object { return firstOrder.With("orderHistory", events) }
	at.RunStories(t, Describe(), settings, []at.Story{
		{Name: "a free trial", Access: "pro", Events: events{
			asked(0, "subscription", inState("ACTIVE", pro.With("offerPhase", `{"freeTrial":{}}`)), firstOrder.With("total", `{"currencyCode":"USD"}`)),
		}},
		{Name: "pending", Events: events{asked(0, "subscription", inState("PENDING", at.Object{"productId": `"pro"`}))}},
		{Name: "canceled", Events: events{bought, state(1, "CANCELED", pro)}, Access: "pro until 720h0m0s", Balances: once},
		{Name: "canceled after its expiry", Events: events{bought, state(5, "CANCELED", over)}, Balances: once},
		{Name: "prepaid", Events: events{state(0, "ACTIVE", pro.With("autoRenewingPlan", "", "prepaidPlan", "{}"))}, Access: "pro until 720h0m0s", Balances: once},
		{Name: "paused", Events: events{bought, state(5, "PAUSED", over)}, Balances: once},
		{Name: "in Google's grace period", Events: events{bought, state(5, "IN_GRACE_PERIOD", pro.With("expiryTime", day(12)))}, Access: "pro until 288h0m0s", Balances: once},
		{Name: "on hold", Events: events{bought, state(5, "ON_HOLD", over)}, Balances: once, Facts: map[domain.FactType]int{domain.SubscriptionPaymentFailed: 1}},
		{
			Name: "recovered", Events: events{bought, state(5, "ON_HOLD", over), renewed}, Access: "pro", Balances: twice,
			Facts: map[domain.FactType]int{domain.SubscriptionRenewed: 1},
		},
		{
			Name: "a plan change retires the old token", Access: "max", Balances: twice,
			Events: events{bought, change("ACTIVE", firstOrder.With("orderId", `"GPA.2"`)), state(6, "ACTIVE", pro)},
		},
		{Name: "one that is never paid does not", Events: events{bought, change("PENDING_PURCHASE_CANCELED")}, Access: "pro", Balances: once},
		{
			Name: "only the running items count", Access: "pro", Balances: once,
			Events: events{state(5, "ACTIVE", over.With("productId", `"old"`), pro, at.Object{"productId": `"next"`, "autoRenewingPlan": "{}"})},
		},
		{
			Name: "revoked and refunded", Balances: "refunds USD=9.99, sales USD=-9.99",
			Events: events{bought, asked(5, "subscription", inState("EXPIRED", over), firstOrder.With("state", `"REFUNDED"`))},
		},
		{
			Name: "charged back", Balances: "chargebacks USD=9.99, sales USD=-9.99",
			Events: events{bought, asked(5, "subscription", inState("ACTIVE", pro), history(`{"refundEvent":{"refundReason":"CHARGEBACK"}}`))},
		},
	})
}

func TestOneOffPurchases(t *testing.T) {
	justPurchased := func(p at.Object, orders ...at.Object) ingest.Listed {
		return at.Lookup(daySeconds, answerOf(1, "product", p, orders...).With("justPurchased", "true"))
	}
	shipped := func(n int) map[domain.FactType]int { return map[domain.FactType]int{domain.OrderFulfill: n} }
	bought := justPurchased(unlock, firstOrder)
	consumed := unlock.With("productLineItem", `[{"productId":"unlock","productOfferDetails":{"consumptionState":"CONSUMPTION_STATE_CONSUMED"}}]`)
	pending := asked(0, "product", unlock.With("orderId", "", "purchaseStateContext", `{"purchaseState":"PENDING"}`))
	voided := unlock.With("purchaseStateContext", `{"purchaseState":"CANCELLED"}`)
	taxed := firstOrder.With("total", usd(12, 0), "tax", usd(2, 0), "developerRevenueInBuyerCurrency", usd(8, 50))
	half := fmt.Sprintf(`{"partialRefundEvents":[{"createTime":%s,"refundDetails":{"total":%s,"tax":%s}}]}`, day(2), usd(6, 0), usd(1, 0))
	halved := asked(2, "product", unlock, taxed.With("orderHistory", half, "developerRevenueInBuyerCurrency", usd(4, 25)))
	unacknowledged := unlock.With("acknowledgementState", `"ACKNOWLEDGEMENT_STATE_PENDING"`)
	at.RunStories(t, Describe(), settings, []at.Story{
		{Name: "lasting", Events: events{bought}, Access: "unlock", Balances: once, Facts: shipped(1)},
		{Name: "consumed", Events: events{bought, asked(2, "product", consumed, firstOrder)}, Balances: once, Facts: shipped(1)},
		{
			Name: "listed as a consumable", Balances: once,
			Events: events{at.Lookup(0, answerOf(0, "product", unlock, firstOrder).With("consumables", `["unlock"]`))},
		},
		{Name: "from before paystate", Events: events{asked(2, "product", consumed, firstOrder)}, Balances: once, Facts: shipped(0)},
		{Name: "pending", Events: events{pending}, Facts: shipped(0)},
		{Name: "pending, then paid", Events: events{pending, bought}, Access: "unlock", Balances: once, Facts: shipped(1)},
		{Name: "by promo code", Events: events{justPurchased(unlock.With("orderId", ""))}, Access: "unlock", Facts: shipped(1)},
		{Name: "its order comes late", Events: events{justPurchased(unlock), asked(2, "product", unlock, firstOrder)}, Access: "unlock", Balances: once, Facts: shipped(1)},
		{Name: "voided before its order shows it", Events: events{bought, asked(2, "product", voided, firstOrder)}, Balances: once},
		{
			Name: "voided while its refund is pending", Events: events{justPurchased(voided, firstOrder.With("state", `"PENDING_REFUND"`))},
			Balances: "refunds USD=9.99, sales USD=-9.99", Facts: shipped(0),
		},
		{Name: "tax and the fee", Events: events{justPurchased(unlock, taxed)}, Access: "unlock", Balances: "fees USD=1.5, provider USD=8.5, sales USD=-10"},
		{
			Name: "half is refunded", Events: events{justPurchased(unlock, taxed), halved}, Access: "unlock",
			Balances: "fees USD=0.75, provider USD=4.25, refunds USD=5, sales USD=-10",
		},
		{
			Name: "and then the rest", Events: events{halved, asked(3, "product", voided, taxed.With("orderHistory", half, "state", `"REFUNDED"`))},
			Balances: "refunds USD=10, sales USD=-10",
		},
		{
			Name: "not acknowledged", Events: events{justPurchased(unacknowledged, firstOrder)}, Access: "unlock", Balances: once,
			Facts: map[domain.FactType]int{domain.ReviewOpened: 1},
		},
	})
}

func TestATestersPurchaseIsNeverLive(t *testing.T) {
	l := at.NewLedger(t, Describe(), settings)
	_ = l.Hear(asked(0, "subscription", inState("ACTIVE", pro).With("testPurchase", "{}"), firstOrder))
	if l.Access("u1") != "" || !l.Object(domain.Charge, "GPA.1").Test || !l.Object(domain.Subscription, "t1").Access.Granted {
		t.Errorf("live access is %q, beside %s", l.Access("u1"), l.Objects())
	}
}

func push(kind, notice string) at.Object {
	data := at.Object{"packageName": `"com.shop.app"`, kind + "Notification": notice}
	return at.Object{"message": `{"data":` + at.Text(base64.StdEncoding.EncodeToString([]byte(data.String()))) + `}`}
}

func TestAPushOnlyCausesALookup(t *testing.T) {
	cases := []at.Case{
		{Name: "a new type", Body: push("subscription", `{"notificationType":99,"purchaseToken":"t1"}`), Want: "ask subscription t1;   null"},
		{Name: "a product", Body: push("oneTimeProduct", `{"notificationType":1,"purchaseToken":"t1"}`), Want: "ask new_product t1;   null"},
		{Name: "voided", Body: push("voidedPurchase", `{"orderId":"GPA.1..3","purchaseToken":"t1"}`), Want: "ask order GPA.1..3;   null"},
		{Name: "the test", Body: push("test", "{}"), Want: "ignored: It is the Play Console's test"},
		{Name: "a new kind", Body: push("teapot", "{}"), Want: "ignored: The kind of notification is not known"},
		{Name: "unwrapped", Body: at.Object{"packageName": `"com.shop.app"`}, Want: "unreadable: message.data: missing or not base64"},
	}
	for i := range cases {
		cases[i].Settings = settings
	}
	at.Read(t, read, append(cases, at.Case{Name: "another app", Body: push("test", "{}"), Want: `ignored: It is from the account "com.shop.app"`}))
}

func TestLookups(t *testing.T) {
	later := at.Text(time.Now().Add(time.Hour).Format(time.RFC3339))
	item := pro.With("expiryTime", later)
	objects := map[string]at.Object{
		"subscriptionsv2/tokens/t1": inState("ACTIVE", item).With("subscribeWithGoogleInfo", `{"familyName":"Doe"}`),
		"subscriptionsv2/tokens/t2": inState("ACTIVE", item.With("latestSuccessfulOrderId", `"GPA.2"`)).With("externalAccountIdentifiers", "", "linkedPurchaseToken", `"t1"`),
		"productsv2/tokens/t3":      unlock,
		"orders/GPA.1":              firstOrder.With("buyerAddress", `{"buyerPostcode":"Doe"}`),
		"orders/GPA.0":              firstOrder.With("orderId", `"GPA.0"`, "purchaseToken", `"forgotten"`),
	}
	client := at.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		name := strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/androidpublisher/v3/applications/com.shop.app/"), "purchases/")
		switch {
		case objects[name] != nil:
			fmt.Fprint(w, objects[name])
		case name == "voidedpurchases" && r.FormValue("token") == "":
			fmt.Fprint(w, `{"voidedPurchases":[{"orderId":"GPA.0"},{"orderId":"GPA.9"}],"tokenPagination":{"nextPageToken":"2"}}`)
		case name == "voidedpurchases":
			fmt.Fprint(w, `{"voidedPurchases":[{"orderId":"GPA.1"}]}`)
		case path.Base(name) == "forgotten":
			w.WriteHeader(http.StatusGone)
		default:
			w.WriteHeader(http.StatusBadRequest)
		}
	})
	k := &Keys{Package: "com.shop.app", Consumables: []string{"unl*"}}
	for ref, want := range map[input.Ref]string{
		{Type: anyToken, ID: "t1"}:    "subscription t1 [{status:active,currency:USD,amount:9.99,customer_id:t1,customer_ref:u1,",
		{Type: anyToken, ID: "t2"}:    "ask order GPA.2; subscription t2 [{status:active,customer_id:t1,customer_ref:u1,",
		{Type: anyToken, ID: "t3"}:    "charge GPA.1 [{status:paid,currency:USD,amount:9.99,order_ref:GPA.1,",
		{Type: "charge", ID: "GPA.1"}: "subscription t1 ",
		{Type: anyOrder, ID: "GPA.0"}: "charge GPA.0 [{status:paid,currency:USD,amount:9.99,paid_at:2026-06-01T12:00:00Z,subscription_id:forgotten}]",
	} {
		body, err := k.lookup(t.Context(), client, ref)
		if got := at.Describe(readLookup(body, settings)); err != nil || !strings.HasPrefix(got, want) || strings.Contains(string(body), "Doe") {
			t.Errorf("%v gave %v and %s\n got %s\nwant %s", ref, err, body, got, want)
		}
	}
	if body := assert.Must(k.lookup(t.Context(), client, input.Ref{Type: newProduct, ID: "t3"})); !strings.Contains(string(body), `"justPurchased":true,"consumables":["unlock"]`) {
		t.Errorf("a new consumable is %s", body)
	}
	if _, err := k.lookup(t.Context(), client, input.Ref{Type: anyToken, ID: "secret"}); !remote.Answered(err, http.StatusNotFound) || strings.Contains(err.Error(), "secret") {
		t.Errorf("an unknown token gave %v", err)
	}
	l := at.NewLedger(t, Describe(), settings)
	if err := k.list(t.Context(), client, time.Time{}, l.Hear); err != nil || l.Balances() != twice {
		t.Errorf("the voided purchases gave %s and %v", l.Balances(), err)
	}
}

func FuzzRead(f *testing.F) {
	refunded := firstOrder.With("state", `"REFUNDED"`, "tax", usd(1, 0), "developerRevenueInBuyerCurrency", usd(5, 0))
	at.Fuzz(f, Describe(), push("subscription", `{"notificationType":4,"purchaseToken":"t1"}`), answerOf(0, "product", unlock, refunded),
		answerOf(0, "subscription", inState("ACTIVE", pro).With("linkedPurchaseToken", `"t0"`), firstOrder))
}

func TestAVoidedPromoCodeEndsAccess(t *testing.T) {
	l, promo := at.NewLedger(t, Describe(), settings), unlock.With("orderId", "")
	_ = l.Hear(asked(0, "product", promo))
	_ = l.Hear(asked(1, "product", promo.With("purchaseStateContext", `{"purchaseState":"CANCELLED"}`)))
	if access := l.Access("u1"); access != "" {
		t.Errorf("access is %q", access)
	}
}

func TestTheOrderBeforeARenewal(t *testing.T) {
	for id, want := range map[string]string{"GPA.1": "", "GPA.1..0": "GPA.1", "GPA.1..10": "GPA.1..9", "": ""} {
		if got := previousOrder(id); got != want {
			t.Errorf("%q follows %q, not %q", id, want, got)
		}
	}
}

func TestARevenueThatCannotBeReadOpensAReview(t *testing.T) {
	l := at.NewLedger(t, Describe(), settings)
	_ = l.Hear(asked(0, "subscription", inState("ACTIVE", pro), firstOrder.With("developerRevenueInBuyerCurrency", `{"units":"x"}`)))
	if !strings.Contains(l.Objects(), "GPA.1:unread_fee posted review=amount_missing") || l.Balances() != once {
		t.Errorf("got %s | %s", l.Objects(), l.Balances())
	}
}
