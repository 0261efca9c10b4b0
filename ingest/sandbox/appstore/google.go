package appstore

import (
	"crypto"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/ingest"
)

const pushKeyID = "sandbox"

type google struct {
	Source
	*http.ServeMux
	key         crypto.Signer
	accessToken string
	purchases   map[string]*purchase
	// orders gives the purchase and the period that each order paid for.
	orders map[string]googleOrderOf
	voided []googleNotice
}

type googleOrderOf struct {
	*purchase
	period int
}

func newGoogle(source Source) (store, error) {
	var account serviceAccount
	if json.Unmarshal([]byte(source.APIKey), &account) != nil {
		return nil, errors.New("api.key is not a service account's JSON key")
	}
	key, err := parsePrivate(account.Key)
	g := &google{
		Source: source, ServeMux: http.NewServeMux(), key: key, accessToken: rand.Text(),
		purchases: map[string]*purchase{}, orders: map[string]googleOrderOf{},
	}
	g.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, jose.JSONWebKeySet{Keys: []jose.JSONWebKey{{Key: key.Public(), KeyID: pushKeyID, Algorithm: "RS256", Use: "sig"}}})
	})
	g.HandleFunc("POST /token", g.serveToken)
	for path, answer := range map[string]func(*http.Request) json.RawMessage{
		"purchases/subscriptionsv2/tokens/{id}": g.subscription, "purchases/productsv2/tokens/{id}": g.product,
		"purchases/voidedpurchases": g.voidedPurchases, "orders/{id}": g.order,
	} {
		g.HandleFunc("GET /androidpublisher/v3/applications/{package}/"+path, g.authorised(answer))
	}
	return g, err
}

func (g *google) serveToken(w http.ResponseWriter, r *http.Request) {
	var claims jwt.Claims
	assertion, err := jwt.ParseSigned(r.PostFormValue("assertion"), []jose.SignatureAlgorithm{jose.RS256}) //nolint:gosec // Before limits the body
	if err != nil || assertion.Claims(g.key.Public(), &claims) != nil || claims.Validate(jwt.Expected{}) != nil {
		refuse(w, http.StatusUnauthorized, "the assertion is not signed with the source's api.key")
		return
	}
	reply(w, http.StatusOK, map[string]string{"access_token": g.accessToken, "token_type": "Bearer"})
}

// authorised serves an answer, which is nil for something that Google does not know.
func (g *google) authorised(answer func(*http.Request) json.RawMessage) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch body := answer(r); {
		case r.Header.Get("Authorization") != "Bearer "+g.accessToken:
			refuse(w, http.StatusUnauthorized, "the access token is not this sandbox's")
		case body == nil || r.PathValue("package") != g.App:
			refuse(w, http.StatusNotFound, "there is no such object")
		default:
			reply(w, http.StatusOK, body)
		}
	}
}

func (g *google) add(p *purchase) {
	p.ID = strings.ToLower(rand.Text())
	g.purchases[p.ID] = p
}

func (g *google) find(id string) *purchase { return g.purchases[id] }

func latestOrderID(p *purchase) string {
	id := "GPA." + strconv.FormatInt(p.serial, 10)
	if renewals := len(p.periods) - 1; renewals > 0 {
		id += ".." + strconv.Itoa(renewals-1)
	}
	return id
}

type googleNotice struct {
	Type    int    `json:"notificationType,omitempty"`
	Token   string `json:"purchaseToken"`
	OrderID string `json:"orderId,omitempty"`
	at      time.Time
}

var googleTypes = map[Action]int{buy: 4, Renew: 2, FailRenewal: 6, Cancel: 3, Expire: 13}

func (g *google) announce(p *purchase, action Action, at time.Time) (ingest.Delivery, error) {
	g.orders[latestOrderID(p)] = googleOrderOf{p, len(p.periods) - 1}
	kind, notice := "subscriptionNotification", googleNotice{Type: googleTypes[action], Token: p.ID, at: at}
	if action == Refund {
		kind, notice.OrderID = "voidedPurchaseNotification", latestOrderID(p)
		g.voided = append(g.voided, notice)
	} else if p.Type != Subscription {
		kind, notice.Type = "oneTimeProductNotification", 1
	}
	millis := strconv.FormatInt(at.UnixMilli(), 10)
	data := encode(map[string]json.RawMessage{
		"version": encode("1.0"), "packageName": encode(g.App), "eventTimeMillis": encode(millis), kind: encode(notice),
	})
	body := fmt.Appendf(nil, `{"message":{"data":%s,"messageId":%q,"publishTime":%s},"subscription":"projects/shop/subscriptions/play"}`,
		encode([]byte(data)), millis, encode(at))
	header := new(jose.SignerOptions).WithType("JWT").WithHeader("kid", pushKeyID)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: g.key}, header)
	if err != nil {
		return ingest.Delivery{}, err
	}
	token, err := jwt.Signed(signer).Claims(struct {
		jwt.Claims
		Email    string `json:"email"`
		Verified bool   `json:"email_verified"`
	}{jwt.Claims{
		Issuer: "https://accounts.google.com", Audience: jwt.Audience{g.Audience}, Subject: "1",
		IssuedAt: jwt.NewNumericDate(at), Expiry: jwt.NewNumericDate(at.Add(time.Hour)),
	}, g.Email, true}).Serialize()
	return ingest.Delivery{Header: http.Header{"Authorization": {"Bearer " + token}}, Body: body, At: at}, err
}

