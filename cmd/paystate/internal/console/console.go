// Package console is the web console on the admin port. Its pages are rendered on the server, with no script. Their figures
// and advice come from the packages query and finance, so the console cannot disagree with the API or the commands.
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
	"github.com/paystate/paystate/cmd/paystate/internal/finance/bank"
	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

const (
	contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
	maxForm       = 64 << 10
	pageSize      = 50
	catchUpWait   = time.Second
	// natsWait keeps a page that mostly reads the view from waiting long for NATS.
	natsWait = 3 * time.Second
)

//go:embed assets
var assets embed.FS

type console struct {
	node *node.Node
	mux  *http.ServeMux
	// pages are the handlers of the GET routes, by path.
	pages     map[string]handler
	templates templates
}

// New serves a node.
func New(n *node.Node) http.Handler {
	c := &console{node: n, mux: http.NewServeMux(), pages: map[string]handler{}}
	c.templates = newTemplates(c.now)
	c.mux.Handle("GET /assets/{file}", http.FileServerFS(assets))
	c.sessionRoutes()

	c.page("/", showOverview)
	c.page("/search", showSearch)
	for _, kind := range domain.Kinds() {
		c.page("/"+string(kind), objectHandler(kind))
		c.page(listPath(kind), func(v *visit) error { return listObjects(v, kind) })
	}
	c.page("/ask", showAsk)
	c.page("/ask-order", showAskOrder)
	c.page("/held", listHeld)
	c.page("/reviews", listReviews)
	c.page("/disputes", listDisputes)
	c.page("/events", listEvents)
	c.page("/event", showEvent)
	c.page("/event/body", downloadBody)
	c.page("/deliveries", listDeliveries)
	c.page("/ledger", showLedger)
	c.page("/ledger/download", downloadLedger)
	c.page("/balances", showBalances)
	c.page("/tie-out", showTieOut)
	c.page("/bank", showBank)
	c.page("/payout/download", downloadPayout)
	c.page("/corrections", showCorrections)

	c.form("/refresh", refresh)
	c.form("/refresh-order", refreshOrder)
	c.form("/resolve", resolve)
	c.form("/release", release)
	c.form("/grant", grant)
	c.form("/redrive", redrive)
	c.form("/pause", pause)
	c.form("/correct", correct)
	c.form(importPath, importStatement)
	c.form("/bank/match", matchPayout)
	c.mux.Handle("/", c.open(func(*visit) error { return refusal.New(refusal.NotFound, "there is no such page") }))
	return c
}

// objectHandler shows one object. Orders and customers span sources, and have pages of their own.
func objectHandler(kind domain.Kind) handler {
	switch kind {
	case domain.Order:
		return showOrder
	case domain.Customer:
		return showCustomer
	default:
		return func(v *visit) error { return showObject(v, kind) }
	}
}

func (c *console) now() time.Time { return c.node.Query.Now() }

func (c *console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h := w.Header()
	h.Set("Content-Security-Policy", contentPolicy)
	h.Set("Cache-Control", "no-store")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Referrer-Policy", "same-origin") // no-referrer would blank the Origin header of our own forms
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	c.mux.ServeHTTP(w, r)
}

// visit is one request. Templates use its exported parts.
type visit struct {
	*console
	w   http.ResponseWriter
	r   *http.Request
	ctx context.Context
	// path and params are the address of the page that is shown. After a refused form, that is the page that the form was on.
	path   string
	params url.Values
	config *config.Config
	// view is set for pages, and not for forms.
	view *view.View
	// imported is the bank statement that this request sent.
	imported *bank.Import

	// Session is nil until the visitor is known.
	Session *auth.Session
	// Behind says that the view is not known to hold every stored event.
	Behind bool
	// Refused is the form that has just been refused, if any.
	Refused *refusedForm
}

type handler func(*visit) error

// open serves anybody.
func (c *console) open(handle handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		v := &visit{console: c, w: w, r: r, ctx: r.Context(), path: r.URL.Path, params: r.URL.Query(), config: c.node.Config()}
		if err := v.serve(handle); err != nil {
			v.fail(err)
		}
	})
}

func (v *visit) serve(handle handler) error {
	if err := auth.CheckOrigin(v.config.Admin, v.r); err != nil {
		return forbidden(err.Error())
	}
	v.Session = v.node.Gate.Session(v.config.Admin, v.r, v.cookie(sessionCookie))
	if err := v.readForm(); err != nil {
		return err
	}
	return handle(v)
}

// page adds a page for anybody who is signed in.
func (c *console) page(path string, show handler) {
	c.pages[path] = func(v *visit) (err error) {
		// The overview must also answer when there is no view, to say why.
		if v.view, err = v.node.Query.View(v.ctx); err != nil && path != "/" {
			return err
		}
		v.catchUp()
		return show(v)
	}
	pattern := "GET " + path
	if path == "/" {
		pattern += "{$}"
	}
	c.mux.Handle(pattern, c.private(c.pages[path]))
}

// catchUp notes whether the view is behind, so that a page never says "not paid" from a stale view without a warning.
func (v *visit) catchUp() {
	ctx, cancel := context.WithTimeout(v.ctx, catchUpWait)
	defer cancel()
	v.Behind = v.node.Projector.CatchUp(ctx) != nil
}

func (v *visit) viewer() query.Viewer {
	return query.Viewer{CanWrite: v.Session.CanWrite, SeesDeliveries: true}
}

func (v *visit) redirect(to string) error {
	http.Redirect(v.w, v.r, to, http.StatusSeeOther)
	return nil
}

// missing says what it was that the view did not find.
func missing(err error, format string, args ...any) error {
	if errors.Is(err, view.ErrNotFound) {
		return refusal.New(refusal.NotFound, format, args...)
	}
	return err
}

func isNotFound(err error) bool { return err != nil && refusal.HTTPStatus(err) == http.StatusNotFound }
