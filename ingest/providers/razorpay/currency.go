package razorpay

import (
	"slices"

	"github.com/paystate/paystate/ingest/internal/payload"
)

// withdrawnCurrencies have left ISO 4217. Razorpay still lists them, with two decimals.
var withdrawnCurrencies = []string{"BGN", "HRK", "SLL"}

// decimals is the exponent of a currency's minor unit. For all others, Razorpay's table agrees with ISO 4217.
func decimals(r *payload.Reader, currency string) uint8 {
	if slices.Contains(withdrawnCurrencies, currency) {
		return 2
	}
	return r.Exponent(currency)
}
