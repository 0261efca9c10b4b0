package krokopay

import (
	"time"

	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
)

// Describe is all that the engine knows of KrokoPay.
func Describe() provider.Description {
	return provider.Description{
		Name: "krokopay", Read: readWebhook, ReadLookup: readLookup, Resolution: time.Second,
		Keys: provider.NoKeys(open),
		Variables: []provider.Variable{
			{Name: "KROKOPAY_WEBHOOK_SECRET", Key: "secrets"}, {Name: "KROKOPAY_API_KEY", Key: "api.key", Need: provider.Optional},
		},
	}
}

func open(s provider.Source) (provider.Account, error) {
	account := provider.Signed(s, Scheme(), payload.ID)
	account.API = &provider.API{URL: "https://api.krokopay.app", PerMinute: 600, Lookup: lookUp}
	return account, nil
}
