package apple

import (
	"crypto/x509"
	"encoding/asn1"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/signature"
	"github.com/paystate/paystate/internal/limits"
)

// The environments that Apple signs for. What Xcode makes for local tests is not signed by Apple.
const (
	production = "production"
	sandbox    = "sandbox"
)

// otherApp refuses what Apple signed for somebody else. Any developer can have Apple sign a purchase in their own app.
const otherApp signature.Refusal = "other_app"

// Apple's root also issues certificates to developers. These extensions mark the ones that sign for the App Store.
var (
	leafMark         = asn1.ObjectIdentifier{1, 2, 840, 113635, 100, 6, 11, 1}
	intermediateMark = asn1.ObjectIdentifier{1, 2, 840, 113635, 100, 6, 2, 1}
)

// verifier opens Apple's signed tokens for one app.
type verifier struct {
	*Keys
	roots *x509.CertPool
	// chains holds those that were verified, by the token's header. Verifying one costs more than all the rest.
	chains *lru.Cache[string, []*x509.Certificate]
}

func newVerifier(k *Keys, roots *x509.CertPool) *verifier {
	chains, _ := lru.New[string, []*x509.Certificate](limits.AppleChains) // fails only for a size below 1
	return &verifier{k, roots, chains}
}

// members is a JSON object whose values stay as they were written.
type members map[string]payload.Value

func (m members) encode() payload.Value {
	text, _ := json.Marshal(m) // it was decoded from JSON
	return payload.Value(text)
}

// notification verifies a notification and the tokens in it. It returns the body to store, with each token's content in
// that token's place.
func (v *verifier) notification(token string, now time.Time) ([]byte, error) {
	n, err := v.open(token, now)
	if err != nil {
		return nil, err
	}
	about := payload.First(n["data"], n["summary"], n["externalPurchaseToken"], n["appData"])
	environment := about.Member("environment").Word()
	if id := about.Member("externalPurchaseId"); id.Given() {
		if environment = production; strings.HasPrefix(id.Text(), "SANDBOX") {
			environment = sandbox
		}
	}
	switch {
	case about.Member("bundleId").Text() != v.BundleID:
		return nil, fmt.Errorf("%w: the notification is not for the source's bundle_id", otherApp)
	case environment != production && environment != sandbox:
		return nil, fmt.Errorf("%w: it is neither Production nor Sandbox", signature.OtherEnvironment)
	case environment == production && v.AppID != 0 && about.Member("appAppleId").Text() != strconv.Itoa(v.AppID):
		return nil, fmt.Errorf("%w: the notification is not for the source's app_id", otherApp)
	}
	if n["data"].Given() {
		if n["data"], err = v.openInner(n["data"], environment, now); err != nil {
			return nil, err
		}
	}
	return []byte(n.encode()), nil
}

// openInner replaces an object's signed transaction and renewal info by their contents.
func (v *verifier) openInner(object payload.Value, environment string, now time.Time) (payload.Value, error) {
	var data members
	if _, err := payload.Decode([]byte(object), &data); err != nil {
		return "", fmt.Errorf("%w: its data is not a JSON object", signature.Malformed)
	}
	for _, name := range []string{"signedTransactionInfo", "signedRenewalInfo"} {
		if !data[name].Given() {
			continue
		}
		inner, err := v.open(data[name].Text(), now)
		switch {
		case err != nil:
			return "", fmt.Errorf("%s: %w", name, err)
		case inner["environment"].Word() != environment:
			return "", fmt.Errorf("%s: %w", name, signature.OtherEnvironment)
		case name == "signedTransactionInfo" && inner["bundleId"].Text() != v.BundleID:
			return "", fmt.Errorf("%w: the transaction is not for the source's bundle_id", otherApp)
		}
		data[name] = inner.encode()
	}
	return data.encode(), nil
}

// open gives a token's content if the App Store signed it. As in Apple's library, the certificates must have been valid
// when it was signed, so old notifications can be fetched again.
func (v *verifier) open(token string, now time.Time) (members, error) {
	switch {
	case token == "":
		return nil, fmt.Errorf("%w: the body has no signedPayload, as version 2 notifications do", signature.Missing)
	case len(token) > limits.AppleToken:
		return nil, fmt.Errorf("%w: the token is longer than %d bytes", signature.Malformed, limits.AppleToken)
	}
	signed, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{jose.ES256})
	if err != nil {
		return nil, fmt.Errorf("%w: the token is not a whole JWS with the algorithm ES256", signature.Malformed)
	}
	var content members
	if _, err := payload.Decode(signed.UnsafePayloadWithoutVerification(), &content); err != nil {
		return nil, fmt.Errorf("%w: the token holds no JSON object", signature.Malformed)
	}
	if at := milliseconds(payload.Optional(), "", content["signedDate"]); !at.IsZero() {
		now = at
	}
	header, _, _ := strings.Cut(token, ".")
	chain, known := v.chains.Get(header)
	invalid := func(c *x509.Certificate) bool { return now.Before(c.NotBefore) || now.After(c.NotAfter) }
	if !known || slices.ContainsFunc(chain, invalid) {
		if chain, err = v.chain(signed.Signatures[0].Protected, now); err != nil {
			return nil, err
		}
	}
	if _, err := signed.Verify(chain[0].PublicKey); err != nil {
		return nil, errForged
	}
	v.chains.Add(strings.Clone(header), chain)
	return content, nil
}

var errForged = fmt.Errorf("%w: the token was changed after it was signed", signature.Refusal("token_forged"))

// chain is the leaf, the intermediate and our own root. The root that the token brings counts for nothing.
func (v *verifier) chain(header jose.Header, at time.Time) ([]*x509.Certificate, error) {
	chains, err := header.Certificates(x509.VerifyOptions{Roots: v.roots, CurrentTime: at, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
	if err != nil {
		return nil, fmt.Errorf("%w: it has no chain to Apple's root that was valid when it signed", signature.Untrusted)
	}
	for _, chain := range chains {
		if len(chain) == 3 && marked(chain[0], leafMark) && marked(chain[1], intermediateMark) {
			return chain, nil
		}
	}
	return nil, fmt.Errorf("%w: it lacks the marks of the App Store's certificates", signature.Untrusted)
}

func marked(c *x509.Certificate, mark asn1.ObjectIdentifier) bool {
	for _, extension := range c.Extensions {
		if extension.Id.Equal(mark) {
			return true
		}
	}
	return false
}
