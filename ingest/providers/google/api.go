package google

import (
	"cmp"
	"context"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/jwt"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

// The Ref types beside a charge and a subscription.
const (
	// newProduct is the token of a one-off purchase whose success Google has just announced.
	newProduct = "new_product"
	anyProduct = "product"
	// anyToken may be a subscription's or a product's.
	anyToken = "token"
	anyOrder = "order"
)

const (
	scope = "https://www.googleapis.com/auth/androidpublisher"
	// voidedKept is a little under the 30 days for which Google lists a voided purchase.
	voidedKept = 30*24*time.Hour - time.Hour
)

func newAPI(k *Keys, c provider.Credentials) (*provider.API, error) {
	var account struct {
		Email    string `json:"client_email"`
		Key      string `json:"private_key"`
		KeyID    string `json:"private_key_id"`
		TokenURL string `json:"token_uri"`
	}
	if json.Unmarshal([]byte(c.Key), &account) != nil || account.Email == "" || parseRSAKey(account.Key) == nil {
		return nil, errors.New("api.key is required, and must be the text of a service account's JSON key, such as ${file:service-account.json}")
	}
	grant := jwt.Config{
		Email: account.Email, PrivateKey: []byte(account.Key), PrivateKeyID: account.KeyID, Scopes: []string{scope},
		TokenURL: cmp.Or(account.TokenURL, "https://oauth2.googleapis.com/token"),
	}
	token := func(ctx context.Context, client *http.Client) (*oauth2.Token, error) {
		return grant.TokenSource(context.WithValue(ctx, oauth2.HTTPClient, client)).Token()
	}
	return &provider.API{
		URL: "https://androidpublisher.googleapis.com", PerMinute: 1500, Auth: provider.Auth{Token: token},
		Identify: identify, Lookup: k.lookup, List: k.list,
	}, nil
}

// parseRSAKey gives nil for anything but an RSA private key in PEM form.
func parseRSAKey(text string) *rsa.PrivateKey {
	block, _ := pem.Decode([]byte(text))
	parsed, _ := x509.ParsePKCS8PrivateKey(cmp.Or(block, &pem.Block{}).Bytes)
	key, _ := parsed.(*rsa.PrivateKey)
	return key
}

var idForm = regexp.MustCompile(`^[0-9A-Za-z][0-9A-Za-z._-]{3,511}$`)

func identify(text string) (input.Ref, bool) {
	if strings.HasPrefix(text, "GPA.") {
		return input.Ref{Type: anyOrder, ID: text}, idForm.MatchString(text)
	}
	return input.Ref{Type: anyToken, ID: text}, idForm.MatchString(text)
}

// question gathers one answer. None of its errors holds a purchase token.
type question struct {
	*Keys
	client provider.Client
	answer
}

func (k *Keys) lookup(ctx context.Context, client provider.Client, ref input.Ref) ([]byte, error) {
	q := &question{k, client, answer{At: time.Now().UTC(), JustPurchased: ref.Type == newProduct}}
	var err error
	switch ref.Type {
	case string(domain.Subscription):
		err = q.addSubscription(ctx, ref.ID)
	case newProduct, anyProduct:
		err = q.addProduct(ctx, ref.ID)
	case anyToken:
		err = q.addPurchase(ctx, ref.ID)
	case anyOrder:
		err = q.addByOrder(ctx, ref.ID)
	case string(domain.Charge):
		if err = q.addByOrder(ctx, ref.ID); isUnknown(err) { // a purchase with no order goes by its token
			err = q.addProduct(ctx, ref.ID)
		}
	default:
		err = remote.Unsupported(ref)
	}
	if err == nil {
		err = q.addOrders(ctx)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(q.answer)
}

func isUnknown(err error) bool { return remote.Answered(err, http.StatusNotFound) }

func (k *Keys) path(collection string) string {
	return remote.Join("/androidpublisher/v3/applications", k.Package) + "/" + collection
}

// get turns into a 404 Google's 400 for a token of another kind, and its 410 for one that expired over 60 days ago.
func get[T any](ctx context.Context, q *question, collection, id string) (*T, error) {
	path, err := remote.Path(q.path(collection), id)
	if err != nil {
		return nil, err
	}
	body, err := q.client.Get(ctx, path, nil)
	if remote.Answered(err, http.StatusBadRequest, http.StatusGone) {
		return nil, &ingest.StatusError{Status: http.StatusNotFound}
	} else if err != nil {
		return nil, err
	}
	var object T
	r, err := payload.Decode(body, &object)
	if err == nil {
		err = r.Err()
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", collection, err)
	}
	return &object, nil
}

func (q *question) setToken(token string) {
	text, _ := json.Marshal(token) // a string always encodes
	q.Token = payload.Value(text)
}

func (q *question) addSubscription(ctx context.Context, token string) (err error) {
	const collection = "purchases/subscriptionsv2/tokens"
	q.setToken(token)
	if q.Subscription, err = get[subscription](ctx, q, collection, token); err != nil {
		return err
	}
	// A plan change that is made in the Play Store names no user.
	if sub := q.Subscription; sub.user() == "" && sub.Replaces.Text() != "" {
		replaced, err := get[subscription](ctx, q, collection, sub.Replaces.Text())
		if err == nil {
			sub.ReplacedAccount = replaced.Account
		} else if !isUnknown(err) {
			return err
		}
	}
	return nil
}

func (q *question) addProduct(ctx context.Context, token string) (err error) {
	q.setToken(token)
	if q.Product, err = get[product](ctx, q, "purchases/productsv2/tokens", token); err != nil {
		return err
	}
	for _, line := range q.Product.Lines {
		if q.isConsumable(line.ProductID.Text()) {
			q.answer.Consumables = append(q.answer.Consumables, line.ProductID.Text())
		}
	}
	return nil
}

func (q *question) addPurchase(ctx context.Context, token string) error {
	err := q.addSubscription(ctx, token)
	if isUnknown(err) {
		return q.addProduct(ctx, token)
	}
	return err
}

func (q *question) addOrder(ctx context.Context, id string) error {
	o, err := get[order](ctx, q, "orders", id)
	if err != nil {
		return err
	}
	if o.ID.Text() != id {
		return errors.New("the answer is about another order")
	}
	q.Orders = append(q.Orders, *o)
	return nil
}

// addByOrder also fetches the order's purchase, which alone tells its user, and whether it is a test.
func (q *question) addByOrder(ctx context.Context, id string) error {
	if err := q.addOrder(ctx, id); err != nil || q.Orders[0].Token.Text() == "" {
		return err
	}
	add := q.addPurchase
	if q.Orders[0].isOneTime() {
		add = q.addProduct
	}
	if err := add(ctx, q.Orders[0].Token.Text()); !isUnknown(err) {
		return err
	}
	return nil
}

// addOrders leaves out an order that cannot be read yet, or with this key. The stored answer then asks for it by itself.
func (q *question) addOrders(ctx context.Context) error {
	// Google names only the latest order, so a period whose push came after the next renewal would never be booked.
	ids := q.orderIDs()
	for _, id := range q.orderIDs() {
		ids = append(ids, previousOrder(id))
	}
	for _, id := range ids {
		if id == "" || q.order(id) != nil {
			continue
		}
		if err := q.addOrder(ctx, id); err != nil && !remote.Answered(err, http.StatusNotFound, http.StatusForbidden, http.StatusUnauthorized) {
			return err
		}
	}
	return nil
}

// list gives the purchases that were voided since then. Google has no list of anything else.
func (k *Keys) list(ctx context.Context, client provider.Client, since time.Time, found provider.Found) error {
	filter := url.Values{
		"startTime": {strconv.FormatInt(max(since.UnixMilli(), time.Now().Add(-voidedKept).UnixMilli()), 10)},
		"type":      {"1"}, "includeQuantityBasedPartialRefund": {"true"},
	}
	return remote.Walk(func(cursor string) (string, bool, error) {
		body, err := client.Get(ctx, k.path("purchases/voidedpurchases"), remote.Query(filter, "token", cursor))
		if err != nil {
			return "", false, err
		}
		var page struct {
			Voided []notice      `json:"voidedPurchases"`
			Paging payload.Value `json:"tokenPagination"`
		}
		if r, err := payload.Decode(body, &page); err != nil || r.Err() != nil {
			return "", false, errors.New("voidedpurchases: the answer is not a list of purchases")
		}
		for _, voided := range page.Voided {
			ref, startedAt := input.Ref{Type: anyOrder, ID: voided.OrderID.Text()}, time.Now()
			if ref.ID == "" {
				ref = input.Ref{Type: anyToken, ID: voided.Token.Text()}
			}
			answer, err := k.lookup(ctx, client, ref)
			if err == nil {
				err = found(remote.Answer(answer, startedAt))
			}
			if err != nil && !isUnknown(err) {
				return "", false, err
			}
		}
		next := page.Paging.Member("nextPageToken").Text()
		return next, next != "", nil
	})
}
