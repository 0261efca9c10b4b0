package auth

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/internal/limits"
)

// claims are what the provider says of a person, by name.
type claims map[string]json.RawMessage

func (c claims) addUserInfo(ctx context.Context, provider *oidc.Provider, token *oauth2.Token, subject string) error {
	info, err := provider.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err != nil {
		return err
	}
	if info.Subject != subject {
		return errors.New("it is about another person")
	}
	var more claims
	if err := info.Claims(&more); err != nil {
		return err
	}
	c.add(more)
	return nil
}

// add takes the claims that c lacks. An address and its email_verified are taken together, so neither vouches for another.
func (c claims) add(more claims) {
	if c["email"] == nil {
		delete(c, "email_verified")
	} else if c.text("email") != more.text("email") {
		delete(more, "email_verified")
	}
	for name, value := range more {
		if c[name] == nil {
			c[name] = value
		}
	}
}

// find takes a claim's name, or else a path such as Keycloak's realm_access.roles. Auth0's names hold dots themselves.
func (c claims) find(name string) json.RawMessage {
	if value, found := c[name]; found {
		return value
	}
	for outer, value := range c {
		var inner claims
		if rest, within := strings.CutPrefix(name, outer+"."); within && json.Unmarshal(value, &inner) == nil {
			if found := inner.find(rest); found != nil {
				return found
			}
		}
	}
	return nil
}

// text is empty for a claim that is missing or is not a string.
func (c claims) text(name string) (text string) {
	_ = json.Unmarshal(c.find(name), &text)
	return text
}

// isTrue also takes "true", which some providers send.
func (c claims) isTrue(name string) bool { return strings.Trim(string(c[name]), `"`) == "true" }

// overflows reports whether Entra has left a claim out because the person is in too many groups.
func (c claims) overflows(name string) bool {
	return c.find("_claim_names."+name) != nil || name == "groups" && c.isTrue("hasgroups")
}

// verifiedEmail is empty unless the provider vouches for the address. Anybody can type a colleague's into their own profile.
func (c claims) verifiedEmail() string {
	if !c.isTrue("email_verified") {
		return ""
	}
	return c.text("email")
}

// name is what decisions are recorded under. A name that the person could have chosen is followed by the provider's id
// for them, so it can pass neither for a colleague nor for a token.
func (c claims) name() string {
	if email := c.verifiedEmail(); email != "" {
		return email
	}
	id := " (oidc:" + c.text("sub") + ")"
	chosen := cmp.Or(c.text("preferred_username"), c.text("email"), "somebody")
	return strings.ToValidUTF8(chosen[:min(len(chosen), max(0, limits.Name-len(id)))], "") + id
}

func (c claims) groups(o *config.OIDC) ([]string, error) {
	if o.GroupsClaim == "email" {
		if c.verifiedEmail() == "" {
			return nil, errors.New("admin.oidc.groups_claim is email, and the identity provider does not say that this address is verified")
		}
		// Equal lengths keep out look-alikes that fold to a plain letter, such as the Kelvin sign.
		email := c.verifiedEmail()
		other := func(listed string) bool { return len(listed) != len(email) || !strings.EqualFold(listed, email) }
		return slices.DeleteFunc(slices.Sorted(maps.Keys(o.Groups)), other), nil
	}
	var groups []string
	switch value := c.find(o.GroupsClaim); {
	case value == nil && c.overflows(o.GroupsClaim):
		return nil, fmt.Errorf("%s is in too many groups for the identity provider to list. In Entra, send only the groups that are "+
			"assigned to the application, or use app roles with groups_claim: roles", c.name())
	case value == nil:
		return nil, fmt.Errorf("the identity provider sent no %s claim for %s, only these: %.300s. Have it send one, or set admin.oidc.groups_claim",
			o.GroupsClaim, c.name(), strings.Join(slices.Sorted(maps.Keys(c)), ", "))
	case json.Unmarshal(value, &groups) != nil:
		groups = []string{c.text(o.GroupsClaim)}
	}
	return groups, nil
}

func (c claims) person(o *config.OIDC) (person, error) {
	p := person{Name: c.name()}
	if c.text("sub") == "" || len(p.Name) > limits.Name {
		return person{}, fmt.Errorf("the identity provider must give a sub, and a name of at most %d bytes", limits.Name)
	}
	groups, err := c.groups(o)
	if err != nil {
		return person{}, err
	}
	// The cookie has room for only a few groups, so it keeps one for each different grant.
	var grants []config.Group
	for _, name := range groups {
		if grant, listed := o.Groups[name]; listed && !slices.Contains(grants, grant) {
			grants, p.Groups = append(grants, grant), append(p.Groups, name)
		}
	}
	if len(p.Groups) == 0 {
		return person{}, fmt.Errorf("%s is in none of admin.oidc.groups, going by the provider's %s claim", p.Name, o.GroupsClaim)
	}
	return p, nil
}
