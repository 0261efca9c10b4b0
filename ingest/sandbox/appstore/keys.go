package appstore

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// The files that WriteKeys makes.
const (
	// ConfigFile has the sources apple and google, which trust the keys beside it.
	ConfigFile = "paystate.yaml"
	// SignerFile is Chain.Signer. The sandbox looks for it beside a source's root_file.
	SignerFile = "apple-signer.pem"
)

// The extensions that mark the App Store's certificates.
var (
	LeafMark         = asn1.ObjectIdentifier{1, 2, 840, 113635, 100, 6, 11, 1}
	IntermediateMark = asn1.ObjectIdentifier{1, 2, 840, 113635, 100, 6, 2, 1}
)

// Chain is a set of certificates like Apple's, in PEM form. They are valid from 2020 to 2060.
type Chain struct {
	Root string
	// Signer is the leaf, the intermediate and the root, and then the leaf's private key.
	Signer string
}

// NewChain makes a chain with the given marks, which for a good one are LeafMark and IntermediateMark.
func NewChain(leafMark, intermediateMark asn1.ObjectIdentifier) (Chain, error) {
	var chain Chain
	var issuer *x509.Certificate
	var issuerKey *ecdsa.PrivateKey
	for i, mark := range []asn1.ObjectIdentifier{nil, intermediateMark, leafMark} {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		if err != nil {
			return Chain{}, err
		}
		template := &x509.Certificate{
			Subject:   pkix.Name{CommonName: "paystate sandbox " + []string{"root", "intermediate", "leaf"}[i]},
			NotBefore: time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC), NotAfter: time.Date(2060, 1, 1, 0, 0, 0, 0, time.UTC),
			BasicConstraintsValid: true, IsCA: i < 2, KeyUsage: x509.KeyUsageDigitalSignature,
		}
		if template.IsCA {
			template.KeyUsage = x509.KeyUsageCertSign
		}
		if i == 0 {
			issuer, issuerKey = template, key
		} else {
			template.ExtraExtensions = []pkix.Extension{{Id: mark, Value: asn1.NullBytes}}
		}
		der, err := x509.CreateCertificate(rand.Reader, template, issuer, key.Public(), issuerKey)
		if err == nil {
			issuer, err = x509.ParseCertificate(der)
		}
		if err != nil {
			return Chain{}, err
		}
		issuerKey, chain.Signer = key, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))+chain.Signer
		if i == 0 {
			chain.Root = chain.Signer
		}
	}
	chain.Signer += privatePEM(issuerKey)
	return chain, nil
}

func privatePEM(key crypto.Signer) string {
	der, _ := x509.MarshalPKCS8PrivateKey(key) // it knows both of the types that are made here
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}

func parsePrivate(text string) (crypto.Signer, error) {
	block, _ := pem.Decode([]byte(text))
	if block == nil {
		return nil, errors.New("api.key holds no private key")
	}
	key, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	signer, ok := key.(crypto.Signer)
	if !ok {
		return nil, fmt.Errorf("api.key cannot sign: %w", err)
	}
	return signer, nil
}

// serviceAccount is Google's key file.
type serviceAccount struct {
	Type     string `json:"type"`
	Email    string `json:"client_email"`
	Key      string `json:"private_key"`
	TokenURL string `json:"token_uri"`
}

const configText = `# These sources trust the sandbox, and not Apple or Google.
sources:
  apple:
    provider: apple
    bundle_id: com.shop.app
    app_id: 1234
    root_file: apple-root.pem
    api: {url: "%[1]s/stores/apple", id: sandbox, key_id: sandbox, key: "${file:apple-api.p8}"}
  google:
    provider: google
    package: com.shop.app
    push: {audience: sandbox, email: push@shop.example, keys_url: "%[1]s/stores/google/keys"}
    api: {url: "%[1]s/stores/google", key: "${file:google-account.json}"}
`

// WriteKeys makes a directory with new keys for both stores, and a ConfigFile for a sandbox at the given address.
// It replaces no file.
func WriteKeys(dir, sandboxURL string) error {
	chain, chainErr := NewChain(LeafMark, IntermediateMark)
	appleKey, appleErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	googleKey, googleErr := rsa.GenerateKey(rand.Reader, 2048)
	if err := errors.Join(chainErr, appleErr, googleErr, os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	account := encode(serviceAccount{"service_account", "api@shop.example", privatePEM(googleKey), sandboxURL + "/stores/google/token"})
	files := []string{
		ConfigFile, fmt.Sprintf(configText, sandboxURL), "apple-root.pem", chain.Root, SignerFile, chain.Signer,
		"apple-api.p8", privatePEM(appleKey), "google-account.json", string(account),
	}
	for pair := range slices.Chunk(files, 2) {
		file, err := os.OpenFile(filepath.Join(dir, pair[0]), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = file.WriteString(pair[1])
		if err := errors.Join(err, file.Close()); err != nil {
			return err
		}
	}
	return nil
}

func encode[T any](v T) json.RawMessage {
	text, _ := json.Marshal(v) // this package's types all encode
	return text
}
