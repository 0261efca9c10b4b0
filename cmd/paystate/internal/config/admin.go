package config

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/paystate/paystate/internal/limits"
)

// Admin is the port of the API, the console and the metrics.
type Admin struct {
	Listen string  `yaml:"listen"`
	TLS    TLS     `yaml:"tls"`
	Tokens []Token `yaml:"tokens"`
	OIDC   *OIDC   `yaml:"oidc"`
	// TrustedProxies are the addresses and networks whose X-Forwarded-For header is believed.
	TrustedProxies []string `yaml:"trusted_proxies"`
}

// Token lets one person or program use the admin port.
type Token struct {
	Name       string `yaml:"name"`
	Role       Word   `yaml:"role"`
	Token      Secret `yaml:"token"`
	HideBodies bool   `yaml:"hide_bodies"`
}

// The roles. People can have the first two, and tokens any.
const (
	RoleRead    Word = "read"
	RoleWrite   Word = "write"
	RoleMetrics Word = "metrics"
	RoleExpect  Word = "expect"
	RoleShop    Word = "shop"
)

// OIDC is the OpenID Connect provider through which people sign in to the console.
type OIDC struct {
	Issuer       string `yaml:"issuer"`
	ClientID     string `yaml:"client_id"`
	ClientSecret Secret `yaml:"client_secret"`
	// ConsoleURL is the console's address in people's browsers.
	ConsoleURL string `yaml:"console_url"`
	// Scopes is nil for openid, email and profile, with groups if the provider offers it.
	Scopes      []string         `yaml:"scopes"`
	GroupsClaim string           `yaml:"groups_claim"`
	Groups      map[string]Group `yaml:"groups"`
}

// Group is what the members of one of the provider's groups may do.
type Group struct {
	Role       Word `yaml:"role"`
	HideBodies bool `yaml:"hide_bodies"`
}

func (o *OIDC) setDefaults() { o.GroupsClaim = "groups" }

// profileClaims are those that people can usually edit for themselves.
var profileClaims = []string{"preferred_username", "name", "nickname", "given_name", "family_name", "phone_number"}

// Link is the address of one of the console's paths in people's browsers.
func (o *OIDC) Link(path string) string { return strings.TrimSuffix(o.ConsoleURL, "/") + path }

// Open reports whether nobody has to sign in, which only a loopback address allows.
func (a Admin) Open() bool { return len(a.Tokens) == 0 && a.OIDC == nil }

// IsProxy reports whether an address is one of the trusted proxies.
func (a Admin) IsProxy(address netip.Addr) bool {
	return slices.ContainsFunc(a.TrustedProxies, func(text string) bool {
		network, err := parseNetwork(text)
		return err == nil && network.Contains(address)
	})
}

// parseNetwork takes a lone address as a network of one.
func parseNetwork(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Prefix(address.BitLen())
	}
	return netip.ParsePrefix(text)
}

func (a Admin) check(p *problems) {
	p.address("admin.listen", a.Listen)
	p.keyPair("admin.tls", a.TLS.CertFile, a.TLS.KeyFile)
	host, _, err := net.SplitHostPort(a.Listen)
	p.require(!a.Open() || err != nil || IsLoopback(host), "admin.tokens", "are required unless admin.listen is a loopback address")
	for i, t := range a.Tokens {
		at := fmt.Sprintf("admin.tokens[%d]", i)
		named := t.Name != "" && len(t.Name) <= limits.Name
		p.require(named, at+".name", "must have 1 to %d bytes: it is recorded with each decision", limits.Name)
		p.oneOf(at+".role", t.Role, string(RoleRead), string(RoleWrite), string(RoleShop), string(RoleMetrics), string(RoleExpect))
		p.require(t.Token != "", at+".token", "is empty")
		first := slices.IndexFunc(a.Tokens, func(other Token) bool { return other.Token == t.Token })
		p.require(first == i || t.Token == "", at+".token", "is the same as admin.tokens[%d].token", first)
	}
	for i, text := range a.TrustedProxies {
		_, err := parseNetwork(text)
		at := fmt.Sprintf("admin.trusted_proxies[%d]", i)
		p.require(err == nil, at, "is %.80q, and must be an IP address or a network such as 10.0.0.0/8", text)
	}
	if a.OIDC != nil {
		a.OIDC.check(p)
	}
}

func (o *OIDC) check(p *problems) {
	p.httpsURL("admin.oidc.issuer", o.Issuer)
	p.require(!strings.Contains(o.Issuer, "/.well-known/"), "admin.oidc.issuer", "must end before /.well-known/")
	p.require(o.ClientID != "", "admin.oidc.client_id", "is empty")
	p.require(o.ClientSecret != "", "admin.oidc.client_secret", "is empty")
	p.httpsURL("admin.oidc.console_url", o.ConsoleURL)
	if u, err := url.Parse(o.Link("")); err == nil && u.Host != "" {
		bare := u.Path == "" && u.RawQuery == "" && u.Fragment == ""
		p.require(bare, "admin.oidc.console_url", "must have no path: the console needs a host of its own")
	}
	p.require(o.Scopes == nil || slices.Contains(o.Scopes, "openid"), "admin.oidc.scopes", "must be a list that includes openid")
	p.require(o.GroupsClaim != "", "admin.oidc.groups_claim", "is empty")
	p.require(!slices.Contains(profileClaims, o.GroupsClaim), "admin.oidc.groups_claim",
		"cannot be %s, which people can set for themselves: use a claim of groups or roles, email or sub", o.GroupsClaim)
	p.require(len(o.Groups) > 0, "admin.oidc.groups", "is empty, so nobody could sign in: give a group a role, as in support: {role: read}")
	for _, name := range slices.Sorted(maps.Keys(o.Groups)) {
		p.oneOf("admin.oidc.groups."+name+".role", o.Groups[name].Role, string(RoleRead), string(RoleWrite))
	}
}

// httpsURL is for addresses that credentials travel to.
func (p *problems) httpsURL(key, address string) {
	u, err := url.Parse(address)
	private := err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && IsLoopback(u.Hostname()))
	p.require(private, key, "must be an https:// URL, or an http:// one on loopback")
}
