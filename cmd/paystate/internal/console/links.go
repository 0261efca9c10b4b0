package console

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// link takes names and values in turn, and leaves out the empty values. Ids always travel in the query:
// a browser rewrites dots in a path, and line ends in a form's field.
func link(path string, pairs ...string) string {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// objectLink leaves out the source of a live order, so that an order has one address.
func objectLink(kind domain.Kind, source, id string) string {
	if kind == domain.Order && source == domain.LiveOrders {
		return link("/order", "ref", id)
	} else if kind == domain.Order {
		return link("/order", "ref", id, "source", source)
	}
	return link("/"+string(kind), "source", source, "id", id)
}

// orderLink leads to the order that an object's reference names.
func orderLink(o domain.Object) string {
	key := domain.OrderKey(*o.OrderRef, o.Test)
	return objectLink(key.Kind, key.Source, key.ID)
}

// factLink leads to the object that a fact is about. Ledger and review facts do not name its kind.
func factLink(t domain.FactType, source, id string) string {
	prefix, _, _ := strings.Cut(string(t), ".")
	switch kind := domain.Kind(prefix); {
	case source == domain.LiveOrders || source == domain.TestOrders:
		return objectLink(domain.Order, source, id)
	case slices.Contains(domain.Kinds(), kind):
		return objectLink(kind, source, id)
	}
	return link("/search", "q", id)
}

// eventObjectLink leads to the object that an event names. A search finds what there is of one that has no page.
func eventObjectLink(e view.Event) string {
	if e.Kind == nil || !slices.Contains(domain.Kinds(), *e.Kind) {
		return link("/search", "q", *e.ObjectID)
	}
	return objectLink(*e.Kind, e.Source, *e.ObjectID)
}

func eventLink(seq uint64) string { return link("/event", "seq", strconv.FormatUint(seq, 10)) }

var ownAddress = regexp.MustCompile(`^/([a-z][a-z/-]*)?(\?[!-~]*)?$`)

// back is where to go after a form. It is never another site.
func (v *visit) back() string {
	if to := v.query.Get("back"); ownAddress.MatchString(to) {
		return to
	}
	return "/"
}

// Here is this page's address.
func (v *visit) Here() string { return v.hereWith("", "") }

// hereWith is this page's address with one parameter changed, or removed if the value is empty.
func (v *visit) hereWith(name, value string) string {
	query := maps.Clone(v.query)
	query.Del(name)
	if value != "" {
		query.Set(name, value)
	}
	return (&url.URL{Path: v.r.URL.Path, RawQuery: query.Encode()}).String()
}

// form is where a button posts.
type form struct{ Action, Token string }

// Form is a write that comes back to this page. It is nil for those who may only read.
func (v *visit) Form(path string, pairs ...string) *form {
	if !v.Session.CanWrite {
		return nil
	}
	return &form{link(path, append(pairs, "back", v.Here())...), v.Session.FormToken}
}
