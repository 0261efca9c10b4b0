package custom

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha1" //nolint:gosec // HMAC does not rest on SHA-1's resistance to collisions, and some providers offer no other
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
)

// signing is the section `custom.signature`.
type signing struct {
	Scheme          provider.Word `yaml:"scheme"`
	Header          string        `yaml:"header"`
	Algorithm       provider.Word `yaml:"algorithm"`
	Encoding        provider.Word `yaml:"encoding"`
	Prefix          string        `yaml:"prefix"`
	Signed          string        `yaml:"signed"`
	SecretEncoding  provider.Word `yaml:"secret_encoding"`
	TimestampHeader string        `yaml:"timestamp_header"`
	TimestampPrefix string        `yaml:"timestamp_prefix"`
	IDHeader        string        `yaml:"id_header"`
}

var standardWebhooks = signing{
	Header: "webhook-signature", Algorithm: "sha256", Encoding: "base64", Prefix: "v1,", SecretEncoding: "base64",
	Signed: "{header:webhook-id}.{timestamp}.{body}", TimestampHeader: "webhook-timestamp", IDHeader: "webhook-id",
}

var algorithms = map[provider.Word]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}

var (
	placeholder = regexp.MustCompile(`\{[^{}]*\}`)
	headerName  = regexp.MustCompile("^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")
)

// signer signs and verifies with an HMAC.
type signer struct {
	signing
	keys      [][]byte
	tolerance time.Duration
	// template is Signed, cut into placeholders and the text between them. Headers are those that it names.
	template, headers     []string
	signatures, timestamp *regexp.Regexp
}

func newSigner(config signing, source provider.Source) (*signer, error) {
	const at = "custom.signature"
	var p problems
	p.oneOf(at+".scheme", cmp.Or(config.Scheme, "hmac"), "hmac", "standard-webhooks")
	if config.Scheme == "standard-webhooks" {
		p.require(config == signing{Scheme: config.Scheme, SecretEncoding: config.SecretEncoding}, at,
			"takes no other key but secret_encoding beside the scheme standard-webhooks")
		secretEncoding := cmp.Or(config.SecretEncoding, standardWebhooks.SecretEncoding)
		config = standardWebhooks
		config.SecretEncoding = secretEncoding
	}
	config.Algorithm, config.Encoding = cmp.Or(config.Algorithm, "sha256"), cmp.Or(config.Encoding, "hex")
	config.Signed, config.SecretEncoding = cmp.Or(config.Signed, "{body}"), cmp.Or(config.SecretEncoding, "text")
	s := &signer{
		signing: config, tolerance: source.Tolerance,
		signatures: valuesAfter(config.Prefix), timestamp: valuesAfter(config.TimestampPrefix),
	}
	p.require(headerName.MatchString(s.Header), at+".header", "must name the header that holds the signature")
	p.oneOf(at+".algorithm", s.Algorithm, "sha1", "sha256", "sha512")
	p.oneOf(at+".encoding", s.Encoding, "hex", "base64")
	p.oneOf(at+".secret_encoding", s.SecretEncoding, "text", "hex", "base64")
	s.parseTemplate(&p, at)
	for i, secret := range source.Secrets {
		key, err := s.key(secret)
		p.require(err == nil, fmt.Sprintf("secrets[%d]", i), "is not %s, as %s.secret_encoding expects", s.SecretEncoding, at)
		s.keys = append(s.keys, key)
	}
	return s, errors.Join(p...)
}

// valuesAfter finds the items of a header that begin with a prefix, in which * stands for a key's id or the like.
func valuesAfter(prefix string) *regexp.Regexp {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(prefix, "")), `\*`, `[^,;\s]*?`)
	return regexp.MustCompile(`(?i)(?:^|[,;\s])` + pattern + `\s*([^,;\s]+)`)
}

func (s *signer) parseTemplate(p *problems, at string) {
	end := 0
	for _, found := range placeholder.FindAllStringIndex(s.Signed, -1) {
		name := strings.ToLower(s.Signed[found[0]:found[1]])
		s.template, end = append(s.template, s.Signed[end:found[0]], name), found[1]
		header, isHeader := headerOf(name)
		p.require(name == "{body}" || name == "{timestamp}" || isHeader && headerName.MatchString(header), at+".signed",
			"has %.40q, and may have only {body}, {timestamp} and {header:NAME}", name)
		if isHeader {
			s.headers = append(s.headers, header)
		}
	}
	s.template = append(s.template, s.Signed[end:])
	p.require(slices.Contains(s.template, "{body}"), at+".signed", "must have {body}, or anybody could change a payment")
	if slices.Contains(s.template, "{timestamp}") {
		p.require(s.TimestampHeader != "" || s.TimestampPrefix != "", at+".signed",
			"has {timestamp}, so timestamp_header or timestamp_prefix must say where that is")
	} else {
		p.require(s.TimestampHeader == "" && s.TimestampPrefix == "", at+".signed", "must have {timestamp}, or checking it proves nothing")
	}
	p.require(s.TimestampHeader == "" || headerName.MatchString(s.TimestampHeader), at+".timestamp_header", "is not a header's name")
	p.require(s.IDHeader == "" || slices.Contains(s.headers, strings.ToLower(s.IDHeader)), at+".id_header",
		"must be signed, as {header:NAME}: otherwise a stranger could use up the id of a later event")
}

