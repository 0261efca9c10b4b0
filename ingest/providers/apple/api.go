package apple

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/oauth2"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/internal/remote"
	"github.com/paystate/paystate/ingest/provider"
)

const (
	productionURL = "https://api.storekit.apple.com"
	sandboxURL    = "https://api.storekit-sandbox.apple.com"
	// anyTransaction is the Ref type for an id from an app, which may be of either environment and any type of product.
	anyTransaction = "transaction"
	tokenLife      = 5 * time.Minute
)

// serverAPI is the App Store Server API. Its answers are signed like notifications, and are verified before they are stored.
type serverAPI struct {
	*verifier
	test bool
}

func newAPI(v *verifier, s provider.Source) (*provider.API, error) {
	a := serverAPI{v, s.Settings.Test}
	api := &provider.API{
		URL: productionURL, Hosts: map[string]string{sandbox: cmp.Or(s.API.URL, sandboxURL)}, PerMinute: 300,
		Identify: identify, Lookup: a.lookup, List: a.list, EventID: eventID,
	}
	if a.test {
		api.URL = sandboxURL
	}
	var err error
	if s.API.Key != "" {
		api.Auth.Token, err = tokenMaker(s.API, v.BundleID)
	}
	return api, err
}

func tokenMaker(c provider.Credentials, bundleID string) (func(context.Context, *http.Client) (*oauth2.Token, error), error) {
	if c.ID == "" || c.KeyID == "" {
		return nil, errors.New("api.id and api.key_id are required: they are the Issuer ID and the Key ID of the In-App Purchase key")
	}
	block, _ := pem.Decode([]byte(c.Key))
	parsed, _ := x509.ParsePKCS8PrivateKey(cmp.Or(block, &pem.Block{}).Bytes)
	key, ok := parsed.(*ecdsa.PrivateKey)
	if !ok || key.Curve != elliptic.P256() {
		return nil, errors.New("api.key must be the text of the .p8 file, such as ${file:AuthKey.p8}")
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: key}, new(jose.SignerOptions).WithType("JWT").WithHeader("kid", c.KeyID))
	return func(context.Context, *http.Client) (*oauth2.Token, error) {
		now := time.Now()
		claims := jwt.Claims{
			Issuer: c.ID, Audience: jwt.Audience{"appstoreconnect-v1"}, IssuedAt: jwt.NewNumericDate(now), Expiry: jwt.NewNumericDate(now.Add(tokenLife)),
		}
		text, err := jwt.Signed(signer).Claims(claims).Claims(struct {
			BundleID string `json:"bid"`
		}{bundleID}).Serialize()
		return &oauth2.Token{AccessToken: text, Expiry: now.Add(tokenLife)}, err
	}, err
}

var idForm = regexp.MustCompile(`^[0-9]{1,32}$`)

func identify(text string) (input.Ref, bool) {
	return input.Ref{Type: anyTransaction, ID: text}, idForm.MatchString(text)
}

func (a serverAPI) lookup(ctx context.Context, client provider.Client, ref input.Ref) ([]byte, error) {
	id, ofSandbox := strings.CutPrefix(ref.ID, sandboxPrefix)
	q := question{a, client, ofSandbox}
	var data payload.Value
	var err error
	switch ref.Type {
	case string(domain.Charge):
		data, err = q.transaction(ctx, id)
	case string(domain.Subscription):
		data, err = q.subscription(ctx, id)
	case anyTransaction:
		data, err = q.purchase(ctx, id)
		// TestFlight and App Review buy in the sandbox. Production answers 401 until the app's first release.
		if !a.test && remote.Answered(err, http.StatusNotFound, http.StatusUnauthorized) {
			if found, sandboxErr := (question{a, client, true}).purchase(ctx, id); sandboxErr == nil {
				data, err = found, nil
			}
		}
	default:
		err = remote.Unsupported(ref)
	}
	if err != nil {
		return nil, err
	}
	return []byte(members{"data": data}.encode()), nil
}

// question is asked at one of Apple's two hosts. Each of its methods gives what a notification has as its data.
type question struct {
	serverAPI
	client    provider.Client
	ofSandbox bool
}

