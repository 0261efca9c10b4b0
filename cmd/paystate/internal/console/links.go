package console

import (
	"maps"
	"net/url"
	"regexp"
	"strconv"

	"github.com/paystate/paystate/domain"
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

func objectLink(kind domain.Kind, source, id string) string {
	return link("/"+string(kind), "source", source, "id", id)
}

func eventLink(seq uint64) string { return link("/event", "seq", strconv.FormatUint(seq, 10)) }

var ownAddress = regexp.MustCompile(`^/([a-z][a-z/]*)?(\?[!-~]*)?$`)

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
	if query.Del(name); value != "" {
		query.Set(name, value)
	}
	return (&url.URL{Path: v.r.URL.Path, RawQuery: query.Encode()}).String()
}

// pager has the addresses of the first and the next page, where those are other pages.
type pager struct{ First, Next string }

// Pager links a list's pages.
func (v *visit) Pager(cursor string, next int64) (p pager) {
	if v.query.Has(cursor) {
		p.First = v.hereWith(cursor, "")
	}
	if next != 0 {
		p.Next = v.hereWith(cursor, strconv.FormatInt(next, 10))
	}
	return p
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
