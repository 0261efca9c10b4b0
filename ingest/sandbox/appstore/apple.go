package appstore

import (
	"crypto"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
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

// historyPage is how many notifications Apple lists at a time.
const historyPage = 20

type apple struct {
	Source
	routes *http.ServeMux
	signer jose.Signer
	// apiKey is nil for a source that has none.
	apiKey    crypto.Signer
	purchases map[int64]*purchase
	history   []sentNotification
}

type sentNotification struct {
	SignedPayload string `json:"signedPayload"`
	at            int64
	test          bool
}

func newApple(source Source) (store, error) {
	pair, err := tls.X509KeyPair([]byte(source.Signer), []byte(source.Signer))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", SignerFile, err)
	}
	var chain []string
	for _, certificate := range pair.Certificate {
		chain = append(chain, base64.StdEncoding.EncodeToString(certificate))
	}
	a := &apple{Source: source, routes: http.NewServeMux(), purchases: map[int64]*purchase{}}
	a.signer, err = jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: pair.PrivateKey}, new(jose.SignerOptions).WithHeader("x5c", chain))
	if err == nil && source.APIKey != "" {
		a.apiKey, err = parsePrivate(source.APIKey)
	}
	a.routes.HandleFunc("GET /inApps/v1/transactions/{id}", a.serveTransaction)
	a.routes.HandleFunc("GET /inApps/v1/subscriptions/{id}", a.serveStatuses)
	a.routes.HandleFunc("POST /inApps/v1/notifications/history", a.serveHistory)
	return a, err
}

// A transaction's id is the purchase's serial, and then the number of the period in two digits.
func transactionID(p *purchase, period int) string { return fmt.Sprintf("%d%02d", p.serial, period) }

func (a *apple) add(p *purchase) { p.ID, a.purchases[p.serial] = transactionID(p, 0), p }

func (a *apple) find(id string) *purchase {
	p, _ := a.findPeriod(id)
	return p
}

func (a *apple) findPeriod(id string) (*purchase, int) {
	number, _ := strconv.ParseInt(id, 10, 64)
	if p := a.purchases[number/100]; p != nil && int(number%100) < len(p.periods) {
		return p, int(number % 100)
	}
	return nil, 0
}

func (a *apple) sign(content json.RawMessage) string {
	signed, err := a.signer.Sign(content)
	if err != nil {
		return "" // which the receiver refuses
	}
	token, _ := signed.CompactSerialize()
	return token
}

func milliseconds(t time.Time) int64 { return max(t.UnixMilli(), 0) }

func environment(p *purchase) string {
	if p.Test {
		return "Sandbox"
	}
	return "Production"
}

type appleTransaction struct {
	ID          string      `json:"transactionId"`
	OriginalID  string      `json:"originalTransactionId"`
	BundleID    string      `json:"bundleId"`
	Environment string      `json:"environment"`
	ProductID   string      `json:"productId"`
	Type        string      `json:"type"`
	Reason      string      `json:"transactionReason"`
	Ownership   string      `json:"inAppOwnershipType"`
	User        string      `json:"appAccountToken,omitempty"`
	Quantity    int         `json:"quantity"`
	Price       json.Number `json:"price"`
	Currency    string      `json:"currency"`
	Purchased   int64       `json:"purchaseDate"`
	FirstBought int64       `json:"originalPurchaseDate"`
	Expires     int64       `json:"expiresDate,omitempty"`
	Revoked     int64       `json:"revocationDate,omitempty"`
	SignedAt    int64       `json:"signedDate"`
}

type appleRenewal struct {
	OriginalID   string `json:"originalTransactionId"`
	Environment  string `json:"environment"`
	ProductID    string `json:"productId"`
	AutoRenew    int    `json:"autoRenewStatus"`
	Renews       int64  `json:"renewalDate"`
	GraceExpires int64  `json:"gracePeriodExpiresDate,omitempty"`
	SignedAt     int64  `json:"signedDate"`
}

// appleData is a notification's data, and with its OriginalID an item of a subscription's statuses.
type appleData struct {
	OriginalID  string `json:"originalTransactionId,omitempty"`
	BundleID    string `json:"bundleId,omitempty"`
	AppID       int    `json:"appAppleId,omitempty"`
	Environment string `json:"environment,omitempty"`
	Status      int    `json:"status,omitempty"`
	Transaction string `json:"signedTransactionInfo"`
	Renewal     string `json:"signedRenewalInfo,omitempty"`
}

var appleTypes = map[Type]string{Subscription: "Auto-Renewable Subscription", Consumable: "Consumable", Lasting: "Non-Consumable"}

func (a *apple) transaction(p *purchase, n int, at time.Time) string {
	t := appleTransaction{
		ID: transactionID(p, n), OriginalID: p.ID, BundleID: a.App, Environment: environment(p), ProductID: p.Product, Type: appleTypes[p.Type],
		Reason: "PURCHASE", Ownership: "PURCHASED", User: p.User, Quantity: 1, Currency: p.Currency,
		Price: json.Number(scaled(*p.Amount, "1000", 0).String()), FirstBought: milliseconds(p.periods[0].began), SignedAt: milliseconds(at),
		Purchased: milliseconds(p.periods[n].began), Expires: milliseconds(p.periods[n].ends), Revoked: milliseconds(p.periods[n].refunded),
	}
	if n > 0 {
		t.Reason = "RENEWAL"
	}
	return a.sign(encode(t))
}

