package statement

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/paystate/paystate/domain"
)

// camtStatement is a statement (camt.053), an intraday report (052) or a notification (054), of any version.
type camtStatement struct {
	ID       string        `xml:"Id"`
	From     string        `xml:"FrToDt>FrDtTm"`
	To       string        `xml:"FrToDt>ToDtTm"`
	IBAN     string        `xml:"Acct>Id>IBAN"`
	Account  string        `xml:"Acct>Id>Othr>Id"`
	Currency string        `xml:"Acct>Ccy"`
	Balances []camtBalance `xml:"Bal"`
	Entries  []camtEntry   `xml:"Ntry"`
}

type camtAmount struct {
	Text     string `xml:",chardata"`
	Currency string `xml:"Ccy,attr"`
}

type camtDate struct {
	Date string `xml:"Dt"`
	Time string `xml:"DtTm"`
}

type camtBalance struct {
	Type      string     `xml:"Tp>CdOrPrtry>Cd"`
	Amount    camtAmount `xml:"Amt"`
	Direction string     `xml:"CdtDbtInd"`
	Date      camtDate   `xml:"Dt"`
}

type camtEntry struct {
	Amount    camtAmount `xml:"Amt"`
	Direction string     `xml:"CdtDbtInd"`
	// The status is text up to version 07, and a code from 08 on.
	Status struct {
		Text string `xml:",chardata"`
		Code string `xml:"Cd"`
	} `xml:"Sts"`
	Booked        camtDate     `xml:"BookgDt"`
	Value         camtDate     `xml:"ValDt"`
	Reference     string       `xml:"NtryRef"`
	BankReference string       `xml:"AcctSvcrRef"`
	Text          string       `xml:"AddtlNtryInf"`
	Details       []camtDetail `xml:"NtryDtls>TxDtls"`
}

type camtDetail struct {
	Amount     camtAmount `xml:"Amt"`
	OldAmount  camtAmount `xml:"AmtDtls>TxAmt>Amt"`
	Direction  string     `xml:"CdtDbtInd"`
	Payer      []string   `xml:"RltdPties>Dbtr>Nm"`
	PayerParty []string   `xml:"RltdPties>Dbtr>Pty>Nm"`
	Free       []string   `xml:"RmtInf>Ustrd"`
	Structured []string   `xml:"RmtInf>Strd>CdtrRefInf>Ref"`
	Added      []string   `xml:"RmtInf>Strd>AddtlRmtInf"`
	Text       []string   `xml:"AddtlTxInf"`
	References struct {
		All []struct {
			Text string `xml:",chardata"`
			Own  string `xml:"Ref"`
		} `xml:",any"`
	} `xml:"Refs"`
}

func (f *File) readCamt(text string, o Options) error {
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	for found := false; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && found {
			return nil
		} else if errors.Is(err, io.EOF) {
			return errors.New("the file is XML or HTML with no statement in it: camt.053 has an element Stmt")
		}
		start, _ := token.(xml.StartElement)
		var s camtStatement
		isStatement := slices.Contains([]string{"Stmt", "Rpt", "Ntfctn"}, start.Name.Local)
		if isStatement {
			found, err = true, decoder.DecodeElement(&s, &start)
		}
		if err != nil {
			return fmt.Errorf("the XML is damaged or cut short: %.200w", err)
		}
		if isStatement {
			if err := f.addCamt(&s, start.Name.Local == "Stmt", o); err != nil {
				return fmt.Errorf("the statement %.40q, %w", s.ID, err)
			}
		}
	}
}

