// Package access decides who may use the admin port. The API and the console share it.
package access

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/url"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
)

// Caller is whoever makes a request. The name is recorded with each decision.
type Caller struct {
	Name     string
	CanWrite bool
}

// Identify finds a token's holder. With no tokens configured, which only loopback allows, anybody may write.
func Identify(tokens []config.Token, presented string) (caller Caller, known bool) {
	if len(tokens) == 0 {
		return Caller{Name: "local", CanWrite: true}, true
	}
	// Hashing first keeps a token's length from showing in the time taken.
	got := sha256.Sum256([]byte(presented))
	for _, t := range tokens {
		if want := sha256.Sum256([]byte(t.Token)); subtle.ConstantTimeCompare(got[:], want[:]) == 1 {
			caller, known = Caller{Name: t.Name, CanWrite: t.Role == config.RoleWrite}, true
		}
	}
	return caller, known
}

var crossOrigin = http.NewCrossOriginProtection()

// CheckOrigin refuses what another site's page made a browser send: a write from elsewhere, or, where no token
// stands in the way, any request under a name that its owner has pointed at loopback.
func CheckOrigin(tokens []config.Token, r *http.Request) error {
	if len(tokens) == 0 && !config.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
		return errors.New("with no admin.tokens, the Host header must be localhost or a loopback address")
	}
	if crossOrigin.Check(r) != nil {
		return errors.New("a page from another origin may not write")
	}
	return nil
}
