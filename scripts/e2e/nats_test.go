package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/nats-io/nkeys"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

func writeFile(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	assert.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// selfSigned makes a certificate for loopback that is its own authority.
func selfSigned(t *testing.T) (certFile, keyFile string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	assert.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = rand.Text()
	cert, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	assert.NoError(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	assert.NoError(t, err)
	return writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})), writeFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
}

// newOperator gives the settings of a server that trusts a new operator, and the credentials of a user with JetStream.
func newOperator(t *testing.T) (server, credentialsFile string) {
	t.Helper()
	newKey := func(kind nkeys.PrefixByte) (nkeys.KeyPair, string) {
		pair, err := nkeys.CreatePair(kind)
		assert.NoError(t, err)
		public, err := pair.PublicKey()
		assert.NoError(t, err)
		return pair, public
	}
	sign := func(claims jwt.Claims, by nkeys.KeyPair) string {
		token, err := claims.Encode(by)
		assert.NoError(t, err)
		return token
	}
	operator, operatorID := newKey(nkeys.PrefixByteOperator)
	_, systemID := newKey(nkeys.PrefixByteAccount)
	account, accountID := newKey(nkeys.PrefixByteAccount)
	user, userID := newKey(nkeys.PrefixByteUser)
	claims := jwt.NewAccountClaims(accountID)
	claims.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: jwt.NoLimit, DiskStorage: jwt.NoLimit, Streams: jwt.NoLimit, Consumer: jwt.NoLimit}
	seed, err := user.Seed()
	assert.NoError(t, err)
	credentials, err := jwt.FormatUserConfig(sign(jwt.NewUserClaims(userID), account), seed)
	assert.NoError(t, err)
	return fmt.Sprintf("operator: %s\nsystem_account: %s\nresolver: MEMORY\nresolver_preload {\n%[2]s: %s\n%s: %s\n}\n",
		sign(jwt.NewOperatorClaims(operatorID), operator), systemID, sign(jwt.NewAccountClaims(systemID), operator), accountID, sign(claims, operator)), writeFile(t, credentials)
}

func TestEachWayOfSigningInToNATS(t *testing.T) {
	t.Parallel()
	operator, credentials := newOperator(t)
	_, strangers := newOperator(t)
	cert, key := selfSigned(t)
	otherCert, _ := selfSigned(t)
	tls := fmt.Sprintf("tls {cert_file: %q, key_file: %q, ca_file: %[1]q, timeout: 20", cert, key)
	const refused = "authorization violation"
	for name, c := range map[string]struct{ server, right, wrong, cause string }{
		"password":    {"authorization {user: shop, password: right_secret}", "user: shop\n  password: right_secret", "user: shop\n  password: wrong_secret", refused},
		"token":       {"authorization {token: right_secret}", "token: right_secret", "token: wrong_secret", refused},
		"credentials": {operator, "credentials_file: " + credentials, "credentials_file: " + strangers, refused},
		"TLS":         {tls + "}", "tls: {ca_file: " + cert + "}", "tls: {ca_file: " + otherCert + "}", "certificate signed by unknown authority"},
		"client certificate": {
			tls + ", verify: true}", fmt.Sprintf("tls: {ca_file: %s, cert_file: %[1]s, key_file: %s}", cert, key), "tls: {ca_file: " + cert + "}", "certificate required",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := newCluster(t, 1, 1, "  "+c.wrong+rig.Sources)
			n := cluster.Nodes[0]
			assert.NoError(t, cluster.Servers[0].Configure(nil, c.server))
			assert.NoError(t, cluster.Servers[0].Launch())
			assert.NoError(t, n.Launch())
			eventually(t, "/readyz and the log name the cause", func() bool {
				status, answer, _ := n.Call(t.Context(), http.MethodGet, "/readyz", nil)
				return status == http.StatusServiceUnavailable && strings.Contains(strings.ToLower(string(answer)), c.cause) && strings.Contains(strings.ToLower(n.Log()), c.cause)
			})
			status, _ := n.Post(t.Context(), "krokopay", paid("ch_1"))
			assert.Equal(t, "the answer to a delivery", status, http.StatusServiceUnavailable)

			assert.NoError(t, n.Stop())
			assert.NoError(t, n.Configure(cluster.NATSSettings()+"  "+c.right+rig.Sources))
			assert.NoError(t, n.Start(t.Context()))
			status, _ = n.Post(t.Context(), "krokopay", paid("ch_1"))
			assert.Equal(t, "the answer with the right settings", status, http.StatusOK)
			if strings.Contains(n.Log(), "_secret") {
				t.Error("the log holds a secret")
			}
		})
	}
}

func TestStreamsThatCouldLoseHistoryAreRefused(t *testing.T) {
	t.Parallel()
	c := startCluster(t, 1, 1, rig.Sources)
	n, js := c.Nodes[0], jetStreamAt(t, c.URL())
	assert.NoError(t, n.Stop())
	for _, name := range []string{"paystate_events", "paystate_journal"} {
		stream, err := js.Stream(t.Context(), name)
		assert.NoError(t, err)
		sound := stream.CachedInfo().Config
		replace := func(config jetstream.StreamConfig) {
			assert.NoError(t, js.DeleteStream(t.Context(), name))
			_, err := js.CreateStream(t.Context(), config)
			assert.NoError(t, err)
		}
		for cause, spoil := range map[string]func(*jetstream.StreamConfig){
			"storage must be file":         func(c *jetstream.StreamConfig) { c.Storage = jetstream.MemoryStorage },
			"retention must be limits":     func(c *jetstream.StreamConfig) { c.Retention = jetstream.InterestPolicy },
			"discard must be new":          func(c *jetstream.StreamConfig) { c.Discard = jetstream.DiscardOld },
			"max_age must be 0":            func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour },
			"max_msgs_per_subject must be": func(c *jetstream.StreamConfig) { c.MaxMsgsPerSubject = 1000 },
			"deny_purge must be on":        func(c *jetstream.StreamConfig) { c.DenyPurge = false },
		} {
			config := sound
			spoil(&config)
			replace(config)
			expectText(t, run(t, n, 1, "serve"), name+" could lose history", cause)
		}
		replace(sound)
	}
	assert.NoError(t, n.Configure(strings.Replace(c.NATSSettings(), "replicas: 1", "replicas: 3", 1)+rig.Sources))
	expectText(t, run(t, n, 1, "serve"), "it has 1 replicas, and nats.replicas is 3")
}
