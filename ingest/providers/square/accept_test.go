package square

import (
	"encoding/json"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/paystate/paystate/domain/input"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
)

// sdk is what testdata/sdk.cjs learnt from Square's library.
type sdk struct {
	Signatures []struct{ Name, Key, URL, Body, Signature string }
	Events     []string
	// Requests gives the parameters of each method and path.
	Requests             map[string][]string
	DisputeStates        []string `json:"dispute_states"`
	PayoutStatuses       []string `json:"payout_statuses"`
	SubscriptionStatuses []string `json:"subscription_statuses"`
}

func loadSDK(t *testing.T) sdk {
	t.Helper()
	var s sdk
	text, err := os.ReadFile("testdata/sdk.json")
	if err := errors.Join(err, json.Unmarshal(text, &s)); err != nil || len(s.Signatures) == 0 {
		t.Fatalf("%d signatures: %v", len(s.Signatures), err)
	}
	return s
}

func open(t *testing.T, address, secret string, test bool) provider.Account {
	t.Helper()
	account, err := (&keys{PublicURL: address}).Open(provider.Source{Secrets: []string{secret},
		Settings: input.Settings{Test: test}})
	if err != nil {
		t.Fatal(err)
	}
	return account
}

func TestSignaturesAreThoseOfSquaresLibrary(t *testing.T) {
	for _, v := range loadSDK(t).Signatures {
		account := open(t, v.URL, v.Key, false)
		d, _ := account.Sign([]byte(v.Body), v.Key, at.At(0))
		if _, err := account.Accept(t.Context(), d); err != nil || d.Header.Get(signatureHeader) != v.Signature {
			t.Errorf("%s: signed as %v, and got %v", v.Name, d.Header, err)
		}
		if _, err := open(t, v.URL+"/", v.Key, false).Accept(t.Context(), d); !errors.Is(err, signature.Wrong) {
			t.Errorf("%s: under another URL it gave %v", v.Name, err)
		}
	}
}

func TestEnvironmentsAreKeptApart(t *testing.T) {
	for _, test := range []bool{false, true} {
		own, other := open(t, publicURL, "key", test), open(t, publicURL, "key", !test)
		d, _ := own.Sign([]byte("{}"), "key", at.At(0))
		if _, err := other.Accept(t.Context(), d); !errors.Is(err, signature.OtherEnvironment) {
			t.Errorf("test %t: got %v", test, err)
		}
		d.Header.Del(environmentHeader)
		if _, err := own.Accept(t.Context(), d); err != nil || strings.Contains(own.API.URL, "sandbox") != test {
			t.Errorf("test %t: the API is %s, and with no header it gave %v", test, own.API.URL, err)
		}
	}
}

func TestThePublicURLIsChecked(t *testing.T) {
	for address, want := range map[string]string{"": "is required", "pay.shop.example/x": "whole URL", " " + publicURL: "whole URL"} {
		if _, err := (&keys{PublicURL: address}).Open(provider.Source{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v", address, err)
		}
	}
}
