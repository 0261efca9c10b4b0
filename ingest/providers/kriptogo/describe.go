package kriptogo

import (
	"errors"

	"github.com/paystate/paystate/ingest/provider"
)

// Describe is all that the engine knows of KriptoGo.
func Describe() provider.Description {
	return provider.Description{
		Name: "kriptogo", Read: readWebhook,
		Keys:      provider.NoKeys(open),
		Variables: []provider.Variable{{Name: "KRIPTOGO_SECRET_KEY", Key: "secrets"}, {Name: "KRIPTOGO_CURRENCY", Key: "currency"}},
	}
}

func open(s provider.Source) (provider.Account, error) {
	if s.Settings.Currency == "" {
		return provider.Account{}, errors.New("currency is required, since KriptoGo's payloads name none: set it to one such as USDT")
	}
	// A delivery has no id, and one invoice may be reported more than once.
	return provider.Signed(s, Scheme(), func([]byte) string { return "" }), nil
}
