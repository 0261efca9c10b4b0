package klappay

import (
	"time"

	"github.com/paystate/paystate/ingest/provider"
)

// Describe is all that the engine knows of Klappay.
func Describe() provider.Description {
	return provider.Description{
		Name: "klappay", Read: Adapter{}.Read, ReadLookup: Adapter{}.ReadLookup, Resolution: time.Millisecond, Settles: true,
		Keys:      provider.NoKeys(open),
		Variables: []provider.Variable{{Name: "KLAP_WEBHOOK_SECRET", Key: "secrets"}},
	}
}

func open(s provider.Source) (provider.Account, error) {
	return provider.AccountOf(Adapter{}, s), nil
}