func acknowledgement(p *purchase) string {
	if p.acknowledged || len(p.periods) > 1 {
		return "ACKNOWLEDGEMENT_STATE_ACKNOWLEDGED"
	}
	return "ACKNOWLEDGEMENT_STATE_PENDING"
}

// onlyIf is a member that Google leaves out unless it applies.
func onlyIf(applies bool, member string) string {
	if applies {
		return member + ","
	}
	return ""
}

func (g *google) subscription(r *http.Request) json.RawMessage {
	p := g.purchases[r.PathValue("id")]
	if p == nil || p.Type != Subscription {
		return nil
	}
	state, expiry := "ACTIVE", p.latest().ends
	switch {
	case !p.latest().refunded.IsZero():
		state, expiry = "EXPIRED", p.latest().refunded
	case p.Status == domain.Expired:
		state = "EXPIRED"
	case p.Status == domain.PastDue:
		state, expiry = "IN_GRACE_PERIOD", p.graceEnds
	case !p.renews:
		state = "CANCELED"
	}
	return fmt.Appendf(nil, `{%s%s"subscriptionState":"SUBSCRIPTION_STATE_%s","startTime":%s,"acknowledgementState":%q,
		"lineItems":[{"productId":%s,"expiryTime":%s,"latestSuccessfulOrderId":%q,"autoRenewingPlan":{"autoRenewEnabled":%t}}]}`,
		onlyIf(p.Test, `"testPurchase":{}`),
		onlyIf(p.User != "", `"externalAccountIdentifiers":{"obfuscatedExternalAccountId":`+string(encode(p.User))+`}`),
		state, encode(p.periods[0].began), acknowledgement(p), encode(p.Product), encode(expiry), latestOrderID(p), p.renews)
}

func (g *google) product(r *http.Request) json.RawMessage {
	p := g.purchases[r.PathValue("id")]
	if p == nil || p.Type == Subscription {
		return nil
	}
	state, consumption := "PURCHASED", "YET_TO_BE_CONSUMED"
	if p.Status == domain.Refunded {
		state = "CANCELLED"
	}
	if p.acknowledged && p.Type == Consumable {
		consumption = "CONSUMED"
	}
	return fmt.Appendf(nil, `{%s%s"orderId":%q,"purchaseStateContext":{"purchaseState":%q},"purchaseCompletionTime":%s,"acknowledgementState":%q,
		"productLineItem":[{"productId":%s,"productOfferDetails":{"quantity":1,"consumptionState":"CONSUMPTION_STATE_%s"}}]}`,
		onlyIf(p.Test, `"testPurchaseContext":{"fopType":"TEST"}`), onlyIf(p.User != "", `"obfuscatedExternalAccountId":`+string(encode(p.User))),
		latestOrderID(p), state, encode(p.periods[0].began), acknowledgement(p), encode(p.Product), consumption)
}

func googleMoney(amount domain.Amount, currency string) string {
	units, fraction, _ := strings.Cut(amount.String(), ".")
	nanos, _ := strconv.Atoi((fraction + "000000000")[:9])
	return fmt.Sprintf(`{"currencyCode":%q,"units":%q,"nanos":%d}`, currency, units, nanos)
}

// order has no tax, and Google's usual fee of 15%.
func (g *google) order(r *http.Request) json.RawMessage {
	o, known := g.orders[r.PathValue("id")]
	if !known {
		return nil
	}
	paid, state, revenue := o.periods[o.period], "PROCESSED", scaled(*o.Amount, "0.85", 2)
	if !paid.refunded.IsZero() {
		state, revenue = "REFUNDED", domain.Amount{}
	}
	details := `"oneTimePurchaseDetails":{"quantity":1}`
	if o.Type == Subscription {
		details = fmt.Sprintf(`"subscriptionDetails":{"servicePeriodStartTime":%s,"servicePeriodEndTime":%s}`,
			encode(paid.began), encode(paid.began.Add(periodLength)))
	}
	return fmt.Appendf(nil, `{"orderId":%q,"purchaseToken":%q,"state":%q,"createTime":%s,"total":%s,"developerRevenueInBuyerCurrency":%s,
		"lineItems":[{%s}],"orderHistory":{%s"processedEvent":{"eventTime":%[4]s}}}`,
		r.PathValue("id"), o.ID, state, encode(paid.began), googleMoney(*o.Amount, o.Currency), googleMoney(revenue, o.Currency), details,
		onlyIf(state == "REFUNDED", `"refundEvent":{"refundReason":"OTHER","eventTime":`+string(encode(paid.refunded))+`}`))
}

func (g *google) voidedPurchases(r *http.Request) json.RawMessage {
	since, _ := strconv.ParseInt(r.URL.Query().Get("startTime"), 10, 64)
	var listed []googleNotice
	for _, notice := range g.voided {
		if notice.at.UnixMilli() >= since && (r.URL.Query().Get("type") == "1" || g.purchases[notice.Token].Type != Subscription) {
			listed = append(listed, notice)
		}
	}
	return encode(map[string][]googleNotice{"voidedPurchases": listed})
}
