package console

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
)

// forbidden is an answer of 403.
type forbidden string

func (f forbidden) Error() string { return string(f) }

func statusOf(err error) int {
	if _, is := errors.AsType[forbidden](err); is {
		return http.StatusForbidden
	}
	return refusal.HTTPStatus(err)
}

// describe gives an error as a sentence. The text of an unexpected error is for a programmer, so it goes to the log instead.
func (v *visit) describe(err error) string {
	if refused, is := errors.AsType[*refusal.Error](err); is {
		return sentence(refused.Error())
	}
	switch {
	case statusOf(err) != http.StatusInternalServerError:
		return sentence(err.Error())
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return "The node took too long to answer. Try again shortly."
	}
	v.node.Log.Error("console request failed", "path", v.path, "error", err)
	return "The node could not do that. The overview says whether it is unwell, and its log has the details."
}

var problemTitles = map[int]string{
	http.StatusForbidden: "Not allowed", http.StatusNotFound: "Not found", http.StatusConflict: "Nothing was changed",
	http.StatusUnprocessableEntity: "That cannot be done", http.StatusServiceUnavailable: "Try again shortly",
	http.StatusGone: "No longer kept",
}

type problemPage struct{ Text, Note, Back string }

func (v *visit) fail(err error) {
	h := heading{Title: cmp.Or(problemTitles[statusOf(err)], "Something went wrong"), status: statusOf(err)}
	page := problemPage{v.describe(err), v.note(), v.back()}
	v.w.Header().Del("Content-Disposition")
	if render(v, "problem", h, page) != nil {
		http.Error(v.w, page.Text, h.status)
	}
}
