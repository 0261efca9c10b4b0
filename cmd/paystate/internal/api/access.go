package api

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/paystate/paystate/cmd/paystate/internal/auth"
	"github.com/paystate/paystate/internal/limits"
)

// bodyRoutes give or search raw bodies.
var bodyRoutes = []string{"GET /v1/events/{seq}/body", "POST /v1/backup", "POST /v1/erasures"}

// shopRoutes are those of the role shop, beside registering prices. The first two are open to readers as well.
var shopRoutes = []string{
	"GET /v1/orders/{ref}", "GET /v1/customers/{ref}", "PUT /v1/customers/{ref}/links/{source}/{id}", "POST /v1/sources/{source}/confirm",
}

type callerKey struct{}

func caller(ctx context.Context) auth.Caller { return ctx.Value(callerKey{}).(auth.Caller) }

// authorize answers a request that it does not allow. The pattern is the route's, or empty if there is none.
func (a *api) authorize(w http.ResponseWriter, r *http.Request, pattern string) (who auth.Caller, allowed bool) {
	settings := a.node.Config().Admin
	who, err := a.node.Gate.Identify(settings, r, bearerToken(r))
	if errors.Is(err, auth.ErrTooManyFailures) {
		w.Header().Set("Retry-After", strconv.Itoa(int(limits.FailedSignInEvery.Seconds())))
		writeProblem(w, huma.Error429TooManyRequests(err.Error()))
		return who, false
	}
	if err != nil {
		w.Header().Set("WWW-Authenticate", "Bearer")
		writeProblem(w, huma.Error401Unauthorized("send one of admin.tokens as Authorization: Bearer TOKEN"))
		return who, false
	}
	err = auth.CheckOrigin(settings, r)
	if err == nil {
		err = checkRole(who, r.Method, pattern)
	}
	if err != nil {
		writeProblem(w, huma.Error403Forbidden(err.Error()))
	}
	return who, err == nil
}

func bearerToken(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// checkRole goes by the route's pattern, never by the path, which holds the caller's own text.
func checkRole(who auth.Caller, method, pattern string) error {
	var allowed bool
	switch {
	case pattern == "GET /metrics":
		allowed = who.CanScrape
	case method == http.MethodPut && strings.HasSuffix(pattern, "/expectation"):
		allowed = who.CanExpect
	case who.CanShop && slices.Contains(shopRoutes, pattern):
		allowed = true
	case method == http.MethodGet || method == http.MethodHead:
		allowed = who.CanRead
	default:
		allowed = who.CanWrite
	}
	switch {
	case allowed && !who.SeesBodies && slices.Contains(bodyRoutes, pattern):
		return errors.New("this token has hide_bodies, and this route reaches raw bodies")
	case allowed:
		return nil
	case who.CanRead:
		return errors.New("this token may only read")
	case who.CanShop:
		return errors.New("this token may only register prices, link customers, confirm payments, and read one order or one customer")
	case who.CanExpect:
		return errors.New("this token may only register prices")
	}
	return errors.New("this token may only read /metrics")
}
