// Package auth decides who may use the admin port. The API and the console share it.
package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"slices"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/store/kv"
)

// ErrUnknown is a credential that belongs to nobody.
var ErrUnknown = errors.New("the token is not known")

// Caller is whoever makes a request. The name is recorded with each decision.
type Caller struct {
	Name      string
	CanScrape bool
	CanExpect bool
	// CanShop allows linking a customer, confirming a payment, and reading one order or one customer.
	CanShop    bool
	CanRead    bool
	CanWrite   bool
	SeesBodies bool
}

// grant adds what a role allows.
func (c *Caller) grant(role config.Word, hideBodies bool) {
	writes := role == config.RoleWrite
	reads := writes || role == config.RoleRead
	c.CanScrape = c.CanScrape || reads || role == config.RoleMetrics
	c.CanShop = c.CanShop || writes || role == config.RoleShop
	c.CanExpect = c.CanExpect || c.CanShop || role == config.RoleExpect
	c.CanRead = c.CanRead || reads
	c.CanWrite = c.CanWrite || writes
	c.SeesBodies = c.SeesBodies || reads && !hideBodies
}

func holder(t config.Token) Caller {
	c := Caller{Name: t.Name}
	c.grant(t.Role, t.HideBodies)
	return c
}

// local is the caller where nobody has to sign in.
var local = holder(config.Token{Name: "local", Role: config.RoleWrite})

// Gate checks credentials. Each call takes the configuration in force, so a reload applies to the next request.
type Gate struct {
	failures  *failures
	signedOut *signedOut
	discovery discovery
}

// NewGate keeps sign-outs where the other nodes see them.
func NewGate(shared kv.Bucket, log *slog.Logger) *Gate {
	return &Gate{failures: newFailures(log), signedOut: &signedOut{shared: shared}}
}

// Identify finds a token's holder. It fails with ErrUnknown or ErrTooManyFailures.
func (g *Gate) Identify(admin config.Admin, r *http.Request, presented string) (Caller, error) {
	if admin.Open() {
		return local, nil
	}
	if presented == "" {
		return Caller{}, ErrUnknown
	}
	// Hashing first keeps a token's length from showing in the time taken.
	got := sha256.Sum256([]byte(presented))
	var found config.Token
	for _, t := range admin.Tokens {
		want := sha256.Sum256([]byte(t.Token))
		if subtle.ConstantTimeCompare(got[:], want[:]) == 1 {
			found = t
		}
	}
	if err := g.failures.judge(clientAddress(admin, r), presented, found.Token); err != nil {
		return Caller{}, err
	}
	return holder(found), nil
}

var crossOrigin = http.NewCrossOriginProtection()

var proxyHeaders = []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip", "Via"}

// CheckOrigin refuses a write that another site's page made a browser send. With no tokens, it also refuses requests
// that reached loopback from outside: through DNS rebinding, or through a proxy.
func CheckOrigin(admin config.Admin, r *http.Request) error {
	if admin.Open() && !config.IsLoopback((&url.URL{Host: r.Host}).Hostname()) {
		return errors.New("with no admin.tokens, the Host header must be localhost or a loopback address")
	}
	// A proxy on the same machine would otherwise open the port to everybody who can reach the proxy.
	if admin.Open() && slices.ContainsFunc(proxyHeaders, func(name string) bool { return r.Header.Get(name) != "" }) {
		return errors.New("this request came through a proxy: set admin.tokens, since without them anybody may write")
	}
	if crossOrigin.Check(r) != nil {
		return errors.New("a page from another origin may not write")
	}
	return nil
}
