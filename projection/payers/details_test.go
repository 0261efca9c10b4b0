package payers

import (
	"slices"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/limits"
)

var bodies = map[string]string{
	`{"payer":{"email_address":"Ana@Example.com"},"card":{"last_digits":"1111"}}`:                   "ana@example.com 1111",
	`{"additionalData":{"cardSummary":"0004","shopperEmail":"o'neil\u002Ba\u0040mail.co.uk"}}`:      "0004 o'neil+a@mail.co.uk",
	`{"card":{"last_4":"5858"},"description":"For jürgen@müller.de.","cc":["jürgen@müller.de"]}`:    "5858 jürgen@müller.de",
	`{"postal_code":"4242","amount":4242,"last4":null,"exp_year":"2030","vpa":"ana@upi","a@b.c":1}`: "",
	`id=tr_123`: "",
}

func TestDetailsAreFoundInAnyProvidersBody(t *testing.T) {
	for body, want := range bodies {
		if got := strings.Join(detailsIn([]byte(body)), " "); got != want {
			t.Errorf("%s gives %q, want %q", body, got, want)
		}
	}
}

// FuzzDetails checks that whatever is indexed can be found by typing it.
func FuzzDetails(f *testing.F) {
	for body := range bodies {
		f.Add([]byte(body))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		values := detailsIn(body)
		if len(values) > limits.PayerDetails || slices.ContainsFunc(values, func(value string) bool {
			_, typed := Recognize(value)
			return typed != value
		}) {
			t.Errorf("%q gives %q", body, values)
		}
	})
}
