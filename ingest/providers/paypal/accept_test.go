package paypal

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/signature"
)

func pin(t *testing.T, id, text string) provider.Account {
	t.Helper()
	account, err := (&keys{WebhookID: id, CertificateFile: writeFile(t, text)}).Open(provider.Source{})
	if err != nil {
		t.Fatal(err)
	}
	return account
}

// The signed text is written out. 3421780262 is CRC-32's published check value, and is negative as a signed integer.
func TestASignatureByOpenSSLIsAccepted(t *testing.T) {
	if _, err := exec.LookPath("openssl"); err != nil && os.Getenv("CI") == "" {
		t.Skip("openssl is not installed")
	}
	openssl := exec.CommandContext(t.Context(), "openssl", "dgst", "-sha256", "-sign", string(writeFile(t, privatePEM(signingKey()))))
	openssl.Stdin = strings.NewReader("t-1|2020-01-01T00:00:00Z|" + webhookID + "|3421780262")
	signed, err := openssl.Output()
	if err != nil {
		t.Fatal(err)
	}
	d := ingest.Delivery{Body: []byte("123456789"), At: at.At(0), Header: http.Header{
		"Paypal-Auth-Algo": {"SHA256withRSA"}, "Paypal-Transmission-Id": {"t-1"}, "Paypal-Transmission-Time": {"2020-01-01T00:00:00Z"},
		"Paypal-Transmission-Sig": {base64.StdEncoding.EncodeToString(signed)},
	}}
	if _, err := pin(t, webhookID, issue(t, "any", signingKey(), nil).pem()).Accept(t.Context(), d); err != nil {
		t.Error(err)
	}
}

func TestAllThatIsSignedCounts(t *testing.T) {
	certificate := issue(t, "any", signingKey(), nil).pem()
	for header, want := range map[string]error{idHeader: signature.Wrong, timeHeader: signature.Wrong,
		algorithmHeader: signature.Malformed} {
		d := signedBy(t, signingKey())
		d.Header.Set(header, "SHA1withRSA")
		if _, err := pin(t, webhookID, certificate).Accept(t.Context(), d); !errors.Is(err, want) {
			t.Errorf("another %s gave %v", header, err)
		}
	}
	if _, err := pin(t, "ANOTHER", certificate).Accept(t.Context(), signedBy(t, signingKey())); !errors.Is(err, signature.Wrong) {
		t.Errorf("another merchant's delivery gave %v", err)
	}
}

func TestAPinnedFileHoldsBothCertificatesOfARotation(t *testing.T) {
	text := issue(t, "old", signingKey(), nil).pem() + "\n" + issue(t, "next", otherKey(), nil).pem()
	account := pin(t, webhookID, "\uFEFF"+strings.ReplaceAll(text, "\n", "\r\n"))
	for _, d := range []ingest.Delivery{signedBy(t, signingKey()), signedBy(t, otherKey())} {
		if _, err := account.Accept(t.Context(), d); err != nil {
			t.Error(err)
		}
	}
}

func TestKeysAreChecked(t *testing.T) {
	for want, k := range map[string]keys{
		"webhook_id is required":      {},
		"it needs environment: test":  {WebhookID: simulatorID},
		"confirm_by_lookup needs":     {WebhookID: webhookID, ConfirmByLookup: new(true)},
		"certificate_file: open":      {WebhookID: webhookID, CertificateFile: writeFile(t, "") + "x"},
		"holds no certificate in PEM": {WebhookID: webhookID, CertificateFile: writeFile(t, privatePEM(signingKey()))},
	} {
		if _, err := k.Open(provider.Source{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	account, err := (&keys{WebhookID: simulatorID}).Open(provider.Source{Settings: input.Settings{Test: true}})
	if err != nil || account.API.URL != "https://api-m.sandbox.paypal.com" {
		t.Fatalf("a test source gave %+v and %v", account.API, err)
	}
	_, err = account.Sign(nil, privatePEM(signingKey()), at.At(0))
	if err == nil || !strings.Contains(err.Error(), "certificate_file") {
		t.Errorf("signing with nothing pinned gave %v", err)
	}
}

// withChecksumOf appends the four bytes that give a body another's CRC-32.
func withChecksumOf(body, other []byte) []byte {
	register := ^crc32.ChecksumIEEE(other)
	for range 32 {
		if register&(1<<31) != 0 {
			register = (register^crc32.IEEE)<<1 | 1
		} else {
			register <<= 1
		}
	}
	return binary.LittleEndian.AppendUint32(body, register^^crc32.ChecksumIEEE(body))
}

func TestASecondBodyUnderOneSignatureIsADuplicate(t *testing.T) {
	genuine := signedBy(t, signingKey())
	forged := genuine
	forged.Body = withChecksumOf([]byte(`{"id":"WH-FORGED"}`), genuine.Body)
	var ids []string
	for _, d := range []ingest.Delivery{genuine, forged} {
		// Each has a verifier of its own, as on another node or after a restart.
		accepted, err := pin(t, webhookID, issue(t, "any", signingKey(), nil).pem()).Accept(t.Context(), d)
		if err != nil {
			t.Fatal(err)
		}
		ids = append(ids, accepted.Events[0].StoredID())
	}
	if ids[0] != ids[1] || ids[0] != genuine.Header.Get(idHeader) {
		t.Errorf("the genuine and the forged delivery are stored as %q", ids)
	}
}

func TestATransmissionFromBeforeTheSourceStartedIsOnlyTakenAsARetry(t *testing.T) {
	d, certificate := signedBy(t, signingKey()), writeFile(t, issue(t, "any", signingKey(), nil).pem())
	sent := d.At
	for _, c := range []struct {
		started, arrives time.Duration
		want             error
	}{{time.Hour, 3 * day, nil}, {time.Hour, 5 * day, signature.Untimely}, {-time.Hour, 50 * day, nil}} {
		source := provider.Source{Settings: input.Settings{Started: sent.Add(c.started)}}
		account, _ := (&keys{WebhookID: webhookID, CertificateFile: certificate}).Open(source)
		d.At = sent.Add(c.arrives)
		if _, err := account.Accept(t.Context(), d); !errors.Is(err, c.want) {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}
