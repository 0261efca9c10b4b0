package payers

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/segmentio/encoding/json"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/internal/limits"
)

// Detail is a sort of thing by which a payer can be found.
type Detail string

// The details.
const (
	Email Detail = "email"
	Card  Detail = "card"
)

var (
	emailAddress = regexp.MustCompile(`[\pL\pN_][\pL\pN._%+'-]*@[\pL\pN-]+(\.[\pL\pN-]+)+`)
	// A card is typed as 4242, or pasted as a receipt shows it: •••• 4242.
	typedCard = regexp.MustCompile(`^[*•·xX. -]*([0-9]{4})$`)
)

// cardFields are the providers' names for a card's last four digits, in any spelling that input.SameKey allows.
var cardFields = []string{"last4", "last_digits", "last_four", "card_last_four", "card_summary", "card_number"}

// Recognize says whether typed text holds an email address or is a card's last four digits, and gives that as it is indexed.
func Recognize(text string) (Detail, string) {
	if address := emailAddress.FindString(text); address != "" {
		return Email, strings.ToLower(address)
	}
	if digits := typedCard.FindStringSubmatch(text); digits != nil {
		return Card, digits[1]
	}
	return "", ""
}

// detailsIn gives the email addresses and the cards' last digits in a JSON body, wherever in it they are.
func detailsIn(body []byte) (values []string) {
	add := func(value string) {
		if len(values) < limits.PayerDetails && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	var field json.RawValue
	for t := json.NewTokenizer(body); t.Next(); {
		switch {
		case t.Delim != 0:
		case t.IsKey:
			field = t.Value
		case bytes.IndexByte(t.Value, '@') >= 0 || bytes.Contains(t.Value, []byte(`\u0040`)):
			for _, address := range emailAddress.FindAll(t.String(), limits.PayerDetails) {
				add(strings.ToLower(string(address)))
			}
		case len(t.Value) == len(`"4242"`) && typedCard.Match(t.String()):
			name := strings.Trim(string(field), `"`)
			if slices.ContainsFunc(cardFields, func(known string) bool { return input.SameKey(name, known) }) {
				add(string(t.String()))
			}
		}
	}
	return values
}
