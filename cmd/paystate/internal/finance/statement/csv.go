package statement

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/internal/limits"
)

// titleRows is how many rows may come before the headings.
const titleRows = 60

// csvRow is a row that has a date and an amount. What they mean may depend on the other rows.
type csvRow struct {
	line     int
	cells    []string
	dateText string
	date     writtenDate
	// figures are the amount, the debit, the credit and the balance.
	figures [4]writtenAmount
}

type csvTable struct {
	columns
	reader *csv.Reader
	// titled is the currency that the rows above the headings name.
	titled string
}

func (f *File) readCSV(text string, o Options) error {
	t, err := findHeadings(text)
	if err != nil {
		return err
	}
	rows, err := t.rows(f)
	if err != nil {
		return err
	}
	order := o.DateOrder
	if order == "" {
		if order, err = dateOrder(rows); err != nil {
			return err
		}
	}
	mark := cmp.Or(map[string]string{"point": ".", "comma": ","}[o.DecimalMark], decimalMark(rows))
	t.findDirection(rows)
	debitsAreNegative := mostlyNegative(rows)
	for i := range rows {
		r := &rows[i]
		date, isDay := r.date.in(order)
		if !isDay {
			return fmt.Errorf("line %d: the date %.40q is no day of the calendar in the order %s", r.line, r.dateText, order)
		}
		line := Line{Date: date, Currency: t.currencyOf(r, o), Text: t.text(r)}
		if line.Amount, err = t.amountOf(r, mark, line.Currency, debitsAreNegative); err == nil {
			err = f.add(line)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", r.line, err)
		}
	}
	f.cover(Span{}, f.Lines)
	return nil
}

// titleCurrency finds a code after a figure or a label, as in "Kontostand: 1.234,56 EUR" or "Currency;EUR".
var titleCurrency = regexp.MustCompile(`(?:\d|(?i:currency|währung|devise|valuta|moneda|divisa|moeda))[\s:]+([A-Z]{3}\b|€|£)`)

// findHeadings tries each separator, and leaves the reader after the first row that names a date and amounts.
func findHeadings(text string) (*csvTable, error) {
	var widest []string
	for _, separator := range ";\t,|" {
		t := &csvTable{reader: csv.NewReader(strings.NewReader(text))}
		t.reader.Comma, t.reader.FieldsPerRecord, t.reader.LazyQuotes, t.reader.TrimLeadingSpace = separator, -1, true, separator != '\t'
		for range titleRows {
			row, err := t.read()
			if err != nil {
				break
			}
			var found bool
			if t.columns, found = columnsOf(row); found {
				return t, nil
			}
			if named := titleCurrency.FindStringSubmatch(strings.Join(row, " ")); named != nil {
				t.titled = cmp.Or(t.titled, currencyOf(named[1]))
			}
			if len(row) > len(widest) {
				widest = row
			}
		}
	}
	return nil, fmt.Errorf("the file is not camt.053, MT940 or OFX, and as CSV it has no row of headings that names a date and an amount, "+
		"or a date, a debit and a credit. Its widest row is %.200q: call those columns Date and Amount", strings.Join(widest, ", "))
}

// read gives the next row, without the spaces and the marks that spreadsheets put around a cell.
func (t *csvTable) read() ([]string, error) {
	row, err := t.reader.Read()
	for i, cell := range row {
		cell = strings.TrimSpace(cell)
		if quoted, is := strings.CutPrefix(cell, `="`); is {
			cell = strings.TrimSuffix(quoted, `"`)
		} else if quoted, is := strings.CutPrefix(cell, "'"); is {
			cell = strings.TrimSuffix(quoted, "'")
		}
		row[i] = cell
	}
	return row, err
}

func cellAt(row []string, column int) string {
	if column == none || column >= len(row) {
		return ""
	}
	return row[column]
}

func (t *csvTable) rows(f *File) (rows []csvRow, err error) {
	for {
		cells, err := t.read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, err
		}
		r := csvRow{cells: cells, dateText: cellAt(cells, t.date)}
		r.line, _ = t.reader.FieldPos(0)
		switch booked, err := t.take(&r, f); {
		case err != nil:
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		case booked && len(rows) == limits.StatementLines:
			return nil, errTooManyLines
		case booked:
			rows = append(rows, r)
		}
	}
}

