package console

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"errors"
	"html/template"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
)

//go:embed pages
var pageFiles embed.FS

// pages holds each page with the layout and the shared parts.
var pages = func() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(template.FuncMap{
		"link": link, "objectLink": objectLink, "orderLink": orderLink, "factLink": factLink, "eventLink": eventLink,
		"text": terminal.Text, "place": place, "due": due, "attempts": attempts, "eventObjectLink": eventObjectLink,
		"figure": figure, "money": money, "count": count, "plural": plural, "clock": clock, "ago": ago,
		"label": label, "badge": badgeOf, "sentence": sentence, "plain": plain, "plainTimes": plainTimes, "explain": explain,
		"origin": originText,
	}).ParseFS(pageFiles, "pages/shared/*.html"))
	names, _ := fs.Glob(pageFiles, "pages/*.html") // fails only on a bad pattern
	parsed := map[string]*template.Template{}
	for _, name := range names {
		parsed[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(template.Must(shared.Clone()).ParseFS(pageFiles, name))
	}
	return parsed
}()

// heading is what the layout needs to know of a page.
type heading struct {
	Title string
	// Section is the path of the menu's current item.
	Section string
	status  int
}

// frame is what a template is given.
type frame[P any] struct {
	*visit
	heading
	Notice string
	Menu   []menuItem
	Page   P
}

type menuItem struct {
	Path, Name string
	// StartsGroup has space above it.
	StartsGroup bool
	Waiting     int64
}

func render[P any](v *visit, name string, h heading, page P) error {
	f := frame[P]{visit: v, heading: h, Notice: v.takeNotice(), Page: page}
	var reviews, disputes int64
	if v.view != nil {
		// A page is of use without the counts.
		reviews, _ = v.view.OpenReviews(v.ctx)
		disputes, _ = v.view.CountOpenDisputes(v.ctx)
	}
	f.Menu = []menuItem{
		{Path: "/", Name: "Overview"},
		{Path: "/orders", Name: "Orders", StartsGroup: true}, {Path: "/charges", Name: "Charges"},
		{Path: "/subscriptions", Name: "Subscriptions"}, {Path: "/payouts", Name: "Payouts"},
		{Path: "/reviews", Name: "Reviews", StartsGroup: true, Waiting: reviews}, {Path: "/disputes", Name: "Disputes", Waiting: disputes},
		{Path: "/events", Name: "Events"}, {Path: "/deliveries", Name: "Deliveries"},
		{Path: "/ledger", Name: "Ledger", StartsGroup: true}, {Path: "/balances", Name: "Balances"}, {Path: "/tie-out", Name: "Tie-out"},
	}
	var html bytes.Buffer
	if err := pages[name].Execute(&html, f); err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(cmp.Or(h.status, http.StatusOK))
	// Spelling out invisible characters here covers every field, so none can hide or reorder what is around it.
	for line := range strings.SplitSeq(html.String(), "\n") {
		_, _ = io.WriteString(v.w, terminal.Text(line)+"\n") // fails only if the client has gone
	}
	return nil
}

// Param is a parameter of this page's address.
func (v *visit) Param(name string) string { return v.query.Get(name) }

// Sources are the configured ones, and the one asked for even if it no longer is.
func (v *visit) Sources() []string {
	names := slices.Sorted(maps.Keys(v.config.Sources))
	if asked := v.query.Get("source"); asked != "" && !slices.Contains(names, asked) {
		names = append(names, asked)
	}
	return names
}

// ReviewSources are Sources, and those of orders.
func (v *visit) ReviewSources() []string {
	orders := []string{domain.LiveOrders, domain.TestOrders}
	return append(slices.DeleteFunc(v.Sources(), func(name string) bool { return slices.Contains(orders, name) }), orders...)
}

func isRefusal(err error, ground node.Ground) bool {
	refusal, is := errors.AsType[*node.Refusal](err)
	return is && refusal.Ground == ground
}

type problemPage struct{ Text, Back string }

func (v *visit) fail(err error) {
	status := node.HTTPStatus(err)
	if _, is := errors.AsType[forbidden](err); is {
		status = http.StatusForbidden
	}
	if status == http.StatusInternalServerError && !errors.Is(err, context.Canceled) {
		v.node.Log.Error("console request failed", "path", v.r.URL.Path, "error", err)
	}
	title := cmp.Or(map[int]string{
		http.StatusForbidden: "Not allowed", http.StatusNotFound: "Not found", http.StatusConflict: "Nothing was changed",
		http.StatusUnprocessableEntity: "That cannot be done", http.StatusServiceUnavailable: "Try again shortly",
		http.StatusGone: "No longer kept",
	}[status], "Something went wrong")
	v.w.Header().Del("Content-Disposition")
	if render(v, "problem", heading{Title: title, status: status}, problemPage{err.Error(), v.back()}) != nil {
		http.Error(v.w, err.Error(), status)
	}
}
