package console

import (
	"bytes"
	"cmp"
	"embed"
	"html/template"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/terminal"
	"github.com/paystate/paystate/domain"
)

//go:embed pages
var pageFiles embed.FS

// templates gives each page with the layout and the shared parts, by name. A page is parsed when it is first shown.
type templates map[string]func() *template.Template

func newTemplates(now func() time.Time) templates {
	shared := sync.OnceValue(func() *template.Template {
		return template.Must(template.New("layout.html").Funcs(template.FuncMap{
			"link": link, "objectLink": objectLink, "orderLink": orderLink, "customerLink": customerLink, "factLink": factLink,
			"eventLink": eventLink, "correctionLink": correctionLink, "eventObjectLink": eventObjectLink,
			"figure": query.Figure, "money": query.Money, "sums": query.Sums, "explain": query.Explain, "holdText": query.HoldText,
			"plain": query.Plain,
			"text":  terminal.Text, "place": place, "attempts": attempts, "count": count, "plural": plural, "clock": clock, "date": date,
			"label": label, "badge": badgeOf, "sentence": sentence, "plainTimes": plainTimes, "origin": originText,
			"deliveryState": deliveryState, "isTrue": func(b *bool) bool { return b != nil && *b }, "lower": strings.ToLower, "join": strings.Join,
			"ago":    func(t time.Time) string { return ago(now().Sub(t)) },
			"passed": func(t time.Time) bool { return !t.After(now()) },
			"due":    func(t time.Time) badge { return due(t.Sub(now())) },
		}).ParseFS(pageFiles, "pages/shared/*.html"))
	})
	names, _ := fs.Glob(pageFiles, "pages/*.html") // fails only on a bad pattern
	all := templates{}
	for _, name := range names {
		all[strings.TrimSuffix(path.Base(name), ".html")] = sync.OnceValue(func() *template.Template {
			return template.Must(template.Must(shared().Clone()).ParseFS(pageFiles, name))
		})
	}
	return all
}

// heading is what the layout needs to know of a page.
type heading struct {
	Title string
	// Section is the path of the menu's current item.
	Section string
	// Reloads says that the page loads itself again, and so must have no field to type in.
	Reloads bool
	status  int
}

// frame is what a template is given.
type frame[P any] struct {
	*visit
	heading
	Notice string
	Menu   [][]menuItem
	Page   P
}

func render[P any](v *visit, name string, h heading, page P) error {
	f := frame[P]{visit: v, heading: h, Notice: v.takeNotice(), Menu: v.menu(h.Section), Page: page}
	var html bytes.Buffer
	if err := v.templates[name]().Execute(&html, f); err != nil {
		return err
	}
	if v.Refused != nil {
		h.status = v.Refused.status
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
func (v *visit) Param(name string) string { return v.params.Get(name) }

// Sources are the configured ones, and the one asked for even if it is no longer configured.
func (v *visit) Sources() []string {
	names := slices.Sorted(maps.Keys(v.config.Sources))
	if asked := v.params.Get("source"); asked != "" && !slices.Contains(names, asked) {
		names = append(names, asked)
	}
	return names
}

// ReviewSources are Sources, followed by those of live and test orders.
func (v *visit) ReviewSources() []string {
	orders := []string{domain.LiveOrders, domain.TestOrders}
	return append(slices.DeleteFunc(v.Sources(), func(name string) bool { return slices.Contains(orders, name) }), orders...)
}

// tab is one of a row of links that choose what a page lists.
type tab struct {
	Name, Address string
	Current       bool
	// Count is empty where there is nothing to count.
	Count string
}
