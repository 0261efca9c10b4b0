package e2e

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

func awaitStatus(t *testing.T, n *rig.Node, exit int, part string) {
	t.Helper()
	eventually(t, "the status says "+part, func() bool {
		text, got, _ := n.Run(t.Context(), "status")
		return got == exit && strings.Contains(text, part)
	})
}

func TestCertificatesAndTheSubscriberTokenAreRenewedWithNoSignal(t *testing.T) {
	t.Parallel()
	subscribers := rig.FreeAddress()
	const pair = "{cert_file: volume/tls.crt, key_file: volume/tls.key}"
	settings := rig.Sources + fmt.Sprintf("tls: %s\nnats: {listen: %q, subscriber_token: '${file:volume/token}', subscriber_tls: %[1]s}\n",
		pair, subscribers)
	n := newNode(t, settings)
	// issue gives a volume's files, and a function that connects to both ports trusting only that certificate.
	issue := func(token string) (map[string]string, func(token string) error) {
		cert, key := selfSigned(t)
		trust := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
		trust.RootCAs.AppendCertsFromPEM([]byte(readText(t, cert)))
		return map[string]string{"tls.crt": readText(t, cert), "tls.key": readText(t, key), "token": token}, func(token string) error {
			webhooks, err := tls.Dial("tcp", n.Listen, trust)
			if err != nil {
				return err
			}
			webhooks.Close()
			subscriber, err := nats.Connect(subscribers, nats.Secure(trust), nats.Token(token), nats.Timeout(rig.HTTP.Timeout))
			if err == nil {
				subscriber.Close()
			}
			return err
		}
	}
	volume := filepath.Join(n.Dir, "volume")
	first, connectFirst := issue("one")
	project(t, volume, first)
	assert.NoError(t, n.Start(t.Context()))
	assert.NoError(t, connectFirst("one"))

	second, connectSecond := issue("two")
	project(t, volume, map[string]string{"tls.crt": second["tls.crt"], "tls.key": first["tls.key"], "token": "two"})
	awaitStatus(t, n, 1, "private key does not match public key")
	expectText(t, scrape(t, n, ""), "paystate_config_refused 1")
	assert.NoError(t, connectFirst("one"))

	project(t, volume, second)
	awaitStatus(t, n, 0, "loaded at")
	assert.NoError(t, connectSecond("two"))
	expectText(t, fmt.Sprint(connectSecond("one")), "Authorization Violation")
	expectText(t, fmt.Sprint(connectFirst("two")), "certificate")

	assert.NoError(t, n.Configure(settings+"sources: ["))
	eventually(t, "broken YAML is a problem", func() bool { return !get[rig.Status](t, n, "/v1/status").Healthy })
	assert.NoError(t, n.Configure(settings+"log: {level: debug}"))
	awaitStatus(t, n, 0, "only at the next start, under: log")
}

func TestARotatedNATSPasswordNeedsNoRestart(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, 1, "  user: shop\n  password: ${file:password}"+rig.Sources)
	n := c.Nodes[0]
	assert.NoError(t, os.WriteFile(filepath.Join(n.Dir, "password"), []byte("outdated"), 0o600))
	assert.NoError(t, c.Servers[0].Configure(nil, "authorization {user: shop, password: current}"))
	assert.NoError(t, c.Servers[0].Launch())
	assert.NoError(t, n.Launch())
	eventually(t, "the node is refused", func() bool { return strings.Contains(strings.ToLower(n.Log()), "authorization violation") })
	assert.NoError(t, os.WriteFile(filepath.Join(n.Dir, "password"), []byte("current"), 0o600))
	assert.NoError(t, n.AwaitReady(t.Context()))
	deliver(t, n, paid("ch_1"))
}

func TestABackupTravelsThroughAPipeOrANamedObject(t *testing.T) {
	t.Parallel()
	settings := rig.Sources + "backup: {every: 0, s3: {endpoint: '" + startS3(t) + "', bucket: shop-backups, access_key_id: a, secret_access_key: b}}"
	n, piped, fetched := startNode(t, settings), newNode(t, settings), newNode(t, settings)
	deliver(t, n, paid("ch_1"))
	content, err := exec.CommandContext(t.Context(), binaries.Paystate, "backup", "-", "--config", n.ConfigFile()).Output()
	assert.NoError(t, err)
	restore := exec.CommandContext(t.Context(), binaries.Paystate, "restore", "-", "--config", piped.ConfigFile())
	restore.Stdin = bytes.NewReader(content)
	assert.NoError(t, restore.Run())

	run(t, n, 0, "backup", "s3://shop-backups/before-upgrade.zip")
	expectText(t, run(t, fetched, 1, "restore", "s3://shop-backups/misspelt.zip"), "misspelt.zip", "does not exist")
	run(t, fetched, 0, "restore", "s3://shop-backups/before-upgrade.zip")
	for _, restored := range []*rig.Node{piped, fetched} {
		assert.NoError(t, restored.Start(t.Context()))
		expectBookedOnce(t, restored, []string{"ch_1"})
	}
}
