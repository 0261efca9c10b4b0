package console

import (
	"strconv"
	"strings"

	"github.com/paystate/paystate/projection/view"
)

// maxTrail is how many pages back "Previous" reaches, before it leads to the first.
const maxTrail = 100

// trail gives the cursors of the pages that led to this one. The address carries them, so any list can be paged backwards.
func (v *visit) trail(cursor string) []string {
	return strings.FieldsFunc(v.params.Get(cursor), func(r rune) bool { return r == '.' })
}

// window is the page that a cursor in the address asks for.
func (v *visit) window(cursor string, newestFirst bool) view.Window {
	w := view.Window{Limit: pageSize, NewestFirst: newestFirst}
	if trail := v.trail(cursor); len(trail) > 0 {
		w.After, _ = strconv.ParseInt(trail[len(trail)-1], 10, 64) // anything else gives the first page
	}
	return w
}

// pager has the addresses of the pages around this one, where there are such.
type pager struct{ First, Previous, Next string }

// Pager links a list's pages.
func (v *visit) Pager(cursor string, next int64) (p pager) {
	trail := v.trail(cursor)
	if len(trail) > 0 {
		p.First, p.Previous = v.hereWith(cursor, ""), v.hereWith(cursor, strings.Join(trail[:len(trail)-1], "."))
	}
	if next != 0 {
		trail = append(trail[max(0, len(trail)-maxTrail):], strconv.FormatInt(next, 10))
		p.Next = v.hereWith(cursor, strings.Join(trail, "."))
	}
	return p
}
