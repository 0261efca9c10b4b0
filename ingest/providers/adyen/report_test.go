package adyen

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/paystate/paystate/domain"
	"github.com/paystate/paystate/domain/input"
	"github.com/paystate/paystate/ingest"
	at "github.com/paystate/paystate/ingest/internal/adaptertest"
	"github.com/paystate/paystate/ingest/provider"
	"github.com/paystate/paystate/internal/limits"
)

const reportHeadings = "Merchant Account,Psp Reference,Creation Date,TimeZone,Type,Modification Reference,Gross Currency,Gross Debit (GC)," +
	"Gross Credit (GC),Net Currency,Net Debit (NC),Net Credit (NC),Commission (NC),Markup (NC),Scheme Fees (NC),Interchange (NC),Batch Number\n"

// The credits are 1,198.70 and the debits the same.
const report = reportHeadings + `Shop,PAY1,2026-06-01 14:00:00,CEST,Settled,C1,EUR,,100,EUR,,98.7,,.6,0.20,0.5,7
Shop,PAY2,2026-06-01 14:00:00,CEST,Settled,C2,USD,,1300.00,EUR,,1100.00,10.00,,,,7
Shop,PAY1,2026-06-02 14:00:00,CEST,Refunded,R1,EUR,25.00,,EUR,25.10,,0.10,,,,7
Shop,PAY1,2026-06-03 14:00:00,CEST,Chargeback,D1,EUR,40.00,,EUR,47.50,,,,,,7
Shop,,2026-06-13 04:00:00,CEST,Fee,Transaction Fees,EUR,,,EUR,0.11,,,,,,7
Shop,,2026-06-13 04:00:00,CEST,Fee,Transaction Fees,EUR,,,EUR,0.11,,,,,,7
Shop,,2026-06-13 04:00:00,CEST,DepositCorrection,,EUR,,,EUR,50.00,,,,,,7
Shop,,2026-06-13 04:00:00,CEST,MerchantPayout,TX1XT batch 7,EUR,,,EUR,1075.88,,,,,,7
`

var reportNotice = deliver(payment.With("eventCode", `"REPORT_AVAILABLE"`, "pspReference", `"settlement_detail_report_batch_7.csv"`))

// bodies are the events that a file gives.
func bodies(file []byte) (all []string, err error) {
	err = listReport(file, func(item ingest.Listed) error {
		all = append(all, string(item.Body))
		return nil
	})
	return all, err
}

func imported(t *testing.T, files ...string) *at.Ledger {
	l := at.NewLedger(t, Describe(), automatically)
	for _, e := range []at.Object{
		authorised, operation(1, "REFUND", "R1", 2500), operation(2, "CHARGEBACK", "D1", 4000),
		deliver(payment.With("pspReference", `"PAY2"`, "merchantReference", `"o2"`, "amount", amount(130000, "USD"))),
	} {
		_ = l.Hear(at.Webhook(e))
	}
	for _, file := range files {
		if err := listReport([]byte(file), l.Hear); err != nil {
			t.Fatal(err)
		}
	}
	return l
}

func TestAReportLeavesNothingAtAdyen(t *testing.T) {
	lines := strings.SplitAfter(strings.TrimPrefix(report, reportHeadings), "\n")
	slices.Reverse(lines)
	l := imported(t, report, reportHeadings+strings.Join(lines, ""))
	const want = "bank EUR=1075.88, chargebacks EUR=40, conversion EUR=-1110, conversion USD=1300, fees EUR=19.12, other EUR=50, " +
		"refunds EUR=25, sales EUR=-100, sales USD=-1300"
	if got := l.Balances(); got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
	rows, _ := parseReport([]byte(report))
	nameRows(rows)
	payout := l.Object(domain.Payout, rows[7].ID)
	if payout.BankReference != "TX1XT batch 7" || !payout.ArrivesAt.Equal(at.At(11*24*3600+14*3600)) {
		t.Errorf("the payout is %+v", payout)
	}
	var carried domain.Amount
	for _, r := range rows {
		if o := l.Object(domain.Transaction, r.ID); o.PayoutID == payout.ID && o.Cause != domain.ByPayout {
			carried = carried.Add(*o.Net)
		}
	}
	if !carried.Equal(*payout.Amount) {
		t.Errorf("the payout of %s carried %s", payout.Amount, carried)
	}
}

func TestUnusualRows(t *testing.T) {
	l := at.NewLedger(t, Describe(), automatically)
	err := listReport([]byte(reportHeadings+`Shop,,2026-06-13 04:00:00,CEST,ManualCorrected,,,,,EUR,,3.00,,,,,8
Shop,,2026-06-13 04:00:00,CEST,BankInstructionReturned,,,,,EUR,,70.00,,,,,8
Shop,,2026-06-13 04:00:00,CEST,Balancetransfer,,,,,EUR,73.00,,,,,,8
Shop,,2026-06-13 04:00:00,CEST,Balancetransfer,,,,,EUR,,73.00,,,,,9`), l.Hear)
	if err != nil || l.Balances() != "bank EUR=-70, other EUR=-3, provider EUR=73" || strings.Count(l.Objects(), "review=unknown_row") != 1 {
		t.Errorf("got %s | %s and %v", l.Objects(), l.Balances(), err)
	}
}

