package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"
)

const maxPage = 100

// item is something that a read API lists.
type item struct {
	id      string
	created time.Time
	serial  int
	owner   *payment // or nil
	// render gives a Stripe object as it now stands, in the shape of an API version.
	render renderer
	// has reports whether it meets a filter of its resource's list.
	has func(filter, value string) bool
	// expansions are the fields that can be asked for in full.
	expansions map[string]renderer
}

type renderer func(version string) json.RawMessage

// catalog holds one resource's items.
type catalog struct {
	byID  map[string]*item
	items []*item
	// sorted is lost by every addition, since a simulation makes items out of order.
	sorted bool
}

func (a *account) catalog(resource string) *catalog {
	if a.catalogs[resource] == nil {
		a.catalogs[resource] = &catalog{byID: make(map[string]*item)}
	}
	return a.catalogs[resource]
}

func (m moment) list(a *account, resource, id string, render renderer) *item {
	c := a.catalog(resource)
	i := &item{id: id, created: m.at, serial: len(c.items), render: render, has: func(string, string) bool { return false }}
	c.byID[id], c.items, c.sorted = i, append(c.items, i), false
	return i
}

// register lists a part of the turn's payment.
func (t *turn) register(resource, id string, render renderer) {
	i, p := t.list(t.account, resource, id, render), t.payment
	i.owner = p
	i.has = func(filter, value string) bool {
		return filter == "payment_intent" && value == p.stripe.intentID || filter == "charge" && value == p.stripe.lastAttempt().id
	}
}

func newestFirst(a, b *item) int {
	return cmp.Or(b.created.Compare(a.created), cmp.Compare(b.serial, a.serial))
}

// page lists, newest first, the wanted items that follow the one with the given id.
func (c *catalog) page(limitText, after string, wanted func(*item) bool) (items []*item, more bool, err error) {
	limit, err := strconv.Atoi(cmp.Or(limitText, "10"))
	if err != nil || limit < 1 || limit > maxPage {
		return nil, false, fmt.Errorf("limit %.40q is not between 1 and %d", limitText, maxPage)
	}
	if !c.sorted {
		slices.SortFunc(c.items, newestFirst)
		c.sorted = true
	}
	rest := c.items
	if after != "" {
		if c.byID[after] == nil {
			return nil, false, fmt.Errorf("there is no %.60q to page on from", after)
		}
		position, _ := slices.BinarySearchFunc(rest, c.byID[after], newestFirst)
		rest = rest[position+1:]
	}
	for _, i := range rest {
		if !wanted(i) {
			continue
		}
		if len(items) == limit {
			return items, true, nil
		}
		items = append(items, i)
	}
	return items, false, nil
}
