package console

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/node"
	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/projection/view"
)

// answerWait is how long "Ask the provider now" holds the page for the answer.
const answerWait = 3 * time.Second

const (
	answered  notice = "answered"
	asked     notice = "asked"
	accepted  notice = "accepted"
	dismissed notice = "dismissed"
	recorded  notice = "recorded"
	redriven  notice = "redriven"
	noneDead  notice = "none-dead"
	paused    notice = "paused"
	resumed   notice = "resumed"
)

var noticeTexts = map[notice]string{
	answered:  "The provider has answered. Its answer is in the timeline.",
	asked:     "The question is stored, and the provider has yet to answer. Reload in a moment.",
	accepted:  "Accepted. The charge now counts as paid for what was received.",
	dismissed: "Dismissed. Nothing else has changed.",
	recorded:  "Your decision is stored, and will be applied shortly.",
	redriven:  "Queued to be sent again.",
	noneDead:  "No dead deliveries were left to send.",
	paused:    "Paused. Facts wait until the destination is resumed.",
	resumed:   "Resumed. Waiting facts are being sent.",
}

func refresh(v *visit) error {
	source, id := v.r.Form.Get("source"), v.query.Get("id")
	receipt, err := v.node.Refresh(v.ctx, v.Session.Name, source, id)
	if err != nil {
		return err
	}
	if awaitAnswer(v, source, id, receipt.EventID) {
		return v.done(answered, objectLink(domain.Charge, source, id))
	}
	return v.done(asked, objectLink(domain.Charge, source, id))
}

// awaitAnswer reports whether a lookup follows the question in the charge's timeline.
func awaitAnswer(v *visit, source, id, question string) bool {
	ctx, cancel := context.WithTimeout(v.ctx, answerWait)
	defer cancel()
	books, err := v.node.View(ctx)
	for err == nil {
		changed := books.Changed()
		var newest view.Page[view.Event]
		newest, err = books.Events(ctx, view.EventFilter{Source: source, ObjectID: id}, view.Window{Limit: pageSize, NewestFirst: true})
		if i := slices.IndexFunc(newest.Items, func(e view.Event) bool { return e.ID == question }); i > 0 && slices.ContainsFunc(newest.Items[:i], isLookup) {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
	return false
}

func isLookup(e view.Event) bool { return e.Origin == domain.FromLookup }

func resolve(v *visit) error {
	action, cause := domain.Action(v.r.PostForm.Get("action")), v.query.Get("cause")
	note := strings.TrimSpace(strings.ReplaceAll(v.r.PostForm.Get("note"), "\r\n", "\n"))
	receipt, err := v.node.Resolve(v.ctx, v.Session.Name, v.query.Get("id"), action, note, cause)
	switch {
	case err != nil:
		return err
	case receipt.Outcome == nil:
		return v.done(recorded, v.back())
	case *receipt.Outcome != domain.Applied:
		return node.Refuse(node.Conflict, "%s", cmp.Or(receipt.Reason, "the decision had no effect"))
	case action == domain.Accept:
		return v.done(accepted, v.back())
	}
	return v.done(dismissed, v.back())
}

func redrive(v *visit) error {
	moved, err := v.node.Redrive(v.ctx, v.Session.Name, v.query.Get("destination"), v.query.Get("fact"), false)
	switch {
	case err != nil:
		return err
	case moved == 0:
		return v.done(noneDead, v.back())
	}
	return v.done(redriven, v.back())
}

func pause(v *visit) error {
	resume := v.query.Has("resume")
	switch err := v.node.Pause(v.ctx, v.Session.Name, v.query.Get("destination"), !resume); {
	case err != nil:
		return err
	case resume:
		return v.done(resumed, v.back())
	}
	return v.done(paused, v.back())
}
