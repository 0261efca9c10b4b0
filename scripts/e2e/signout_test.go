package e2e

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/scripts/internal/rig"
)

func TestASignOutOnOneNodeEndsTheSessionOnAnother(t *testing.T) {
	t.Parallel()
	c := newCluster(t, 1, 2, rig.Sources)
	for _, n := range c.Nodes {
		text := strings.Replace(readText(t, n.ConfigFile()), "admin: {", "admin: {tokens: [{name: ana, role: write, token: t}], ", 1)
		n.Command[len(n.Command)-1] = writeFile(t, []byte(strings.Replace(text, "data_dir: data", "data_dir: "+n.DataDir(), 1)))
	}
	assert.NoError(t, c.Start(t.Context()))
	var cookies []*http.Cookie
	visit := func(n *rig.Node, method, path string, form url.Values) (http.Header, string) {
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+n.Admin+path, strings.NewReader(form.Encode()))
		assert.NoError(t, err)
		request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
		for _, cookie := range cookies {
			request.AddCookie(cookie)
		}
		response, err := rig.HTTP.Transport.RoundTrip(request)
		assert.NoError(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		assert.NoError(t, err)
		return response.Header, string(page)
	}
	first, second := c.Nodes[0], c.Nodes[1]
	signedIn, _ := visit(first, http.MethodPost, "/sign-in", url.Values{"token": {"t"}})
	cookies = (&http.Response{Header: signedIn}).Cookies()
	_, page := visit(second, http.MethodGet, "/", nil)
	expectText(t, page, `action="/sign-out"`)
	visit(first, http.MethodPost, "/sign-out", nil)

	expectSignedOut := func() {
		reused, _ := visit(second, http.MethodGet, "/", nil)
		expectText(t, reused.Get("Location"), "/sign-in")
	}
	expectSignedOut()
	assert.NoError(t, second.Stop())
	assert.NoError(t, second.Start(t.Context()))
	expectSignedOut()
}
