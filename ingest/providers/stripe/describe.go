package stripe

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
)

// Describe is all that the engine knows of Stripe.
func Describe() provider.Description {
	return provider.Description{
		Name: "stripe", Read: readWebhook, ReadLookup: readLookup, Resolution: time.Second, GlobalIDs: true,
		Keys: func() provider.Keys { return &keys{} },
		Variables: []provider.Variable{
			{Name: "STRIPE_WEBHOOK_SECRET", Key: "secrets"}, {Name: "STRIPE_API_KEY", Key: "api.key", Need: provider.Optional},
		},
	}
}

const (
	accountKey   = "account"
	connectedKey = "connected_accounts"
)

type keys struct {
	// Account is the source's own, which events from an organisation's destination name.
	Account string `yaml:"account"`
	// ConnectedAccounts takes sellers' direct charges. It is off by default, since a seller could pay an order to itself.
	ConnectedAccounts bool `yaml:"connected_accounts"`
}

func (k *keys) Options() url.Values {
	options := url.Values{}
	if k.Account != "" {
		options.Set(accountKey, k.Account)
	}
	if k.ConnectedAccounts {
		options.Set(connectedKey, "true")
	}
	return options
}

func (k *keys) Open(s provider.Source) (provider.Account, error) {
	if k.Account != "" && !strings.HasPrefix(k.Account, "acct_") {
		return provider.Account{}, errors.New("account must be the id of a Stripe account, which begins with acct_")
	}
	account := provider.Signed(s, Scheme(), payload.ID)
	account.API = api()
	if s.Transactions {
		account.API.Contents = contents
	}
	return account, nil
}

func api() *provider.API {
	return &provider.API{
		URL: "https://api.stripe.com", PerMinute: 600, Headers: map[string]string{"Stripe-Version": apiVersion},
		Lookup: lookUp, Identify: identify, List: listSince, EventID: payload.ID, Transactions: transactions,
	}
}

var idForm = regexp.MustCompile(`^(cs|pi|ch|py|sub)_[A-Za-z0-9_]{1,200}$`)

// identify takes the id of a Checkout session, a payment intent, a charge or a subscription.
func identify(text string) (input.Ref, bool) {
	kind := domain.Charge
	if strings.HasPrefix(text, "sub_") {
		kind = domain.Subscription
	}
	return input.Ref{Type: string(kind), ID: text}, idForm.MatchString(text)
}
