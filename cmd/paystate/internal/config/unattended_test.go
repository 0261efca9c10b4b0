package config

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paystate/paystate/ingest/providers"
)

func loadBeside(t *testing.T, dir, more string) (*Config, error) {
	t.Helper()
	path := filepath.Join(dir, "paystate.yaml")
	if err := os.WriteFile(path, []byte("sources: {shop: {provider: stripe, secrets: [s]}}\n"+more), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path, providers.All())
}

func TestEachMistakeInTheKeysForRunningUnattendedIsNamed(t *testing.T) {
	const s3 = "backup: {s3: {endpoint: 'https://s3.example', bucket: shop, access_key_id: a, secret_access_key: b}}"
	const oidc = "admin: {oidc: {issuer: 'https://id.example', client_id: a, client_secret: b, console_url: 'https://pay.example', " +
		"groups: {desk: {role: read}}}}"
	for _, c := range []struct{ text, from, to, want string }{
		{s3, "", "", ""},
		{s3, "s3:", "dir: b, s3:", "backup needs either dir or s3"},
		{s3, "s3:", "keep: 0, s3:", "backup.keep"},
		{s3, "s3:", "every: -1h, s3:", "backup.every"},
		{s3, "https://", "", "backup.s3.endpoint"},
		{s3, "s3.example", "s3.example/shop", "must name only the server"},
		{s3, "shop", "s3://shop", "backup.s3.bucket"},
		{s3, "access_key_id: a,", "", "backup.s3.access_key_id"},
		{s3, ", secret_access_key: b", "", "backup.s3.secret_access_key"},
		{s3, "bucket:", "ca_file: paystate.yaml, bucket:", "holds no PEM certificate"},
		{"backup: {every: 1h}", "", "", "backup needs either dir or s3"},
		{"verify: {every: 1ms}", "", "", "verify.every"},
		{"nats: {subscriber_tls: {cert_file: a}}", "", "", "needs both cert_file and key_file"},
		{"nats: {subscriber_tls: {cert_file: a, key_file: b}}", "", "", "needs nats.listen"},
		{oidc, "", "", ""},
		{oidc, "https://id", "http://id", "admin.oidc.issuer"},
		{oidc, "pay.example", "pay.example/console", "admin.oidc.console_url"},
		{oidc, "role: read", "role: metrics", "admin.oidc.groups.desk.role"},
		{oidc, "client_id: a", "scopes: [email], client_id: a", "admin.oidc.scopes"},
		{"admin: {trusted_proxies: [proxy.example]}", "", "", "admin.trusted_proxies[0]"},
	} {
		text := strings.Replace(c.text, c.from, c.to, 1)
		_, err := loadBeside(t, t.TempDir(), text)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s\ngives %v, and should name %q", text, err, c.want)
		}
	}
}

func TestAFileThatWasMissingIsWatchedToo(t *testing.T) {
	dir := t.TempDir()
	c, err := loadBeside(t, dir, "admin: {tokens: [{name: a, role: read, token: '${file:token}'}]}")
	if err == nil || !maps.Equal(c.Inputs, c.Inputs.Current()) {
		t.Fatalf("the error is %v, and the inputs are %v", err, c.Inputs)
	}
	if err := os.WriteFile(filepath.Join(dir, "token"), []byte("t"), 0o600); err != nil {
		t.Fatal(err)
	}
	if maps.Equal(c.Inputs, c.Inputs.Current()) {
		t.Error("the file's arrival is not seen")
	}
}
