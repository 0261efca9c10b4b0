package stripe

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/paystate/paystate/ingest/provider"
)

// Describe is all that the engine knows of Stripe.
func Describe() provider.Description {
	return provider.Description{
		Name: "stripe", Read: Adapter{}.Read, ReadLookup: Adapter{}.ReadLookup, Resolution: time.Second,
		Keys:      func() provider.Keys { return &keys{} },
		Variables: []provider.Variable{{Name: "STRIPE_WEBHOOK_SECRET", Key: "secrets"}},
	}
}

const accountKey = "account"

type keys struct {
	// Account is the source's own, which events from an organisation's destination name.
	Account string `yaml:"account"`
}

func (k *keys) Options() url.Values {
	if k.Account == "" {
		return nil
	}
	return url.Values{accountKey: {k.Account}}
}

func (k *keys) Open(s provider.Source) (provider.Account, error) {
	if k.Account != "" && !strings.HasPrefix(k.Account, "acct_") {
		return provider.Account{}, errors.New("account must be the id of a Stripe account, which begins with acct_")
	}
	account := provider.AccountOf(Adapter{}, s)
	account.API.Transactions = transactions
	if s.Transactions {
		account.API.Contents = contents
	}
	return account, nil
}
