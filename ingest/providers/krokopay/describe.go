package krokopay

import (
	"time"

	"github.com/paystate/paystate/ingest/provider"
)

// Describe is all that the engine knows of KrokoPay.
func Describe() provider.Description {
	return provider.Description{
		Name: "krokopay", Read: Adapter{}.Read, ReadLookup: Adapter{}.ReadLookup, Resolution: time.Second,
		Keys:      provider.NoKeys(open),
		Variables: []provider.Variable{{Name: "KROKOPAY_WEBHOOK_SECRET", Key: "secrets"}},
	}
}

func open(s provider.Source) (provider.Account, error) {
	return provider.AccountOf(Adapter{}, s), nil
}
