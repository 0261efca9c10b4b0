package klappay

import (
	"time"

	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
)

// Describe is all that the engine knows of Klappay.
func Describe() provider.Description {
	return provider.Description{
		Name: "klappay", Read: readWebhook, ReadLookup: readLookup, Resolution: time.Millisecond, Settles: true, GlobalIDs: true,
		Keys:      provider.NoKeys(open),
		Variables: []provider.Variable{{Name: "KLAP_WEBHOOK_SECRET", Key: "secrets"}, {Name: "KLAP_API_KEY", Key: "api.key", Need: provider.Optional}},
	}
}

func open(s provider.Source) (provider.Account, error) {
	account := provider.Signed(s, Scheme(), payload.ID)
	// 30 leaves most of the organisation's 100 requests a minute to the merchant's own programs.
	account.API = &provider.API{
		URL: "https://api.klappay.com", PerMinute: 30, Lookup: lookUp, List: listSince, ListsByCreation: true, Streams: streams{},
	}
	return account, nil
}
