package console

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/paystate/paystate/cmd/paystate/internal/finance"
	"github.com/paystate/paystate/cmd/paystate/internal/refusal"
)

// downloadStall is how long one write of a download may take.
const downloadStall = 30 * time.Second

func downloadLedger(v *visit) error {
	p, err := v.period("booking")
	if err != nil {
		return err
	}
	table, _, _ := strings.Cut(v.params.Get("file"), ".")
	if table == "journal" && p.By != "provider" {
		p.By = "" // the journal then puts imported history in its own month
	}
	books, err := v.node.Finance.BooksFor(v.ctx, table, p.Choice)
	if err != nil {
		return err
	}
	write, err := v.chooseFile(books)
	if err != nil {
		return err
	}
	return v.stream(write)
}

// stream sends a file of any length.
func (v *visit) stream(write func(io.Writer) error) (err error) {
	out := &download{w: v.w}
	if err := out.setDeadline(time.Time{}); err != nil {
		return err
	}
	if err = write(out); err != nil && out.begun {
		v.node.Log.Warn("a console download was cut short", "error", err)
		// An answer that ended properly would pass for the whole ledger.
		panic(http.ErrAbortHandler)
	}
	return err
}

// chooseFile names the download, and gives the function that writes it.
func (v *visit) chooseFile(books finance.Books) (func(io.Writer) error, error) {
	file := v.params.Get("file")
	if file == "journal" {
		choice := finance.JournalChoice{Format: v.params.Get("format"), Per: v.params.Get("per"), Currency: v.params.Get("currency")}
		journal, err := books.Journal(v.ctx, choice)
		if err != nil {
			return nil, err
		}
		name, mediaType := journal.File()
		v.attach(name, mediaType)
		return journal.Write, nil
	}
	name, extension, _ := strings.Cut(file, ".")
	write, format := finance.Tables[name], finance.Format(extension)
	if write == nil || format != finance.CSV && format != finance.JSONLines {
		return nil, refusal.New(refusal.Invalid, "file must be journal, or else the name of a report, such as ledger, followed by .csv or .jsonl")
	}
	v.attach(books.FileName(file), format.MediaType())
	return func(w io.Writer) error { return write(books, v.ctx, w, format) }, nil
}

func (v *visit) attach(filename, mediaType string) {
	if strings.HasPrefix(mediaType, "text/") {
		mediaType += "; charset=utf-8"
	}
	v.w.Header().Set("Content-Type", mediaType)
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filename}))
}

// download gives each write a deadline of its own, since the server's one deadline would cut a long file short.
type download struct {
	w     http.ResponseWriter
	begun bool
}

func (d *download) setDeadline(t time.Time) error {
	return http.NewResponseController(d.w).SetWriteDeadline(t)
}

func (d *download) Write(data []byte) (int, error) {
	d.begun = true
	if err := d.setDeadline(time.Now().Add(downloadStall)); err != nil {
		return 0, err
	}
	n, err := d.w.Write(data)
	return n, errors.Join(err, d.setDeadline(time.Time{}))
}
