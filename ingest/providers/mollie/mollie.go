// Package mollie is the adapter for Mollie. docs/providers/mollie.md lists what it assumes.
package mollie

import (
	"errors"
	"net/url"
	"strings"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/provider"
)

// Describe describes Mollie.
func Describe() provider.Description {
	return provider.Description{
		Name: "mollie", Read: read, ReadLookup: readLookup, GlobalIDs: true, Resolution: time.Second, Secrets: provider.Optional,
		Keys: func() provider.Keys { return &keys{} },
		Variables: []provider.Variable{
			{Name: "MOLLIE_API_KEY", Key: "api.key"},
			{Name: "MOLLIE_WEBHOOK_SECRET", Key: "secrets", Need: provider.Optional},
			{Name: "MOLLIE_ACCESS_TOKEN", Key: "access_token", Need: provider.Optional},
		},
	}
}

type keys struct {
	// AccessToken opens the settlements, which then stand for the payouts.
	AccessToken provider.Secret `yaml:"access_token"`
}

func (k *keys) Options() url.Values {
	if k.AccessToken == "" {
		return nil
	}
	return url.Values{"payouts": {"settlements"}}
}

func takesSettlements(settings input.Settings) bool {
	return provider.Option(settings, "payouts") == "settlements"
}

func (k *keys) Open(s provider.Source) (provider.Account, error) {
	switch {
	case !s.Settings.CanLookUp && (len(s.Secrets) == 0 || k.AccessToken != ""):
		return provider.Account{}, errors.New("api.key is required, unless the source takes signed events alone")
	case k.AccessToken != "" && s.Settings.Test:
		return provider.Account{}, errors.New("access_token is for settlements, and environment: test has none")
	case k.AccessToken == "" && s.Transactions:
		return provider.Account{}, errors.New("access_token is required for reconcile.transactions: an API key opens no settlements")
	}
	ask := asker{trials: newTrials(), takesSettlements: k.AccessToken != ""}
	api := &provider.API{
		URL: "https://api.mollie.com", PerMinute: 300, Lookup: ask.lookup, List: ask.list, Newest: newestPayments,
		ListsByCreation: true, Identify: identify,
	}
	if k.AccessToken != "" {
		api.KeyFor, api.Contents, api.Transactions, api.ListsOnPayout = k.keyFor, contents, recentSettlements, true
	}
	return provider.Account{Accept: accept(s), Sign: sign, API: api}, nil
}

func (k *keys) keyFor(path string) string {
	if strings.HasPrefix(path, settlements) {
		return string(k.AccessToken)
	}
	return ""
}
