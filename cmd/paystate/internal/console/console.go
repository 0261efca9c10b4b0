// Package console is the web console on the admin port: pages rendered on the server, with no script.
package console

import (
	"context"
	"embed"
	"errors"
	"net/http"
	"net/url"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/auth"
	"github.com/paystate/paystate/cmd/paystate/internal/config"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

const (
	contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	maxForm       = 64 << 10
	pageSize      = 50
	catchUpWait   = time.Second
)

//go:embed assets
var assets embed.FS

type console struct {
	node *node.Node
	gate *auth.Gate
	mux  *http.ServeMux
}

// New serves a node.
func New(n *node.Node, gate *auth.Gate) http.Handler {
	c := &console{node: n, gate: gate, mux: http.NewServeMux()}
	c.mux.Handle("GET /assets/{file}", http.FileServerFS(assets))
	c.sessionRoutes()

	c.read("/{$}", showOverview)
	c.read("/search", showSearch)
	c.read("/order", showOrder)
	c.read("/ask", showAsk)
	for _, kind := range domain.Kinds() {
		if kind != domain.Order {
			c.read("/"+string(kind), func(v *visit) error { return showObject(v, kind) })
		}
		c.read("/"+string(kind)+"s", func(v *visit) error { return listObjects(v, kind) })
	}
	c.read("/events", listEvents)
	c.read("/event", showEvent)
	c.read("/event/body", downloadBody)
	c.read("/reviews", listReviews)
	c.read("/disputes", listDisputes)
	c.read("/deliveries", listDeliveries)
	c.read("/balances", showBalances)
	c.read("/tie-out", showTieOut)
	c.read("/ledger", showLedger)
	c.read("/ledger/download", downloadLedger)

	c.write("/refresh", refresh)
	c.write("/resolve", resolve)
	c.write("/redrive", redrive)
	c.write("/pause", pause)
	c.mux.Handle("/", c.open(func(*visit) error { return node.Refuse(node.NotFound, "there is no such page") }))
	return c
}

func (c *console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("Cache-Control", "no-store")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin") // no-referrer would blank the Origin header of our own forms
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	r.Body = http.MaxBytesReader(w, r.Body, maxForm)
	c.mux.ServeHTTP(w, r)
}

// visit is one request. Templates use its exported parts.
type visit struct {
	w      http.ResponseWriter
	r      *http.Request
	ctx    context.Context
	query  url.Values
	node   *node.Node
	gate   *auth.Gate
	config *config.Config
	// view is set for reads.
	view *view.View

	// Session is nil until the visitor is known.
	Session *auth.Session
	// Behind says that the view is not known to hold every stored event.
	Behind bool
}

type handler func(*visit) error

// forbidden is an answer of 403.
type forbidden string

func (f forbidden) Error() string { return string(f) }

// open serves anybody.
func (c *console) open(handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{w: w, r: r, ctx: r.Context(), query: r.URL.Query(), node: c.node, gate: c.gate, config: c.node.Config()}
		if err := v.serve(handle); err != nil {
			v.fail(err)
		}
	})
}

func (v *visit) serve(handle handler) error {
	if err := auth.CheckOrigin(v.config.Admin, v.r); err != nil {
		return forbidden(err.Error())
	}
	v.Session = v.findSession()
	if err := v.r.ParseForm(); err != nil {
		return node.Refuse(node.Invalid, "the request cannot be read: %s", err)
	}
	return handle(v)
}

func (c *console) read(path string, handle handler) {
	c.mux.Handle("GET "+path, c.private(func(v *visit) (err error) {
		// The overview must also answer when there is no view, to say why.
		if v.view, err = v.node.View(v.ctx); err != nil && v.r.URL.Path != "/" {
			return err
		}
		v.catchUp()
		return handle(v)
	}))
}

// catchUp keeps "not paid" from resting on a stale view without saying so.
func (v *visit) catchUp() {
	ctx, cancel := context.WithTimeout(v.ctx, catchUpWait)
	defer cancel()
	v.Behind = v.node.Projector.CatchUp(ctx) != nil
}

func (c *console) write(path string, handle handler) {
	c.mux.Handle("POST "+path, c.private(func(v *visit) error {
		if !v.Session.CanWrite {
			return forbidden("your role may only read")
		}
		return handle(v)
	}))
}

func (v *visit) redirect(to string) error {
	http.Redirect(v.w, v.r, to, http.StatusSeeOther)
	return nil
}

// missing says what it was that the view did not find.
func missing(err error, format string, args ...any) error {
	if errors.Is(err, view.ErrNotFound) {
		return node.Refuse(node.NotFound, format, args...)
	}
	return err
}
