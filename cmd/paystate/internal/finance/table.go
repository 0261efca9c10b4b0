package finance

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"io"
	"strings"
	"unicode"
)

// Format is how rows are written.
type Format string

// The formats.
const (
	CSV       Format = "csv"
	JSONLines Format = "jsonl"
)

// MediaType is the format's name in HTTP.
func (f Format) MediaType() string {
	if f == CSV {
		return "text/csv"
	}
	return "application/jsonl"
}

// row is written as its JSON, or as its cells under its columns.
type row interface {
	columns() []string
	cells() []string
}

// writeRows writes each row that produce passes on.
func writeRows[R row](w io.Writer, format Format, produce func(put func(R) error) error) error {
	buffer := bufio.NewWriterSize(w, 64<<10)
	if format == JSONLines {
		lines := json.NewEncoder(buffer)
		if err := produce(func(r R) error { return lines.Encode(r) }); err != nil {
			return err
		}
		return buffer.Flush()
	}
	table := csv.NewWriter(buffer)
	var header R
	if err := table.Write(header.columns()); err != nil {
		return err
	}
	if err := produce(func(r R) error { return table.Write(r.cells()) }); err != nil {
		return err
	}
	table.Flush()
	return table.Error()
}

func writeAll[R row](w io.Writer, format Format, rows []R) error {
	return writeRows(w, format, func(put func(R) error) (err error) {
		for i := 0; err == nil && i < len(rows); i++ {
			err = put(rows[i])
		}
		return err
	})
}

// textCell puts an apostrophe before what a spreadsheet would run as a formula, and before an apostrophe,
// so that taking one off always gives the text back.
func textCell(text string) string {
	visible := strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	if visible != text || strings.IndexAny(visible, `'=+-@＝＋－＠`) == 0 {
		return "'" + text
	}
	return text
}
