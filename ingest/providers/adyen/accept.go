package adyen

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
	"github.com/paystate/paystate/internal/limits"
)

// accepted is the reply that webhooks made before May 2024 need.
const accepted = "[accepted]"

// basicAuth covers what the signature leaves out: the time, the live flag, the payment method and additionalData.
type basicAuth struct {
	Username string          `yaml:"username"`
	Password provider.Secret `yaml:"password"`
	// OldPassword is accepted too, while the password is being changed.
	OldPassword provider.Secret `yaml:"old_password"`
}

func (a basicAuth) check() error {
	switch {
	case a == basicAuth{}:
		return nil
	case a.Username == "" || a.Password == "":
		return errors.New("basic_auth needs both username and password")
	case strings.Contains(a.Username, ":"):
		return errors.New("basic_auth.username cannot hold a colon")
	}
	return nil
}

func (a basicAuth) admits(header http.Header) bool {
	if a.Username == "" {
		return true
	}
	username, password, _ := (&http.Request{Header: header}).BasicAuth()
	got := sha256.Sum256([]byte(username + ":" + password)) // digests have one length, so the time taken tells nothing
	return slices.ContainsFunc([]provider.Secret{a.Password, a.OldPassword}, func(p provider.Secret) bool {
		want := sha256.Sum256([]byte(a.Username + ":" + string(p)))
		return p != "" && hmac.Equal(got[:], want[:])
	})
}

type verifier struct {
	keys [][]byte
	auth basicAuth
}

// batch is a delivery whose items are still text.
type batch struct {
	Live  payload.Value   `json:"live"`
	Items []payload.Value `json:"notificationItems"`
}

// accept makes an event of each item. It verifies the bytes that will be stored, with the decoder that will read them.
func (v verifier) accept(_ context.Context, d ingest.Delivery) (ingest.Accepted, error) {
	if !v.auth.admits(d.Header) {
		return ingest.Accepted{}, signature.WrongCredentials
	}
	bodies, err := split(d.Body)
	if err != nil {
		return ingest.Accepted{}, err
	}
	var events []ingest.Payload
	for _, body := range bodies {
		n, _, err := decode(body)
		if err != nil {
			return ingest.Accepted{}, signature.Malformed
		}
		if err := v.verify(n.item()); err != nil {
			return ingest.Accepted{}, err
		}
		events = append(events, ingest.Payload{ID: n.item().eventID(), Body: body})
	}
	return ingest.Accepted{Authentic: true, Events: events, Reply: accepted}, nil
}

// split gives a delivery of one item as it came, and each of several in an envelope of its own.
func split(body []byte) ([][]byte, error) {
	var b batch
	_, err := payload.Decode(body, &b)
	switch {
	case err != nil, len(b.Items) > limits.DeliveryEvents:
		return nil, signature.Malformed
	case len(b.Items) == 0:
		return nil, signature.Missing
	case len(b.Items) == 1:
		return [][]byte{body}, nil
	}
	live, _ := json.Marshal(fmt.Sprintf("%.10s", b.Live.Text())) // a string always encodes
	var bodies [][]byte
	for _, item := range b.Items {
		bodies = append(bodies, fmt.Appendf(nil, `{"live":%s,"notificationItems":[%s]}`, live, item))
	}
	return bodies, nil
}

func (v verifier) verify(i *item) error {
	text := i.AdditionalData["hmacSignature"].Text()
	if text == "" {
		return signature.Missing
	}
	got, err := base64.StdEncoding.DecodeString(text)
	if err != nil || len(got) != sha256.Size {
		return signature.Malformed
	}
	if !slices.ContainsFunc(v.keys, func(key []byte) bool { return hmac.Equal(got, i.mac(key)) }) {
		return signature.Wrong
	}
	return nil
}

// signed is the text under the signature. Adyen escapes nothing in it.
func (i *item) signed() string {
	return strings.Join([]string{
		i.PSPReference.Text(), i.OriginalReference.Text(), i.MerchantAccount.Text(), i.MerchantReference.Text(),
		i.Amount.Value.Text(), i.Amount.Currency.Text(), i.EventCode.Text(), flagText(i.Success),
	}, ":")
}

func (i *item) mac(key []byte) []byte {
	h := hmac.New(sha256.New, key)
	h.Write([]byte(i.signed()))
	return h.Sum(nil)
}

// eventID stands in for the id that Adyen does not give. It is a hash of the signed values alone. So an item that is sent
// again with another paymentMethod or date is a duplicate, and cannot change what the first one meant.
func (i *item) eventID() string {
	sum := sha256.Sum256([]byte(i.signed()))
	return hex.EncodeToString(sum[:16])
}

// sign puts a signature into each item, and keeps every other field.
func (v verifier) sign(body []byte, secret string, at time.Time) (ingest.Delivery, error) {
	key, err := decodeKey(secret)
	if err != nil {
		return ingest.Delivery{}, err
	}
	var b batch
	if _, err := payload.Decode(body, &b); err != nil {
		return ingest.Delivery{}, err
	}
	if len(b.Items) == 0 {
		return ingest.Delivery{}, errors.New("the payload has no notificationItems")
	}
	for n, wrapper := range b.Items {
		text := wrapper.Member("NotificationRequestItem")
		var i item
		if _, err := payload.Decode([]byte(text), &i); err != nil {
			return ingest.Delivery{}, fmt.Errorf("item %d has no NotificationRequestItem object", n+1)
		}
		sum := payload.Value(`"` + base64.StdEncoding.EncodeToString(i.mac(key)) + `"`)
		text = withMember(text, "additionalData", withMember(text.Member("additionalData"), "hmacSignature", sum))
		b.Items[n] = withMember(wrapper, "NotificationRequestItem", text)
	}
	request := http.Request{Header: http.Header{}}
	if v.auth.Username != "" {
		request.SetBasicAuth(v.auth.Username, string(v.auth.Password))
	}
	signed, err := json.Marshal(b)
	return ingest.Delivery{Header: request.Header, Body: signed, At: at}, err
}

// withMember sets one member of an object. Any other value counts as an empty object.
func withMember(object payload.Value, name string, value payload.Value) payload.Value {
	members := map[string]payload.Value{}
	_, _ = payload.Decode([]byte(object), &members)
	members[name] = value
	text, _ := json.Marshal(members) // each value is JSON already
	return payload.Value(text)
}