func TestAReportAsASpreadsheetSavesIt(t *testing.T) {
	dates := regexp.MustCompile(`2026-0(\d)-0?(\d+) 0?(\d+):00:00`)
	german := strings.NewReplacer(",", ";", "1100.00", "1.100,00", ".", ",").Replace(report)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(report, ",", "\t"))
	want, _ := bodies([]byte(report))
	for name, file := range map[string]string{
		"Windows":  "\uFEFF" + strings.ReplaceAll(report, "\n", "\r\n") + ",,,\r\n\r\n",
		"titles":   "sep=,\nMerchant Account,Shop\n\n" + strings.ToUpper(reportHeadings) + report,
		"quoted":   regexp.MustCompile(`[^,\n]+`).ReplaceAllString(report, `"$0"`),
		"German":   dates.ReplaceAllString(german, "$2.0$1.2026 $3:00"),
		"American": dates.ReplaceAllString(strings.Replace(report, "1100.00", `"1,100.00"`, 1), "$1/$2/26 $3:00"),
		"British":  dates.ReplaceAllString(strings.ReplaceAll(report, "25.10", "25.1"), "$2/0$1/2026 $3:00"),
		"UTF-16":   utf16,
	} {
		if got, err := bodies([]byte(file)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %v\n got %s\nwant %s", name, err, got, want)
		}
	}
}

func TestAReportThatCannotBeReadNamesTheCauseAndBooksNothing(t *testing.T) {
	with := func(old, changed string) []byte { return []byte(strings.Replace(report, old, changed, 1)) }
	for want, file := range map[string][]byte{
		"no line has the headings":              []byte("PK\x03\x04"),
		"has no rows":                           []byte(reportHeadings),
		`"Batch Number" is missing`:             with("Batch Number", "Batch"),
		`line 9: Net Debit (NC): "1075,88" is`:  with("1075.88", `"1075,88"`),
		"line 3: Psp Reference is 1.8137E+15":   with("PAY2", "1.8137E+15"),
		"line 9: Batch Number is empty":         []byte(report[:len(report)-22]),
		"either the day or the month":           with("2026-06-02", "02/06/2026"),
		`"2026-02-30 14:00:00" is not a date`:   with("2026-06-02", "2026-02-30"),
		"line 3: extraneous or missing":         with("PAY2", `"PAY2`),
		"Modification Reference is longer than": with("R1", strings.Repeat("x", limits.ReportCell+1)),
		"is over 64 MiB":                        make([]byte, limits.ReportFile+1),
	} {
		if got, err := bodies(file); got != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %d events and %v, want %s", len(got), err, want)
		}
	}
}

func TestAReportIsDownloadedOnlyFromTheConfiguredHost(t *testing.T) {
	const file = "settlement_detail_report_batch_7.csv"
	asking := input.Settings{CanLookUp: true}
	notice := func(fields ...string) at.Object {
		return deliver(payment.With("eventCode", `"REPORT_AVAILABLE"`, "pspReference", at.Text(file)).With(fields...))
	}
	link := func(path string) at.Object {
		return notice("reason", at.Text("https://elsewhere.invalid/reports/download/"+path))
	}
	const own = "ask report MerchantAccount/Shop/" + file + ";"
	at.Read(t, read, []at.Case{
		{Name: "another account", Body: link("MerchantAccount/Other/" + file), Settings: asking, Want: own},
		{Name: "a way out", Body: link("Company/../" + file), Settings: asking, Want: own},
		{Name: "a company's", Body: link("Company/Group/" + file), Settings: asking, Want: "ask report Company/Group/" + file},
		{Name: "no key", Body: reportNotice, Want: "ignored: The report is not downloaded"},
		{Name: "another report", Body: notice("pspReference", `"payments_accounting.csv"`), Settings: asking, Want: "ignored: Only"},
		{Name: "a workbook", Body: notice("pspReference", `"settlement_detail_report.xlsx"`), Settings: asking, Want: "unreadable: pspReference"},
	})
	for id, key := range map[string]string{"": "secret", "report@Company": "report@Company:secret"} {
		reports := api(provider.Source{API: provider.Credentials{ID: id}})
		client := at.Connect(t, reports, key, func(w http.ResponseWriter, r *http.Request) {
			if _, password, _ := r.BasicAuth(); password+r.Header.Get("X-API-Key") == "secret" && r.URL.Path == downloads+"MerchantAccount/Shop/"+file {
				_, _ = io.WriteString(w, report)
			}
		})
		l, ref := imported(t), at.Must(t)(read([]byte(reportNotice.String()), asking)).Ask
		if err := reports.Contents(t.Context(), client, ref, l.Hear); err != nil || l.Balances() != imported(t, report).Balances() {
			t.Errorf("as %q: got %s and %v", id, l.Balances(), err)
		}
	}
}

func FuzzReport(f *testing.F) {
	f.Add([]byte(report))
	f.Add([]byte(strings.NewReplacer(",", ";", ".", ",", "2026-06-13", "13/6/26").Replace(report)))
	f.Fuzz(func(t *testing.T, file []byte) {
		l := at.NewLedger(t, Describe(), automatically)
		if err := listReport(file, l.Hear); err != nil {
			return
		}
		once := l.Balances()
		if err := listReport(file, l.Hear); err != nil || l.Balances() != once {
			t.Fatalf("a second import gave %s after %s, and %v", l.Balances(), once, err)
		}
	})
}

func BenchmarkReportOf100000Rows(b *testing.B) {
	file := bytes.NewBufferString(reportHeadings)
	for n := range 100_000 {
		fmt.Fprintf(file, "Shop,PAY%d,2026-06-01 14:00:00,CEST,Settled,C%[1]d,EUR,,100,EUR,,98.7,,.6,0.20,0.5,7\n", n)
	}
	for b.Loop() {
		if err := listReport(file.Bytes(), func(ingest.Listed) error { return nil }); err != nil {
			b.Fatal(err)
		}
	}
}