// take reads a row's date and figures, and reports whether it is a booked movement. A row that might be one and cannot be
// read is an error, since passing over it could hide a payout.
func (t *csvTable) take(r *csvRow, f *File) (booked bool, err error) {
	if unbooked.has(r.dateText) || slices.ContainsFunc(t.statuses, func(i int) bool { return unbooked.has(cellAt(r.cells, i)) }) {
		return false, nil
	}
	var dated, hasFigure bool
	var unreadable string
	r.date, dated = readDate(r.dateText)
	for i, column := range []int{t.amount, t.debit, t.credit} {
		var ok bool
		if r.figures[i], ok = readAmount(cellAt(r.cells, column)); !ok {
			unreadable = cellAt(r.cells, column)
		}
		hasFigure = hasFigure || r.figures[i].digits != ""
	}
	r.figures[3], _ = readAmount(cellAt(r.cells, t.balance))
	switch {
	case slices.ContainsFunc(r.cells, t.holdsRows):
		return false, errors.New("a quotation mark is never closed")
	case !dated && !hasFigure && len(r.cells) > 1 && slices.ContainsFunc(r.cells, isDate) && slices.ContainsFunc(r.cells, isDecimal) && !isSummary(r.cells):
		return false, errors.New("its date and amount are not under their headings")
	case !dated && (!hasFigure || isSummary(r.cells)), t.isBalance(r.cells):
		return false, nil
	case r.dateText == "":
		f.warn("Line %d has an amount and no date, so it is taken as not booked.", r.line)
		return false, nil
	case !dated:
		return false, fmt.Errorf("the date %.40q is not like 2026-11-30, 30.11.2026 or 30 Nov 2026", r.dateText)
	case len(r.cells) > len(t.headings) && strings.Join(r.cells[len(t.headings):], "") != "":
		return false, fmt.Errorf("it has %d cells under %d headings: a cell that holds %q needs quotation marks",
			len(r.cells), len(t.headings), t.reader.Comma)
	case unreadable != "":
		return false, fmt.Errorf("the amount %.40q is not a number", unreadable)
	case !hasFigure && len(r.cells) <= max(t.amount, t.debit) && !isSummary(r.cells):
		return false, fmt.Errorf("it ends before its amount, with %d cells under %d headings", len(r.cells), len(t.headings))
	case !hasFigure && !isSummary(r.cells):
		f.warn("Line %d has a date and no amount, so it is left out.", r.line)
	}
	return hasFigure, nil
}

func isDate(cell string) bool {
	_, ok := readDate(cell)
	return ok
}

func isDecimal(cell string) bool {
	a, ok := readAmount(cell)
	return ok && a.mark() != "" && !isDate(cell)
}

// holdsRows reports a cell that has swallowed the rows after it.
func (t *csvTable) holdsRows(cell string) bool {
	_, rest, broken := strings.Cut(cell, "\n")
	next, _, _ := strings.Cut(rest, "\n")
	return broken && isDate(strings.Trim(cellAt(strings.Split(next, string(t.reader.Comma)), t.date), `" `)) && strings.ContainsRune(next, t.reader.Comma)
}

// isSummary reports a row of totals or balances, such as "Closing balance on 30 November".
func isSummary(row []string) bool {
	return slices.ContainsFunc(row, func(cell string) bool {
		words := strings.Fields(cell)
		return len(words) > 0 && summaryWords.has(words[0]) || len(words) > 1 && summaryWords.has(words[0]+words[1])
	})
}

// isBalance reports a dated row that gives a balance in the place of an amount. A payment to Total is no such row.
func (t *csvTable) isBalance(row []string) bool {
	return slices.ContainsFunc(row, func(cell string) bool {
		if len(cell) > 60 {
			return false
		}
		if dated := dateAfterLabel.FindStringSubmatch(cell); dated != nil && len(dated[1]) > 5 && isDate(dated[1]) {
			cell = strings.TrimSuffix(cell, dated[0])
		}
		return len(cell) >= len("saldo") && !strings.EqualFold(cell, "total") && !strings.ContainsAny(cell, "0123456789") && summaryWords.has(cell)
	})
}

