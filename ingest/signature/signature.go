// Package signature signs and verifies webhook deliveries with HMAC-SHA256, keyed with a secret's whole text.
package signature

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// Refusal is why a delivery is not authentic. It is a short word, fit for a metric's label.
type Refusal string

// The refusals.
const (
	Missing   Refusal = "signature_missing"
	Malformed Refusal = "signature_malformed"
	Wrong     Refusal = "signature_wrong"
	Untimely  Refusal = "outside_tolerance"
	// WrongCredentials is for a provider that sends a user and a password beside its signature.
	WrongCredentials Refusal = "credentials_wrong"
	// Untrusted is for a provider whose deliveries name the certificate that signs them.
	Untrusted Refusal = "certificate_untrusted"
	// OtherEnvironment is for a provider that tells test from live in its headers, which are not stored.
	OtherEnvironment Refusal = "other_environment"
)

func (r Refusal) Error() string {
	switch r {
	case Missing:
		return "signature missing"
	case Malformed:
		return "signature malformed"
	case Wrong:
		return "signature wrong: it matches none of the source's secrets for this body"
	case Untimely:
		return "signature timestamp outside the tolerance: check both clocks"
	case WrongCredentials:
		return "the user or the password is missing or wrong"
	case Untrusted:
		return "the signing certificate is not trusted"
	case OtherEnvironment:
		return "the delivery is from the provider's other environment: check the source's environment, test or live"
	}
	return string(r)
}

// Scheme is one provider's way of signing.
type Scheme struct {
	// Header holds t=<unix>,v1=<hex> over "<t>.<body>" if Timestamped, and otherwise hex over the body.
	Header      string
	Timestamped bool
	// PrefixedHeader, if set, may hold sha256=<hex> over the body instead.
	PrefixedHeader string
	// RefusalStatus is the HTTP status that the provider expects for a bad signature.
	RefusalStatus int
}

// Sign gives the value of Header for a body sent at the given time.
func (s Scheme) Sign(body []byte, secret string, at time.Time) string {
	if !s.Timestamped {
		return hex.EncodeToString(mac(secret, "", body))
	}
	t := strconv.FormatInt(at.Unix(), 10)
	return "t=" + t + ",v1=" + hex.EncodeToString(mac(secret, t+".", body))
}

// Verify returns nil if any signature matches any secret, and otherwise a Refusal. Comparisons take constant time.
func (s Scheme) Verify(header http.Header, body []byte, secrets []string, now time.Time, tolerance time.Duration) error {
	timestamp, signatures, present := s.parse(header)
	if !present {
		return Missing
	}
	var signedAt int64
	var prefix string
	if s.Timestamped {
		var err error
		if signedAt, err = strconv.ParseInt(timestamp, 10, 64); err != nil {
			return Malformed
		}
		prefix = timestamp + "."
	}
	if len(signatures) == 0 {
		return Malformed
	}
	matched := false
	for _, secret := range secrets {
		want := mac(secret, prefix, body)
		for _, got := range signatures {
			matched = hmac.Equal(got, want) || matched
		}
		if matched { // the time taken tells only an authentic sender which secret it holds
			break
		}
	}
	switch {
	case !matched:
		return Wrong
	case s.Timestamped && (signedAt < now.Add(-tolerance).Unix() || signedAt > now.Add(tolerance).Unix()):
		return Untimely
	}
	return nil
}

// parse skips other schemes and signatures that are not 32 bytes of hex, since a good one may stand beside them.
func (s Scheme) parse(header http.Header) (timestamp string, signatures [][]byte, present bool) {
	for _, name := range []string{s.Header, s.PrefixedHeader} {
		for part := range strings.SplitSeq(strings.Join(header.Values(name), ","), ",") {
			part = strings.TrimSpace(part)
			present = present || part != ""
			key, value, keyed := strings.Cut(part, "=")
			key, value = strings.ToLower(strings.TrimSpace(key)), strings.TrimSpace(value)
			switch {
			case s.Timestamped && key == "t":
				timestamp = value
				continue
			case s.Timestamped && key == "v1", !s.Timestamped && key == "sha256":
			case !s.Timestamped && !keyed:
				value = part
			default:
				continue
			}
			if sum, err := hex.DecodeString(value); err == nil && len(sum) == sha256.Size {
				signatures = append(signatures, sum)
			}
		}
	}
	return timestamp, signatures, present
}

func mac(secret, prefix string, body []byte) []byte {
	h := hmac.New(sha256.New, []byte(secret))
	h.Write([]byte(prefix))
	h.Write(body)
	return h.Sum(nil)
}
