package paddle

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/paystate/paystate/ingest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
)

// signatureHeader holds ts=<unix>;h1=<hex> over "<ts>:<body>", with an h1 for each secret in use.
const signatureHeader = "Paddle-Signature"

func accept(s provider.Source) ingest.AcceptFunc {
	return func(_ context.Context, d ingest.Delivery) (ingest.Accepted, error) {
		if err := verify(d, s); err != nil {
			return ingest.Accepted{}, err
		}
		return provider.OneEvent(eventID(d.Body), d.Body), nil
	}
}

func verify(d ingest.Delivery, s provider.Source) error {
	header := strings.TrimSpace(d.Header.Get(signatureHeader))
	if header == "" {
		return signature.Missing
	}
	timestamp, digests := parse(header)
	signedAt, err := strconv.ParseInt(timestamp, 10, 64)
	if err != nil || len(digests) == 0 {
		return signature.Malformed
	}
	matched := false
	for _, secret := range s.Secrets {
		want := mac(secret, timestamp, d.Body)
		for _, got := range digests {
			matched = hmac.Equal(got, want) || matched
		}
	}
	switch {
	case !matched:
		return signature.Wrong
	case signedAt < d.At.Add(-s.Tolerance).Unix(), signedAt > d.At.Add(s.Tolerance).Unix():
		return signature.Untimely
	}
	return nil
}

// parse skips an h1 that is no digest, since a good one may stand beside it.
func parse(header string) (timestamp string, digests [][]byte) {
	for part := range strings.SplitSeq(header, ";") {
		key, value, _ := strings.Cut(strings.TrimSpace(part), "=")
		digest, err := hex.DecodeString(value)
		switch {
		case key == "ts":
			timestamp = value
		case key == "h1" && err == nil && len(digest) == sha256.Size:
			digests = append(digests, digest)
		}
	}
	return timestamp, digests
}

func sign(body []byte, secret string, at time.Time) (ingest.Delivery, error) {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	value := "ts=" + timestamp + ";h1=" + hex.EncodeToString(mac(secret, timestamp, body))
	return ingest.Delivery{Header: http.Header{signatureHeader: {value}}, Body: body, At: at}, nil
}

func mac(secret, timestamp string, body []byte) []byte {
	h := hmac.New(sha256.New, []byte(secret))
	h.Write([]byte(timestamp + ":"))
	h.Write(body)
	return h.Sum(nil)
}