func (q question) get(ctx context.Context, collection, id string) ([]byte, error) {
	path, err := remote.Path("/inApps/v1/"+collection, id)
	if err != nil {
		return nil, err
	}
	if q.ofSandbox {
		path = provider.On(sandbox, path)
	}
	body, err := q.client.Get(ctx, path, nil)
	if remote.Answered(err, http.StatusBadRequest) { // Apple's answer to digits that cannot be a transaction's id
		return nil, &ingest.StatusError{Status: http.StatusNotFound}
	}
	return body, err
}

func (q question) purchase(ctx context.Context, id string) (payload.Value, error) {
	data, err := q.transaction(ctx, id)
	if t := data.Member("signedTransactionInfo"); err == nil && products[t.Member("type").Word()].renews {
		return q.subscription(ctx, t.Member("originalTransactionId").Text())
	}
	return data, err
}

func (q question) transaction(ctx context.Context, id string) (payload.Value, error) {
	body, err := q.get(ctx, "transactions", id)
	if err != nil {
		return "", err
	}
	return q.verified(payload.Of(body), "transactionId", id)
}

// subscription picks one from the answer, which has all of that customer's.
func (q question) subscription(ctx context.Context, originalID string) (payload.Value, error) {
	body, err := q.get(ctx, "subscriptions", originalID)
	if err != nil {
		return "", err
	}
	var answer struct {
		Groups []struct {
			Latest []payload.Value `json:"lastTransactions"`
		} `json:"data"`
	}
	if _, err := payload.Decode(body, &answer); err != nil {
		return "", fmt.Errorf("subscription statuses: %w", err)
	}
	for _, group := range answer.Groups {
		for _, latest := range group.Latest {
			if latest.Member("originalTransactionId").Text() == originalID {
				return q.verified(latest, "originalTransactionId", originalID)
			}
		}
	}
	return "", &ingest.StatusError{Status: http.StatusNotFound}
}

// verified opens an answer's tokens, and refuses one about another transaction.
func (q question) verified(answer payload.Value, field, id string) (payload.Value, error) {
	t, err := q.open(answer.Member("signedTransactionInfo").Text(), time.Now())
	if err == nil && t[field].Text() != id {
		return "", fmt.Errorf("asked about %.40q, but the answer is about %.40q", id, t[field].Text())
	}
	if err == nil {
		answer, err = q.openInner(answer, t["environment"].Word(), time.Now())
	}
	if err != nil {
		return "", fmt.Errorf("the answer is not Apple's: %w", err)
	}
	return answer, nil
}

// list gives the notifications that Apple has sent or tried to send. It keeps them for 180 days, and 30 in the sandbox.
func (a serverAPI) list(ctx context.Context, client provider.Client, since time.Time, found provider.Found) error {
	now, kept := time.Now(), 180*24*time.Hour
	if a.test {
		kept = 30 * 24 * time.Hour
	}
	// The earliest start is an hour short of that, so that the last page is still within it.
	start := min(max(since.UnixMilli(), now.Add(time.Hour-kept).UnixMilli()), now.UnixMilli()-1)
	period := fmt.Appendf(nil, `{"startDate":%d,"endDate":%d}`, start, now.UnixMilli())
	return remote.Walk(func(cursor string) (string, bool, error) {
		path := "/inApps/v1/notifications/history"
		if cursor != "" {
			path += "?paginationToken=" + url.QueryEscape(cursor)
		}
		body, err := client.Post(ctx, path, period)
		if err != nil {
			return "", false, err
		}
		var page struct {
			Items []struct {
				SignedPayload payload.Value `json:"signedPayload"`
			} `json:"notificationHistory"`
			Next    payload.Value `json:"paginationToken"`
			HasMore payload.Value `json:"hasMore"`
		}
		r, err := payload.Decode(body, &page)
		if err != nil || r.Err() != nil {
			return "", false, fmt.Errorf("notification history: %w", cmp.Or(err, errors.New("it is not a list of notifications")))
		}
		for _, item := range page.Items {
			notification, err := a.notification(item.SignedPayload.Text(), now)
			if err != nil {
				return "", false, fmt.Errorf("notification history: %w", err)
			}
			if err := found(ingest.Listed{Origin: input.FromBackfill, Body: notification}); err != nil {
				return "", false, err
			}
		}
		return page.Next.Text(), page.HasMore == "true", nil
	})
}
