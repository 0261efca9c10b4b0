package console

import (
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/auth"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/internal/limits"
)

const (
	beginPath = "/sign-in/provider"
	// signInCookie, followed by the state of a sign-in at the provider, names the cookie that holds the page to come back to.
	// So each tab has its own.
	signInCookie = "paystate_sign_in_"
	// maxSignIns may be under way in one browser. A further one ends the oldest.
	maxSignIns = 5
	signInLife = 15 * time.Minute
)

type signInPage struct {
	// Action is where a token is posted, and Provider where a person begins. Each is empty if it is not configured.
	Action, Provider string
	Problem          string
	// Note is typed text that is too long to be carried through the sign-in.
	Note string
}

func (v *visit) askToSignIn(status int, page signInPage, back string) error {
	v.Session = nil
	if len(v.config.Admin.Tokens) > 0 {
		page.Action = link("/sign-in", "back", back)
	}
	if o := v.config.Admin.OIDC; o != nil {
		// The state's cookie must be set on the host that the provider comes back to.
		page.Provider = o.Link(link(beginPath, "back", back))
	}
	return render(v, "sign-in", heading{Title: "Sign in", status: status}, page)
}

func showSignIn(v *visit) error {
	if v.Session != nil {
		return v.redirect(v.back())
	}
	return v.askToSignIn(http.StatusOK, signInPage{}, v.back())
}

func (v *visit) refuseSignIn(err error) error {
	status, problem := http.StatusUnauthorized, sentence(err.Error())
	switch {
	case errors.Is(err, auth.ErrTooManyFailures):
		status = http.StatusTooManyRequests
	case errors.Is(err, auth.ErrUnknown):
		problem = "That token is not known. Check that all of it was pasted."
	}
	return v.askToSignIn(status, signInPage{Problem: problem}, v.back())
}

func (v *visit) admit(name, cookie string) error {
	v.node.Log.Info("console sign-in", "by", name)
	v.setCookie(sessionCookie, cookie, limits.Session)
	return v.redirect(v.back())
}

func signIn(v *visit) error {
	token := strings.TrimSpace(v.r.PostForm.Get("token"))
	caller, err := v.node.Gate.Identify(v.config.Admin, v.r, token)
	if err != nil {
		return v.refuseSignIn(err)
	}
	if !caller.CanRead {
		return v.askToSignIn(http.StatusForbidden, signInPage{Problem: "That token is for a program, and its role cannot read."}, v.back())
	}
	return v.admit(caller.Name, auth.TokenCookie(config.Secret(token)))
}

func beginSignIn(v *visit) error {
	if v.config.Admin.OIDC == nil {
		return v.redirect("/sign-in")
	}
	address, state, err := v.node.Gate.BeginSignIn(v.ctx, v.config.Admin.OIDC)
	if err != nil {
		v.node.Log.Warn("console sign-in failed", "error", err)
		return v.askToSignIn(http.StatusBadGateway, signInPage{Problem: sentence(err.Error())}, v.back())
	}
	// Browsers send the oldest cookie first.
	begun := slices.DeleteFunc(v.r.Cookies(), func(c *http.Cookie) bool { return !strings.HasPrefix(c.Name, signInCookie) })
	for _, old := range begun[:max(0, len(begun)+1-maxSignIns)] {
		v.removeCookie(old.Name)
	}
	v.setCookie(signInCookie+state, url.Values{"back": {v.back()}}.Encode(), signInLife)
	return v.redirect(address)
}

func finishSignIn(v *visit) error {
	if v.config.Admin.OIDC == nil {
		return v.redirect("/sign-in")
	}
	state := v.params.Get("state")
	begun := v.cookie(signInCookie + state)
	if begun == "" {
		state = "" // this browser did not begin it, so it is refused
	} else {
		v.removeCookie(signInCookie + state)
	}
	v.params, _ = url.ParseQuery(begun) // a damaged cookie leads to the overview
	name, cookie, err := v.node.Gate.FinishSignIn(v.config.Admin, v.r, state)
	if err != nil {
		v.node.Log.Warn("console sign-in failed", "error", err)
		return v.refuseSignIn(err)
	}
	return v.admit(name, cookie)
}
