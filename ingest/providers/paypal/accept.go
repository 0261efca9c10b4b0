package paypal

import (
	"context"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"hash/crc32"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
)

const (
	algorithmHeader   = "PayPal-Auth-Algo"
	certificateHeader = "PayPal-Cert-Url"
	idHeader          = "PayPal-Transmission-Id"
	signatureHeader   = "PayPal-Transmission-Sig"
	timeHeader        = "PayPal-Transmission-Time"

	algorithm = "SHA256withRSA"
)

// verifier has either pinned keys or published certificates.
type verifier struct {
	webhookID string
	pinned    []*rsa.PublicKey
	published *certificates
	// started is when the source first ran. Transmissions from before then are not on record.
	started time.Time
}

// retryPeriod is a day more than PayPal retries for.
const retryPeriod = 4 * day

// accept stores an event under its transmission id. The signature covers only a CRC of the body, so whoever holds a
// delivery can fit another body to its headers. Under the same id, that body is a duplicate on every node, for ever.
func (v *verifier) accept(ctx context.Context, d ingest.Delivery) (ingest.Accepted, error) {
	text, id, sent := d.Header.Get(signatureHeader), d.Header.Get(idHeader), d.Header.Get(timeHeader)
	got, err := base64.StdEncoding.DecodeString(text)
	switch {
	case text == "":
		return ingest.Accepted{}, signature.Missing
	case err != nil, id == "", sent == "", strings.Contains(id+sent, "|"), d.Header.Get(algorithmHeader) != algorithm:
		return ingest.Accepted{}, signature.Malformed
	}
	keys := v.pinned
	if v.published != nil {
		key, err := v.published.key(ctx, d.Header.Get(certificateHeader), d.At)
		if err != nil {
			return ingest.Accepted{}, err
		}
		keys = []*rsa.PublicKey{key}
	}
	sum := v.digest(id, sent, d.Body)
	if !slices.ContainsFunc(keys, func(key *rsa.PublicKey) bool { return rsa.VerifyPKCS1v15(key, crypto.SHA256, sum, got) == nil }) {
		return ingest.Accepted{}, signature.Wrong
	}
	if v.tooOld(sent, d.At) {
		return ingest.Accepted{}, signature.Untimely
	}
	return provider.OneEvent(id, d.Body), nil
}

// tooOld reports whether a transmission may have been delivered before the source started, and is too old to be a retry.
// Any other signed time is accepted, since a retry may keep its first signature.
func (v *verifier) tooOld(sent string, now time.Time) bool {
	at, err := time.Parse(time.RFC3339, sent)
	return err == nil && at.Before(v.started) && now.Sub(at) > retryPeriod
}

func (v *verifier) digest(id, sent string, body []byte) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s|%s|%s|%d", id, sent, v.webhookID, crc32.ChecksumIEEE(body)))
	return sum[:]
}

var plainID = regexp.MustCompile(`^[\w-]{1,100}$`)

// sign stands in for PayPal, with the private key of a pinned certificate.
func (v *verifier) sign(body []byte, privateKey string, at time.Time) (ingest.Delivery, error) {
	if v.published != nil {
		return ingest.Delivery{},
			errors.New("only PayPal can sign for this source: set its certificate_file to a certificate of your own")
	}
	key, err := parsePrivateKey(privateKey)
	if err != nil {
		return ingest.Delivery{}, err
	}
	// The event's id serves as the transmission's, so a payload that is sent twice is a duplicate.
	id, sent := payload.ID(body), at.UTC().Format(time.RFC3339)
	if !plainID.MatchString(id) {
		id = ingest.Payload{Body: body}.StoredID()
	}
	signed, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, v.digest(id, sent, body))
	if err != nil {
		return ingest.Delivery{}, fmt.Errorf("sign with the private key: %w", err)
	}
	header := http.Header{}
	header.Set(algorithmHeader, algorithm)
	header.Set(idHeader, id)
	header.Set(timeHeader, sent)
	header.Set(signatureHeader, base64.StdEncoding.EncodeToString(signed))
	return ingest.Delivery{Header: header, Body: body, At: at}, nil
}

func parsePrivateKey(text string) (*rsa.PrivateKey, error) {
	for _, block := range pemBlocks([]byte(text)) {
		if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
			return key, nil
		}
		parsed, _ := x509.ParsePKCS8PrivateKey(block.Bytes) // any other block is passed over
		if key, ok := parsed.(*rsa.PrivateKey); ok {
			return key, nil
		}
	}
	return nil, errors.New("--key must name the certificate's RSA private key, as PEM with no password")
}

// pemBlocks allows the byte order mark that an editor may have added.
func pemBlocks(text []byte) []*pem.Block {
	var blocks []*pem.Block
	block, rest := pem.Decode([]byte(strings.TrimPrefix(string(text), "\uFEFF")))
	for ; block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	return blocks
}