// addCamt takes a statement's booked entries. A report covers days only if it has a closing balance.
func (f *File) addCamt(s *camtStatement, final bool, o Options) error {
	first, account := len(f.Lines), strings.TrimSpace(cmp.Or(s.IBAN, s.Account))
	for i := range s.Entries {
		e := &s.Entries[i]
		if status := code(cmp.Or(e.Status.Code, e.Status.Text)); status != "BOOK" && (status != "" || !final) {
			continue
		}
		line, err := e.line(cmp.Or(code(s.Currency), o.Currency), account)
		if err == nil {
			err = f.add(line)
		}
		if err != nil {
			return fmt.Errorf("entry %d: %w", i+1, err)
		}
	}
	span := Span{Currency: code(s.Currency), Account: account}
	var opening, closing *domain.Amount
	for _, b := range s.Balances {
		amount, err := b.Amount.signed(b.Direction)
		date, _ := isoDay(cmp.Or(b.Date.Date, b.Date.Time))
		switch kind := code(b.Type); {
		case err != nil:
		case kind == "OPBD":
			opening, span.First = &amount, date
		case kind == "PRCD" && opening == nil && !date.IsZero():
			opening, span.First = &amount, date.AddDate(0, 0, 1)
		case kind == "CLBD":
			closing, span.Last, span.Currency = &amount, date, cmp.Or(span.Currency, code(b.Amount.Currency))
		}
	}
	if from, ok := isoDay(s.From); ok {
		span.First = from
	}
	if to, ok := isoDay(s.To); ok {
		span.Last = to
		if strings.Contains(s.To, "T00:00:00") && to.After(span.First) {
			span.Last = to.AddDate(0, 0, -1)
		}
	}
	if final || closing != nil {
		f.cover(span, f.Lines[first:])
	}
	if opening != nil && closing != nil {
		f.checkBalances(s.ID, span.Currency, *opening, *closing, f.Lines[first:])
	}
	return nil
}

// line goes by the direction alone. A reversal has the direction in which its money moved, so RvslInd changes nothing.
func (e *camtEntry) line(accountCurrency, account string) (Line, error) {
	written := cmp.Or(e.Booked.Date, e.Booked.Time, e.Value.Date, e.Value.Time)
	date, ok := isoDay(written)
	if !ok {
		return Line{}, fmt.Errorf("the date %.40q is not like 2026-11-30", written)
	}
	amount, err := e.Amount.signed(e.Direction)
	line := Line{Date: date, Amount: amount, Currency: cmp.Or(code(e.Amount.Currency), accountCurrency), Account: account}
	var texts []string
	var sum domain.Amount
	for _, d := range e.Details {
		part, written := line, cmp.Or(d.Amount, d.OldAmount)
		part.Parts, part.Text = nil, oneLine(d.text())
		if part.Amount, _ = written.signed(cmp.Or(d.Direction, e.Direction)); code(written.Currency) == line.Currency {
			line.Parts, sum = append(line.Parts, part), sum.Add(part.Amount)
		}
		texts = append(texts, part.Text)
	}
	if len(line.Parts) < 2 || !sum.Equal(amount) {
		line.Parts = nil
	}
	line.Text = strings.Join(append(texts, e.Text, e.Reference, e.BankReference), " ")
	return line, err
}

func (d *camtDetail) text() string {
	words := slices.Concat(d.Payer, d.PayerParty, d.Free, d.Structured, d.Added, d.Text)
	for _, r := range d.References.All {
		if code(r.Text) != "NOTPROVIDED" {
			words = append(words, r.Text, r.Own)
		}
	}
	return strings.Join(words, " ")
}

func (a camtAmount) signed(direction string) (domain.Amount, error) {
	if direction = code(direction); direction != "CRDT" && direction != "DBIT" {
		return domain.Amount{}, fmt.Errorf("CdtDbtInd is %.40q, and must be CRDT or DBIT", direction)
	}
	amount, err := plainAmount(a.Text)
	return signed(amount.Abs(), direction == "DBIT"), err
}

func code(text string) string { return strings.ToUpper(strings.TrimSpace(text)) }

// isoDay reads the date at the start of a date or a time, whatever its zone.
func isoDay(text string) (time.Time, bool) {
	text = strings.TrimSpace(text)
	t, err := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))])
	if _, valid := day(t.Year(), int(t.Month()), t.Day()); err != nil || !valid {
		return time.Time{}, false
	}
	return t, true
}