// dateAfterLabel finds the date in a label such as "Kontostand am 30.11.2026".
var dateAfterLabel = regexp.MustCompile(`(?i)\s+(?:(?:am|au|al|per|on|at|as of)\s+)?(\d.*)$`)

// findDirection looks for a column that says which unsigned amounts are debits, under a heading such as Type.
func (t *csvTable) findDirection(rows []csvRow) {
	if t.direction != none || t.amount == none || slices.ContainsFunc(rows, func(r csvRow) bool { return r.figures[0].negative }) {
		return
	}
	for i, heading := range t.headings {
		if !textHeadings.has(heading) && !slices.ContainsFunc(rows, func(r csvRow) bool { return direction(cellAt(r.cells, i)) == 0 }) &&
			slices.ContainsFunc(rows, func(r csvRow) bool { return cellAt(r.cells, i) != "-" }) {
			t.direction = i
		}
	}
	// A column that calls some rows debits is one of directions even if it has other words too. Those are then refused by name.
	for i, heading := range t.headings {
		saysDebit := func(r csvRow) bool { return len(cellAt(r.cells, i)) > 1 && debitWords.has(cellAt(r.cells, i)) }
		if t.direction == none && !textHeadings.has(heading) && slices.ContainsFunc(rows, saysDebit) {
			t.direction = i
		}
	}
}

// direction is -1 for a word that means debit, 1 for credit, and otherwise 0.
func direction(cell string) int {
	switch {
	case cell == "-" || debitWords.has(cell) || debitHeadings.has(cell):
		return -1
	case cell == "+" || creditWords.has(cell) || creditHeadings.has(cell):
		return 1
	}
	return 0
}

// mostlyNegative says how the bank writes debits in their own column. One with the other sign is a reversal.
func mostlyNegative(rows []csvRow) bool {
	balance := 0
	for i := range rows {
		if debit := rows[i].figures[1]; debit.negative {
			balance++
		} else if strings.Trim(debit.digits, "0.,") != "" {
			balance--
		}
	}
	return balance > 0
}

func (t *csvTable) amountOf(r *csvRow, mark, currency string, debitsAreNegative bool) (domain.Amount, error) {
	if t.amount == none {
		debit, debitErr := r.figures[1].value(mark, currency)
		credit, err := r.figures[2].value(mark, currency)
		return credit.Add(signed(debit, !debitsAreNegative)), cmp.Or(debitErr, err)
	}
	amount, err := r.figures[0].value(mark, currency)
	switch word := cellAt(r.cells, t.direction); {
	case word == "" || amount.Sign() < 0:
	case direction(word) == 0:
		return amount, fmt.Errorf("%.40q under %.40q says neither debit nor credit", word, t.headings[t.direction])
	default:
		amount = signed(amount, direction(word) < 0)
	}
	return amount, err
}

func (t *csvTable) currencyOf(r *csvRow, o Options) string {
	if t.named != "" { // a column of currencies beside it is that of an original amount
		return t.named
	}
	own := cellAt(r.cells, t.currency)
	if named := currencyOf(own); named != "" {
		return named
	}
	// Valuta is a currency in some languages, and a value date in others.
	if slices.Contains(vagueSigns, code(own)) || isDate(own) {
		own = ""
	}
	return cmp.Or(code(own), r.figures[0].currency, r.figures[1].currency, r.figures[2].currency, o.Currency, t.titled)
}

// text is all the cells that could hold a name or a reference.
func (t *csvTable) text(r *csvRow) string {
	var text strings.Builder
	for i, cell := range r.cells {
		if cell != r.dateText && !slices.Contains([]int{t.amount, t.debit, t.credit, t.currency, t.direction, t.balance}, i) {
			text.WriteString(cell + " ")
		}
	}
	return text.String()
}
