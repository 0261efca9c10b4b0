package console

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/finance/bank"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
	"github.com/paystate/paystate/internal/limits"
)

const (
	importPath = "/bank/import"
)

type bankPage struct {
	bank.Overview
	// Import is what the statement that has just been sent did.
	Import *bank.Import
	// MoreMatched counts the matches that are too old to be listed.
	MoreMatched int
}

func showBank(v *visit) (err error) {
	p := bankPage{Import: v.imported}
	if p.Overview, err = v.node.Finance.Bank(v.ctx); err != nil {
		return err
	}
	if v.params.Get("matched") != "all" && len(p.Matched) > pageSize {
		p.Matched, p.MoreMatched = p.Matched[:pageSize], len(p.Matched)-pageSize
	}
	return render(v, "bank", heading{Title: "Bank", Section: "/bank"}, p)
}

// readUpload keeps the file in memory, since a statement has lines such as salaries that must not reach the disk.
func (v *visit) readUpload() error {
	const most = limits.StatementBytes + maxForm
	tooLarge := refusal.New(refusal.Invalid, "the statement is larger than %d MiB: export a shorter period", limits.StatementBytes>>20)
	if v.r.ContentLength > most {
		return tooLarge
	}
	deadline, connection := time.Now().Add(limits.StatementWait), http.NewResponseController(v.w)
	if err := errors.Join(connection.SetReadDeadline(deadline), connection.SetWriteDeadline(deadline)); err != nil {
		return err
	}
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, most)
	err := v.r.ParseMultipartForm(most)
	if _, is := errors.AsType[*http.MaxBytesError](err); is {
		return tooLarge
	} else if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return refusal.New(refusal.Invalid, "the statement did not arrive whole: send it again")
	}
	return nil
}

// importStatement answers with the page itself, and not with a redirect, to show what the file did. Sending it again changes nothing.
func importStatement(v *visit) error {
	file, _, err := v.r.FormFile("statement")
	if err != nil {
		return refusal.New(refusal.Invalid, "choose the statement’s file")
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	options := bank.Options{DryRun: v.field("dry_run") != "", Currency: v.field("currency"), DateOrder: v.field("date_order")}
	imported, err := v.node.Finance.ImportStatement(v.ctx, v.Session.Name, data, options)
	if err != nil {
		return err
	}
	v.path, v.params, v.imported = "/bank", url.Values{}, &imported
	return v.pages["/bank"](v)
}

// MatchForm ties a payout to a statement's line, or with undo says that it is not that line.
func (v *visit) MatchForm(payout bank.Payout, line string, undo bool) *form {
	pairs := []string{"source", payout.Source, "id", payout.ID, "line", line}
	if undo {
		pairs = append(pairs, "undo", "yes")
	}
	return v.Form("/bank/match", pairs...)
}

func matchPayout(v *visit) error {
	change, done := v.node.Finance.MatchPayout, matched
	if v.params.Has("undo") {
		change, done = v.node.Finance.UnmatchPayout, unmatched
	}
	// A date in place of a line says that a person has seen the payout arrive.
	line := cmp.Or(v.params.Get("line"), v.field("day"))
	if err := change(v.ctx, v.Session.Name, v.params.Get("source"), v.params.Get("id"), line); err != nil {
		return err
	}
	return v.done(done, v.back())
}