func (a *apple) data(p *purchase, at time.Time) appleData {
	data := appleData{Transaction: a.transaction(p, len(p.periods)-1, at)}
	if p.Type != Subscription {
		return data
	}
	renewal := appleRenewal{
		OriginalID: p.ID, Environment: environment(p), ProductID: p.Product, Renews: milliseconds(p.latest().ends), SignedAt: milliseconds(at),
	}
	if p.renews {
		renewal.AutoRenew = 1
	}
	switch data.Status = 1; {
	case !p.latest().refunded.IsZero():
		data.Status = 5
	case p.Status == domain.Expired:
		data.Status = 2
	case p.Status == domain.PastDue:
		data.Status, renewal.GraceExpires = 4, milliseconds(p.graceEnds)
	}
	data.Renewal = a.sign(encode(renewal))
	return data
}

// appleNames are the type and the subtype of each action's notification.
var appleNames = map[Action][2]string{
	buy: {"SUBSCRIBED", "INITIAL_BUY"}, Renew: {"DID_RENEW"}, FailRenewal: {"DID_FAIL_TO_RENEW", "GRACE_PERIOD"},
	Cancel: {"DID_CHANGE_RENEWAL_STATUS", "AUTO_RENEW_DISABLED"}, Expire: {"EXPIRED", "VOLUNTARY"}, Refund: {"REFUND"},
}

func (a *apple) announce(p *purchase, action Action, at time.Time) (ingest.Delivery, error) {
	name, data := appleNames[action], a.data(p, at)
	if action == buy && p.Type != Subscription {
		name = [2]string{"ONE_TIME_CHARGE"}
	}
	data.BundleID, data.AppID, data.Environment = a.App, a.AppID, environment(p)
	sent := sentNotification{at: milliseconds(at), test: p.Test, SignedPayload: a.sign(encode(struct {
		Type    string    `json:"notificationType"`
		Subtype string    `json:"subtype,omitempty"`
		UUID    string    `json:"notificationUUID"`
		Version string    `json:"version"`
		At      int64     `json:"signedDate"`
		Data    appleData `json:"data"`
	}{name[0], name[1], fmt.Sprintf("00000000-0000-4000-8000-%012x", milliseconds(at)), "2.0", milliseconds(at), data}))}
	a.history = append(a.history, sent)
	return ingest.Delivery{Header: http.Header{}, Body: encode(sent), At: at}, nil
}

func (a *apple) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var claims jwt.Claims
	var app struct {
		BundleID string `json:"bid"`
	}
	token, err := jwt.ParseSigned(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), []jose.SignatureAlgorithm{jose.ES256})
	if err != nil || a.apiKey == nil || token.Claims(a.apiKey.Public(), &claims, &app) != nil || app.BundleID != a.App ||
		claims.Validate(jwt.Expected{AnyAudience: jwt.Audience{"appstoreconnect-v1"}}) != nil {
		refuse(w, http.StatusUnauthorized, "the token is not signed with the source's api.key for its bundle_id")
		return
	}
	a.routes.ServeHTTP(w, r)
}

func (a *apple) serveTransaction(w http.ResponseWriter, r *http.Request) {
	p, n := a.findPeriod(r.PathValue("id"))
	if p == nil {
		refuse(w, http.StatusNotFound, "there is no such transaction")
		return
	}
	reply(w, http.StatusOK, appleData{Transaction: a.transaction(p, n, time.Now())})
}

func (a *apple) serveStatuses(w http.ResponseWriter, r *http.Request) {
	p := a.find(r.PathValue("id"))
	if p == nil || p.Type != Subscription {
		refuse(w, http.StatusNotFound, "there is no such subscription")
		return
	}
	latest := a.data(p, time.Now())
	latest.OriginalID = p.ID
	reply(w, http.StatusOK, map[string][]map[string][]appleData{"data": {{"lastTransactions": {latest}}}})
}

func (a *apple) serveHistory(w http.ResponseWriter, r *http.Request) {
	var period struct {
		Start int64 `json:"startDate"`
		End   int64 `json:"endDate"`
	}
	if json.NewDecoder(r.Body).Decode(&period) != nil || period.Start >= period.End {
		refuse(w, http.StatusBadRequest, "startDate must be before endDate")
		return
	}
	var page struct {
		Items   []sentNotification `json:"notificationHistory"`
		Next    string             `json:"paginationToken,omitempty"`
		HasMore bool               `json:"hasMore"`
	}
	from, _ := strconv.Atoi(r.URL.Query().Get("paginationToken"))
	for i := max(from, 0); i < len(a.history) && !page.HasMore; i++ {
		switch sent := a.history[i]; {
		case sent.at < period.Start || sent.at > period.End || sent.test != a.Test:
		case len(page.Items) == historyPage:
			page.Next, page.HasMore = strconv.Itoa(i), true
		default:
			page.Items = append(page.Items, sent)
		}
	}
	reply(w, http.StatusOK, page)
}
