package console

import (
	"maps"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// link takes names and values in turn, and leaves out the empty values. Ids always travel in the query:
// a browser rewrites dots in a path, and line ends in a form's field.
func link(path string, pairs ...string) string {
	params := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			params.Set(pairs[i], pairs[i+1])
		}
	}
	return (&url.URL{Path: path, RawQuery: params.Encode()}).String()
}

func listPath(kind domain.Kind) string { return "/" + kind.Plural() }

// objectLink leaves out the source of a live order or customer, so that each has one address.
func objectLink(kind domain.Kind, source, id string) string {
	if source == domain.LiveOrders {
		source = ""
	}
	if kind == domain.Order {
		return link("/order", "ref", id, "source", source)
	}
	return link("/"+string(kind), "source", source, "id", id)
}

// orderLink leads to the order with a reference.
func orderLink(ref string, test bool) string {
	return objectLink(domain.Order, domain.OrderKey(ref, test).Source, ref)
}

// customerLink leads to the merchant's user who bought something.
func customerLink(o domain.Object) string {
	key := domain.SpanningKey(domain.Customer, o.CustomerRef, o.Test)
	return objectLink(key.Kind, key.Source, key.ID)
}

// factLink leads to the object that a fact is about. Ledger and review facts do not name its kind.
func factLink(t domain.FactType, source, id string) string {
	prefix, _, _ := strings.Cut(string(t), ".")
	if kind := domain.Kind(prefix); kind.Plural() != "" {
		return objectLink(kind, source, id)
	}
	return link("/search", "q", id)
}

// eventObjectLink leads to the object that an event names. A search finds what there is of one that has no page.
func eventObjectLink(e view.Event) string {
	if e.Kind == nil || e.Kind.Plural() == "" {
		return link("/search", "q", *e.ObjectID)
	}
	return objectLink(*e.Kind, e.Source, *e.ObjectID)
}

func eventLink(seq uint64) string { return link("/event", "seq", strconv.FormatUint(seq, 10)) }

var ownAddress = regexp.MustCompile(`^/([a-z][a-z/_-]*)?(\?[!-~]*)?$`)

// back is where to go after a form. It is never another site.
func (v *visit) back() string {
	if to := v.params.Get("back"); ownAddress.MatchString(to) {
		return to
	}
	return "/"
}

// Here is this page's address.
func (v *visit) Here() string { return v.hereWith("", "") }

// hereWith is this page's address with one parameter changed, or removed if the value is empty.
func (v *visit) hereWith(name, value string) string {
	params := maps.Clone(v.params)
	params.Del(name)
	if value != "" {
		params.Set(name, value)
	}
	return (&url.URL{Path: v.path, RawQuery: params.Encode()}).String()
}
