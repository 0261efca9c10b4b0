package signature_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/ingest/signature"
)

var (
	timed = signature.Scheme{Header: "Signature", Timestamped: true}
	plain = signature.Scheme{Header: "Signature", PrefixedHeader: "Signature-256"}
	now   = time.Unix(1780315200, 0)
	body  = []byte(`{"id":"e1"}`)
)

const (
	secret = "whsec_one"
	// From openssl dgst -sha256 -hmac whsec_one, over the body with and without "1780315200." before it.
	timedSum = "7c60b38eef571184b280bc75a22a4ca97a7a14095f5630ea4c710da13748a703"
	plainSum = "24200e44516ba0e47d4f971a25950e4029ab25342e9b0de3b74d2cc40eb24308"
)

func TestSignAgreesWithOpenSSL(t *testing.T) {
	if got := timed.Sign(body, secret, now); got != "t=1780315200,v1="+timedSum {
		t.Errorf("timestamped: %s", got)
	}
	if got := plain.Sign(body, secret, now); got != plainSum {
		t.Errorf("plain: %s", got)
	}
}

func TestVerify(t *testing.T) {
	header := func(values ...string) http.Header { return http.Header{"Signature": values} }
	aged := func(age time.Duration) http.Header { return header(timed.Sign(body, secret, now.Add(-age))) }
	const stamp = "t=1780315200"
	wrong := strings.Repeat("0", 64)
	for _, c := range []struct {
		name   string
		scheme signature.Scheme
		header http.Header
		want   error
	}{
		{"good", timed, aged(0), nil},
		{"the other secret", timed, header(timed.Sign(body, "whsec_two", now)), nil},
		{"among others, with spaces", timed, header(" v1=zz , v0=00,v1 = " + timedSum + ", v1=" + wrong + " ,, " + stamp), nil},
		{"over two lines", timed, header(stamp, "v1="+timedSum), nil},
		{"upper-case hex", timed, header(stamp + ",v1=" + strings.ToUpper(timedSum)), nil},
		{"just old enough", timed, aged(300 * time.Second), nil},
		{"just early enough", timed, aged(-300 * time.Second), nil},
		{"too old", timed, aged(301 * time.Second), signature.Untimely},
		{"too early", timed, aged(-301 * time.Second), signature.Untimely},
		{"at the end of time", timed, header(timed.Sign(body, secret, time.Unix(1<<63-1, 0))), signature.Untimely},
		{"none", timed, nil, signature.Missing},
		{"empty", timed, header(" "), signature.Missing},
		{"no time", timed, header("v1=" + timedSum), signature.Malformed},
		{"only another scheme", timed, header(stamp + ",v0=" + timedSum), signature.Malformed},
		{"cut short", timed, header(stamp + ",v1=" + timedSum[:62]), signature.Malformed},
		{"the time was changed", timed, header("t=1780315201,v1=" + timedSum), signature.Wrong},
		{"an old signature with a new time added", timed, header(aged(time.Hour).Get("Signature") + "," + stamp), signature.Wrong},
		{"the time was not signed", timed, header(stamp + ",v1=" + plainSum), signature.Wrong},
		{"the secret without its prefix", timed, header(timed.Sign(body, "one", now)), signature.Wrong},
		{"another body", timed, header(timed.Sign([]byte("{}"), secret, now)), signature.Wrong},

		{"plain", plain, header(plainSum), nil},
		{"prefixed", plain, http.Header{"Signature-256": {"sha256=" + plainSum}}, nil},
		{"prefixed beside a wrong one", plain, http.Header{"Signature": {wrong}, "Signature-256": {"sha256=" + plainSum}}, nil},
		{"plain and wrong", plain, header(wrong), signature.Wrong},
		{"plain and not hex", plain, header("hello"), signature.Malformed},
		{"plain and absent", plain, nil, signature.Missing},
	} {
		if got := c.scheme.Verify(c.header, body, []string{secret, "whsec_two"}, now, 5*time.Minute); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
	if got := plain.Verify(header(plain.Sign(body, "", now)), body, nil, now, 0); !errors.Is(got, signature.Wrong) {
		t.Errorf("with no secrets: got %v", got)
	}
}

// FuzzHeader checks that only a header with the right sum passes, and that nothing before a good signature spoils it.
func FuzzHeader(f *testing.F) {
	for _, seed := range []string{"", "t=1780315200,v1=" + timedSum, plainSum, "sha256=" + plainSum, "t=,=,v1==", "t=-1,v1=00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		for scheme, sum := range map[signature.Scheme]string{timed: timedSum, plain: plainSum} {
			verify := func(value string) error {
				return scheme.Verify(http.Header{"Signature": {value}}, body, []string{secret}, now, time.Minute)
			}
			err := verify(value)
			if _, refused := errors.AsType[signature.Refusal](err); !refused && (err != nil || !strings.Contains(strings.ToLower(value), sum)) {
				t.Errorf("%q gave %v", value, err)
			}
			if err := verify(value + "," + scheme.Sign(body, secret, now)); err != nil {
				t.Errorf("a good signature after %q gave %v", value, err)
			}
		}
	})
}
