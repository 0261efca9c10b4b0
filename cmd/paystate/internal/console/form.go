package console

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/paystate/paystate/cmd/paystate/internal/operator"
	"github.com/paystate/paystate/cmd/paystate/internal/query"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/projection/view"
)

// form is where a button posts.
type form struct {
	Action, Token string
	// typed holds the fields as they were sent, if this form has just been refused.
	typed url.Values
}

// Typed is what was in a field when the form was refused, or else the given value.
func (f *form) Typed(name string, otherwise ...string) string {
	if f.typed == nil {
		return cmp.Or(otherwise...)
	}
	return f.typed.Get(name)
}

// Form is a write that comes back to this page. It is nil for those who may only read.
func (v *visit) Form(path string, pairs ...string) *form {
	if !v.Session.CanWrite {
		return nil
	}
	f := &form{Action: link(path, append(pairs, "back", v.Here())...), Token: v.Session.FormToken}
	if action, _ := url.Parse(f.Action); v.Refused != nil && formName(action) == formName(v.r.URL) {
		f.typed = v.r.PostForm
	}
	return f
}

// formName tells a page's forms apart. It leaves out what changes between two showings, such as a review's cause.
func formName(action *url.URL) string {
	params := action.Query()
	return link(action.Path, "id", params.Get("id"), "source", params.Get("source"), "withdraw", params.Get("withdraw"))
}

// refusedForm is shown above the page that the form was on. It repeats the note, since the form itself may be gone by now.
type refusedForm struct {
	Reason, Note string
	status       int
}

// Uncertain reports whether the node failed, in which case the command may still have been stored.
func (r *refusedForm) Uncertain() bool { return r.status >= http.StatusInternalServerError }

// form adds a route that writes.
func (c *console) form(path string, handle handler) {
	c.mux.Handle("POST "+path, c.private(func(v *visit) error {
		if err := handle(v); err != nil {
			return v.showRefused(err)
		}
		return nil
	}))
}

// showRefused shows the page that the form was on again, with the reason and all that was typed.
func (v *visit) showRefused(refused error) error {
	back, _ := url.Parse(v.back()) // back gives only plain paths
	show := v.pages[back.Path]
	if show == nil || !v.params.Has("back") {
		return refused
	}
	again := *v
	again.path, again.params = back.Path, back.Query()
	again.Refused = &refusedForm{Reason: v.describe(refused), Note: v.note(), status: statusOf(refused)}
	if show(&again) != nil {
		return refused
	}
	return nil
}

func (v *visit) readForm() error {
	if v.path == importPath && v.Session != nil && v.Session.CanWrite {
		return v.readUpload()
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxForm)
	err := v.r.ParseForm()
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return refusal.New(refusal.Invalid, "the form is too large: it may hold %d KiB", maxForm>>10)
	} else if err != nil {
		return refusal.New(refusal.Invalid, "the address or the form is damaged")
	}
	return nil
}

// field is a posted line of text, without the spaces that come along from mail and chat.
func (v *visit) field(name string) string { return view.Trim(v.r.PostForm.Get(name)) }

// note is the posted note. Browsers send line ends as CRLF, and a page would spell out the CR.
func (v *visit) note() string {
	return strings.TrimSpace(strings.ReplaceAll(v.r.PostForm.Get("note"), "\r\n", "\n"))
}

// finish leads back from a command. It claims success only once the command has been applied.
func (v *visit) finish(receipt operator.Receipt, applied notice) error {
	switch {
	case receipt.Outcome == nil:
		return v.done(recorded, v.back())
	case *receipt.Outcome != input.Applied:
		return refusal.New(refusal.Conflict, "%s", cmp.Or(query.Plain(receipt.Reason), "it had no effect"))
	}
	return v.done(applied, v.back())
}
