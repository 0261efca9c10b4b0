package apple

import (
	"crypto/sha256"
	"encoding/asn1"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/ingest/sandbox/appstore"
	"github.com/paystate/paystate/ingest/signature"
	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/limits"
)

var tokensFile = flag.String("tokens", "", "write the tokens for testdata/library.cjs to this file")

var goodChain = assert.Must(appstore.NewChain(appstore.LeafMark, appstore.IntermediateMark))

func trusting(t testing.TB, root string, s provider.Source) provider.Account {
	file := filepath.Join(t.TempDir(), "root.pem")
	if err := os.WriteFile(file, []byte(root), 0o600); err != nil {
		t.Fatal(err)
	}
	return assert.Must((&Keys{BundleID: "com.shop.app", AppID: 1234, RootFile: provider.Path(file)}).Open(s))
}

func signed(chain appstore.Chain, n at.Object) string {
	return payload.Of(assert.Must(sign([]byte(n.String()), chain.Signer, at.At(0))).Body).Member("signedPayload").Text()
}

func delivery(token string) ingest.Delivery {
	return ingest.Delivery{Body: []byte(`{"signedPayload":` + at.Text(token) + `}`), At: at.At(0)}
}

type judged struct {
	Name     string `json:"name"`
	Root     string `json:"root"`
	Token    string `json:"token"`
	Accepted bool   `json:"accepted"`
	// cause is in the refusal.
	cause string
}

func samples() []judged {
	other := asn1.ObjectIdentifier{1, 2, 3}
	stranger, noLeafMark := assert.Must(appstore.NewChain(appstore.LeafMark, appstore.IntermediateMark)), assert.Must(appstore.NewChain(other, appstore.IntermediateMark))
	noIntermediateMark := assert.Must(appstore.NewChain(appstore.LeafMark, other))
	n := notify(0, "SUBSCRIBED", period(0))
	good := signed(goodChain, n)
	parts, root := strings.Split(good, "."), goodChain.Root
	changed := func(pairs ...string) string {
		return signed(goodChain, n.With("data", data(period(0)).With(pairs...).String()))
	}
	return []judged{
		{"good", root, good, true, ""},
		{"another root", root, signed(stranger, n), false, "no chain to Apple's root"},
		{"no mark on the leaf", noLeafMark.Root, signed(noLeafMark, n), false, "lacks the marks"},
		{"no mark on the intermediate", noIntermediateMark.Root, signed(noIntermediateMark, n), false, "lacks the marks"},
		{"signed before the certificates", root, signed(goodChain, n.With("signedDate", "1000000000000")), false, "valid when it signed"},
		{"changed", root, parts[0] + "." + base64.RawURLEncoding.EncodeToString([]byte(n.String())) + "." + parts[2], false, "changed after"},
		{"another bundle", root, changed("bundleId", `"com.other"`), false, "bundle_id"},
		{"another app", root, changed("appAppleId", "9"), false, "app_id"},
		{"from Xcode", root, changed("environment", `"Xcode"`), false, "neither Production nor Sandbox"},
		{"another app's transaction", root, changed("signedTransactionInfo", period(0).With("bundleId", `"com.other"`).String()), false, "transaction is not"},
		{"a sandbox transaction", root, changed("signedTransactionInfo", period(0).With("environment", `"Sandbox"`).String()), false, "other environment"},
		{"a stranger's renewal info", root, changed("signedRenewalInfo", at.Text(signed(stranger, renewing))), false, "signedRenewalInfo"},
	}
}