func headerOf(piece string) (name string, ok bool) {
	name, ok = strings.CutPrefix(piece, "{header:")
	return strings.TrimSpace(strings.TrimSuffix(name, "}")), ok
}

func (s *signer) key(secret string) ([]byte, error) {
	if s.SecretEncoding == "text" || secret == "" {
		return []byte(secret), nil
	}
	key, err := decode(s.SecretEncoding, strings.TrimPrefix(secret, "whsec_"))
	if err == nil && len(key) == 0 {
		return nil, errors.New("it is empty")
	}
	return key, err
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/", "=", "")

func decode(encoding provider.Word, text string) ([]byte, error) {
	if encoding == "hex" {
		return hex.DecodeString(text)
	}
	return base64.RawStdEncoding.DecodeString(toStandardBase64.Replace(text))
}

func (s *signer) mac(key []byte, d ingest.Delivery, timestamp string) []byte {
	h := hmac.New(algorithms[s.Algorithm], key)
	for i, piece := range s.template {
		switch header, _ := headerOf(piece); {
		case i%2 == 0:
			h.Write([]byte(piece))
		case piece == "{body}":
			h.Write(d.Body)
		case piece == "{timestamp}":
			h.Write([]byte(timestamp))
		default:
			h.Write([]byte(d.Header.Get(header)))
		}
	}
	return h.Sum(nil)
}

func (s *signer) timed() bool { return s.TimestampHeader != "" || s.TimestampPrefix != "" }

// verify returns nil if any signature matches any secret, and otherwise a refusal. Comparisons take constant time.
func (s *signer) verify(d ingest.Delivery) error {
	header := strings.Join(d.Header.Values(s.Header), ",")
	if header == "" {
		return signature.Missing
	}
	for _, name := range s.headers {
		if d.Header.Get(name) == "" {
			return fmt.Errorf("%w: the signed header %s is not there", signature.Missing, name)
		}
	}
	timestamp, signedAt, err := s.signedAt(d)
	if err != nil {
		return err
	}
	var signatures [][]byte
	for _, found := range s.signatures.FindAllStringSubmatch(header, -1) {
		if sum, err := decode(s.Encoding, found[1]); err == nil && len(sum) == algorithms[s.Algorithm]().Size() {
			signatures = append(signatures, sum)
		}
	}
	if len(signatures) == 0 {
		return signature.Malformed
	}
	matches := func(key []byte) bool {
		want := s.mac(key, d, timestamp)
		return len(key) > 0 && slices.ContainsFunc(signatures, func(got []byte) bool { return hmac.Equal(got, want) })
	}
	switch {
	case !slices.ContainsFunc(s.keys, matches):
		return signature.Wrong
	case s.timed() && d.At.Sub(signedAt).Abs() > s.tolerance:
		return signature.Untimely
	}
	return nil
}

// signedAt gives the timestamp as it was sent, and as a time.
func (s *signer) signedAt(d ingest.Delivery) (text string, at time.Time, err error) {
	if !s.timed() {
		return "", at, nil
	}
	text = strings.Join(d.Header.Values(cmp.Or(s.TimestampHeader, s.Header)), ",")
	if s.TimestampPrefix != "" {
		found := s.timestamp.FindStringSubmatch(text)
		text = ""
		if found != nil {
			text = found[1]
		}
	}
	at = readTime(&payload.Reader{}, "timestamp", valueOf(text))
	if at.IsZero() {
		return "", at, fmt.Errorf("%w: its timestamp is missing, or is no time", signature.Malformed)
	}
	return text, at, nil
}

// sign gives every signed header a hash of the payload, which also serves as the event's id.
func (s *signer) sign(body []byte, secret string, at time.Time) (ingest.Delivery, error) {
	key, err := s.key(secret)
	if err != nil {
		return ingest.Delivery{}, fmt.Errorf("the secret is not %s", s.SecretEncoding)
	}
	d, timestamp := ingest.Delivery{Header: http.Header{}, Body: body, At: at}, strconv.FormatInt(at.Unix(), 10)
	for _, name := range s.headers {
		d.Header.Set(name, ingest.Payload{Body: body}.StoredID())
	}
	var items []string
	if s.TimestampHeader != "" && !strings.EqualFold(s.TimestampHeader, s.Header) {
		d.Header.Set(s.TimestampHeader, s.TimestampPrefix+timestamp)
	} else if s.timed() {
		items = append(items, s.TimestampPrefix+timestamp)
	}
	encode := hex.EncodeToString
	if s.Encoding == "base64" {
		encode = base64.StdEncoding.EncodeToString
	}
	items = append(items, strings.ReplaceAll(s.Prefix, "*", "0")+encode(s.mac(key, d, timestamp)))
	d.Header.Set(s.Header, strings.Join(items, ","))
	return d, nil
}
