package statement

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/paystate/paystate/internal/assert"
	"github.com/paystate/paystate/internal/limits"
)

var samples = []string{"november.csv", "november.sta", "november.ofx", "november.xml"}

func sample(t testing.TB, name string) string {
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// summary gives a file's lines in short, or its error.
func summary(text string, o Options) string {
	f, err := Read([]byte(text), o)
	if err != nil {
		return "error: " + err.Error()
	}
	var lines []string
	for _, l := range f.Lines {
		lines = append(lines, fmt.Sprint(l.Date.Format(time.DateOnly), " ", l.Amount, " ", l.Currency))
	}
	return strings.Join(append(lines, f.Warnings...), ", ")
}

func TestEveryFormatGivesTheSameMonthHoweverItWasSaved(t *testing.T) {
	const want = "2026-11-02 -900 EUR, 2026-11-05 1234.56 EUR, 2026-11-16 -4.5 EUR, 2026-11-30 -3 EUR"
	for _, name := range samples {
		text := sample(t, name)
		windows, _ := charmap.Windows1252.NewEncoder().String(text)
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		for how, saved := range map[string]string{
			"as it is": text, "with a BOM": "\ufeff" + text, "with CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "in UTF-16": utf16,
			"with CR": strings.ReplaceAll(text, "\n", "\r"), "in Windows-1252": windows, "with blank lines": "\n\n" + strings.ReplaceAll(text, "\n", "\n\n"),
		} {
			if got := summary(saved, Options{}); got != want {
				t.Errorf("%s %s gave %s", name, how, got)
			}
		}
		f, _ := Read([]byte(text), Options{})
		first := map[bool]int{true: 2, false: 1}[f.Format == "csv"]
		if s := f.Spans[0]; len(f.Spans) != 1 || s.First.Day() != first || s.Last.Format(time.DateOnly) != "2026-11-30" {
			t.Errorf("%s covers %v", name, f.Spans)
		} else if s.Account != f.Lines[0].Account || (s.Account == "") != (f.Format == "csv") {
			t.Errorf("%s covers the account %q, and its lines are of %q", name, s.Account, f.Lines[0].Account)
		}
		if !strings.Contains(f.Lines[0].Text, "Müller") || !strings.Contains(f.Lines[1].Text, "TRACE0001") {
			t.Errorf("%s has the texts %q and %q", name, f.Lines[0].Text, f.Lines[1].Text)
		}
		if parts := f.Lines[0].Parts; f.Format == "camt" && (len(parts) != 2 || parts[1].Amount.String() != "-100" || parts[1].Text != "Garage") {
			t.Errorf("the batch has the parts %v", parts)
		}
	}
}

func TestAccentsAreKeptHoweverLateTheFirstComes(t *testing.T) {
	text := "Date,Amount,Text\n" + strings.Repeat("2026-11-03,5,plain\n", 1000) + "2026-11-04,6 €,Müller\n"
	windows, _ := charmap.Windows1252.NewEncoder().String(text)
	for how, saved := range map[string]string{"UTF-8": text, "Windows-1252": windows} {
		f, err := Read([]byte(saved), Options{Currency: "USD"})
		assert.NoError(t, err)
		last := f.Lines[len(f.Lines)-1]
		assert.Same(t, "the last line in "+how, last.Currency+" "+last.Text, "EUR Müller")
	}
}

func TestAnAccentIsKeptAsTheLastByteOfAFile(t *testing.T) {
	f, err := Read([]byte("Date,Amount,Text\n2026-11-04,6,Café"), Options{Currency: "USD"})
	assert.NoError(t, err)
	assert.Same(t, "the text", f.Lines[0].Text, "Café")
}

func TestCSVAsBanksAndSpreadsheetsWriteIt(t *testing.T) {
	const want = "2026-11-13 1234.5 EUR, 2026-11-04 -20 EUR"
	for _, text := range []string{
		"Umsätze Girokonto\nKontostand:;9,99 EUR\n\nBuchungstag;Valuta;Text;Betrag\n13.11.26;14.11.26;a;1.234,50\n;;;\n4.11.26;4.11.26;b;-20\nSumme;;;1.214,50",
		"sep=;\nDATE OPÉRATION;LIBELLÉ;DÉBIT EUROS;CRÉDIT EUROS\n13/11/2026;a;;1\u202f234,50\n04/11/2026;b;20,00;",
		"Datum,Naam,Af Bij,Bedrag (EUR)\n20261113,a,Bij,\"1234,50\"\n20261104,b,Af,\"20,00\"",
		"Fecha\tConcepto\tImporte\n13 de noviembre de 2026\ta\t1.234,50 €\nmar, 4 nov 2026\tb\t−20,00 €",
		"Data contabile|Valuta|Addebiti|Accrediti|Divisa\n13-11-2026|13-11-2026|0,00|1234,5|eur\n04-11-2026|04-11-2026|-20|0,00|eur",
		"Posting Date, Memo, Amount, Status\n11/13/2026 10:15 PM, 5\" disk, \"EUR 1,234.50\", Posted\n11/4/2026, b, (€20.00), Posted\n11/14/2026, c, €5, Pending",
		"Date,Type,Amount in EUR\n\"Nov 13th, 2026\",Credit,1'234.50\n04-Nov-26,Debit,20",
		"Date,Paid out EUR,Paid in EUR,Text\n2026/11/01,,99.00,Opening balance\n2026/11/13,,1234.5,a\nDate,Paid out EUR,Paid in EUR,Text\n46330,20,,Total",
		"Buchung;Saldo;Waehrung;Umsatz;Waehrung;S/H\n2026-11-13T23:00:00Z;1;USD;=\"1234,5\";EUR;H\n'2026-11-04;1;USD;20;EUR;S",
		"Datum;Art;Betrag;Währung\n13.11.2026;Gutschrift;1.234,50;EUR\n04.11.2026;Lastschrift;20,00;EUR",
		"Datum;Text;Betrag;Währung\n01.11.2026;Saldo;9,00;EUR\n13.11.2026;a;1.234,50;EUR\n04.11.2026;b;-20;EUR\n30.11.2026;Kontostand am 30.11.2026;4.500,00;EUR",
		"Date,Amount (Debit),Amount (Credit),Currency\n2026-11-13,,1234.50,EUR\n2026-11-04,20,,EUR",
		"Date,Amount (EUR),Original amount,Currency\n2026-11-13,1234.50,1300,USD\n2026-11-04,-20,-20,EUR",
		"Date;Amount;Currency\n13.11.2026;1.234,5 CR;EUR\n04.11.2026;20,00-;EUR",
	} {
		if got := summary(text, Options{}); got != want {
			t.Errorf("%q gave %s", text, got)
		}
	}
}

func TestWhatIsOpenOrWrongIsNamed(t *testing.T) {
	const head = "Date,Amount,Currency,Text\n"
	mt940, camt, ofx := sample(t, "november.sta"), sample(t, "november.xml"), sample(t, "november.ofx")
	for _, c := range []struct {
		text    string
		options Options
		want    string
	}{
		{head + "03/04/2026,5,EUR,a", Options{}, `line 2: the date "03/04/2026" could have its day or its month first: give date_order`},
		{head + "03/04/2026,5,EUR,a", Options{DateOrder: " MDY"}, "2026-03-04 5 EUR"},
		{head + "03.04.2026,5,EUR,a", Options{}, "2026-04-03 5 EUR"},
		{head + "13/04/2026,5,EUR,a\n04/13/2026,5,EUR,a", Options{}, "two orders"},
		{head + "13/04/2026,5,EUR,a", Options{DateOrder: "mdy"}, "no day of the calendar in the order mdy"},
		{head + "26-11-03,5,EUR,a\n26-11-20,5,EUR,a", Options{}, "begin or end with its year"},
		{head + "26-11-03,5,EUR,a", Options{DateOrder: "ymd"}, "2026-11-03 5 EUR"},
		{"Date,Type,Amount,Currency\n2026-11-03,Debit,5,EUR\n2026-11-04,Fee,1,EUR", Options{}, `"Fee" under "Type" says neither debit nor credit`},
		{head + "2026-02-30,5,EUR,a", Options{}, `line 2: the date "2026-02-30"`},
		{head + "2026-11-03,1.234,EUR,a", Options{}, "give decimal_mark"},
		{head + "2026-11-03,1.234,EUR,a", Options{DecimalMark: "comma"}, "2026-11-03 1234 EUR"},
		{head + "2026-11-03,1.234,KWD,a\n2026-11-03,0.500,KWD,a", Options{}, "2026-11-03 1.234 KWD"},
		{head + "2026-11-03,\"1,234\",JPY,a", Options{}, "2026-11-03 1234 JPY"},
		{head + "2026-11-03,1.23.4,EUR,a", Options{}, "is not a number"},
		{head + "2026-11-03,1.2E+3,EUR,a", Options{}, "is not a number"},
		{head + "2026-11-03,12,50,EUR,a", Options{}, "needs quotation marks"},
		{head + "2026-11-03,5,EUR,\"a\n2026-11-04,6,EUR,b\n", Options{}, "never closed"},
		{head + "2026-11-03,5,EUR,\"two\nlines\"", Options{}, "2026-11-03 5 EUR"},
		{head + ",5,EUR,a", Options{}, "Line 2 has an amount and no date"},
		{head + "2026-11-03,$5,,a", Options{}, "give the option currency"},
		{head + "2026-11-03,$5,,a\n2026-11-03,6,EUR,a", Options{Currency: "cad"}, "2026-11-03 5 CAD, 2026-11-03 6 EUR"},
		{head, Options{Currency: "UDS"}, "must be a code"},
		{"When,How much\n2026-11-03,5", Options{}, "no row of headings"},
		{" \n", Options{}, "empty"}, {"PK\x03\x04", Options{}, "workbook"}, {"<html></html>", Options{}, "no statement"},
		{mt940[:len(mt940)-30], Options{}, "cut short"}, {camt[:len(camt)/2], Options{}, "cut short"}, {ofx[:len(ofx)/2], Options{}, "cut short"},
		{strings.Replace(mt940, "2327,06", "2327,07", 1), Options{}, "closes at 2327.07 EUR, but its lines lead to 2327.06"},
		{strings.Replace(mt940, "2611301130D", "2612310102D", 1), Options{}, "2027-01-02 -3 EUR"},
		{strings.Replace(camt, "DBIT", "OUT", 1), Options{}, "entry 1: CdtDbtInd"},
	} {
		if got := summary(c.text, c.options); !strings.Contains(got, c.want) {
			t.Errorf("%.120q gave %s, without %q", c.text, got, c.want)
		}
	}
	if _, err := Read(make([]byte, limits.StatementBytes+1), Options{}); !errors.Is(err, ErrTooLarge) {
		t.Errorf("a file beyond the limit gave %v", err)
	}
}

func FuzzAFileIsRefusedOrGivesLinesThatCanBeStored(f *testing.F) {
	for _, name := range samples {
		f.Add([]byte(sample(f, name)))
	}
	f.Add([]byte("Buchungstag;Soll;Haben;S/H\n3.11.26;1.234,5;;S\n13 Nov 2026;;(€5);"))
	f.Fuzz(checkStorable)
}

// The seeds are cut and spliced at random, which reaches further in a moment than the fuzzer's seeds alone do.
func TestADamagedFileIsRefusedOrGivesLinesThatCanBeStored(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range samples {
		text := sample(t, name)
		for range 1000 {
			data := []byte(text)
			for range 1 + random.IntN(4) {
				at, from := random.IntN(len(data)), random.IntN(len(text)-12)
				data = slices.Replace(data, at, min(at+random.IntN(12), len(data)), []byte(text[from:from+1+random.IntN(11)])...)
			}
			checkStorable(t, data)
		}
	}
}

func checkStorable(t *testing.T, data []byte) {
	file, _ := Read(data, Options{Currency: "EUR"})
	for _, l := range file.Lines {
		if l.Date.Year() < 1970 || !currencyCode.MatchString(l.Currency) || !utf8.ValidString(l.Text) || len(l.Text) > limits.BankText {
			t.Fatalf("%q gave %+v", data, l)
		}
	}
	for _, s := range file.Spans {
		if s.First.Year() < 1970 || s.Last.Before(s.First) || !currencyCode.MatchString(s.Currency) {
			t.Fatalf("%q covers %+v", data, s)
		}
	}
}