func TestRefusalsNameTheirCause(t *testing.T) {
	all := samples()
	good := all[0]
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + strings.Split(good.Token, ".")[1] + "."
	for token, cause := range map[string]string{
		"": "no signedPayload", good.Token[:len(good.Token)/2]: "not a whole JWS", unsigned: "ES256", strings.Repeat("a", limits.AppleToken+1): "longer than",
	} {
		all = append(all, judged{cause, good.Root, token, false, cause})
	}
	warm := trusting(t, good.Root, provider.Source{}) // which remembers the good chain after the first sample
	for _, c := range all {
		account := warm
		if c.Root != good.Root {
			account = trusting(t, c.Root, provider.Source{})
		}
		accepted, err := account.Accept(t.Context(), delivery(c.Token))
		if _, refused := errors.AsType[signature.Refusal](err); accepted.Authentic != c.Accepted || !c.Accepted && (!refused || !strings.Contains(err.Error(), c.cause)) {
			t.Errorf("%s gave %v, want %q", c.Name, err, c.cause)
		}
	}
}

func TestWhatIsStoredIsTheVerifiedContent(t *testing.T) {
	n := notify(0, "SUBSCRIBED", period(0))
	e := assert.Must(trusting(t, goodChain.Root, provider.Source{}).Accept(t.Context(), delivery(signed(goodChain, n)))).Events[0]
	if e.ID != "SUBSCRIBED0" || string(e.Body) != n.String() {
		t.Errorf("%s is\n%s, want\n%s", e.ID, e.Body, n)
	}
}

func TestByDefaultOnlyApplesRootIsTrusted(t *testing.T) {
	block, _ := pem.Decode(appleRoot)
	if sum := sha256.Sum256(block.Bytes); hex.EncodeToString(sum[:]) != "63343abfb89a6a03ebb57e9b3f5fa7be7c4f5c756f3017b3a8c488c3653e9179" {
		t.Errorf("root.pem has the fingerprint %x, which is not that of Apple Root CA - G3", sum)
	}
	account := assert.Must((&Keys{BundleID: "com.shop.app", AppID: 1234}).Open(provider.Source{}))
	if _, err := account.Accept(t.Context(), delivery(signed(goodChain, notify(0, "SUBSCRIBED", period(0))))); !errors.Is(err, signature.Untrusted) {
		t.Errorf("a test chain gave %v", err)
	}
}

// library is what testdata/library.cjs learnt from Apple's library.
type library struct {
	APIToken struct{ Header, Claims members } `json:"api_token"`
	Tokens   []judged
}

func loadLibrary() (l library) {
	assert.Must(0, json.Unmarshal(assert.Must(os.ReadFile("testdata/library.json")), &l))
	return l
}

func TestApplesLibraryJudgesAsWeDo(t *testing.T) {
	if *tokensFile != "" {
		assert.Must(0, os.WriteFile(*tokensFile, assert.Must(json.Marshal(samples())), 0o600))
		t.Skip("the tokens are written")
	}
	recorded := loadLibrary().Tokens
	if len(recorded) != len(samples()) || !recorded[0].Accepted {
		t.Fatalf("%d tokens are recorded, or Apple's library refuses the good one", len(recorded))
	}
	for _, c := range recorded {
		if _, err := trusting(t, c.Root, provider.Source{}).Accept(t.Context(), delivery(c.Token)); (err == nil) != c.Accepted {
			t.Errorf("%s: Apple's library says %v, and we say %v", c.Name, c.Accepted, err)
		}
	}
}

func FuzzAccept(f *testing.F) {
	account := trusting(f, goodChain.Root, provider.Source{})
	n := notify(0, "SUBSCRIBED", period(0))
	f.Add(signed(goodChain, n))
	f.Fuzz(func(t *testing.T, token string) {
		accepted, err := account.Accept(t.Context(), delivery(token))
		if _, refused := errors.AsType[signature.Refusal](err); !refused && string(accepted.Events[0].Body) != n.String() {
			t.Fatalf("accepted what was never signed: %s", accepted.Events[0].Body)
		}
	})
}

func BenchmarkAccept(b *testing.B) {
	account, d := trusting(b, goodChain.Root, provider.Source{}), delivery(signed(goodChain, notify(0, "SUBSCRIBED", period(0))))
	for b.Loop() {
		assert.Must(account.Accept(b.Context(), d))
	}
}
