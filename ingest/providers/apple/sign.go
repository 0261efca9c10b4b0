package apple

import (
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
)

// sign makes a delivery of a notification whose transaction and renewal info are plain objects, as in a stored body.
// The key is PEM text: the leaf, the intermediate and the root, and the leaf's private key.
func sign(notification []byte, key string, at time.Time) (ingest.Delivery, error) {
	pair, err := tls.X509KeyPair([]byte(key), []byte(key))
	if err != nil {
		return ingest.Delivery{}, errors.New("the key must hold a chain of three certificates and the first one's private key, in PEM form")
	}
	var chain []string
	for _, certificate := range pair.Certificate {
		chain = append(chain, base64.StdEncoding.EncodeToString(certificate))
	}
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: pair.PrivateKey}, new(jose.SignerOptions).WithHeader("x5c", chain))
	if err != nil {
		return ingest.Delivery{}, fmt.Errorf("the key cannot sign with ES256: %w", err)
	}
	var failed error
	token := func(content payload.Value) payload.Value {
		signed, err := signer.Sign([]byte(content))
		if err != nil {
			failed = err
			return ""
		}
		text, _ := signed.CompactSerialize() // it has one signature, and no unprotected header
		return payload.Value(`"` + text + `"`)
	}
	var n, data members
	if _, err := payload.Decode(notification, &n); err != nil {
		return ingest.Delivery{}, err
	}
	if _, err := payload.Decode([]byte(n["data"]), &data); err == nil {
		for _, name := range []string{"signedTransactionInfo", "signedRenewalInfo"} {
			if data[name].Given() && data[name].Text() == "" {
				data[name] = token(data[name])
			}
		}
		n["data"] = data.encode()
	}
	body := members{"signedPayload": token(n.encode())}.encode()
	return ingest.Delivery{Header: http.Header{}, Body: []byte(body), At: at}, failed
}
