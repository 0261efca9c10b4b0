package adyen

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest/internal/payload"
	"github.com/paystate/paystate/internal/limits"
)

// column is one of the report's columns that are read. They are found by heading, since a merchant can add and move them.
type column int

const (
	merchantAccount column = iota
	batchNumber
	rowType
	pspReference
	modificationReference
	creationDate
	netCurrency
	grossCurrency
	netDebit
	netCredit
	grossDebit
	grossCredit
	// The columns from here on may be absent.
	commission
	markup
	schemeFees
	interchange
	timeZone
	columns
)

var headings = [columns]string{
	"Merchant Account", "Batch Number", "Type", "Psp Reference", "Modification Reference", "Creation Date", "Net Currency",
	"Gross Currency", "Net Debit (NC)", "Net Credit (NC)", "Gross Debit (GC)", "Gross Credit (GC)", "Commission (NC)", "Markup (NC)",
	"Scheme Fees (NC)", "Interchange (NC)", "TimeZone",
}

// record is a line's cells, with no spaces around them.
type record struct {
	line  int
	cells [columns]string
}

func (r *record) amounts() []string { return r.cells[netDebit : interchange+1] }

func parseReport(file []byte) ([]row, error) {
	if len(file) > limits.ReportFile {
		return nil, fmt.Errorf("the file is over %d MiB", limits.ReportFile>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), file)
	if err != nil {
		return nil, fmt.Errorf("the file is not text: %w", err)
	}
	records, separator, err := readRecords(text)
	if err != nil {
		return nil, err
	}
	written := notationOf(records, separator)
	rows := make([]row, len(records))
	for i := range records {
		if rows[i], err = records[i].row(written); err != nil {
			return nil, fmt.Errorf("line %d: %w", records[i].line, err)
		}
	}
	return rows, nil
}

// headingLine finds the line of headings below any titles. Its group is the separator, which a spreadsheet may change.
var headingLine = regexp.MustCompile(`(?im)^.*?(?:psp reference|net currency|merchant account)[ "]*([,;\t])[ "]*\w.*$`)

// readRecords passes over titles, empty lines and repeated headings.
func readRecords(text []byte) (records []record, separator rune, err error) {
	at := findHeadings(text)
	if at == nil {
		return nil, 0, errors.New(`no line has the headings of a settlement details report, such as "Psp Reference": save it as CSV`)
	}
	reader, titles := csv.NewReader(bytes.NewReader(text[at[0]:])), bytes.Count(text[:at[0]], []byte("\n"))
	reader.Comma, reader.FieldsPerRecord, reader.ReuseRecord = rune(text[at[2]]), -1, true
	var places []int
	for {
		cells, err := reader.Read()
		if broken, is := errors.AsType[*csv.ParseError](err); is {
			return nil, 0, fmt.Errorf("line %d: %w", titles+broken.StartLine, broken.Err)
		}
		line := 0
		if err == nil {
			line, _ = reader.FieldPos(0)
		}
		switch {
		case errors.Is(err, io.EOF) && len(records) > 0:
			return records, reader.Comma, nil
		case err != nil:
			return nil, 0, errors.New("the report has no rows")
		case len(records) == limits.ReportRows:
			return nil, 0, fmt.Errorf("the report has over %d rows", limits.ReportRows)
		case places == nil || place(cells, netCurrency) >= 0:
			if places, err = placesOf(cells); err != nil {
				return nil, 0, err
			}
		case strings.TrimSpace(strings.Join(cells, "")) != "":
			records = append(records, recordOf(titles+line, cells, places))
		}
	}
}

// findHeadings prefers a line that has the amounts' headings too, since a title may name the merchant account.
func findHeadings(text []byte) (first []int) {
	head := text[:min(len(text), 64<<10)]
	for _, at := range headingLine.FindAllSubmatchIndex(head, -1) {
		if bytes.Contains(bytes.ToLower(head[at[0]:at[1]]), []byte("(nc)")) {
			return at
		}
		if first == nil {
			first = at
		}
	}
	return first
}

func place(cells []string, c column) int {
	return slices.IndexFunc(cells, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), headings[c]) })
}

func placesOf(cells []string) (places []int, err error) {
	for c := range columns {
		if places = append(places, place(cells, c)); places[c] < 0 && c < commission {
			return nil, fmt.Errorf("the column %q is missing: this must be the settlement details report, with that column", headings[c])
		}
	}
	return places, nil
}

func recordOf(line int, cells []string, places []int) record {
	r := record{line: line}
	for c, i := range places {
		if i >= 0 && i < len(cells) {
			r.cells[c] = strings.TrimSpace(cells[i])
		}
	}
	return r
}

// roundedID is what a spreadsheet makes of a reference of 16 digits, such as 1.8137E+15.
var roundedID = regexp.MustCompile(`^\d([.,]\d+)?[Ee]\+\d+$`)

func (r *record) check() error {
	for c, cell := range r.cells {
		switch c := column(c); {
		case cell == "" && (c == merchantAccount || c == batchNumber || c == rowType || c == netCurrency):
			return fmt.Errorf("%s is empty", headings[c])
		case len(cell) > limits.ReportCell:
			return fmt.Errorf("%s is longer than %d bytes", headings[c], limits.ReportCell)
		case (c == pspReference || c == modificationReference) && roundedID.MatchString(cell):
			return fmt.Errorf("%s is %s, so a spreadsheet has rounded it: import the file as Adyen gave it", headings[c], cell)
		}
	}
	return nil
}

func (r *record) row(written notation) (row, error) {
	if err := r.check(); err != nil {
		return row{}, err
	}
	var figures [columns]domain.Amount
	for c := netDebit; c <= interchange; c++ {
		var err error
		if figures[c], err = written.amount(r.cells[c]); err != nil {
			return row{}, fmt.Errorf("%s: %s is not an amount", headings[c], payload.Quote(r.cells[c]))
		}
	}
	at, err := written.time(r.cells[creationDate], r.cells[timeZone])
	currency := strings.ToUpper(r.cells[netCurrency])
	result := row{
		Type: r.cells[rowType], At: at, Payment: r.cells[pspReference], Modification: r.cells[modificationReference],
		Currency: currency, Net: figures[netCredit].Sub(figures[netDebit]),
		Fees:  figures[commission].Add(figures[markup]).Add(figures[schemeFees]).Add(figures[interchange]),
		Batch: r.cells[merchantAccount] + ":" + r.cells[batchNumber] + ":" + currency,
	}
	if r.cells[grossDebit]+r.cells[grossCredit] != "" {
		result.Gross = &domain.Money{Amount: figures[grossCredit].Sub(figures[grossDebit]), Currency: strings.ToUpper(r.cells[grossCurrency])}
		err = cmp.Or(err, input.CheckCurrency(result.Gross.Currency))
	}
	return result, cmp.Or(err, input.CheckCurrency(currency))
}
